"""What tells an object from a hole, a bolt, a shadow or a stain, measured for one outline."""

from dataclasses import dataclass

import cv2
import numpy as np

from limeline.segment.rim import snapped
from limeline.segment.scale import rescaled
from limeline.segment.shapes import filled, outward
from limeline_trainer.belt.candidates import ROUND, Candidate
from limeline_trainer.belt.footage import Footage, hue_gap, is_grown, opponent

_PATCH_PX = 12  # of a candidate, when its twins are sought
_OTHER_FRAMES = 10
_TWIN = 0.55  # the difference from a twin, as a share of the patch's own contrast


@dataclass(frozen=True)
class Traits:
    colour: np.ndarray  # brightness and two axes of hue
    hue_gap: float  # from the belt under it
    lightness: float  # as a share of that belt's
    standing_out: float  # the share of it that is beyond all that the belt usually shows there
    foreign: float  # and the share that no shadow or stain could be
    sharpness: float  # the step in levels across most of its rim
    ragged: bool
    fixed: float  # the share of frames that show it in the same place
    recurring: float  # and the share that show its like nearby

    @property
    def grown(self) -> bool:
        """Unlike the belt in hue, and of a colour that fruit have."""
        return bool(self.hue_gap > 1.2 and is_grown(tuple(self.colour)))

    @property
    def shade(self) -> bool:
        """Little more than the belt, darker."""
        return bool(self.hue_gap < 2 and 0.35 < self.lightness < 1 and self.foreign < 0.05)

    @property
    def stain(self) -> bool:
        """A stone may be a shade of the belt too, but is not ragged."""
        return self.shade and self.ragged


def measure_traits(footage: Footage, candidate: Candidate) -> Traits:
    image, window = footage.frames[candidate.frame], candidate.window(0, footage.size)
    inside = filled(candidate.outline - (window[1].start, window[0].start), image[window].shape)
    under = filled(rescaled(candidate.outline, len(footage.empty) / len(image)), footage.empty.shape)
    seen, known = (
        opponent(np.array([[cv2.mean(*pair)[:3]]])) for pair in ((image[window], inside), (footage.empty, under))
    )
    colour = np.ravel(seen)
    standing_out, foreign = cv2.mean(footage.standing_out(candidate.frame)[window], inside)[:2]
    sharpness = _sharpness(image, candidate)
    return Traits(
        colour,
        hue_gap(seen, known).item(),
        (colour[0] + 1) / (known[0].item() + 1),
        standing_out,
        foreign,
        sharpness,
        _is_ragged(candidate),
        *_twins(footage, candidate, sharpness),
    )


def _is_ragged(candidate: Candidate) -> bool:
    hull_px = cv2.arcLength(cv2.convexHull(candidate.outline), True)
    return bool(candidate.solidity < ROUND or cv2.arcLength(candidate.outline, True) > 1.02 * hull_px)


def _sharpness(image: np.ndarray, candidate: Candidate) -> float:
    rim = snapped(image, candidate.outline)
    reach = outward(rim) * np.float32(max(1.2, 0.025 * candidate.diameter_px))
    across = cv2.remap(image, np.stack([rim - reach, rim + reach]), None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    return float(np.percentile(cv2.absdiff(across[0], across[1]).max(axis=1), 45))


def _twins(footage: Footage, candidate: Candidate, sharpness: float) -> tuple[float, float]:
    count = len(footage.frames)
    others = {(candidate.frame + count * n // (_OTHER_FRAMES + 1)) % count for n in range(1, _OTHER_FRAMES + 1)}
    scale = min(1.0, _PATCH_PX / candidate.diameter_px)
    own, around = candidate.window(0.4, footage.size), candidate.window(2, footage.size)

    def small(frame: int) -> np.ndarray:
        return cv2.resize(footage.frames[frame][around], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)

    top, left = (round((own[axis].start - around[axis].start) * scale) for axis in (0, 1))
    height, width = (int((own[axis].stop - own[axis].start) * scale) for axis in (0, 1))
    patch = small(candidate.frame)[top : top + height, left : left + width]
    limit = _TWIN**2 * patch.size * min(patch.reshape(-1, 3).var(axis=0).mean(), (0.6 * sharpness) ** 2)
    fits = [cv2.matchTemplate(small(frame), patch, cv2.TM_SQDIFF) < limit for frame in others - {candidate.frame}]
    here = np.s_[max(top - 1, 0) : top + 2, max(left - 1, 0) : left + 2]
    return float(np.mean([fit[here].any() for fit in fits])), float(np.mean([fit.any() for fit in fits]))
