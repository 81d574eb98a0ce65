"""Decisions, masks and shots, against the truth.

python benchmarks/belts.py clips     the real clips, through edge-run
python benchmarks/belts.py photos    lemons on photos of real belts, some nearly black or white, through the commands
python benchmarks/belts.py varied    lemons on 24 drawn belts, through JPEG
python benchmarks/belts.py rough     10,000 limes on a rough line, to the ejector
"""

from prelude import DATA

import json
import os
import resource
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from belts_support import learn, mask_ious, score_clip
from limeline.capture.recording import open_video
from limeline.config.sim import SimConfig
from limeline.config.vision import LineConfig
from limeline.messages import Decision
from limeline.pipeline import Pipeline
from limeline.sim.camera import Simulator
from limeline.sim.film import film
from limeline.sim.scorecard import Scorecard
from line_truth import ROUGH_LINE, run_rough_line, teach_line
from support import run

LEMONS = DATA / "lemons"


def sort(video, model):
    return run("edge-run", "--camera", video, "--model", model, "--pace", "fast", "--jsonl", "-").stdout.splitlines()


def clips(scratch):
    run("edge-train", LEMONS / "train/good", "--out", model := scratch / "lemons")
    for clip in sorted(path for path in (DATA / "clips").iterdir() if path.suffix != ".json"):
        start_s, lines = time.monotonic(), sort(clip, model)
        score = score_clip(clip, lines) if clip.with_suffix(".json").exists() else ""
        print(f"{clip.name}: {len(lines)} decisions in {time.monotonic() - start_s:.0f} s", score)
    print(f"At most {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024:.0f} MB")


def belt_photos():
    """Bare stretches of the real clips' belts, turned so that they run along the rows."""
    first = {path.stem: next(open_video(path).images) for path in (DATA / "clips").glob("*.mp4")}
    yield "holes", first["eggs_perforated"][:780]
    yield "rods", cv2.transpose(first["eggs_rods"][np.r_[125:175, 205:242, 275:370], 150:250])
    yield "green", first["packets_green"][222:322, 90:]
    yield "concrete", cv2.imread(str(min((DATA / "photos/empty").iterdir())))


def photos(scratch):
    for name, photo in belt_photos():
        cv2.imwrite(str(picture := scratch / f"{name}.png"), photo)
        belt = {"width_px": 960, "height_px": 540, "speed_px_s": 900, "spacing": 1.6, "touching_share": 0.2}
        film(SimConfig(**belt, photo=picture, good=LEMONS / "train/good", seed=1), good := scratch / "good.avi")
        lot = {"good": LEMONS / "test/good", "bad": LEMONS / "test/bad", "black_share": 0.05, "white_share": 0.05}
        layout = film(SimConfig(**belt, **lot, photo=picture, seed=2), video := scratch / "lot.avi")
        run("edge-train", good, "--out", model := scratch / name)
        scorecard, reasons = Scorecard(layout), Counter()
        for decision in map(Decision.model_validate_json, sort(video, model)):
            fruit = scorecard.add(decision)
            reasons[decision.reason] += bool(fruit and not fruit.defect and decision.eject)
        scorecard.finish(layout.frames())
        print(name, scorecard.summary().replace("\n", " "), json.dumps(+reasons), flush=True)


def varied(scratch):
    rng, total = np.random.default_rng(2027), Counter()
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
            good=LEMONS / "test/good",
            bad=LEMONS / "test/bad",
            fruit=90,
            seed=number,
        )
        simulator, ious = Simulator(config), []
        frames = [replace(frame, image=through_jpeg(frame.image)) for frame in simulator.recording().frames()]
        pipeline, scorecard = Pipeline(learn(frames), None, LineConfig()), Scorecard(simulator.layout)
        for frame in frames:
            for outcome in pipeline.step(frame):
                scorecard.add(outcome.decision)
            if frame.index % 15 == 0:
                ious += mask_ious(pipeline.watcher.belt, frame.image, simulator.labels(frame.index))
        total += (counts := scorecard.finish(len(frames)))
        result = f"{counts['once']} of {counts['fruit']}, {counts['phantom']} ghosts, IoU {np.mean(ious):.3f}"
        print(f"{config.belt} {direction} {size} px: {result}", flush=True)
    print({name: total[name] for name in ("fruit", "once", "none", "several", "phantom")})


def through_jpeg(image):
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 85])[1], cv2.IMREAD_COLOR)


def rough(scratch):
    print(dict(run_rough_line(teach_line(scratch / "model", ROUGH_LINE, 400), fruit=10_000, seed=2027)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LIMELINE_HOME"] = folder
        {"clips": clips, "photos": photos, "varied": varied, "rough": rough}[sys.argv[1]](Path(folder))
