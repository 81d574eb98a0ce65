"""Grading still images."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

from limeline.decide.verdict import Judgement, judge, uninspected
from limeline.score.inspector import Inspector
from limeline.stills.reading import Still, read_stills

_BATCH = 16


def grade(paths: Iterable[Path], inspector: Inspector) -> Iterator[tuple[Still, Judgement]]:
    """One judgement for each image, in order. Where an image holds several fruit, the worst decides."""
    stills = read_stills(paths)
    while batch := list(itertools.islice(stills, _BATCH)):
        crops = [crop for still in batch for crop in still.crops]
        figures, start = inspector.measure(crops) if crops else None, 0
        for still in batch:
            if figures is None or not still.crops:
                yield still, uninspected("unreadable" if still.unreadable else "no_fruit")
            else:
                yield still, judge(figures[start : start + len(still.crops)], inspector.still)
                start += len(still.crops)
