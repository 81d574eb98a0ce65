"""A sample of fruit, from a folder of images, a belt video or the line's records."""

import hashlib
import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from limeline.capture.recording import Recording
from limeline.config.vision import SegmenterName
from limeline.crop.square import CROP_SHAPE
from limeline.crop.watcher import Watcher
from limeline.model.folder import Arrays
from limeline.model.manifest import Origin, Scene
from limeline.process.progress import Progress, no_progress
from limeline.score.inspector import Inspector
from limeline.stills.reading import read_stills
from limeline_calibration.measurements import Measurements

log = logging.getLogger(__name__)
_BATCH = 64
Kind = Literal["photos", "belt"]


@dataclass(frozen=True)
class Sample:
    crops: np.ndarray
    fruit: np.ndarray  # for each crop, the number of its fruit: from 0, in the order that they came
    names: list[str]  # of each fruit
    kind: Kind
    segmenter: SegmenterName
    scene: Scene | None = None
    belt: bytes | None = None  # the file of the belt model that found them

    @classmethod
    def of(
        cls,
        named: Iterable[tuple[str, Iterable[np.ndarray]]],
        kind: Kind,
        segmenter: SegmenterName,
        scene: Scene | None = None,
    ) -> "Sample":
        """From each fruit's name and crops. A copy would vouch for its original, so copies are dropped."""
        pixels, names, counts, seen = bytearray(), [], [], set()
        for name, views in named:
            crops = np.array(list(views), np.uint8)
            if (key := _key(crops[0])) not in seen:
                seen.add(key)
                pixels += crops.data
                names.append(name)
                counts.append(len(crops))
        crops = np.frombuffer(pixels, np.uint8).reshape(-1, *CROP_SHAPE)
        return cls(crops, np.repeat(np.arange(len(names)), counts), names, kind, segmenter, scene)

    @classmethod
    def stored(cls, arrays: Arrays) -> "Sample":
        """Of defects, whose origin plays no part."""
        return cls(arrays["crops"], arrays["fruit"], arrays["names"].tolist(), "photos", "rembg")

    def arrays(self) -> Arrays:
        return {"crops": self.crops, "fruit": self.fruit, "names": np.array(self.names)}

    def __len__(self) -> int:
        return len(self.names)

    def __add__(self, other: "Sample") -> "Sample":
        named = [pair for each in (self, other) for pair in zip(each.names, each.views(), strict=True)]
        return replace(Sample.of(named, self.kind, self.segmenter, self.scene), belt=self.belt)

    @property
    def origin(self) -> Origin:
        views = int(np.bincount(self.fruit).max())
        return Origin(kind=self.kind, segmenter=self.segmenter, fruit=len(self), views=views, scene=self.scene)

    def views(self, numbers: np.ndarray | None = None) -> list[np.ndarray]:
        """The crops of each of these fruit, or of all."""
        numbers = np.arange(len(self)) if numbers is None else numbers
        starts, ends = np.searchsorted(self.fruit, numbers), np.searchsorted(self.fruit, numbers + 1)
        return [self.crops[start:end] for start, end in zip(starts, ends, strict=True)]

    def only(self, numbers: np.ndarray) -> "Sample":
        rows = np.isin(self.fruit, numbers)
        fruit = np.unique(self.fruit[rows], return_inverse=True)[1]
        return replace(self, crops=self.crops[rows], fruit=fruit, names=[self.names[n] for n in np.sort(numbers)])

    def keys(self) -> np.ndarray:
        """A number for each crop, by which it is known again."""
        return np.array([_key(crop) for crop in self.crops], np.uint64)

    def measure(self, inspector: Inspector, progress: Progress = no_progress) -> Measurements:
        starts = range(0, len(self.crops), _BATCH)
        rows = [inspector.measure(self.crops[s : s + _BATCH]) for s in progress(starts, "Scoring", len(starts))]
        return Measurements(np.vstack(rows), self.fruit, inspector.model.taught.measures)


def from_belt(recording: Recording, watcher: Watcher, progress: Progress = no_progress) -> Sample:
    frames = progress(recording.frames(), "Gathering fruit", recording.length)
    whole = (fruit for fruit in watcher.watch(frames) if fruit.teachable)
    named = ((f"fruit {fruit.id} in frame {fruit.sighting.frame}", fruit.crops) for fruit in whole)
    return on_belt(named, watcher)


def on_belt(named: Iterable[tuple[str, Iterable[np.ndarray]]], watcher: Watcher) -> Sample:
    """Of fruit that this watcher has cut out."""
    sample = Sample.of(named, "belt", watcher.cropper.segmenter)
    return replace(sample, scene=watcher.scene.scene(), belt=watcher.belt.belt.to_bytes())


def from_images(paths: list[Path], progress: Progress) -> Sample:
    skipped = []

    def named() -> Iterable[tuple[str, list[np.ndarray]]]:
        for still in progress(read_stills(paths), "Reading images", len(paths)):
            if still.crops:
                yield str(still.path), still.crops[:1]
            else:
                skipped.append(still.path)
                log.warning("Skipped: %s", still.unreadable or f"no fruit was found in {still.path}.")

    sample = Sample.of(named(), "photos", "rembg")
    if copies := len(paths) - len(skipped) - len(sample):
        log.warning("Skipped: %d images that are copies of others.", copies)
    return sample


def _key(crop: np.ndarray) -> int:
    return int.from_bytes(hashlib.sha256(crop.data).digest()[:8], "little")
