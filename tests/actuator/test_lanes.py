"""Vision's lanes against the valves."""

import pytest

from actuator.line import Line
from actuator.vision import LEARNING


@pytest.mark.parametrize(("lanes", "valves", "words"), [(1, 4, "1 lane, but the actuator has 4"), (3, 1, "1 valve.")])
def test_a_disagreement_is_a_fault_until_it_is_put_right(caplog, lanes, valves, words):
    line = Line(says={"lanes": lanes}, lanes=[{}] * valves)
    line.decide()
    line.run(1000)
    assert line.only("fault", "reason") == line.only("unplaced", "reason") == ["lanes_mismatch"]
    assert not line.open_ms and not line.actuator.levels.permit
    (logged,) = caplog.messages
    assert words in logged and f"line.lanes = {valves}" in logged
    line.says["lanes"] = valves
    line.run(50)
    assert line.actuator.levels.permit and line.only("unjudged")


@pytest.mark.parametrize(("lanes", "valves"), [(4, 0), (4, 4), (None, 4)])
def test_these_agree(caplog, lanes, valves):
    assert Line(says={"lanes": lanes}, lanes=[{}] * valves).actuator.levels.permit and not caplog.messages


def test_the_belt_can_be_learnt_before_its_lanes_are_drawn():
    says = {"state": "starting", "learning_feed": True, "lanes": 1} | LEARNING
    assert Line(says=says, lanes=[{}] * 4).actuator.levels.permit
