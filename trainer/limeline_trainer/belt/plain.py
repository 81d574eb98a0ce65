"""The teacher that needs no weights: on a plain belt, an object is what differs from the empty belt."""

from dataclasses import dataclass

import cv2
import numpy as np

from limeline.segment.scale import disc, square
from limeline.segment.shapes import evenly_spaced, filled, largest_outline, outlines, parted, solidity
from limeline_trainer.belt.candidates import ROUND, Candidate, is_whole
from limeline_trainer.belt.footage import Footage

_THINNEST_SHARE = 0.008  # of the longer side; anything thinner is a scratch or a crumb
_NECK = 0.75  # two objects meet in a neck narrower than this share of the smaller one
_ONE_OBJECT = 0.975
_ENOUGH = 500  # outlines


@dataclass(frozen=True)
class RoughOutlines:
    found: list[Candidate]
    clean_share: float  # of all that stands out from the belt, how much lies in round, whole outlines


def rough_outlines(footage: Footage, faint: bool = False) -> RoughOutlines:
    """With `faint`, whatever is a little brighter or darker counts too, and so do shadows."""
    found: list[Candidate] = []
    clean_px, all_px = 0.0, 1.0
    thinnest_px = max(3, round(_THINNEST_SHARE * max(footage.size)))
    for number in np.random.default_rng(0).permutation(len(footage.frames)).tolist():
        if (
            sum(each.solidity >= ROUND for each in found) > _ENOUGH and number != len(footage.frames) - 1
        ):  # someone may be pointing into the last
            continue
        contrast = footage.contrast(number)
        mask = _solid(np.maximum(contrast.bold, contrast.faint) if faint else contrast.bold, thinnest_px)
        for outline in (piece for blob in outlines(mask) for piece in _pieces(blob, mask)):
            area_px = cv2.contourArea(outline)
            if area_px > 2 * thinnest_px**2 and is_whole(outline, footage.size):
                found.append(Candidate(number, evenly_spaced(outline, 64)))
                all_px += area_px
                clean_px += area_px * (solidity(found[-1].outline) >= ROUND)
    return RoughOutlines(found, clean_px / all_px)


def _solid(measure: np.ndarray, thinnest_px: int) -> np.ndarray:
    """Blur spreads an edge both ways, so the rim is where the contrast is half of that just inside."""
    measure = cv2.blur(measure, (3, 3))
    mask = (measure > np.clip(cv2.dilate(measure, square(5)) / 2, 1, 3)).view(np.uint8)
    return cv2.morphologyEx(cv2.medianBlur(mask, 3), cv2.MORPH_OPEN, disc(thinnest_px))


def _pieces(blob: np.ndarray, mask: np.ndarray) -> list[np.ndarray]:
    """A blob's outline, cut at its necks. One ragged thing is not several round ones."""
    x, y, width, height = cv2.boundingRect(blob)
    corner = np.array([max(x - 1, 0), max(y - 1, 0)], np.int32)  # no margin at the frame's edge, where it goes on
    window = mask[corner[1] : y + height + 1, corner[0] : x + width + 1]
    shape = filled(blob - corner, window.shape, 1)
    solid = solidity(evenly_spaced(blob, 64)) >= _ONE_OBJECT and np.count_nonzero(shape & window) > 0.85 * shape.sum()
    if solid and is_whole(blob, mask.shape[::-1]):
        return [blob]
    # A hole is a defect with the belt's colour, or else a gap between fruit that lie packed.
    ways = [cut_at_necks(shape)] + ([cut_at_necks(shape & window)] if (shape > window).any() else [])
    best = max(ways, key=lambda pieces: sum(solidity(evenly_spaced(piece, 64)) >= ROUND for piece in pieces))
    round_share = np.mean([solidity(evenly_spaced(piece, 64)) >= ROUND for piece in best]) if best else 0
    return [piece + corner for piece in best] if round_share >= 0.5 else [blob]


def cut_at_necks(shape: np.ndarray) -> list[np.ndarray]:
    depth = cv2.distanceTransform(shape, cv2.DIST_L2, 5)
    deepest = min(float(depth.max()), max(shape.shape))
    cores = max((_cores(depth, share * deepest) for share in (0.3, 0.45, 0.6, 0.72)), key=lambda found: found[0])[1]
    pieces = parted(shape, cores)
    found = (largest_outline((pieces == number).view(np.uint8)) for number in np.unique(pieces[cores > 0]))
    return [outline for outline in found if outline is not None and len(outline) > 4]


def _cores(depth: np.ndarray, level: float) -> tuple[int, np.ndarray]:
    """How many parts lie well deeper than that, and their mask."""
    count, parts = cv2.connectedComponents((depth > level).view(np.uint8))
    deep = np.zeros(count, np.uint8)
    deep[parts[depth > level / _NECK]] = 1
    return int(deep.sum()), deep[parts]
