"""The recorder's side of the file: opening it, writing the backlog to it, and pruning it."""

import logging
import shutil
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from limeline.config.vision import RecordsConfig
from limeline.records import extremes as packed_extremes
from limeline.records.backlog import Backlog, Entry
from limeline.records.database import Writer
from limeline.records.gaps import Gap, live_recorders, read_notes, remove_notes
from limeline.records.pruning import expire, shrink
from limeline.records.schema import add_fruit_view
from limeline.records.writing import Record, insert
from limeline.score.scorer import extremes

log = logging.getLogger(__name__)
_LEAST_FREE_BYTES = 50e6  # left for calibrations and the system
_BATCH, _EXPIRY_EVERY_S, _SQL_STEPS_A_CALL = 500, 60.0, 2_000_000


class Store:
    """Its methods raise sqlite3.Error or OSError, and may then be called again."""

    def __init__(self, path: Path, config: RecordsConfig) -> None:
        self.crowded = False
        self.pictures_dropped = 0
        self._path, self._config = path, config
        self._writer: Writer | None = None
        self._epoch_s, self._expired_s = time.time() - time.monotonic(), -np.inf

    def write(self, backlog: Backlog, while_upgrading: Callable[[], None]) -> None:
        if self._writer and self._writer.moved:
            log.warning("%s was moved or deleted. New records start there.", self._path)
            self.close()
        writer = self._writer or self._open(while_upgrading)
        self.crowded = shutil.disk_usage(self._path.parent).free < _LEAST_FREE_BYTES
        for _ in range(0, len(backlog), _BATCH):
            entries = backlog.first(_BATCH)
            try:
                self._insert(writer, entries)
            except (ValueError, TypeError, ArithmeticError, cv2.error):
                self._insert_singly(writer, entries, backlog)
            else:
                backlog.remove(len(entries))  # only now, so that a failed write is tried again
            self._prune(writer)
        if losses := backlog.losses():
            _record_gaps(writer, losses)
            backlog.forget(losses)

    def close(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            writer.close()

    def _open(self, while_upgrading: Callable[[], None]) -> Writer:
        writer = self._writer = Writer(self._path)
        writer.database.set_progress_handler(while_upgrading, _SQL_STEPS_A_CALL)
        writer.upgrade()
        writer.database.set_progress_handler(None, 0)
        add_fruit_view(writer.database)
        notes, alive = read_notes(self._path.parent), live_recorders(self._path.parent)
        if left := [gap for gap in notes if gap.recorder not in alive]:
            _record_gaps(writer, left)
            remove_notes(self._path.parent, left)
        return writer

    def _insert(self, writer: Writer, entries: list[Entry]) -> None:
        records = [_record(entry, with_picture=not self.crowded) for entry in entries]
        with writer.transaction() as database:
            insert(database, records)
        self.pictures_dropped += sum(bool(entry.crops) for entry in entries) if self.crowded else 0

    def _insert_singly(self, writer: Writer, entries: list[Entry], backlog: Backlog) -> None:
        """So that one decision which cannot be stored does not keep out all that follow it."""
        for entry in entries:
            try:
                self._insert(writer, [entry])
            except (ValueError, TypeError, ArithmeticError, cv2.error) as error:
                log.error("Decision %d cannot be recorded: %r.", entry.decision.seq, error)
                backlog.remove(1, lost=True)
            else:
                backlog.remove(1)

    def _prune(self, writer: Writer) -> None:
        if time.monotonic() - self._expired_s > _EXPIRY_EVERY_S:
            now = min(time.time(), self._epoch_s + time.monotonic())  # a clock that jumps ahead makes nothing old
            if not expire(writer, now - self._config.keep_days * 86400):
                self._expired_s = time.monotonic()
        shrink(writer, self._config.max_mb * 1e6, self.crowded)


def _record(entry: Entry, with_picture: bool) -> Record:
    judged = entry.decision.score is not None and len(entry.figures)
    figures = packed_extremes.pack(extremes(entry.figures)) if judged else None
    png = cv2.imencode(".png", np.vstack(entry.crops))[1].tobytes() if entry.crops and with_picture else None
    return Record(entry.decision, entry.folder, figures, png, entry.collected)


def _record_gaps(writer: Writer, gaps: list[Gap]) -> None:
    with writer.transaction() as database:
        database.executemany("INSERT OR REPLACE INTO gaps VALUES (?, ?, ?, ?, ?)", gaps)
