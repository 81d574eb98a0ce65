"""Samples from the running line's records."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from limeline.errors import Fault, InputError
from limeline.process.progress import Progress, no_progress
from limeline.records.database import records_path
from limeline.records.queries import Label, Records
from limeline.state.belts import read_belt
from limeline.state.live_requests import COLLECTING, read_live_view
from limeline_calibration.sample import Sample

_PATIENCE_S = 3.0
_MOST_MARKED = 300


def marked(folder: Path, label: Label) -> Sample:
    """The latest stored fruit of this model folder that someone has marked."""
    if not records_path().exists():
        return Sample.of([], "belt", "belt")
    with closing(Records()) as records:
        named = (
            (f"record {number}", records.crops(number)) for number in records.marked(folder, label)[-_MOST_MARKED:]
        )
        return Sample.of(named, "belt", "belt")


def with_marked(folder: Path, good: Sample | None, bad: Sample | None) -> tuple[Sample | None, Sample | None]:
    more_good, more_bad = marked(folder, "good"), marked(folder, "bad")
    if not (more_good or more_bad):
        raise InputError(f"No fruit that {folder} judged has been marked. Mark some with edge-records or edge-web.")
    return (good + more_good if good else more_good) or None, (bad + more_bad if bad else more_bad) or None


def next_fruit(count: int, progress: Progress = no_progress, cancelled: Callable[[], bool] = lambda: False) -> Sample:
    """The next fruit that edge-run sees whole, whatever it decides about them."""
    with closing(Records()) as records:

        def numbers() -> Iterator[int]:
            last, found, heard_s = records.last_id(), 0, time.monotonic()
            while found < count:
                COLLECTING.ask()
                time.sleep(0.1)
                heard_s = time.monotonic() if read_live_view() else heard_s
                if cancelled() or time.monotonic() - heard_s > _PATIENCE_S:
                    cause = "It was cancelled" if cancelled() else "edge-run is not running with this state folder"
                    raise Fault(f"Collected only {found} of {count} fruit. {cause}.")
                for last in records.collected(after=last)[: count - found]:  # noqa: B020
                    found += 1
                    yield last

        named = [(f"record {n}", records.crops(n)) for n in progress(numbers(), "Collecting fruit", count)]
    if not (live_view := read_live_view()):
        return Sample.of(named, "belt", "belt")
    belt = read_belt(live_view.belt_file) if live_view.belt_file else None
    return replace(
        Sample.of(named, "belt", live_view.segmenter, live_view.scene), belt=belt.to_bytes() if belt else None
    )
