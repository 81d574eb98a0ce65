"""How the bare belt looks, in a small picture, and whether that is still as it was learnt."""

import itertools
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from limeline.capture.picture import clipping
from limeline.segment.belt import Belt
from limeline.segment.colour import relit
from limeline.segment.detection import Detection
from limeline.segment.scale import square

_LONGEST_PX = 128
_SHADOW = 0.2  # how far round an object its shadow is allowed for, in diameters
_SPECK, _GIANT = 0.5, 3.0  # in diameters
_COMPACT = 0.6  # the share of its box that an object fills
_LEAST_BARE = 0.25
_MARGIN_SHARE, _MARGIN_LEVELS = 0.12, 12
_BESIDE = 1.2  # diameters beside the objects' path, which take in the rails
_SHIFTS = (-24, -16, -11, -7, -4, -2, 0, 2, 4, 7, 11, 16, 24)
_DARKER, _BRIGHTER, _DIM_LEVEL, _NEARLY_ALL = 0.35, 1.5, 48, 0.8
_NO_DETAIL, _CLEAR_DETAIL = 6, 18  # levels
Obstruction = Literal["dark", "glare", "covered", "view_blocked"]


@dataclass(frozen=True)
class Glance:
    """A frame, small, and the mask of where no object hides the belt."""

    image: np.ndarray
    bare: np.ndarray

    @property
    def is_plain(self) -> bool:
        return _detail(self.image) < _NO_DETAIL


def glance(image: np.ndarray, detections: list[Detection], fruit_px: float) -> Glance:
    """Specks, giants and ragged things stay in: on a belt that the model does not know, they are the belt."""
    height, width = image.shape[:2]
    scale = _LONGEST_PX / max(height, width)
    size = max(round(width * scale), 4), max(round(height * scale), 4)
    small = cv2.resize(cv2.resize(image, (2 * size[0], 2 * size[1])), size)
    bare, margin = np.full(small.shape[:2], 255, np.uint8), _SHADOW * fruit_px
    least_px, most_px = (_SPECK * fruit_px) ** 2 * np.pi / 4, (_GIANT * fruit_px) ** 2
    for each in detections:
        left, top, right, bottom = each.box
        if (each.area_px > least_px or not each.whole) and (right - left) * (bottom - top) < min(
            most_px, each.area_px / _COMPACT
        ):
            centre = (left + right) / 2 * scale - 0.5, (top + bottom) / 2 * scale - 0.5
            reach = (2 if each.whole else 4) * margin
            cv2.ellipse(bare, (centre, ((right - left + reach) * scale, (bottom - top + reach) * scale), 0), 0, -1)
    return Glance(small, bare)


def learn_look(glances: list[Glance], empty: np.ndarray) -> np.ndarray:
    """The darkest, mean and brightest that each pixel was while bare. One that seldom was may be anything."""
    images, bare = np.array([each.image for each in glances]), np.array([each.bare > 0 for each in glances])[..., None]
    often = bare.sum(axis=0) >= 4
    darkest = np.where(often, np.where(bare, images, 255).min(axis=0), 0).astype(np.uint8)
    brightest = np.where(often, np.where(bare, images, 0).max(axis=0), 255).astype(np.uint8)
    mean = np.where(
        often, (images * bare).sum(axis=0) / np.maximum(bare.sum(axis=0), 1), cv2.resize(empty, often.shape[1::-1])
    )
    return np.array([cv2.erode(darkest, square(3)), cv2.convertScaleAbs(mean), cv2.dilate(brightest, square(3))])


class Look:
    def __init__(self, belt: Belt) -> None:
        darkest, self._mean, brightest = belt.look
        self._low = cv2.subtract(cv2.convertScaleAbs(darkest, alpha=1 - _MARGIN_SHARE), (_MARGIN_LEVELS,) * 4)
        self._high = cv2.convertScaleAbs(brightest, alpha=1 + _MARGIN_SHARE, beta=_MARGIN_LEVELS)
        grey = cv2.cvtColor(self._mean, cv2.COLOR_BGR2GRAY)
        self._dark = np.minimum(cv2.convertScaleAbs(grey, alpha=_DARKER), _DIM_LEVEL)
        self._bright = cv2.convertScaleAbs(grey, alpha=_BRIGHTER)
        self._has_rails = _detail(self._mean) > _CLEAR_DETAIL
        beside = _BESIDE * belt.facts.fruit_px * np.array([-1, -1, 1, 1])
        scale = len(darkest) / belt.facts.frame_px[1]
        left, top, right, bottom = np.maximum((belt.facts.path + beside) * scale, 0).astype(int)
        self._zone, self._axis = np.s_[top:bottom, left:right], belt.facts.course.axis

    def strange_share(self, seen: Glance) -> float:
        """How much of the belt and its rails looks as it never did."""
        return self._share(relit(seen.image, self._mean), seen.bare)

    def strange_throughout(self, seen: Glance) -> float:
        """The share of the bare belt that is strange in at least three quarters of its length, as no arm makes it."""
        strange = self._strange(relit(seen.image, self._mean), seen.bare)
        quarters = zip(*(np.array_split(x, 4, 1 - self._axis) for x in (strange, seen.bare[self._zone])), strict=True)
        return sorted(
            np.count_nonzero(x) / max(np.count_nonzero(bare), _LEAST_BARE * bare.size, 1) for x, bare in quarters
        )[1]

    def is_blank(self, seen: Glance) -> bool:
        """Whether the belt's rails and edges have all gone, as behind a cover that has the belt's own colour."""
        return self._has_rails and bool(seen.bare.all()) and seen.is_plain

    def bad_light(self, seen: Glance) -> Obstruction | None:
        """Whether nearly all the picture is far darker or brighter than the belt was. Fruit leave a fifth bare."""
        grey = cv2.cvtColor(seen.image, cv2.COLOR_BGR2GRAY)
        if np.count_nonzero(grey < self._dark) > _NEARLY_ALL * grey.size:
            return "dark"
        if np.count_nonzero(grey > self._bright) > _NEARLY_ALL * grey.size and clipping(seen.image) > 0.5:
            return "glare"
        return None

    def has_moved(self, seen: Glance) -> bool:
        """Whether a shift of the picture explains most of what is strange."""
        image, size = relit(seen.image, self._mean), seen.bare.shape[::-1]
        both = cv2.merge([*cv2.split(image), seen.bare])
        shares = []
        for x, y in itertools.product(_SHIFTS, repeat=2):
            shifted = cv2.warpAffine(both, np.array([[1.0, 0, x], [0, 1, y]]), size, flags=cv2.INTER_NEAREST)
            shares.append(self._share(shifted[..., :3], shifted[..., 3]))
        return min(shares) < 0.25 * self._share(image, seen.bare)

    def _share(self, image: np.ndarray, bare: np.ndarray) -> float:
        strange = self._strange(image, bare)
        return np.count_nonzero(strange) / strange.size

    def _strange(self, image: np.ndarray, bare: np.ndarray) -> np.ndarray:
        return (~cv2.inRange(image, self._low, self._high) & bare)[self._zone]


def _detail(image: np.ndarray) -> float:
    """The strongest edge, at a scale that has no noise."""
    cells = cv2.resize(image, (32, 18), interpolation=cv2.INTER_AREA)
    return cv2.norm(cells, cv2.blur(cells, (3, 3)), cv2.NORM_INF)
