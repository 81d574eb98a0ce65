(* Takes limeline's results, and fires each lane's valve from the PLC's own encoder. IEC 61131-3.
   Report is the array of 98 numbers in docs/plc.md. Over Modbus, join each pair of registers first.
   Call this on every scan, with a copy of Report that the network cannot change in mid-scan. *)
FUNCTION_BLOCK LimelineEjectors
VAR_INPUT
    Report : ARRAY[0..97] OF DINT;
    BeltMm : DINT;          (* the PLC's encoder *)
    SpeedMmS : DINT;
    DistanceMm : DINT;      (* from the middle of the picture to the ejectors *)
    LeadMs : DINT;          (* the valve's latency, half the dwell, and the time from a read to this scan *)
    Dwell : TIME;
    GateMm : DINT;          (* from the middle of the picture to the divert gate *)
    FeedButton : BOOL;      (* a push button: lets fruit be fed unjudged, while limeline needs them to learn *)
END_VAR
VAR_OUTPUT
    AckId : DINT;           (* write this to ack_id *)
    Requests : DINT;        (* write this to requests *)
    RunPermit : BOOL;
    Divert : BOOL;          (* unjudged fruit may be at the gate *)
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
    Ready, LearningFeed : BOOL;
    LastBeat, UnjudgedMm, First, Base, Next, PastMm, i : DINT;
END_VAR

(* A dead bridge leaves its last report standing, so only the heartbeat can show it. *)
Stale(IN := Report[1] = LastBeat, PT := T#400ms);
LastBeat := Report[1];
(* Bit 0 is ready, bit 2 is overrun, and bit 5 is the learning feed. *)
Ready := NOT Stale.Q AND (Report[3] MOD 2 = 1) AND ((Report[3] / 4) MOD 2 = 0);
LearningFeed := NOT Stale.Q AND ((Report[3] / 32) MOD 2 = 1);
RunPermit := Ready OR LearningFeed;
Requests := SEL(FeedButton, 0, 16);

IF NOT Ready THEN
    Divert := TRUE;
    UnjudgedMm := BeltMm;
ELSIF BeltMm - UnjudgedMm >= GateMm THEN
    Divert := FALSE;
END_IF;

(* Results stay in the window until our acknowledgement arrives: skip those that we have. *)
First := 0;
FOR i := 0 TO 7 DO
    IF AckId <> 0 AND Report[18 + 10 * i] = AckId THEN
        First := i + 1;
    END_IF;
END_FOR;

FOR i := First TO 7 DO
    Base := 18 + 10 * i;
    IF Report[Base] <> 0 AND NOT Stale.Q THEN
        AckId := Report[Base];
        IF Report[Base + 2] MOD 2 = 1 THEN  (* eject *)
            IF (Report[Base + 2] / 2) MOD 2 = 0 OR Report[Base + 1] > 9 OR Waiting[Next] THEN
                Missed := Missed + 1;       (* not placed, no such lane, or no room *)
            ELSE
                (* belt_mm less position_mm is how far the fruit is past the middle of the picture. *)
                ShotMm[Next] := BeltMm + DistanceMm - (Report[12] - Report[Base + 8]);
                ShotLane[Next] := Report[Base + 1];
                Waiting[Next] := TRUE;
                Next := (Next + 1) MOD 256;
            END_IF;
        END_IF;
    END_IF;
END_FOR;

FOR i := 0 TO 255 DO
    IF Waiting[i] THEN
        PastMm := BeltMm + SpeedMmS * LeadMs / 1000 - ShotMm[i];
        IF PastMm > 20 THEN
            Missed := Missed + 1;           (* a late shot would hit the next fruit *)
        ELSIF PastMm >= 0 THEN
            Due[ShotLane[i]] := TRUE;
        END_IF;
        Waiting[i] := PastMm < 0;
    END_IF;
END_FOR;

FOR i := 0 TO 9 DO
    Hold[i](IN := Due[i], PT := Dwell);
    Valve[i] := Hold[i].Q AND NOT LearningFeed;
    Due[i] := FALSE;
END_FOR;
END_FUNCTION_BLOCK
