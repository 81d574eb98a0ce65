import pytest

from actuator.vision import decision, status
from limeline.bus.sender_clock import SenderClock
from limeline.config.bus import BusConfig
from limeline.link import HOLD_S, RETRY_S, Link


@pytest.fixture
def link():
    link = Link(BusConfig(uninspected_run=3))
    link.hear(status(), 0)
    return link


def test_silence_is_a_fault_until_a_status_comes(link):
    assert Link(BusConfig()).health(0) == ("fault", "status_silent")
    assert link.health(0.34) == ("running", None)
    link.hear(decision(0), 0.3)
    assert link.health(0.36) == ("fault", "status_silent") and not link.running(0.36)
    link.hear(status(seq=0), 1)
    assert link.running(1)


def test_vision_s_own_state_is_passed_on(link):
    link.hear(status("fault", reason="camera_lost"), 0)
    assert link.health(0) == ("fault", "camera_lost")
    link.hear(status("untaught"), 0)
    assert link.health(0) == ("untaught", "untaught") and not link.running(0)


@pytest.mark.parametrize("message", [decision(3), status(seq=2)])
def test_a_gap_is_counted_once_and_held(link, message):
    link.hear(decision(0), 0)
    link.hear(message, 0)
    link.hear(status(seq=message.seq), HOLD_S - 0.1)
    assert (link.lost, link.faults(HOLD_S - 0.1)) == (2, ["seq_gap"])
    assert link.running(HOLD_S - 0.1) and link.faults(HOLD_S + 0.1) == []


def test_joining_a_run_is_no_gap_but_a_restart_is_a_fault():
    link = Link(BusConfig())
    link.hear(status(seq=500), 0)
    link.hear(decision(501), 0)
    assert link.faults(0) == [] and link.joined_late
    link.hear(decision(0, session="b"), 0)
    assert not link.running(0)
    link.hear(status(session="b", seq=0), 0)
    assert (link.faults(0), link.restarts, link.lost) == (["new_session"], 1, 0)


@pytest.mark.parametrize(
    ("epoch", "frame_at", "faults"), [(1, 100.4, ["travel_lost"]), (1, 100.05, []), (0, 100.4, [])]
)
def test_travel_that_is_lost_over_a_gap_in_the_frames_is_a_fault(link, epoch, frame_at, faults):
    link.hear(status(captured_at=100.0), 0)
    link.hear(status(captured_at=frame_at, epoch=epoch), 0.1)
    assert link.faults(0.1) == faults and link.running(0.1)


def test_a_repeat_is_marked(link):
    assert [link.hear(decision(seq), 0).repeated for seq in (0, 1, 1, 0, 2)] == [False, False, True, True, False]


def test_a_blind_lane_is_a_fault_that_lapses(link):
    for seq in range(6):
        link.hear(decision(seq, "accept" if seq % 2 else "uninspected", lane=seq % 2), 0)
    assert link.faults(0) == ["uninspected_run"]
    link.hear(status(seq=5), RETRY_S + 1)
    assert link.faults(RETRY_S + 1) == []
    link.hear(decision(6, "uninspected"), RETRY_S + 1)
    assert link.faults(RETRY_S + 1) == ["uninspected_run"]
    link.hear(decision(7, "accept"), RETRY_S + 1)
    assert link.faults(RETRY_S + 1) == []


def test_a_backlog_is_no_sign_of_life():
    link = Link(BusConfig())
    link.hear(status(published_at=1000), 0)
    for number in range(1, 190):
        now_s = 10 + number / 10_000
        link.hear(status(published_at=1000 + number / 20), now_s)
        assert link.silent(now_s)
    link.hear(status(published_at=1010.02), 10.02)
    assert link.running(10.02)


@pytest.mark.parametrize(("rate", "step_s"), [(0.999, 0), (1.001, 0), (1, -3600), (1, 3600), (1, -0.06)])
def test_the_clock_follows_drift_and_steps(rate, step_s):
    clock = SenderClock()
    for tick in range(4000):
        now_s = tick / 20
        sent_s = clock.sent_s(1e9 + now_s * rate + (step_s if tick > 2000 else 0), now_s)
        assert 0 <= now_s - sent_s < (0.07 if 2000 < tick < 2050 else 0.003)
