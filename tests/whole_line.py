"""The simulated belt, the pipeline and the actuator together, on simulated time."""

from collections import Counter
from dataclasses import replace

import numpy as np

from limeline.actuator.controller import Actuator
from limeline.config.actuator import ActuatorConfig
from limeline.config.bus import BusConfig
from limeline.config.sim import SimConfig
from limeline.config.vision import LineConfig
from limeline.messages import Status
from limeline.pipeline import Pipeline
from limeline.runtime.model_reloader import belt_of
from limeline.segment.belt_model import BeltModel
from limeline.sim.camera import Simulator
from limeline.sim.scorecard import Scorecard

# 15 fruit a second in each lane at the usual speed, and a pixel to a millimetre.
ROUGH_LINE = {"width_px": 640, "height_px": 360, "lanes": 4, "fruit_px": 56, "spacing": 1.7, "speed_px_s": 1428}
ROUGH_LINE |= {"fps": 60, "touching_share": 0.3, "unsteady": True, "dropped_share": 0.02, "debris_share": 0.01}
DISTANCE_MM, JUDGING_S, BODY = 700, 0.015, 0.4  # a shot within BODY diameters of its centre moves a fruit
ENCODERS = {"vision": {}, "encoder": {"encoder": {"source": "gpio", "pin_a": 0, "mm_per_count": 0.25}}}


def run_line(inspector, **belt):
    """Counts against the truth, with the fruit that were hit when firing by vision and by an encoder."""
    simulator = Simulator(SimConfig(**ROUGH_LINE | belt))
    layout, motion = simulator.layout, simulator.layout.motion
    frames = range(motion.frames_to(motion.travel_px(layout.frames()) + DISTANCE_MM))
    pipeline = Pipeline(
        BeltModel(belt_of(inspector.model)),
        inspector,
        LineConfig(lanes=layout.config.lanes, mm_per_px=1),
        session="line",
    )
    scorecard, ejected, messages, seq = Scorecard(layout), {}, [], None
    for frame in replace(simulator.recording(), images=map(simulator.image, frames)).frames():
        now_s = 1 + motion.time_s(frame.index)
        sent = {"published_at": now_s + JUDGING_S}
        for outcome in pipeline.step(replace(frame, time_s=now_s, captured_at=now_s)):
            messages.append(outcome.decision.model_copy(update=sent))
            seq = outcome.decision.seq
            if fruit := scorecard.add(outcome.decision):
                ejected[fruit] = outcome.decision.eject
        if frame.index % 3 == 0:
            odometer, at = pipeline.watcher.odometer, getattr(pipeline.watcher.last, "captured_at", now_s)
            seen = {"travel_px": odometer.travel_px, "speed_px_s": odometer.speed_px_s, "captured_at": at}
            messages.append(
                Status(
                    session="line",
                    state="running",
                    seq=seq,
                    mm_per_px=1,
                    speed_measured=odometer.measured,
                    **seen,
                    **sent,
                )
            )
    counts = scorecard.finish(len(frames))
    times_s = np.arange(1, now_s, 0.001)
    belt_mm = np.interp(times_s, [1 + motion.time_s(n) for n in frames], [motion.travel_px(n) for n in frames])
    counts.update("rejects" if eject else "accepts" for eject in ejected.values())
    for name, settings in ENCODERS.items():
        shots = _shots(ActuatorConfig(distance_mm=DISTANCE_MM, dwell_ms=10, **settings), messages, times_s, belt_mm)
        for fruit, eject in ejected.items():
            at_ejector_mm = fruit.belt_px + layout.length_px / 2 + DISTANCE_MM
            hit = (np.abs(shots[fruit.lane] - at_ejector_mm) < BODY * fruit.size_px).any()
            counts[f"{'rejects' if eject else 'accepts'} hit by {name}"] += int(hit)
    return Counter(counts)


def _shots(config, messages, times_s, belt_mm):
    """For each lane, the belt's true position in each millisecond that its valve was open."""
    actuator, waiting = Actuator(config, BusConfig(), lambda event: None, times_s[0]), messages[::-1]
    shots = [[] for _ in range(64)]
    for tick, (now_s, position_mm) in enumerate(zip(times_s.tolist(), belt_mm.tolist(), strict=True)):
        if config.encoder.source != "none" and tick % 4 == 0:
            actuator.count(now_s, int(position_mm * 4))
        while waiting and waiting[-1].published_at <= now_s:
            actuator.receive(waiting.pop(), now_s)
        actuator.tick(now_s)
        for lane in actuator.levels.valves:
            shots[lane].append(position_mm)
    return [np.array(each) for each in shots]
