(* Takes limeline's results, and fires each lane's valve from the PLC's own encoder. IEC 61131-3.
   Report and Details are the arrays in docs/plc.md. Over Modbus, join each pair of the report's registers first.
   Call this on every scan, with copies that the network cannot change in mid-scan. *)
FUNCTION_BLOCK LimelineEjectors
VAR_INPUT
    Report : ARRAY[0..97] OF DINT;
    Details : ARRAY[0..87] OF DINT;  (* left at 0, a clump gets one shot and the lanes are not checked *)
    Lanes : DINT;           (* how many valves are fitted, up to 10 *)
    BeltMm : DINT;          (* the PLC's encoder *)
    SpeedMmS : DINT;
    DistanceMm : DINT;      (* from the middle of the picture to the ejectors *)
    LeadMs : DINT;          (* the valve's latency, half the dwell, and the time from a read to this scan *)
    Dwell : TIME;
    GateMm : DINT;          (* from the middle of the picture to a fruit's length past the divert gate *)
    FeedButton : BOOL;      (* a push button: lets fruit be fed unjudged, while limeline needs them to learn *)
    ResetButton : BOOL;     (* clears an overrun *)
END_VAR
VAR_OUTPUT
    AckId : DINT;           (* write this to ack_id *)
    Requests : DINT;        (* write this to requests *)
    RunPermit : BOOL;
    Divert : BOOL;          (* unjudged fruit, or a reject that was missed, may be at the gate *)
    Valve : ARRAY[0..9] OF BOOL;
    Missed : DINT;
END_VAR
VAR
    Waiting : ARRAY[0..255] OF BOOL;
    ShotMm : ARRAY[0..255] OF DINT;
    ShotLane : ARRAY[0..255] OF DINT;
    Due : ARRAY[0..9] OF BOOL;
    Hold : ARRAY[0..9] OF TOF;
    Stale : TON;
    Ready, LearningFeed, Started, Matched : BOOL;
    LastBeat, LastMissed, UnjudgedMm, First, Base, Flags, Lane, Next : DINT;
    LengthMm, Shots, CentreMm, PastMm, i, j : DINT;
END_VAR

(* A dead bridge leaves its last report standing, so only the heartbeat can show it. *)
Stale(IN := Report[1] = LastBeat, PT := T#400ms);
LastBeat := Report[1];
(* Bit 0 is ready, bit 2 is overrun, and bit 5 is the learning feed. *)
Ready := NOT Stale.Q AND (Report[3] MOD 2 = 1) AND ((Report[3] / 4) MOD 2 = 0);
(* If vision's lanes are not ours, its rejects would go to the wrong valves. *)
Ready := Ready AND (Details[1] = 0 OR Details[1] = Lanes);
LearningFeed := NOT Stale.Q AND ((Report[3] / 32) MOD 2 = 1);
RunPermit := Ready OR LearningFeed;
Requests := SEL(FeedButton, 0, 16) + SEL(ResetButton, 0, 2);

(* Results stay in the window until our acknowledgement arrives: skip those that we have. *)
First := 0;
FOR i := 0 TO 7 DO
    IF AckId <> 0 AND Report[18 + 10 * i] = AckId THEN
        First := i + 1;
    END_IF;
END_FOR;

FOR i := First TO 7 DO
    Base := 18 + 10 * i;
    Matched := Details[0] = 0;              (* the epoch is never 0 once the details are read *)
    LengthMm := 0;
    Shots := 1;
    FOR j := 0 TO 7 DO
        IF Details[0] <> 0 AND Details[8 + 10 * j] = Report[Base] THEN
            Matched := TRUE;
            LengthMm := Details[10 + 10 * j];
            Shots := Details[11 + 10 * j];
        END_IF;
    END_FOR;
    IF Report[Base] = 0 OR Stale.Q OR NOT Matched THEN
        EXIT;                               (* its details come with the next read *)
    END_IF;

    AckId := Report[Base];
    Lane := Report[Base + 1];
    Flags := Report[Base + 2];
    IF Flags MOD 4 = 3 AND Lane <= 9 THEN   (* eject, and placed *)
        (* belt_mm less position_mm is how far the fruit is past the middle of the picture. *)
        CentreMm := BeltMm + DistanceMm - (Report[12] - Report[Base + 8]);
        FOR j := 0 TO Shots - 1 DO
            IF Waiting[Next] THEN
                Missed := Missed + 1;       (* no room *)
            ELSE
                ShotMm[Next] := CentreMm + LengthMm * (2 * j + 1 - Shots) / (2 * Shots);
                ShotLane[Next] := Lane;
                Waiting[Next] := TRUE;
                Next := (Next + 1) MOD 256;
            END_IF;
        END_FOR;
    ELSIF Flags MOD 2 = 1 OR (Report[Base + 3] <> 1 AND (Flags / 4) MOD 4 <> 0) THEN
        Missed := Missed + 1;               (* not placed, no such lane, expired or not armed *)
    END_IF;
END_FOR;

FOR i := 0 TO 255 DO
    IF Waiting[i] THEN
        PastMm := BeltMm + SpeedMmS * LeadMs / 1000 - ShotMm[i];
        IF PastMm > 20 THEN
            Missed := Missed + 1;           (* a late shot would hit the next fruit *)
        ELSIF PastMm >= 0 AND LearningFeed THEN
            Missed := Missed + 1;
        ELSIF PastMm >= 0 THEN
            Due[ShotLane[i]] := TRUE;
        END_IF;
        Waiting[i] := PastMm < 0;
    END_IF;
END_FOR;

(* The gate takes all that has come into view. UnjudgedMm does not fall while it is set, if the belt runs back. *)
IF NOT Started OR NOT Ready OR Missed <> LastMissed THEN
    IF NOT Divert OR BeltMm - UnjudgedMm > 0 THEN
        UnjudgedMm := BeltMm;
    END_IF;
    Divert := TRUE;
ELSIF BeltMm - UnjudgedMm >= Details[2] + GateMm THEN
    Divert := FALSE;
END_IF;
Started := TRUE;
LastMissed := Missed;

FOR i := 0 TO 9 DO
    Hold[i](IN := Due[i], PT := Dwell);
    Valve[i] := Hold[i].Q AND NOT LearningFeed;
    Due[i] := FALSE;
END_FOR;
END_FUNCTION_BLOCK
