"""Writes the records on a thread of its own. Nothing that happens to the disk holds up sorting."""

import contextlib
import logging
import math
import sqlite3
import threading
import time
from pathlib import Path

from limeline.config.vision import RecordsConfig
from limeline.messages import Alarm, Decision
from limeline.pipeline import Outcome
from limeline.records.backlog import Backlog, Entry
from limeline.records.database import records_path
from limeline.records.failures import DiskFull, explain
from limeline.records.gaps import Notes
from limeline.records.store import Store
from limeline.state.live_requests import COLLECTING

log = logging.getLogger(__name__)
_PICTURE_BACKLOG = 300
_TURN_S, _LOSS_SHOWN_S = 0.2, 5.0


class Recorder:
    def __init__(self, config: RecordsConfig) -> None:
        self._config, self._path = config, records_path()
        self._store, self._notes = Store(self._path, config), Notes(self._path.parent)
        self._backlog = Backlog(self._notes.recorder)
        self._collecting = COLLECTING.asked()
        self._allowance, self._allowed_at = float(_PICTURE_BACKLOG), 0.0
        self._pictures_skipped = 0
        self._trouble: Alarm | None = None
        self._complaint = ""
        self._lost_seen, self._lost_s = 0, -math.inf
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._work, name="recorder", daemon=True)
        self._thread.start()

    @property
    def lost(self) -> int:
        return self._backlog.lost

    @property
    def pictures_dropped(self) -> int:
        return self._pictures_skipped + self._store.pictures_dropped

    @property
    def alarms(self) -> set[Alarm]:
        alarms: set[Alarm] = {self._trouble} if self._trouble else set()
        if self.lost > self._lost_seen:
            self._lost_seen, self._lost_s = self.lost, time.monotonic()
        if time.monotonic() - self._lost_s < _LOSS_SHOWN_S:
            alarms.add("records_lost")
        if not self._thread.is_alive() and not self._closed.is_set():
            alarms |= {"records_lost", "thread_failed"}
        return alarms

    def add(self, outcome: Outcome, folder: Path | None) -> None:
        collected = self._collecting and outcome.fruit.teachable
        crops = outcome.fruit.crops if self._keeps_picture(outcome.decision, collected) else []
        self._backlog.add(Entry(outcome.decision, str(folder or ""), outcome.figures, crops, collected))

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
        self._note(unwritten=True, running=False)
        self._notes.close()
        if missing := len(self._backlog) + self.lost:
            log.error("%d decisions are missing from the records.", missing)

    def _keeps_picture(self, decision: Decision, collected: bool) -> bool:
        config = self._config
        near_miss = decision.score is not None and decision.score >= config.near_miss_score
        if not (collected or decision.verdict != "accept" or near_miss or decision.seq % config.accept_every == 0):
            return False
        earned = max(0.0, decision.captured_at - self._allowed_at) * config.pictures_per_s
        self._allowance, self._allowed_at = min(self._allowance + earned, _PICTURE_BACKLOG), decision.captured_at
        if self._store.crowded or len(self._backlog) > _PICTURE_BACKLOG or (self._allowance < 1 and not collected):
            self._pictures_skipped += 1
            return False
        self._allowance -= not collected
        return True

    def _work(self) -> None:
        self._note(unwritten=False)
        closing = False
        while not closing:
            closing = self._closed.wait(_TURN_S)
            self._note(unwritten=bool(self._complaint))
            try:
                self._collecting = COLLECTING.asked()
                self._store.write(self._backlog, while_upgrading=lambda: self._note(unwritten=True))
            except Exception as error:
                self._fail(error)
            else:
                self._recover()
        self._store.close()

    def _note(self, unwritten: bool, running: bool = True) -> None:
        backlog = self._backlog
        gaps = backlog.losses() + (backlog.waiting_gaps() if unwritten else [])
        with contextlib.suppress(OSError):  # a folder that takes no note takes no records, and the alarm says so
            self._notes.show(gaps + (backlog.end_gaps() if running else []))

    def _fail(self, error: Exception) -> None:
        expected = isinstance(error, (sqlite3.Error, OSError))
        failure = explain(error, self._path) if expected else None
        complaint = str(failure or f"The recorder failed with {error!r}. Please report this.")
        if complaint != self._complaint:
            log.error("%s Sorting goes on.", complaint, exc_info=None if expected else error)
        self._complaint = complaint
        self._note(unwritten=True)
        self._trouble = "disk_full" if isinstance(failure, DiskFull) else "records_lost"
        self._store.close()

    def _recover(self) -> None:
        if self._complaint:
            log.info("The records are being written again.")
        self._complaint = ""
        self._note(unwritten=False)
        self._trouble = "disk_full" if self._store.crowded else None
