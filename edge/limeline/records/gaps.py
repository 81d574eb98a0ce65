"""Decisions that did not reach the records, and the notes that say so when the records cannot.

A note is an empty file whose name is its content, since a full disk still takes those. Each recorder also keeps a
note of no fruit while it runs. One that outlives its recorder shows where a kill or a power cut ended the records.
"""

import contextlib
import hashlib
import re
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

NOTES = "records-note.*"
_NOTE = re.compile(r"records-note\.(\w+-\w+)\.(\w+)\.(-?\d{1,12})\.(-?\d{1,12})\.(\d{1,12})")


class Gap(NamedTuple):
    id: str  # the recorder's, and a count
    lot_hash: str
    first_period: int
    last_period: int
    fruit: int  # 0 where a recorder was cut off, and nobody knows what it held

    @property
    def recorder(self) -> str:
        return self.id.partition("-")[0]

    @property
    def note(self) -> str:
        return ".".join(["records-note", *map(str, self)])

    def with_fruit(self, period: int) -> "Gap":
        first, last = min(self.first_period, period), max(self.last_period, period)
        return self._replace(first_period=first, last_period=last, fruit=self.fruit + 1)


def lot_hash(lot: str | None) -> str:
    """A lot's name may not fit a file's."""
    return "none" if lot is None else hashlib.sha256(lot.encode(errors="replace")).hexdigest()[:12]


class Notes:
    """Those of one recorder, with the lock that shows it to be alive."""

    def __init__(self, folder: Path) -> None:
        self.recorder = uuid.uuid4().hex[:8]
        self._folder, self._lock = folder, _life_lock(folder, self.recorder)
        self._shown: set[Gap] = set()

    def show(self, gaps: Iterable[Gap]) -> None:
        """New notes are made before old ones go, so that a kill leaves one or the other."""
        if not self._lock.is_locked:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
        wanted = set(gaps)
        for gap in wanted - self._shown:
            (self._folder / gap.note).touch()
            self._shown.add(gap)
        remove_notes(self._folder, self._shown - wanted)
        self._shown = wanted

    def close(self) -> None:
        self._lock.release()
        with contextlib.suppress(OSError):
            Path(self._lock.lock_file).unlink()


def read_notes(folder: Path) -> list[Gap]:
    found = (_NOTE.fullmatch(path.name) for path in folder.glob(NOTES))
    gaps = (Gap(match[1], match[2], int(match[3]), int(match[4]), int(match[5])) for match in found if match)
    return list({gap.id: gap for gap in sorted(gaps, key=lambda gap: gap.fruit)}.values())


def remove_notes(folder: Path, gaps: Iterable[Gap]) -> None:
    for gap in gaps:
        (folder / gap.note).unlink(missing_ok=True)


def live_recorders(folder: Path) -> set[str]:
    recorders = {path.stem.removeprefix("records-writer.") for path in folder.glob("records-writer.*.lock")}
    return {recorder for recorder in recorders if _is_alive(folder, recorder)}


def _is_alive(folder: Path, recorder: str) -> bool:
    lock = _life_lock(folder, recorder)
    try:
        with lock.acquire(timeout=0):
            Path(lock.lock_file).unlink(missing_ok=True)
    except OSError as error:
        return isinstance(error, Timeout)
    return False


def _life_lock(folder: Path, recorder: str) -> FileLock:
    return FileLock(folder / f"records-writer.{recorder}.lock", mode=0o666, thread_local=False)
