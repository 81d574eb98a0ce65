"""A belt that is so full that some parts of it show fruit more often than belt, or never show belt at all."""

import cv2
import numpy as np

from limeline.segment.colour import largest_channel
from limeline.segment.scale import disc, resized
from limeline.segment.shapes import evenly_spaced, roundness, solidity
from limeline_trainer.belt.candidates import ROUND
from limeline_trainer.belt.footage import Footage, hue_gap, is_grown, is_same, opponent
from limeline_trainer.belt.labels import Labelled
from limeline_trainer.belt.plain import cut_at_necks

Hidden = tuple[np.ndarray, np.ndarray]  # the mask of where fruit were taken for belt, and pixels that are belt
_LIKE_HUES = 1.5, 0.6  # the second for a belt of nearly their colour
_SELDOM, _MOTTLED_LEVELS = 0.3, 25
_LEAST_SHARE = 0.03  # of the picture
_IN_ROUND_PIECES, _FEWEST_PIECES = 0.35, 30
_NO_ROLLER = 0.6
_FRAMES, _BARE_LESSONS = 6, 12


def belt_under_the_fruit(footage: Footage) -> np.ndarray | None:
    """The footage's empty belt, with the parts that are really fruit in the colour of the gaps. None if none is."""
    for find in (_under_like_fruit, _under_unlike_fruit):
        if found := find(footage):
            taken, gaps = found
            unshaded = gaps[gaps.sum(axis=1) >= np.median(gaps.sum(axis=1))]
            return np.where(taken[..., None], np.median(unshaded, axis=0).astype(np.uint8), footage.empty)
    return None


def bare_lessons(empty: np.ndarray, size: tuple[int, int], rng: np.random.Generator) -> list[Labelled]:
    """The belt as it will look once it empties, in uneven light. No frame shows that, and it must not be an object."""
    nothing, lessons = np.zeros(size[::-1], np.uint8), []
    for _ in range(_BARE_LESSONS):
        light = cv2.resize(rng.uniform(0.85, 1.25, rng.integers(2, 12, 2)), size, interpolation=cv2.INTER_CUBIC)
        image = cv2.convertScaleAbs(resized(empty, size) * light[..., None] + rng.normal(0, 2, (*size[::-1], 3)))
        lessons.append(Labelled(image, nothing, nothing, ~nothing))
    return lessons


def _under_like_fruit(footage: Footage) -> Hidden | None:
    """Their colour passes for the belt's."""
    grown = is_grown(opponent(footage.empty))
    if grown.mean() < _LEAST_SHARE:
        return None
    colour, frames = np.median(footage.empty[grown], axis=0), footage.smalls[:: len(footage.smalls) // _FRAMES + 1]
    for hue in _LIKE_HUES:
        masks = [cv2.medianBlur(_is_like(frame, colour, hue), 5) for frame in frames]
        if _are_round_things(masks):
            taken = cv2.dilate(_is_like(footage.empty, colour, hue), disc(5)) > 0
            gaps = [frame[taken & (cv2.dilate(mask, disc(3)) == 0)] for frame, mask in zip(frames, masks, strict=True)]
            return (taken, np.concatenate(gaps)) if any(map(len, gaps)) else None
    return None


def _under_unlike_fruit(footage: Footage) -> Hidden | None:
    """The middle of each lane has no usual colour, and lies between strips of a plain belt of another hue."""
    usual = np.mean([is_same(frame, footage.empty) for frame in footage.smalls], axis=0, dtype=np.float32)
    mottled = cv2.blur(largest_channel(cv2.morphologyEx(footage.empty, cv2.MORPH_GRADIENT, disc(3))), (3, 3))
    lanes = cv2.morphologyEx(((usual < _SELDOM) & (mottled > _MOTTLED_LEVELS)).view(np.uint8), cv2.MORPH_CLOSE, disc(5))
    lanes = cv2.morphologyEx(lanes, cv2.MORPH_OPEN, disc(3))
    taken = cv2.dilate(lanes, disc(7))
    beside = footage.empty[cv2.dilate(taken, disc(7)) > taken]
    if lanes.mean() < _LEAST_SHARE or not len(beside):
        return None
    belt, fruit = (opponent(np.median(each, axis=0)[None, None]) for each in (beside, footage.empty[lanes > 0]))
    plain = (hue_gap(opponent(beside[None]), belt) < 1).mean() > 0.8
    return (taken > 0, beside) if plain and is_grown(fruit).item() and hue_gap(fruit, belt).item() > 2 else None


def _is_like(image: np.ndarray, colour: np.ndarray, hue: float) -> np.ndarray:
    seen, known = opponent(image), opponent(colour[None, None])
    allowed = np.where(seen[0] > 1.2 * known[0], max(_LIKE_HUES), hue)  # a glint is paler
    return ((hue_gap(seen, known) < allowed) & (seen[0] > 0.45 * known[0])).view(np.uint8)


def _are_round_things(masks: list[np.ndarray]) -> bool:
    """A belt's colour fills the gaps between things. That of fruit comes in round pieces."""
    pieces = (evenly_spaced(piece, 64) for mask in masks if mask.any() for piece in cut_at_necks(mask))
    areas_px = [cv2.contourArea(each) for each in pieces if solidity(each) >= ROUND and roundness(each) > _NO_ROLLER]
    areas_px = [area_px for area_px in areas_px if 30 < area_px < 0.1 * masks[0].size]
    return len(areas_px) >= _FEWEST_PIECES and bool(sum(areas_px) > _IN_ROUND_PIECES * np.sum(masks))
