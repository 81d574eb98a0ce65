"""Keeps a few dozen frames from which a belt can be learnt, spread over all the change that it has shown."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from limeline.capture.frame import Frame
from limeline.segment.colour import largest_channel, relit
from limeline.segment.scale import fitted, shrink, square

KEPT_PX = 1024  # the longer side of a kept frame
_MOST_PAIRS = 36
_THUMBNAIL_PX = 320
_CHANGED_LEVELS = 14
_FEWEST_CHANGED = 3  # pixels of a thumbnail, once thin changes are left out
_FEWEST_MOVES, _STILL_FRAMES = 30, 120  # a few fruit and then nothing may be all that will come


@dataclass
class FramePair:
    """A frame, and the first after it in which something had moved."""

    index: int
    image: np.ndarray
    later: np.ndarray
    gap_s: float
    change: float  # summed over the whole survey up to here


@dataclass(frozen=True)
class Pointer:
    """A person's word on where one fruit is."""

    picture: np.ndarray
    point: tuple[float, float]  # as shares of its width and height


class Survey:
    def __init__(self, wanted_moves: int) -> None:
        self.pairs: list[FramePair] = []
        self.frame_px = (0, 0)
        self.moves = 0  # each is about a hundredth of the view, or one frame of a fast belt
        self._wanted_moves = wanted_moves
        self._last: tuple[Frame, np.ndarray] | None = None  # at the kept size, with its thumbnail
        self._still_frames = 0

    @classmethod
    def of(cls, frames: Iterable[Frame], wanted_moves: int, until_stalled: bool = False) -> "Survey":
        """It takes no more of the frames than it needs."""
        survey = cls(wanted_moves)
        for frame in frames:
            survey.add(frame)
            if survey.full or (until_stalled and survey.stalled):
                break
        return survey

    @property
    def share(self) -> float:
        return min(1.0, self.moves / self._wanted_moves)

    @property
    def full(self) -> bool:
        return self.moves >= self._wanted_moves

    @property
    def stalled(self) -> bool:
        return self.moves >= _FEWEST_MOVES and self._still_frames >= _STILL_FRAMES

    def add(self, frame: Frame) -> None:
        self.frame_px = frame.image.shape[1::-1]
        thumbnail = cv2.blur(shrink(frame.image, _THUMBNAIL_PX)[0], (2, 2))
        changed = _changed_share(self._last[1], thumbnail) if self._last else 1.0
        if not changed:
            self._still_frames += 1
            return
        image = fitted(frame.image, KEPT_PX)
        if self._last:
            last = self._last[0]
            # By its root, or one crowded stretch would take the place of all the others.
            change = (self.pairs[-1].change if self.pairs else 0.0) + changed**0.5
            self.pairs.append(FramePair(last.index, last.image, image, frame.time_s - last.time_s, change))
            self.moves += 1
            self._thin_out()
        self._last, self._still_frames = (replace(frame, image=image), thumbnail), 0

    def _thin_out(self) -> None:
        if len(self.pairs) > _MOST_PAIRS:
            changes = np.array([pair.change for pair in self.pairs])
            del self.pairs[1 + int((changes[2:] - changes[:-2]).argmin())]


def _changed_share(before: np.ndarray, after: np.ndarray) -> float:
    """Noise, a shaking camera and a jump of exposure leave thin changes or none."""
    after, low, high = relit(after, before), cv2.erode(before, square(3)), cv2.dilate(before, square(3))
    difference = largest_channel(cv2.max(cv2.subtract(after, high), cv2.subtract(low, after)))
    changed = cv2.countNonZero(cv2.erode((difference > _CHANGED_LEVELS).view(np.uint8), square(2))[2:-2, 2:-2])
    return changed / difference.size if changed >= _FEWEST_CHANGED else 0.0
