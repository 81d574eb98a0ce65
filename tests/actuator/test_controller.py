"""The controller on simulated time, against a belt whose true position is known."""

import math
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actuator.line import ENCODER, SKEW_S, Line
from actuator.vision import decision, status
from limeline.actuator.controller import Actuator, Levels
from limeline.config.actuator import ActuatorConfig
from limeline.config.bus import BusConfig
from limeline.config.load import load_config
from limeline.errors import InputError


def test_a_fixed_delay_counts_from_the_picture():
    line = Line(delay_ms=300)
    line.decide()
    line.decide("accept")
    line.run(1000)
    assert line.open_ms == list(range(480, 510))


def test_the_contract_s_fields_are_enough_for_a_delay():
    events = []
    actuator = Actuator(ActuatorConfig(delay_ms=100), BusConfig(), events.append, 0)
    actuator.receive(status(), 0)
    actuator.receive(decision(0, lane=5), 0)
    assert actuator.tick(0.096) == pytest.approx(0.004)
    actuator.tick(0.1)
    assert [event["event"] for event in events] == ["armed", "fire"] and actuator.levels.valves == {5}


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.floats(200, 600), st.floats(0, 1.3), st.floats(0, 6.3), st.booleans(), st.floats(0, 40))
def test_every_reject_is_hit_once_as_the_belt_surges_and_creeps_back(speed, surge, phase, encoder, latency_ms):
    def belt_mm(time_s):
        return speed * (time_s + surge * math.sin(2 * time_s + phase) / 2)

    config = {"distance_mm": 400, "valve_latency_ms": 12, "dwell_ms": 20, "camera_latency_ms": latency_ms}
    line, places = Line(belt_mm, **config, encoder=ENCODER if encoder else {}), []
    for lane in range(5):
        places.append(line.decide(lane=lane))
        line.run(170)
    line.run(5000)
    shots = dict(zip(line.only("fire", "lane"), line.only("fire", "ms"), strict=True))
    assert len(line.only("fire")) == 5 and not line.only("fault")
    for lane, place in enumerate(places):
        assert belt_mm((shots[lane] + 22) / 1000) == pytest.approx(place + 400, abs=5 if encoder else 15)


@pytest.mark.parametrize("encoder", [{}, ENCODER])
def test_a_reject_waits_out_a_long_stop(encoder):
    line = Line(lambda time_s: 500 * (min(time_s, 0.4) + max(0, time_s - 15)), distance_mm=400, encoder=encoder)
    place = line.decide()
    line.run(16_000)
    assert line.only("fire") == [pytest.approx(place + 400 - 7.5, abs=1.5)]


def test_lanes_have_their_own_timing():
    line = Line(distance_mm=300, dwell_ms=10, lanes=[{}, {"distance_mm": 500, "valve_latency_ms": 20}])
    place = [line.decide(lane=lane) for lane in range(3)].pop()
    line.run(1500)
    assert line.only("fire") == pytest.approx([place + 297.5, place + 487.5], abs=1)
    assert line.only("unplaced", "reason") == ["no_ejector"]


@pytest.mark.parametrize(("apart_ms", "gap_ms", "open_ms"), [(20, 0, 50), (40, 15, 70), (50, 15, 60)])
def test_pulses_merge_unless_the_valve_can_rest(apart_ms, gap_ms, open_ms):
    line = Line(min_gap_ms=gap_ms)
    line.decide()
    line.run(apart_ms)
    line.decide()
    line.run(1000)
    assert len(line.open_ms) == open_ms and line.only("fire", "merged") == [False, apart_ms < 50]


def test_a_clump_gets_a_shot_for_each_fruit():
    line = Line(distance_mm=400, dwell_ms=2, fruit_mm=50)
    place = line.decide("uninspected", length_px=300.0)
    line.run(1500)
    assert line.only("fire") == pytest.approx([place + 350, place + 400, place + 450], abs=1)


def test_a_late_or_expired_decision_is_alarmed_and_never_fired():
    line = Line(distance_mm=400)
    assert not line.actuator.levels.alarm
    line.decide(offset_px=850.0)
    line.decide(expires_at=SKEW_S + 0.19)
    line.decide(offset_px=None)
    line.run(1500)
    assert sorted(line.only("late", "reason")) == ["expired", "passed"] and line.only("late", "count") == [1, 2]
    assert line.only("unplaced", "seq") == [2]
    assert not line.open_ms and line.actuator.levels.alarm and line.actuator.levels.permit


def test_a_stalled_loop_does_not_fire_what_has_passed():
    line = Line()
    line.decide()
    line.ms += 700
    line.run(100)
    assert line.only("late", "seq") == [0] and not line.open_ms


def test_a_distance_needs_millimetres():
    line = Line(distance_mm=400)
    line.says["mm_per_px"] = None
    line.run(50)
    line.decide()
    assert line.only("fault", "reason") == line.only("unplaced", "reason") == ["no_scale"]


@pytest.mark.parametrize(
    ("change", "faults"),
    [
        ({"counted": False}, ["encoder_lost"]),
        ({"count": lambda: None}, ["encoder_lost"]),
        ({"count": lambda: 400}, ["encoder_stalled"]),
        ({"count": lambda: 10**6}, ["encoder_stalled"]),
    ],
)
def test_a_failed_encoder_fires_nothing(change, faults):
    line = Line(distance_mm=900, encoder=ENCODER)
    line.decide()
    vars(line).update(change)
    line.run(2500)
    assert line.only("fault", "reason") == faults and line.only("abandoned", "seq") == [0] and not line.open_ms


def test_shadow_mode_logs_and_does_not_fire():
    line = Line(shadow=True, output="gpio")
    line.decide()
    line.run(600)
    assert line.only("shadow", "seq") == [0] and not line.only("fire") and not line.open_ms


def test_stopping_closes_the_valve_and_accounts_for_the_queue():
    line = Line(dwell_ms=1000)
    line.decide()
    line.run(600)
    line.decide()
    line.actuator.stop(0.8)
    assert line.actuator.levels == Levels() and line.only("stopped", "counts") == [{"fire": 1, "abandoned": 1}]


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"output": "gpio", "lanes": [{"pin": 1}]}, "permit_pin or divert_pin"),
        ({"output": "gpio", "permit_pin": 0}, "a pin"),
        ({"output": "modbus", "permit_pin": 0, "lanes": [{"pin": 1}]}, "no address"),
        ({"permit_pin": 1, "lanes": [{"pin": 1}]}, "used twice"),
        ({"lanes": [{"distance_mm": 5}, {}]}, "only some lanes"),
        ({"encoder": ENCODER}, "needs distance_mm"),
    ],
)
def test_unsafe_settings_are_refused(config, words):
    with pytest.raises(InputError, match=words):
        Line(**config)


def test_the_example_configuration_is_sound():
    config = load_config(Path(__file__).parents[2] / "examples" / "ejectors.toml").actuator
    config.check()
    assert [(timing.distance_mm, timing.valve_latency_ms) for timing in config.timings] == [(600, 12), (640, 12)]
