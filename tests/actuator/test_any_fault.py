"""Seeded runs of hangs, darkness, silence and restarts, on a belt that stops and runs back."""

import random

import numpy as np
import pytest

from actuator.line import ENCODER, SKEW_S, VIEW, Line
from limeline.actuator.controller import LOST
from limeline.shots.view import View

SECONDS, EJECTOR_MM, GATE_MM = 20, 400, 1500
DELAY_TO_MM = View(640, 0, 64).datum_px(1000) / 2 + 250
# The settings, where the valve opens, and how far off a shot may be: a delay allows for the odometer's error too.
WAYS = {
    "vision": ({"distance_mm": EJECTOR_MM, "divert_distance_mm": GATE_MM}, EJECTOR_MM, 26),
    "encoder": ({"distance_mm": EJECTOR_MM, "divert_distance_mm": GATE_MM, "encoder": ENCODER}, EJECTOR_MM, 5),
    "delay": ({"divert_delay_ms": 2800}, DELAY_TO_MM, 55),
}


def rough_belt(chance):
    """Its position in each millisecond. It gains or loses its whole speed in 200 ms."""
    speeds = []
    while len(speeds) < (SECONDS + 1) * 1000:
        speeds += [500] * chance.randint(1500, 5000) + [chance.choice([0, 0, -200])] * chance.randint(200, 1200)
    positions = np.cumsum(np.convolve(speeds + [500] * 20_000, np.ones(200) / 200, "valid")) / 1000
    return lambda time_s: float(positions[max(0, round(time_s * 1000))])


def upset(line, chance):
    kind = chance.choice(["hang", "dark", "silence", "restart"])
    line.freeze(**{"state": "fault", "reason": "too_dark"} if kind == "dark" else {})
    line.heard = kind in ("hang", "dark")
    yield chance.randint(50, 900)
    line.heard = True
    if kind == "restart":
        line.seq = -1
        line.thaw(session=f"run{line.ms}", epoch=0)
    else:
        line.thaw(epoch=line.says["epoch"] + (chance.random() < 0.4))


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("seed", range(8))
def test_each_reject_is_hit_or_else_reported_and_diverted(way, seed):
    chance, (config, jet_mm, within_mm) = random.Random(seed), WAYS[way]
    line = Line(rough_belt(chance), says=VIEW | {"epoch": 0}, **config)
    rejects = {}
    while line.ms < SECONDS * 1000:
        line.run(chance.randint(20, 300))
        if chance.random() < 0.1:
            for lasts_ms in upset(line, chance):
                line.run(lasts_ms)
        else:
            place = line.decide(offset_px=chance.uniform(-300, 280), lane=chance.randrange(4))
            rejects[line.says["session"], line.seq] = place, line.frame()["captured_at"] - SKEW_S
    line.run(8000)

    def of(*names):
        return {(event["session"], event["seq"]): event for event in line.events if event["event"] in names}

    fired, lost = of("fire"), of(*LOST)
    stretches = [event for event in line.events if event["event"] == "unjudged"]
    assert fired.keys() | lost.keys() == rejects.keys() and fired.keys() - lost.keys()
    assert all(event["seconds"] >= 0 and (event["length_mm"] or 0) >= 0 for event in stretches)
    for key, (place, exposed_s) in rejects.items():
        if key in lost:
            assert any(event["from_s"] - 0.001 <= exposed_s <= event["to_s"] + 0.001 for event in stretches)
            at_gate_ms = next(ms for ms in range(line.ms) if line.belt_mm(ms / 1000) >= place + GATE_MM)
            assert at_gate_ms in line.diverted_ms
        else:
            jet_s = fired[key]["ms"] / 1000 + (0 if way == "delay" else 0.015)
            assert line.belt_mm(jet_s) - place == pytest.approx(jet_mm, abs=within_mm)
    assert line.actuator.levels.permit and not line.actuator.levels.divert and line.actuator.idle
