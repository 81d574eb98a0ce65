"""A sample of fruit, from a folder of images or from a belt video."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from limeline.capture.recording import Recording, open_video
from limeline.config.vision import SegmenterName
from limeline.crop import CROP_SHAPE
from limeline.images import require_images
from limeline.model.manifest import Origin
from limeline.progress import Progress, no_progress
from limeline.stills import read_stills
from limeline.watch import Watcher

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sample:
    crops: np.ndarray
    fruit: np.ndarray  # for each crop, the number of its fruit: from 0, in the order that they came
    names: list[str]  # of each fruit
    kind: Literal["photos", "belt"]
    segmenter: SegmenterName

    @classmethod
    def of(
        cls, views: dict[str, list[np.ndarray]], kind: Literal["photos", "belt"], segmenter: SegmenterName
    ) -> "Sample":
        crops = np.array([crop for crops in views.values() for crop in crops], np.uint8).reshape(-1, *CROP_SHAPE)
        fruit = np.repeat(np.arange(len(views)), [len(crops) for crops in views.values()])
        return cls(crops, fruit, list(views), kind, segmenter)

    def __len__(self) -> int:
        return len(self.names)

    def views(self, numbers: np.ndarray) -> list[np.ndarray]:
        """The crops of each of these fruit."""
        starts, ends = (np.searchsorted(self.fruit, numbers, side) for side in ("left", "right"))
        return [self.crops[start:end] for start, end in zip(starts, ends, strict=True)]

    @property
    def origin(self) -> Origin:
        views = int(np.bincount(self.fruit).max())
        return Origin(kind=self.kind, segmenter=self.segmenter, fruit=len(self), views=views)


def gather(path: Path, segmenter: SegmenterName = "belt", progress: Progress = no_progress) -> Sample:
    if path.is_dir():
        return _from_images(require_images(path), progress)
    return from_belt(open_video(path), segmenter, progress)


def from_belt(recording: Recording, segmenter: SegmenterName = "belt", progress: Progress = no_progress) -> Sample:
    watcher, passed = Watcher(segmenter), []
    for frame in progress(recording.frames(), "Watching the belt", recording.length):
        passed += watcher.step(frame).passed
    passed += watcher.finish().passed
    views = {
        f"fruit {fruit.id} in frame {fruit.sighting.frame}": fruit.crops
        for fruit in passed
        if fruit.crops and not fruit.clumped
    }
    return Sample.of(views, "belt", segmenter)


def _from_images(paths: list[Path], progress: Progress) -> Sample:
    views, seen, copies = {}, set(), 0
    for still in progress(read_stills(paths), "Reading images", len(paths)):
        if not still.crops:
            log.warning("Skipped: %s", still.unreadable or f"no fruit was found in {still.path}.")
        elif (content := hash(still.crops[0].tobytes())) in seen:
            copies += 1  # a copy would vouch for its original, and make the thresholds too tight
        else:
            seen.add(content)
            views[str(still.path)] = still.crops[:1]
    if copies:
        log.warning("Skipped: %d images that are copies of others.", copies)
    return Sample.of(views, "photos", "rembg")
