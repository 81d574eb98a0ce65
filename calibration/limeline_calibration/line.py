"""Samples from the running line's records."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from limeline.errors import Fault, InputError, LimelineError
from limeline.process.progress import Progress, no_progress
from limeline.records.database import records_path
from limeline.records.queries import Label, Records
from limeline.state.belts import read_belt
from limeline.state.line_settings import read_line_settings, recipe_folder
from limeline.state.live_requests import COLLECTING, LiveView, read_live_view
from limeline_calibration.sample import Sample

_POLL_S, _PATIENCE_S = 0.1, 3.0
_MOST_MARKED, _BATCH = 300, 100
_NOT_RUNNING = "edge-run is not running with this state folder. Start it, or give both the same LIMELINE_HOME."


@dataclass(frozen=True)
class LineRecipe:
    """What the line was on when someone vouched for its next fruit. After a switch, other fruit may come."""

    recipe: str  # the one that was chosen
    folder: Path  # of the model in force, which follows that choice only once it is ready

    @classmethod
    def of(cls, live_view: LiveView) -> "LineRecipe":
        """In the middle of a switch, nobody can say whose fruit come next."""
        recipe = read_line_settings().recipe
        if not live_view.pinned and recipe_folder(recipe).resolve() != live_view.folder:
            raise InputError(f"The line has not taken up the recipe {recipe!r} yet. Try again once it has.")
        return cls(recipe, live_view.folder)

    def require_unchanged(self, folder: Path | None) -> None:
        """`folder` is that of the model in force now, if it is known."""
        if read_line_settings().recipe != self.recipe or folder not in (None, self.folder):
            raise Fault(
                "The line changed recipe while fruit were being collected, so nothing was changed. "
                "Start again on the recipe that the fruit belong to."
            )


def line_recipe() -> LineRecipe:
    """That of the running line, which is given a moment to answer, and to finish a switch."""
    deadline_s = time.monotonic() + _PATIENCE_S
    while True:
        COLLECTING.ask()
        try:
            if not (live_view := read_live_view()):
                raise Fault(f"No fruit can be collected. {_NOT_RUNNING}")
            return LineRecipe.of(live_view)
        except LimelineError:
            if time.monotonic() > deadline_s:
                raise
        time.sleep(_POLL_S)


def marked(folder: Path, label: Label) -> Sample:
    """The latest stored fruit of this model folder that someone has marked."""
    return _recorded(_marks(folder, label)[-_MOST_MARKED:])


def marked_defects(folder: Path) -> Iterator[Sample]:
    """All of them, a few at a time."""
    numbers = _marks(folder, "bad")
    return (_recorded(numbers[start : start + _BATCH]) for start in range(0, len(numbers), _BATCH))


def require_marks(folder: Path) -> None:
    if not (_marks(folder, "good") or _marks(folder, "bad")):
        raise InputError(f"No fruit that {folder} judged has been marked. Mark some with edge-records or edge-web.")


def with_marked(folder: Path, label: Label, sample: Sample | None) -> Sample | None:
    more = marked(folder, label)
    return (sample + more if sample else more) or None


def next_fruit(
    count: int, on: LineRecipe, progress: Progress = no_progress, cancelled: Callable[[], bool] = lambda: False
) -> Sample:
    """The next fruit that edge-run sees whole, whatever it decides about them."""
    with closing(Records()) as records:
        numbers = progress(_collect(records, count, on, cancelled), "Collecting fruit", count)
        named = [(f"record {number}", records.crops(number)) for number in numbers]
    if not (live_view := read_live_view()):
        return Sample.of(named, "belt", "belt")
    belt = read_belt(live_view.belt_file) if live_view.belt_file else None
    return replace(
        Sample.of(named, "belt", live_view.segmenter, live_view.scene), belt=belt.to_bytes() if belt else None
    )


def _collect(records: Records, count: int, on: LineRecipe, cancelled: Callable[[], bool]) -> Iterator[int]:
    last, found, heard_s = records.last_id(), 0, time.monotonic()
    while found < count:
        COLLECTING.ask()
        time.sleep(_POLL_S)
        live_view = read_live_view()
        heard_s = time.monotonic() if live_view else heard_s
        if cancelled() or time.monotonic() - heard_s > _PATIENCE_S:
            cause = "It was cancelled." if cancelled() else _NOT_RUNNING
            raise Fault(f"Collected only {found} of {count} fruit. {cause}")
        on.require_unchanged(live_view.folder if live_view else None)
        for number in records.collected(after=last)[: count - found]:
            judge = records.judged_by(number)  # which shows even a switch there and back between two looks
            on.require_unchanged(judge[0] if judge else None)
            last, found = number, found + 1
            yield number


def _marks(folder: Path, label: Label) -> list[int]:
    if not records_path().exists():
        return []
    with closing(Records()) as records:
        return records.marked(folder, label)


def _recorded(numbers: list[int]) -> Sample:
    if not numbers:
        return Sample.of([], "belt", "belt")
    with closing(Records()) as records:
        return Sample.of(((f"record {number}", records.crops(number)) for number in numbers), "belt", "belt")
