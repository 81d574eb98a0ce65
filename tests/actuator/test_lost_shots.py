"""A shot is on its fruit, or it is reported as lost and the gate takes the fruit."""

import pytest

from actuator.line import ENCODER, VIEW, Line
from actuator.vision import status
from limeline.actuator.controller import Actuator
from limeline.config.actuator import ActuatorConfig
from limeline.config.bus import BusConfig

DARK = {"state": "fault", "reason": "too_dark"}
LEAD_MM = 7.5  # half the dwell, at 500 mm/s


def stopping(from_s, for_s):
    return lambda time_s: 500 * (min(time_s, from_s) + max(0, time_s - from_s - for_s))


def covered(line, place_mm):
    stretches = zip(line.only("unjudged", "from_mm"), line.only("unjudged", "length_mm"), strict=True)
    return any(length is not None and start <= place_mm <= start + length for start, length in stretches)


def diverts_until(line, belt_mm):
    """Whether the gate stays set until the belt is there, and is then released."""
    while line.belt_mm(line.ms / 1000) < belt_mm:
        if not line.actuator.levels.divert:
            return False
        line.run(1)
    line.run_to(belt_mm + 1500)
    return not line.actuator.levels.divert


def armed(*arguments, **config):
    """A line whose gate has let go of what was on the belt at the start."""
    line = Line(*arguments, says=VIEW, **config)
    while line.actuator.levels.divert:
        line.run(50)
    return line


@pytest.mark.parametrize("offset_px", [200.0, 500.0])
def test_a_shot_is_on_its_fruit_during_and_after_a_short_hang(offset_px):
    line = Line(distance_mm=400)
    place = line.decide(offset_px=offset_px)
    line.freeze()
    line.run(400)
    line.thaw()
    line.run(1000)
    assert line.only("fire") == [pytest.approx(place + 400 - LEAD_MM, abs=1)]
    assert not line.lost() and not line.only("fault")


@pytest.mark.parametrize("blind", [DARK, None])
def test_while_vision_is_blind_nothing_is_fired_and_the_rest_of_the_queue_waits(blind):
    line = Line(distance_mm=600)
    near, far = line.decide(offset_px=700.0), line.decide(offset_px=200.0)
    line.freeze(**blind or {})
    line.heard = bool(blind)
    line.run(700)
    assert not line.actuator.levels.permit and line.actuator.levels.divert
    line.thaw()
    line.heard = True
    line.run(1000)
    assert line.only("fire") == [pytest.approx(far + 600 - LEAD_MM, abs=1)]
    assert line.lost() == [("late", "passed")] and covered(line, near)


def test_a_shot_survives_a_belt_that_stopped_in_the_dark():
    line = Line(stopping(0.3, 1.5), distance_mm=400)
    place = line.decide()
    line.freeze(**DARK)
    line.run(1400)
    line.thaw()
    line.run(2000)
    assert line.only("fire") == [pytest.approx(place + 400 - LEAD_MM, abs=1)] and not line.lost()


def test_blindness_ends_with_a_frame_and_not_with_the_state():
    line = Line(distance_mm=400)
    line.decide()
    line.freeze(**DARK)
    line.run(200)
    line.says["state"] = "running"
    line.run(600)
    assert not line.open_ms and line.only("fault", "reason") == ["too_dark", "no_position"]


def test_a_fault_with_frames_flowing_fires_the_queue():
    line = Line(distance_mm=400)
    place = line.decide()
    line.says |= {"state": "fault", "reason": "engine_failed"}
    line.run(1000)
    assert line.only("fire") == [pytest.approx(place + 400 - LEAD_MM, abs=1)] and not line.lost()


def test_a_shot_is_given_up_when_it_is_overdue_and_the_belt_has_gone_unseen_for_coast_ms():
    line = Line(distance_mm=400, coast_ms=1000)
    line.decide()
    line.heard = False
    line.run(900)
    assert not line.lost()
    line.run(200)
    assert line.lost() == [("abandoned", "position_lost")] and not line.open_ms


@pytest.mark.parametrize(("news", "reason"), [({}, "speed_changed"), ({"epoch": 1}, "position_lost")])
def test_a_shot_fired_in_a_hang_is_reported_if_the_belt_did_not_keep_its_speed(news, reason):
    line = Line(stopping(0.3, 0.3), says=VIEW, distance_mm=300, divert_distance_mm=900)
    place = line.decide()
    line.freeze()
    line.run(600)
    line.thaw(**news)
    line.run(100)
    assert line.only("fire", "seq") == [0] and line.lost() == [("contradicted", reason)]
    assert diverts_until(line, place + 900) and min(line.only("unjudged", "from_s")) <= 0.18


@pytest.mark.parametrize("news", [{"epoch": 1}, {"session": "b"}])
def test_a_place_of_another_epoch_or_session_is_unknown(news):
    line = Line(says=VIEW, distance_mm=800)
    place, frame = line.decide(), line.frame
    line.says |= news
    line.seq = -1 if "session" in news else 0
    line.frame = lambda: frame() | {"travel_px": frame()["travel_px"] - 7777}
    line.run(50)
    assert line.lost() == [("abandoned", "position_lost")] and diverts_until(line, place + 800 + 27)
    assert not line.open_ms and line.only("unjudged", "length_mm") == [None]


@pytest.mark.parametrize("encoder", [{}, ENCODER])
def test_a_decision_of_an_older_epoch_is_placed_only_by_its_time(encoder):
    line = Line(distance_mm=800, encoder=encoder)
    line.says["epoch"] = 1
    line.run(100)
    current, older = line.decide(), line.decide(lane=1, epoch=0, travel_px=-5000.0, offset_px=100.0)
    line.run(2000)
    assert line.only("fire") == pytest.approx(
        [each + 800 - LEAD_MM for each in (current, older)][: 1 + bool(encoder)], abs=1
    )
    assert line.lost() == ([] if encoder else [("unplaced", "no_position")])


def test_a_change_of_scale_keeps_the_queue():
    line = Line(distance_mm=400)
    line.run(20_000)
    place = line.decide()
    line.says["mm_per_px"] = 0.501
    line.run(1000)
    assert line.only("fire") == [pytest.approx(place + 400 - LEAD_MM, abs=2)]


@pytest.mark.parametrize("encoder", [{}, ENCODER])
def test_the_gate_takes_a_fruit_that_was_decided_upstream_in_a_fault(encoder):
    line = armed(distance_mm=400, encoder=encoder)
    line.says |= DARK
    line.run(50)
    place = line.decide("uninspected", offset_px=-310.0)
    line.says = {"session": "a", "mm_per_px": 0.5} | VIEW
    line.run(50)
    assert line.lost() == [("not_armed", None)] and covered(line, place) and diverts_until(line, place + 400 + 27)


@pytest.mark.parametrize("encoder", [{}, ENCODER])
def test_a_belt_that_runs_back_in_a_fault_keeps_the_gate_set_for_longer(encoder):
    def belt_mm(time_s):
        return 500 * (time_s - 2 * min(max(time_s - 4, 0), 2))

    line = armed(belt_mm, distance_mm=400, encoder=encoder)
    line.run(3500 - line.ms)
    line.says |= {"state": "fault", "reason": "engine_failed"}
    line.run(2500)
    del line.says["state"], line.says["reason"]
    line.run(100)
    assert line.only("unjudged", "length_mm")[0] > 1000
    assert covered(line, 2000 + 160) and diverts_until(line, 2000 + 160 + 400)


def test_the_stretch_reaches_the_upstream_edge_of_a_region_that_is_off_centre():
    line = Line(says=VIEW | {"view_offset_px": -400.0}, distance_mm=400)
    line.says["state"] = "fault"
    line.run(500)
    line.says["state"] = "running"
    line.run(50)
    assert covered(line, line.belt_mm(line.ms / 1000) + (400 + 320) / 2)


def test_a_shot_that_is_lost_while_armed_sets_the_gate():
    line = armed(distance_mm=400, divert_distance_mm=900)
    place = line.decide(offset_px=900.0)
    line.run(1)
    assert line.lost() == [("late", "passed")] and line.actuator.levels.permit
    assert covered(line, place) and diverts_until(line, place + 900 + 27)


def test_lost_travel_is_an_unjudged_stretch_even_if_vision_never_left_running():
    line = armed(distance_mm=400, encoder=ENCODER)
    start_mm = line.belt_mm(line.ms / 1000)
    line.freeze()
    line.run(900)
    line.thaw(epoch=1)
    line.run(1100)
    assert covered(line, start_mm - 160) and covered(line, start_mm + 450 + 160)
    assert line.only("fault", "reason") == ["travel_lost"] and diverts_until(line, start_mm + 450 + 160 + 400)


def test_an_actuator_that_starts_in_mid_run_owns_up_to_all_that_is_on_the_belt():
    events = []
    actuator = Actuator(ActuatorConfig(), BusConfig(), events.append, 0)
    actuator.receive(status(seq=7), 0.05)
    actuator.tick(0.05)
    assert [(event["from_s"], event["to_s"]) for event in events if event["event"] == "unjudged"] == [(None, 0.05)]
    assert actuator.levels.permit and actuator.levels.divert


def test_a_shot_that_never_reached_the_valve_is_reported():
    line = Line(distance_mm=400)
    line.decide()
    while not line.open_ms:
        line.run(1)
    line.actuator.output_failed = True
    line.run(1)
    assert line.lost() == [("contradicted", "output_failed")] and not line.actuator.levels.valves


def test_with_a_fixed_delay_the_gate_waits_for_the_belt_and_not_for_the_clock():
    line = armed(stopping(3, 5))
    line.decide("accept")
    line.run(3000 - line.ms)
    line.freeze(**DARK)
    line.run(200)
    line.thaw()
    line.run(50)
    assert diverts_until(line, 1500 + 160 + 120 + 250)
