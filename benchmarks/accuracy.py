"""The figures of docs/accuracy.md, on the real sets in LIMELINE_DATA.

python benchmarks/accuracy.py sets        misses, under each condition
python benchmarks/accuracy.py intervals   how often a calibration's interval holds the true rate
"""

from prelude import DATA

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from limeline.capture.images import find_images, read_image
from limeline.config.sim import SimConfig
from limeline.score.inspector import Inspector
from limeline.sim.camera import Simulator
from limeline.stills.reading import crop_still
from limeline_app.workflows.gathering import Gatherer
from limeline_calibration.evaluate import rank
from limeline_calibration.measurements import Measurements
from limeline_calibration.suspects import find_suspects
from limeline_calibration.thresholds import Goal, set_thresholds
from limeline_trainer.teach import teach
from support import SMALL_BELT

rng = np.random.default_rng(0)
DRAWS = 3


def taught(sample, bad=None):
    with tempfile.TemporaryDirectory() as folder:
        return Inspector.open(teach(sample, Path(folder), bad=bad))


def on_colours(change):
    return lambda image: np.dstack([change(np.ascontiguousarray(image[..., :3])), image[..., 3]])


def spotted(image):
    """One dark spot, 5% of the diameter across, anywhere at least a tenth of the diameter in from the rim."""
    mask = np.pad(image[..., 3] > 127, 1).astype(np.uint8)
    diameter = 2 * np.sqrt(mask.sum() / np.pi)
    y, x = rng.choice(np.argwhere(cv2.distanceTransform(mask, cv2.DIST_L2, 3)[1:-1, 1:-1] > 0.1 * diameter))
    rows, columns = np.ogrid[: image.shape[0], : image.shape[1]]
    cover = np.clip(0.025 * diameter + 0.5 - np.hypot(rows - y, columns - x), 0, 1)[..., None]
    return on_colours(lambda colours: (colours * (1 - cover) + cover * (20, 30, 45)).astype(np.uint8))(image)


def turned(image):
    image = cv2.copyMakeBorder(image, 40, 40, 40, 40, cv2.BORDER_CONSTANT)
    size = image.shape[1::-1]
    return cv2.warpAffine(image, cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), rng.uniform(0, 360), 1), size)


CONDITIONS = {
    "light -10%": on_colours(lambda colours: cv2.convertScaleAbs(colours, alpha=0.9)),
    "light +10%": on_colours(lambda colours: cv2.convertScaleAbs(colours, alpha=1.1)),
    "blur, sigma 1 px": on_colours(lambda colours: cv2.GaussianBlur(colours, (0, 0), 1)),
    "motion blur, 5 px": on_colours(lambda colours: cv2.blur(colours, (5, 1))),
    "JPEG 60": on_colours(lambda colours: cv2.imdecode(cv2.imencode(".jpg", colours, [1, 60])[1], 1)),
    "any rotation": turned,
}


def scores(inspector, crops):
    return inspector.still.scores(inspector.measure(crops))


def row(name, *pairs):
    rankings = [rank(*pair) for pair in pairs]
    auroc, missed = np.mean([(each.auroc.value, each.missed[0.02].value) for each in rankings], axis=0)
    own = np.mean([(np.mean(good > 1), np.mean(bad <= 1)) for good, bad in pairs], axis=0)
    print(f"  {name}: AUROC {auroc:.4f}, {missed:.1%} missed; as taught, {own[0]:.1%} rejected and {own[1]:.1%} missed")


def sets():
    for product in ("lemons", "beans"):
        print(product)
        train, good, bad = (Gatherer()(DATA / product / part) for part in ("train/good", "test/good", "test/bad"))
        images = [read_image(path) for path in find_images(DATA / product / "test/good")]
        inspector = taught(train)
        clean = scores(inspector, good.crops)
        row("default", (clean, scores(inspector, bad.crops)))
        print("  ", rank(clean, scores(inspector, bad.crops)))
        row("one dark spot", (clean, scores(inspector, [crop_still(spotted(image))[0] for image in images * 3])))
        for name, change in CONDITIONS.items():
            changed = scores(inspector, [crop_still(change(image))[0] for image in images])
            print(f"  {name}: {np.mean(changed > np.quantile(clean, 0.98)):.1%} false rejects")
        pool, runs = Gatherer()(DATA / "lemons/extra/bad") if product == "lemons" else bad, {}
        for _ in range(DRAWS):
            chosen = rng.choice(len(pool), 20, replace=False)
            rest = bad.crops if pool is not bad else np.delete(bad.crops, chosen, axis=0)
            dirty, count = train.crops.copy(), round(0.03 * len(train))
            dirty[rng.choice(len(train), count, replace=False)] = pool.crops[chosen[:count]]
            for name, each in {
                "20 known defects": taught(train, pool.only(chosen)),
                "3% bad among the good": taught(replace(train, crops=dirty)),
                "100 fruit in a row": taught(train.only(rng.integers(len(train) - 100) + np.arange(100))),
            }.items():
                runs.setdefault(name, []).append((scores(each, good.crops), scores(each, rest)))
        for name, pairs in runs.items():
            row(name, *pairs)


def coverage(name, inspector, sample, size=150, splits=400):
    """Each calibration draws its fruit from one pool, so the pool's own rate is the true one."""
    pool, checks = sample.measure(inspector), inspector.model.taught.checks
    views, found = np.split(pool.values, np.flatnonzero(np.diff(pool.fruit)) + 1), []
    for rate in (0.01, 0.02, 0.05, 0.15):
        held, true = 0, []
        for _ in range(splits):
            drawn = [views[number] for number in rng.integers(len(views), size=size)]
            some = Measurements(np.vstack(drawn), np.repeat(np.arange(size), list(map(len, drawn))), pool.measures)
            calibration = set_thresholds(Goal(rate), checks, sample.origin, some, find_suspects(some, checks))
            limits = calibration.still if sample.kind == "photos" else calibration.belt
            true.append(np.mean(pool.scores(limits) > 1))
            # In so small a pool the rate moves in whole fruit.
            half_fruit, stated = 0.5 / len(pool), calibration.false_rejects
            held += stated.low - half_fruit <= true[-1] <= stated.high + half_fruit
        found.append(f"{rate:.0%}: mean {np.mean(true):.1%}, held {held / splits:.0%}")
    print(f"{name} ({len(pool)} fruit): " + "; ".join(found))


def intervals():
    for product in ("lemons", "beans"):
        train, test = DATA / product / "train/good", DATA / product / "test/good"
        coverage(f"{product}, stills", taught(Gatherer()(test)), Gatherer()(train))
        lesson, lot = (
            Gatherer().from_recording(
                Simulator(SimConfig(**SMALL_BELT, good=path, fruit=len(find_images(path)))).recording
            )
            for path in (test, train)
        )
        coverage(f"{product}, on the belt", taught(lesson), lot)
    lesson, lot = (
        Gatherer().from_recording(Simulator(SimConfig(**SMALL_BELT, defect_share=0, fruit=count, seed=count)).recording)
        for count in (200, 1000)
    )
    coverage("simulated limes, rolling", taught(lesson), lot)


if __name__ == "__main__":
    {"sets": sets, "intervals": intervals}[sys.argv[1]]()
