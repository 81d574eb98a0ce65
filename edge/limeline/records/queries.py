"""Reading and marking the records, from any process."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from limeline.crop.square import CROP_SHAPE
from limeline.errors import InputError
from limeline.model.folder import Model
from limeline.records import columns
from limeline.records.database import Writer
from limeline.records.failures import explained
from limeline.records.gaps import lot_hash
from limeline.records.reader import END_OF_TIME, PERIODS_WITHIN, Reader, Row, period_values
from limeline.records.replay import Replay, read_replay
from limeline.records.schema import PERIOD_S

__all__ = ["Label", "Records", "Replay", "Row"]
log = logging.getLogger(__name__)
Label = Literal["good", "bad"]
BATCH = 2000
MOST_REPLAYED = 3_000_000  # 170 MB of arrays
_JOINED = "fruit d CROSS JOIN contexts c ON c.id = d.context"


class Records(Reader):
    def decisions(self, lot: str | None = None) -> Iterator[Row]:
        """All of them, or a lot's, oldest first."""
        after, last = 0, self.last_id()
        while after < last and (rows := self.batch(after, BATCH, lot)):
            yield from rows
            after = rows[-1]["id"]

    def latest(self, count: int) -> list[Row]:
        return list(self._rows(f"SELECT {_columns()} FROM {_JOINED} ORDER BY d.id DESC LIMIT ?", count))

    def batch(
        self, after: int, count: int, lot: str | None = None, since: float = 0, until: float = END_OF_TIME
    ) -> list[Row]:
        """The next few after an id. A slow reader that takes them in batches keeps no transaction open."""
        query = (
            f"SELECT {_columns()} FROM {_JOINED} WHERE d.id BETWEEN ? AND ? "
            "AND (? IS NULL OR c.lot = ?) AND captured_at >= ? AND captured_at < ? ORDER BY d.id LIMIT ?"
        )
        rows: list[Row] = []
        for first, last in self._ranges(after, lot, since, until):
            rows += self._rows(query, first, last, lot, lot, since, until, count - len(rows))
            if len(rows) == count:
                break
        return rows

    def judged_by(self, number: int) -> tuple[Path, str] | None:
        """The folder and the id of the model that judged a fruit."""
        row = next(self._rows(f"SELECT folder, model FROM {_JOINED} WHERE d.id = ?", _small(number)), None)
        return (Path(row["folder"]), row["model"]) if row and row["model"] else None

    def pictured(self, count: int, verdict: str | None = None) -> list[Row]:
        """The latest fruit whose crops are stored, with their marks."""
        query = (
            f"SELECT {_columns()}, p.label FROM pictures p CROSS JOIN {_JOINED} "
            "WHERE d.id = p.id AND (? IS NULL OR d.verdict = ?) ORDER BY p.id DESC LIMIT ?"
        )
        return list(self._rows(query, verdict, verdict, count))

    def lots(self) -> list[Row]:
        """The latest first, with their counts, their times to a quarter of an hour, and their `coverage`."""
        query = (
            f"SELECT c.lot, min(period) * {PERIOD_S} AS since, (max(period) + 1) * {PERIOD_S} AS until, "
            "sum(fruit) AS fruit, sum(rejects) AS rejects, sum(uninspected) AS uninspected, "
            "sum(tallied) AS tallied, sum(kept) AS kept, max(last_id) AS last_id "
            "FROM periods CROSS JOIN contexts c ON c.id = context "
            "GROUP BY c.lot HAVING sum(tallied) > 0 ORDER BY max(c.id) DESC"
        )
        lots, gaps = list(self._accounts(query)), self._gaps()
        for row in lots:
            sums, wanted = [row["fruit"], row.pop("tallied"), row.pop("kept"), row.pop("last_id")], lot_hash(row["lot"])
            row["coverage"] = self._coverage(sums, [gap for gap in gaps if gap.lot_hash == wanted])
        return lots

    def tallies(self, lot: str | None = None, since: float = 0, until: float = END_OF_TIME) -> list[Row]:
        """Counts by lot, lane, verdict and reason, between two Unix times on a quarter of an hour."""
        query = (
            "SELECT lot, lane, verdict, reason, sum(fruit) AS fruit "
            f"FROM (SELECT period, context, lot FROM {PERIODS_WITHIN}) CROSS JOIN tallies USING (period, context) "
            "GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4"
        )
        return list(self._accounts(query, *period_values(lot, since, until)))

    def crops(self, number: int) -> np.ndarray:
        png = self._value("SELECT png FROM pictures WHERE id = ?", _small(number))
        if png is None:
            raise _no_picture(number)
        return cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED).reshape(-1, *CROP_SHAPE)

    def mark(self, numbers: Sequence[int], label: Label | None) -> None:
        with explained(self.path), closing(Writer(self.path)) as writer, writer.transaction() as database:
            for number in numbers:
                if not database.execute("UPDATE pictures SET label = ? WHERE id = ?", (label, _small(number))).rowcount:
                    raise _no_picture(number)

    def marked(self, folder: Path, label: Label) -> list[int]:
        query = f"SELECT p.id FROM pictures p CROSS JOIN {_JOINED} WHERE label = ? AND d.id = p.id AND c.folder = ?"
        return [row["id"] for row in self._rows(query, label, str(folder.resolve()))]

    def collected(self, after: int) -> list[int]:
        return [row["id"] for row in self._rows("SELECT id FROM pictures WHERE id > ? AND collected", after)]

    def replay(self, model: Model, lot: str | None = None, latest: int | None = None) -> Replay:
        """The fruit that this model's network judged, under any calibration: all, a lot's, or the latest so many."""
        if lot is not None and not (coverage := self.coverage(lot)).whole:
            log.warning("The records of lot %r are %s.", lot, coverage)
        ranges = self._ranges(max(0, self.last_id() - latest) if latest else 0, lot, 0, END_OF_TIME)
        with explained(self.path):
            replay = read_replay(self._database, model, lot, ranges, MOST_REPLAYED)
        if len(replay.ids) == MOST_REPLAYED:
            log.warning("Only the latest %s fruit are replayed. Give --lot for earlier ones.", f"{MOST_REPLAYED:,}")
        return replay


def _columns() -> str:
    return ", ".join(["d.id", "c.session", "c.model", "c.lot", *(f"d.{name}" for name in columns.FIELDS)])


def _small(number: int) -> int:
    return number if abs(number) < 2**63 else -1


def _no_picture(number: int) -> InputError:
    return InputError(f"No picture is stored for record {number}. edge-records pictures lists those that are.")
