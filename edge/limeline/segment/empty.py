"""Works out the empty belt from a few frames with fruit on it."""

import cv2
import numpy as np

from limeline.config.vision import Surface
from limeline.segment.contrast import FLAT, Relief, above, bridged, hue_gap, opponent, relight
from limeline.segment.scale import square, thinnest_px

_SAME_LEVELS = 14
_LINES_SHARE = 0.015  # of the picture must be gaps and rims, for it to show rollers or cups and not wear
_WIDEST_GAP_SHARE = 0.06  # of the longer side
_DARKEST, _BRIGHTEST = 0.6, 1.6  # a wider relief would hide black and white objects


def empty_belt(frames: list[np.ndarray], surface: Surface) -> tuple[np.ndarray, Relief]:
    last = frames[-1]
    frames = [cv2.convertScaleAbs(relight(frame.astype(np.float32), last)) for frame in frames]
    planes = [opponent(frame) for frame in frames]
    changes = sum((hue_gap(each, planes[-1], np.inf) > 1) & (hue_gap(planes[-1], each, np.inf) > 1) for each in planes)
    clear = above(-np.asarray(changes), -np.percentile(changes, 15) - 1)  # nothing of another colour passes here
    belt = _usual(frames, cv2.erode(clear, square(3)) > 0)
    known, margin = opponent(belt), square(2 * thinnest_px(last) + 1)
    bare = np.stack([cv2.dilate(above(hue_gap(each, known, 3), 1), margin) == 0 for each in planes])
    levels = np.stack([each[0] for each in planes])
    lit = np.sort(np.where(bare, levels, known[0]), axis=0)[len(frames) * 3 // 4]
    gap_px = _gap_px(levels[::4], lit, bare[::4])
    if surface == "flat" or (surface == "auto" and not gap_px):
        return belt, FLAT
    gap_px = gap_px or int(_WIDEST_GAP_SHARE / 2 * max(last.shape)) | 1
    # A pixel has seen only some parts of a roller, but those up and down the belt from it have seen the rest.
    reach = (max(last.shape) // 4, 1) if _runs_sideways(levels) else (1, max(last.shape) // 4)
    total = cv2.blur((np.stack(frames) * bare[..., None]).sum(axis=0, dtype=np.float32), reach)
    count = cv2.blur(bare.sum(axis=0, dtype=np.float32), reach)
    belt = np.where(count[..., None] > 0.05, total / np.maximum(count, 0.05)[..., None], belt)
    shares = np.stack([bridged(level, cv2.MORPH_CLOSE, gap_px) for level in levels[::4]]) / (opponent(belt)[0] + 1)
    low, high = np.percentile(shares[bare[::4]], (0.5, 99.5))
    return belt, Relief(float(np.clip(low, _DARKEST, 0.8)), float(np.clip(high, 1, _BRIGHTEST)), gap_px)


def _usual(frames: list[np.ndarray], clear: np.ndarray) -> np.ndarray:
    """For each pixel, its usual colour, preferring colours that are seen where nothing passes.

    A plain median would not do: in a full lane, a pixel shows fruit more often than belt.
    """
    support = np.ones((len(frames), *clear.shape), np.uint8)
    for one in range(len(frames)):
        for other in range(one):
            same = _same(frames[one], frames[other]) & 1
            support[one] += same
            support[other] += same
    palette = _palette(frames[-1], clear)
    votes = support * np.stack([palette[_colour_bins(frame)] for frame in frames])
    usual = np.take_along_axis(np.stack(frames), votes.argmax(axis=0)[None, ..., None], axis=0)[0]
    total, count = np.zeros(usual.shape, np.float32), np.zeros(clear.shape, np.float32)
    for frame in frames:
        same = _same(frame, usual)
        cv2.accumulate(frame, total, same)
        count += same & 1
    # Where evenly spaced fruit keep step with the frames, some pixels never show belt.
    unseen = (palette[_colour_bins(usual)] == 1) & (support.min(axis=0) < len(frames) / 2)
    unseen = cv2.dilate(cv2.morphologyEx(unseen.view(np.uint8), cv2.MORPH_OPEN, square(3)), square(3))
    guess = cv2.inpaint(usual, unseen, 2, cv2.INPAINT_TELEA)
    return np.where(unseen[..., None] > 0, guess, total / count[..., None])


def _runs_sideways(levels: np.ndarray) -> bool:
    """The mean of the frames is alike along the belt, and differs across it."""
    mean = levels.mean(axis=0)
    return bool(mean.mean(axis=1).var() > mean.mean(axis=0).var())


def _gap_px(levels: np.ndarray, lit: np.ndarray, bare: np.ndarray) -> int:
    """The width of the dark lines that travel with the belt, or 0 if it has few. A dark object is no line."""
    widths, areas = [], []
    for level, is_bare in zip(levels, bare, strict=True):
        dark = above(0.8 * lit - 4 - level, 0) * is_bare
        depth = cv2.distanceTransform(dark, cv2.DIST_L2, 3)
        _, labels, boxes, _ = cv2.connectedComponentsWithStats(dark)
        for label in np.flatnonzero(boxes[1:, 4] >= 20) + 1:
            x, y, width, height, area = boxes[label]
            box = np.s_[y : y + height, x : x + width]
            width_px = 2 * depth[box][labels[box] == label].max()
            if max(width, height) > 3 * width_px and width_px < _WIDEST_GAP_SHARE * max(lit.shape):
                widths.append(width_px)
                areas.append(area)
    if sum(areas) < _LINES_SHARE * levels.size:
        return 0
    return int(np.percentile(np.repeat(widths, areas), 90)) + 3 | 1


def _same(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return cv2.inRange(cv2.absdiff(one, other), (0, 0, 0), (_SAME_LEVELS,) * 3)


def _colour_bins(image: np.ndarray) -> np.ndarray:
    blue, green, red = cv2.split((image >> 4).astype(np.uint16))
    return blue << 8 | green << 4 | red


def _palette(image: np.ndarray, clear: np.ndarray) -> np.ndarray:
    """The weight of each colour bin: high if it is common among the clear pixels, in light or in shade."""
    weights = np.ones(4096, np.uint16)
    for light, weight in ((0.7, 10), (0.85, 20), (1.0, 40)):
        bins = _colour_bins(cv2.convertScaleAbs(image, alpha=light))[clear]
        weights[np.bincount(bins, minlength=4096) > 0.002 * len(bins)] = weight
    return weights
