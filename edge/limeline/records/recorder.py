"""Writes the records on a thread of its own. Nothing that happens to the disk holds up sorting."""

import logging
import operator
import shutil
import sqlite3
import threading
import time
from collections import Counter, deque
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from limeline.config.vision import RecordsConfig
from limeline.errors import first_line
from limeline.messages import Alarm, Decision
from limeline.pipeline import Outcome
from limeline.records.database import FIELDS, PERIOD_S, connect, prune, records_path
from limeline.score.scorer import extremes
from limeline.state.live_requests import COLLECTING

log = logging.getLogger(__name__)
_BACKLOG, _PICTURE_BACKLOG = 20_000, 300
_LEAST_FREE_BYTES = 50e6  # left for calibrations and the system
_PERIOD_S, _LOSS_SHOWN_S = 0.2, 5.0
_fields = operator.attrgetter(*FIELDS)


class _Entry(NamedTuple):
    decision: Decision
    folder: str
    figures: np.ndarray
    crops: list[np.ndarray]
    collected: bool


class Recorder:
    def __init__(self, config: RecordsConfig) -> None:
        self.lost = self.pictures_dropped = 0
        self._config = config
        self._waiting: deque[_Entry] = deque()
        self._collecting = COLLECTING.asked()
        self._allowance, self._allowed_at = float(_PICTURE_BACKLOG), 0.0
        self._trouble: Alarm | None = None
        self._crowded = False
        self._lost_s, self._epoch_s = -np.inf, time.time() - time.monotonic()
        self._contexts: dict[tuple[str | None, ...], int] = {}
        self._database: sqlite3.Connection | None = None
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    @property
    def alarms(self) -> set[Alarm]:
        alarms: set[Alarm] = {self._trouble} if self._trouble else set()
        return alarms | {"records_lost"} if time.monotonic() - self._lost_s < _LOSS_SHOWN_S else alarms

    def add(self, outcome: Outcome, folder: Path | None) -> None:
        if len(self._waiting) >= _BACKLOG:
            self.lost, self._lost_s = self.lost + 1, time.monotonic()
            return
        collected = self._collecting and outcome.fruit.teachable
        crops = outcome.fruit.crops if self._keeps_picture(outcome.decision, collected) else []
        self._waiting.append(_Entry(outcome.decision, str(folder or ""), outcome.figures, crops, collected))

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _keeps_picture(self, decision: Decision, collected: bool) -> bool:
        config = self._config
        near_miss = decision.score is not None and decision.score >= config.near_miss_score
        if not (collected or decision.verdict != "accept" or near_miss or decision.seq % config.accept_every == 0):
            return False
        earned = max(0.0, decision.captured_at - self._allowed_at) * config.pictures_per_s
        self._allowance, self._allowed_at = min(self._allowance + earned, _PICTURE_BACKLOG), decision.captured_at
        if self._crowded or len(self._waiting) > _PICTURE_BACKLOG or (self._allowance < 1 and not collected):
            self.pictures_dropped += 1
            return False
        self._allowance -= not collected
        return True

    def _work(self) -> None:
        closing = False
        while not closing:
            closing = self._closed.wait(_PERIOD_S)
            self._collecting = COLLECTING.asked()
            try:
                self._database = self._database or connect()
                self._write(self._database)
            except (sqlite3.Error, OSError) as error:
                self._fail(error)
        if self._database:
            self._database.close()
        if self._waiting or self.lost:
            log.error("%d decisions are missing from the records.", len(self._waiting) + self.lost)

    def _write(self, database: sqlite3.Connection) -> None:
        crowded = self._crowded = shutil.disk_usage(records_path().parent).free < _LEAST_FREE_BYTES
        if entries := [self._waiting[index] for index in range(len(self._waiting))]:
            tallies: Counter[tuple[int, int, int, str, str]] = Counter()
            with database:
                for entry in entries:
                    tallies[self._insert(database, entry, with_picture=not crowded)] += 1
                database.executemany(
                    "INSERT INTO tallies VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (period, context, lane, verdict, reason)"
                    " DO UPDATE SET fruit = fruit + excluded.fruit",
                    [(*key, count) for key, count in tallies.items()],
                )
            for _ in entries:  # only now, so that a failed write is tried again
                self._waiting.popleft()
            # A clock that jumps ahead must not make the records old.
            now = min(time.time(), self._epoch_s + time.monotonic())
            prune(database, now - self._config.keep_days * 86400, self._config.max_mb * 1e6)
        self._trouble = "disk_full" if crowded else None

    def _insert(
        self, database: sqlite3.Connection, entry: _Entry, with_picture: bool
    ) -> tuple[int, int, int, str, str]:
        decision = entry.decision
        key = decision.session, decision.model, entry.folder, decision.lot
        if key not in self._contexts:
            self._contexts[key] = database.execute("INSERT INTO contexts VALUES (NULL, ?, ?, ?, ?)", key).lastrowid or 0
        context, judged = self._contexts[key], decision.score is not None and len(entry.figures)
        row = context, extremes(entry.figures).tobytes() if judged else None, *_fields(decision)
        number = database.execute(f"INSERT INTO decisions VALUES (NULL{', ?' * len(row)})", row).lastrowid
        if entry.crops and with_picture:
            png = cv2.imencode(".png", np.vstack(entry.crops))[1].tobytes()
            database.execute("INSERT INTO pictures VALUES (?, ?, NULL, ?)", (number, entry.collected, png))
        return int(decision.captured_at // PERIOD_S), context, decision.lane, decision.verdict, decision.reason or ""

    def _fail(self, error: Exception) -> None:
        cause = first_line(error)
        if not self._trouble:
            log.error("Cannot write %s: %s. Sorting goes on.", records_path(), cause)
        self._trouble = "disk_full" if "full" in cause or "space" in cause else "records_lost"
        if self._database:
            self._database.close()
        self._database = None
        self._contexts.clear()
