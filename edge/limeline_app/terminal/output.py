"""Where results go: a line for people on standard output, JSON Lines for programs, and progress bars."""

import json
import logging
import queue
import sys
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

from limeline.errors import Fault, InputError, first_line
from limeline.state.storage import write_file

log = logging.getLogger(__name__)
_BACKLOG = 100_000


class Results:
    """Writes on a thread of its own, so that a slow disk or a stalled pipe never holds up sorting."""

    def __init__(self, jsonl: str | None, append: bool) -> None:
        self._for_people = jsonl != "-"
        self._file: TextIO | None = sys.stdout if jsonl == "-" else None
        if jsonl and jsonl != "-":
            try:
                self._file = Path(jsonl).open("a" if append else "w", encoding="utf-8")  # noqa: SIM115
            except OSError as error:
                raise InputError(f"Cannot write {jsonl}: {first_line(error)}. Choose another file.") from error
        self._lost: str | None = None
        self._lines: queue.Queue[tuple[TextIO, str] | None] = queue.Queue(_BACKLOG)
        self._thread = threading.Thread(target=self._write, daemon=True)
        self._thread.start()

    def add(self, line: str, text: str | None) -> None:
        if self._file:
            self._put(self._file, line)
        if self._for_people and text:
            self._put(sys.stdout, text)

    def say(self, text: str) -> None:
        """A summary, which must stay out of JSON Lines."""
        self._put(sys.stdout if self._for_people else sys.stderr, text)

    def close(self) -> None:
        self._lines.put(None)
        self._thread.join()
        if self._lost:
            raise Fault(f"Some results were not written: {self._lost}. Check the disk, or what reads the output.")

    def _put(self, stream: TextIO, line: str) -> None:
        try:
            self._lines.put_nowait((stream, line))
        except queue.Full:
            self._lose("the output is too slow")

    def _write(self) -> None:
        while item := self._lines.get():
            stream, line = item
            try:
                stream.write(line.encode(stream.encoding, "replace").decode(stream.encoding) + "\n")
                stream.flush()
            except OSError as error:
                self._lose(first_line(error))

    def _lose(self, cause: str) -> None:
        if not self._lost:
            log.error("Results are being lost: %s.", cause)
        self._lost = cause


def write_json(path: Path, figures: object) -> None:
    text = json.dumps(figures, indent=1, allow_nan=False)
    if str(path) == "-":
        print(text)
    else:
        write_file(path, text.encode())


def progress(items: Iterable[Any], description: str, total: int | None) -> Iterator[Any]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        yield from bar.track(items, total=total, description=description.ljust(20))


def describe(verdict: str, reason: str | None, score: float | None) -> str:
    return f"{verdict:<11} {'' if score is None else f'{score:.2f}':>7}  {reason or '':<16}"
