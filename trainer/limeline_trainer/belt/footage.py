"""The frames that a belt is learnt from, in one light, and how each differs from the belt as it usually is."""

import functools
from dataclasses import dataclass

import cv2
import numpy as np

from limeline.segment.colour import largest_channel, relit
from limeline.segment.scale import fitted, square
from limeline.segment.survey import FramePair

_SMALL_PX = 320
_SAME_LEVELS = 14
# Brightness, then two orthonormal axes of colour, all in 8-bit levels.
_OPPONENT = np.array([[1 / 3, 1 / 3, 1 / 3], [0, -0.7071, 0.7071], [-0.8165, 0.4082, 0.4082]], np.float32)
_HUE_LEVELS, _HUE_SHARE = 12.0, 0.15  # wear fades a coloured belt, by more the stronger its colour is
_BRIGHTER_LEVELS, _DARKER_LEVELS = 36.0, 8.0
_GROWN_LEVELS = 15
_FOREIGN_HUE = 2.8
_DEEPEST_SHADOW = 0.5  # the least share of the belt's brightness that a shadow leaves
_FAINT_LEVELS, _FAINT_SHARE = 10.0, 0.1
Planes = tuple[np.ndarray, ...]


@dataclass(frozen=True)
class Contrast:
    """For each pixel. Each measure is 1 for as much as wear and video noise account for."""

    bold: np.ndarray  # another hue than the belt, or far brighter, or darker than a shadow
    faint: np.ndarray  # brighter or darker at all: a shadow, or a grey thing on a grey belt
    foreign: np.ndarray  # brighter, or of quite another hue, as no shadow or stain is


class Footage:
    def __init__(self, pairs: list[FramePair]) -> None:
        median = np.median([fitted(pair.image, _SMALL_PX // 4) for pair in pairs], axis=0).astype(np.uint8)
        self.frames = [relit(pair.image, median) for pair in pairs]
        self.later = [relit(pair.later, median) for pair in pairs]  # for each frame, one from just after it
        self.gaps_s = [pair.gap_s for pair in pairs]
        self.size: tuple[int, int] = pairs[0].image.shape[1::-1]
        self.smalls = [fitted(frame, _SMALL_PX) for frame in self.frames]
        self.empty = _empty_belt(self.smalls)
        self.is_full = False  # so that parts of `empty` are a guess
        self._standing_out: dict[int, np.ndarray] = {}

    def contrast(self, number: int) -> Contrast:
        known, darkest, brightest = self._belt
        seen = opponent(self.frames[number])
        brighter, darker = seen[0] - brightest, darkest - seen[0]
        hue = hue_gap(seen, known)
        bold, foreign = (np.maximum(each, brighter / _BRIGHTER_LEVELS) for each in (hue, hue / _FOREIGN_HUE))
        np.maximum(bold, darker / ((1 - _DEEPEST_SHADOW) * darkest + _DARKER_LEVELS), out=bold)
        return Contrast(bold, np.maximum(brighter, darker) / (_FAINT_LEVELS + _FAINT_SHARE * known[0]), foreign)

    def standing_out(self, number: int) -> np.ndarray:
        """Two channels of 0 and 1: where a frame differs from the belt at all, and where it is foreign to it."""
        if number not in self._standing_out:
            contrast = self.contrast(number)
            self._standing_out[number] = np.dstack(
                [np.maximum(contrast.bold, contrast.faint) > 1, contrast.foreign > 1]
            ).view(np.uint8)
        return self._standing_out[number]

    @functools.cached_property
    def _belt(self) -> tuple[Planes, np.ndarray, np.ndarray]:
        """Its colour, and the range of its brightness as rods, rollers, cups or holes pass."""
        known = opponent(self.empty)
        planes = [opponent(small) for small in self.smalls]
        bare = [cv2.dilate((hue_gap(each, known) > 1).view(np.uint8), square(3)) == 0 for each in planes]
        levels = np.sort([np.where(free, each[0], known[0]) for each, free in zip(planes, bare, strict=True)], axis=0)
        rank = len(levels) // 8
        darkest, brightest = cv2.erode(levels[rank], square(3)), cv2.dilate(levels[-1 - rank], square(3))
        *known_planes, darkest, brightest = (cv2.resize(each, self.size) for each in (*known, darkest, brightest))
        return tuple(known_planes), darkest, brightest


def opponent(image: np.ndarray) -> Planes:
    return cv2.split(cv2.transform(image.astype(np.float32), _OPPONENT))


def hue_gap(seen: Planes, known: Planes) -> np.ndarray:
    """How far the colour is from the known one, in any shade of it."""
    lit = np.minimum((seen[0] + 1) / (known[0] + 1), 2)
    gap = np.hypot(seen[1] - lit * known[1], seen[2] - lit * known[2])
    return gap / (_HUE_LEVELS + _HUE_SHARE * np.hypot(known[1], known[2]))


def is_grown(seen: Planes) -> np.ndarray:
    """Whether the colour is red, yellow or green, rather than blue or grey."""
    _, red, yellow = seen
    return np.asarray((yellow > -0.3 * np.abs(red)) & (np.hypot(red, yellow) > _GROWN_LEVELS))


def colour_bins(image: np.ndarray) -> np.ndarray:
    """One of 4096 numbers for each pixel."""
    blue, green, red = cv2.split((image >> 4).astype(np.uint16))
    return blue << 8 | green << 4 | red


def _empty_belt(frames: list[np.ndarray]) -> np.ndarray:
    """For each pixel, its usual colour, preferring colours that are seen where nothing of another hue passes.

    A plain median would not do: in a full lane, a pixel shows fruit more often than belt.
    """
    stack, planes = np.stack(frames), [opponent(frame) for frame in frames]
    changes = sum(hue_gap(one, other) > 1 for one, other in zip(planes, planes[1:] + planes[:1], strict=True))
    clear = np.asarray(changes) <= np.percentile(changes, 15)
    palette = np.ones(4096, np.uint16)
    for light, weight in ((0.7, 10), (0.85, 20), (1.0, 40)):
        bins = np.concatenate([colour_bins(cv2.convertScaleAbs(frame, alpha=light))[clear] for frame in frames[::6]])
        palette[np.bincount(bins, minlength=4096) > 0.002 * len(bins)] = weight
    support = np.array([sum(is_same(frame, other).view(np.uint8) for other in frames) for frame in frames])
    votes = support * np.stack([palette[colour_bins(frame)] for frame in frames])
    usual = np.take_along_axis(stack, votes.argmax(axis=0)[None, ..., None], axis=0)[0]
    same = np.array([is_same(frame, usual) for frame in frames])[..., None]
    return cv2.convertScaleAbs((stack * same).sum(axis=0, dtype=np.float32) / same.sum(axis=0, dtype=np.float32))


def is_same(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return largest_channel(cv2.absdiff(one, other)) <= _SAME_LEVELS
