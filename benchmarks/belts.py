"""Decisions, masks and shots against the simulator's truth.

python benchmarks/belts.py varied    real lemons on 24 belts, through JPEG
python benchmarks/belts.py rough     10,000 limes on a rough line, to the ejector
"""

from prelude import DATA

import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from limeline.config.sim import SimConfig
from limeline.config.vision import LineConfig
from limeline.pipeline import Pipeline
from limeline.score.inspector import Inspector
from limeline.segment.refine import cut_from_belt
from limeline.sim.camera import Simulator
from limeline.sim.scorecard import Scorecard
from limeline_calibration.sample import from_belt
from limeline_trainer.teach import teach
from whole_line import ROUGH_LINE, run_line


def mask_ious(watcher, simulator):
    true = cv2.connectedComponents(simulator.mask(watcher.last.index))[1]
    for _, detection in watcher.in_view():
        if detection.whole:
            mask = cut_from_belt(watcher.last.image, detection, watcher.belt)[1] > 0
            x0, y0, x1, y1 = detection.window(2 * detection.factor + 1, true, detection.factor)
            own = true[y0:y1, x0:x1] == true[int(detection.centre[1]), int(detection.centre[0])]
            yield (mask & own).sum() / (mask | own).sum()


def varied():
    rng, total, lemons = np.random.default_rng(2027), Counter(), DATA / "lemons/test"
    for number in range(24):
        size, direction = int(rng.choice([50, 70, 100, 140])), ["right", "left", "down", "up"][number // 4 % 4]
        config = SimConfig(
            width_px=960,
            height_px=540,
            belt=["blue", "black", "white", "grey"][number % 4],
            direction=direction,
            fruit_px=size,
            lanes=3,
            speed_px_s=30 * size * rng.uniform(0.15, 0.7),
            spacing=rng.uniform(1.3, 2.5),
            start_loaded=bool(rng.integers(2)),
            good=lemons / "good",
            bad=lemons / "bad",
            fruit=90,
            seed=number,
        )
        simulator, pipeline, ious = Simulator(config), Pipeline(None, LineConfig()), []
        scorecard = Scorecard(simulator.layout)
        for frame in simulator.recording().frames():
            jpeg = cv2.imencode(".jpg", frame.image, [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
            for outcome in pipeline.step(replace(frame, image=cv2.imdecode(jpeg, cv2.IMREAD_COLOR))):
                scorecard.add(outcome.decision)
            if pipeline.watcher.last and frame.index % 15 == 0:
                ious += mask_ious(pipeline.watcher, simulator)
        total += (counts := scorecard.finish(frame.index + 1))
        print(f"{config.belt} {direction} {size} px: {counts['once']} of {counts['fruit']}, IoU {np.mean(ious):.3f}")
    print({name: total[name] for name in ("fruit", "once", "none", "several", "phantom")})


def rough():
    lesson = SimConfig(**ROUGH_LINE | {"debris_share": 0}, fruit=400, defect_share=0, seed=1)
    with tempfile.TemporaryDirectory() as folder:
        inspector = Inspector.open(teach(from_belt(Simulator(lesson).recording()), Path(folder)))
    print(dict(run_line(inspector, fruit=10_000, seed=2027)))


if __name__ == "__main__":
    {"varied": varied, "rough": rough}[sys.argv[1]]()
