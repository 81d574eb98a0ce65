"""Which of a teacher's outlines are objects, and which are the belt's own holes, cups, bolts, stains and shadows.

What is always there, in a pattern, is belt. Objects come and go, or have the colour of something that grew.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.cluster.hierarchy import fclusterdata

from limeline.segment.rim import snapped
from limeline.segment.scale import disc
from limeline.segment.shapes import evenly_spaced, fill, filled, outlines, roundness
from limeline_trainer.belt.candidates import ROUND, Candidate
from limeline_trainer.belt.footage import Footage
from limeline_trainer.belt.traits import Traits, measure_traits

_ALWAYS, _OFTEN = 0.65, 0.3  # shares of the frames that show a twin
_SOFT, _SHADOW, _CRISP = 7.0, 14.0, 25.0  # steps in levels across a rim
_MANY, _A_CROP, _A_FEW = 60, 12, 3
_SPECK = 0.025  # of the frame's longer side; anything smaller may be dirt, or a bit of the belt's pattern
_STAINED = 0.15  # stains for each object
_SMALLEST, _LARGEST = 0.3, 3.0  # against the usual object


@dataclass(frozen=True)
class Choice:
    objects: list[Candidate]
    doubtful: list[Candidate]  # neither known objects nor known belt
    scenery: list[Candidate]  # shadows, and the belt's own pattern

    @property
    def fruit_px(self) -> float:
        """The size that covers the most belt, so that crumbs have no say."""
        sizes = np.sort([each.diameter_px for each in self.objects])
        return float(sizes[np.searchsorted(np.cumsum(sizes), sizes.sum() / 2)])


def choose(footage: Footage, candidates: list[Candidate], pointed_at: Candidate | None = None) -> Choice:
    traits = {each: measure_traits(footage, each) for each in [*candidates, *filter(None, [pointed_at])]}
    moving = [
        each for each, seen in traits.items() if each is pointed_at or seen.fixed < (0.85 if seen.grown else 0.55)
    ]
    families = [
        family
        for family in _families(moving, traits)
        if pointed_at in family or not _is_belt([traits[each] for each in family], pointed_at is not None)
    ]
    if not (pointed_at or _is_convincing(families, traits, _SPECK * max(footage.size))):
        return Choice([], [], [])
    objects = _without_stains([each for family in families for each in family], traits)
    fruit_px = pointed_at.diameter_px if pointed_at else Choice(objects, [], []).fruit_px
    others = [each for each in traits if each not in objects]
    unclear = [each for each in others if each in moving and _may_be_fruit(each, traits[each], fruit_px)]
    marks = [each for each in others if traits[each].shade and traits[each].sharpness > _SHADOW and each in moving]
    marks = [each for each in marks if traits[each].recurring < _ALWAYS]
    unclear += marks if len(marks) < _STAINED * len(objects) else []  # on a clean belt, one may be a stone
    scenery = [each for each in others if each not in unclear and _is_explained(traits[each])]
    objects = [each for each in objects if each.diameter_px > _SMALLEST * fruit_px]
    mostly_round = len(objects) > _MANY and np.mean([each.solidity >= ROUND for each in objects]) > 0.75
    usual_sharpness = np.median([traits[each].sharpness for each in objects])

    def is_sure(each: Candidate) -> bool:
        """Among many round fruit, a ragged or soft outline is more likely the teacher's slip."""
        size, crisp = each.diameter_px / fruit_px, traits[each].sharpness > min(0.5 * usual_sharpness, _SHADOW)
        return bool(crisp and (each.solidity >= ROUND and 0.6 < size < 1.7 if mostly_round else size < _LARGEST))

    sure = with_stalks([each for each in objects if is_sure(each)], footage.size)
    exact = [Candidate(each.frame, snapped(footage.frames[each.frame], each.outline)) for each in sure]
    return Choice(exact, [each for each in objects if not is_sure(each)] + unclear, scenery)


def _is_belt(family: list[Traits], fruit_is_known: bool) -> bool:
    """A pattern, a shadow or a stain."""
    recurring, standing_out, sharpness, lightness = np.median(
        [(seen.recurring, seen.standing_out, seen.sharpness, seen.lightness) for seen in family], axis=0
    )
    grown, stained = np.mean([(seen.grown, seen.stain) for seen in family], axis=0) > 0.5
    holes = lightness < 0.6 and recurring > _OFTEN
    pattern = (recurring > _ALWAYS or holes) and (fruit_is_known or (not grown and standing_out < 0.6))
    shadow = sharpness < (_SHADOW if lightness < 0.85 and not grown else _SOFT)
    return bool(pattern or shadow or (stained and len(family) > _A_FEW))


def _is_explained(seen: Traits) -> bool:
    return not seen.grown and (seen.shade or seen.recurring > _OFTEN)


def _may_be_fruit(candidate: Candidate, seen: Traits, fruit_px: float) -> bool:
    """A black one on a dark belt is soft at its rim, and has twins. It must not be taught as belt."""
    fruit_like = not seen.ragged and 0.6 < candidate.diameter_px / fruit_px < 1.7
    return (
        fruit_like and seen.recurring < 0.85 and not (seen.shade and seen.lightness > 0.45 and seen.sharpness < _SOFT)
    )


def _is_convincing(families: list[list[Candidate]], traits: dict[Candidate, Traits], speck_px: float) -> bool:
    """A teacher finds a few things even on an empty belt. They are neither a crop of like fruit, nor plain to see."""
    families = [[each for each in family if each.diameter_px > speck_px or traits[each].grown] for family in families]
    crop = any(len(family) >= _A_CROP and np.median([x.solidity for x in family]) > 0.965 for family in families)
    seen = [traits[each] for family in families for each in family if each.diameter_px > speck_px]
    plain = [x for x in seen if x.standing_out > 0.7 and x.sharpness > _CRISP and not x.stain]
    if sum(x.stain for x in traits.values()) > len(seen):  # the darkest of many stains are more than a shade
        plain = [x for x in plain if x.foreign > 0.5]
    return crop or len(plain) >= _A_FEW


def _without_stains(objects: list[Candidate], traits: dict[Candidate, Traits]) -> list[Candidate]:
    """Beside many round fruit, even a lone stain is known for one."""
    grown = [each for each in objects if traits[each].grown and not traits[each].ragged]
    if len(grown) < _MANY:
        return objects
    return [each for each in objects if not traits[each].stain]


def with_stalks(objects: list[Candidate], size: tuple[int, int]) -> list[Candidate]:
    """Among a few unlike things, a slender part that lies against a larger one is its stalk."""
    if len(objects) > _MANY:
        return objects
    joined: list[Candidate] = []
    for part in sorted(objects, key=lambda each: -each.diameter_px):
        for number, body in enumerate(joined):
            if body.frame == part.frame and part.diameter_px < 0.8 * body.diameter_px and roundness(part.outline) < 0.6:
                both = fill(filled(body.outline, size[::-1]), part.outline, 255)
                whole = outlines(cv2.morphologyEx(both, cv2.MORPH_CLOSE, disc(int(0.2 * body.diameter_px))))
                if len(whole) == 1:
                    joined[number] = Candidate(body.frame, evenly_spaced(whole[0], 64))
                    break
        else:
            joined.append(part)
    return joined


def _families(candidates: list[Candidate], traits: dict[Candidate, Traits]) -> list[list[Candidate]]:
    """Those of like size and colour. One hole beside a fruit looks like no other, so families are judged whole."""
    if len(candidates) < 2:
        return [candidates] if candidates else []
    rows = [[np.log(each.diameter_px) / 0.3, *traits[each].colour / (60, 25, 25)] for each in candidates]
    numbers = fclusterdata(np.array(rows), 1.2, "distance", method="average")
    return [[candidates[index] for index in np.flatnonzero(numbers == number)] for number in np.unique(numbers)]
