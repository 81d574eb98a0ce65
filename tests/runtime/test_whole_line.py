"""From frames, through the real service, to the valves and a PLC."""

import threading

import numpy as np
import pytest

from limeline.actuator.controller import LOST
from limeline.errors import Fault
from limeline.process import threads
from limeline.score.inspector import Inspector
from limeline.score.prefetch import Prefetch
from line_truth import (
    ROUGH_LINE,
    SMALL_LINE,
    breaches,
    decisions_by_fruit,
    passing_px,
    random_mishaps,
    run_mishaps,
    run_rough_line,
    shot_errors_mm,
    teach_line,
)
from simulated_line import Mishap, SimulatedLine
from support import need_time

BLINDING = "dark", "dim", "covered", "hang", "frozen"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return teach_line(tmp_path_factory.mktemp("line"), SMALL_LINE)


def lost_in_the_run(line):
    return [event for event in line.ejectors["vision"].named(*LOST) if event["at"] < line.now_s]


def reasons(line):
    return [reason for _, state, reason in line.states if state == "fault"]


@pytest.mark.parametrize("seed", range(1, 17))
def test_random_mishaps_break_no_promise(model, seed):
    if seed > 6:
        need_time()
    line = run_mishaps(model, random_mishaps(seed, 10), seed)
    assert not breaches(line) and len(line.decisions) > 30


@pytest.mark.parametrize("kind", BLINDING)
@pytest.mark.parametrize("for_s", [0.2, 0.4, 2.0])
def test_each_fruit_has_one_decision_and_each_shot_its_fruit_after_a_gap(model, kind, for_s):
    line = run_mishaps(model, [Mishap(kind, 3, for_s)], after_s=2.5)
    assert not breaches(line)
    for ejectors in line.ejectors.values():
        assert all(event["length_mm"] is None or event["length_mm"] > 0 for event in ejectors.named("unjudged"))
    if for_s < 1:  # the fruit in view show how far the belt ran, so the shots that are not yet due still fire
        assert len({each.epoch for each in line.decisions}) == 1
        after = [mm for each, mm in shot_errors_mm(line, line.ejectors["vision"]) if 80 < each.frame < 120]
        assert after and max(map(abs, after)) < 5


@pytest.mark.parametrize("kind", ["dark", "covered", "hang", "restart"])
def test_a_fruit_that_is_short_of_views_is_not_accepted(model, kind):
    line = run_mishaps(model, [Mishap(kind, 3, 2)], defect_share=0, after_s=1)
    short = [each for each in line.decisions if each.views < 4]
    assert len([each for each in short if each.views and each.frame < 92]) >= 4 and all(each.eject for each in short)


def test_four_views_of_one_side_do_not_accept_a_fruit(model):
    """It came in during a hang, so that half its turn was never seen."""
    line = run_mishaps(model, [Mishap("hang", 3, 0.6)], defect_share=0, after_s=2)
    assert {each.verdict for each in line.decisions if each.reason == "frames_missed" and each.views == 4} == {
        "uninspected"
    }


def test_a_belt_that_stops_in_the_dark_loses_no_fruit_and_no_shot(model):
    line = run_mishaps(model, [Mishap("stop", 3, 4), Mishap("dark", 3.5, 3)])
    plain = {fruit: each[0].verdict for fruit, each in decisions_by_fruit(run_mishaps(model, [], after_s=3)).items()}
    verdicts = {fruit: each[0].verdict for fruit, each in decisions_by_fruit(line).items() if fruit.id < 30}
    assert verdicts.items() <= plain.items() and len(verdicts) == 30
    assert not breaches(line) and not lost_in_the_run(line)


def test_a_hand_beside_a_stopped_belt_fires_nothing_and_spoils_no_shot(model):
    line = run_mishaps(model, [Mishap("stop", 3, 6)], arm="beside", arm_from_s=4, arm_for_s=4, defect_share=0.6)
    ejectors = line.ejectors["vision"]
    assert not breaches(line) and not lost_in_the_run(line)
    assert not [event for event in ejectors.named("fire") if 3.5 < event["at"] < 9]
    assert len([each for each, _ in shot_errors_mm(line, ejectors) if 75 < each.frame < 100]) >= 2


def test_a_fixed_delay_hits_one_place(model):
    line = run_mishaps(model, [], actuators={"delay": {"delay_ms": 600}}, defect_share=1, after_s=5)
    fruit = {each[0].seq: fruit for fruit, each in decisions_by_fruit(line).items()}
    shots = line.ejectors["delay"].named("fire")
    places_px = [line.travel_at(shot["at"]) - passing_px(line, fruit[shot["seq"]], 0) for shot in shots]
    assert len(shots) > 35 and np.ptp(places_px) < 0.015 * SMALL_LINE["speed_px_s"]


def test_a_lens_that_is_covered_from_the_start_is_not_running(model):
    line = run_mishaps(model, [Mishap("covered", 0, 3)], after_s=2)
    assert reasons(line)[0] == "covered" and min(at_s for at_s, state, _ in line.states if state == "running") >= 3
    assert line.states[-1][1] == "running"


@pytest.mark.parametrize("kind", BLINDING)
def test_a_fault_ends_though_the_feed_has_stopped(model, kind):
    line = run_mishaps(model, [Mishap(kind, 2, 4)], fruit=16, after_s=2)
    assert reasons(line) and line.states[-1][1] == "running" and line.ejectors["vision"].levels[-1][3]


def test_an_engine_that_recovers_needs_no_fruit_to_show_it(model, monkeypatch):
    read, measure = SimulatedLine.read, Inspector.measure
    lines = []

    def failing(measure):
        def attempt(*arguments):
            if 2 < lines[-1].now_s < 6:
                raise Fault("The engine failed.")
            return measure(*arguments)

        return attempt

    monkeypatch.setattr(SimulatedLine, "read", lambda line, timeout_s: lines.append(line) or read(line, timeout_s))
    monkeypatch.setattr(Inspector, "measure", failing(measure))
    monkeypatch.setattr(Prefetch, "measure", failing(Prefetch.measure))
    line = run_mishaps(model, [], fruit=16, after_s=3)
    assert reasons(line) == ["engine_failed"] and line.states[-1][1] == "running" and line.states[-1][0] > 6
    assert all(each.eject for each in line.decisions if each.frame > 60)


def test_a_thread_that_dies_is_an_alarm(model, monkeypatch):
    monkeypatch.setattr(threading, "excepthook", threading.excepthook)
    monkeypatch.setattr(threads, "died", [])
    threads.watch_threads(stop=False)
    (thread := threading.Thread(target=lambda: 1 / 0)).start()
    thread.join()
    line = run_mishaps(model, [], after_s=-3)
    assert "thread_failed" in line.exchange.link.status.alarms and line.states[-1][1] == "running"


def test_on_a_rough_line_the_rejects_are_hit_and_the_accepts_are_not(tmp_path):
    need_time()
    counts = run_rough_line(teach_line(tmp_path, ROUGH_LINE), fruit=700)
    assert counts["once"] >= 699 and not counts["phantom"] and counts["rejects"] > 100
    assert counts["good ejected"] <= 0.06 * counts["good"]
    for name in ("vision", "encoder"):
        assert counts[f"rejects hit by {name}"] >= counts["rejects"] - 1 and counts[f"accepts hit by {name}"] <= 1
