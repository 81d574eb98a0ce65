"""Reading and marking the records, from any process."""

import contextlib
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np

from limeline.crop.square import CROP_SHAPE
from limeline.decide.sizing import LIMIT_REASONS
from limeline.errors import InputError, first_line
from limeline.model.folder import Model
from limeline.records.database import FIELDS, PERIOD_S, connect, last_id, records_path

Label = Literal["good", "bad"]
Row = dict[str, Any]
_JOINED = "decisions d JOIN contexts c ON c.id = d.context"
_COLUMNS = ", ".join(["d.id", "c.session", "c.model", "c.lot", *(f"d.{name}" for name in FIELDS)])


@dataclass(frozen=True)
class Replay:
    """Of each recorded fruit, what is needed to judge it again."""

    ids: np.ndarray
    extremes: np.ndarray
    rejected: np.ndarray
    out_of_grade: np.ndarray  # rejected for size or colour, whatever the thresholds


class Records:
    def __init__(self) -> None:
        with _explained():
            self._database = connect()

    def close(self) -> None:
        self._database.close()

    def last_id(self) -> int:
        return last_id(self._database)

    def decisions(self, lot: str | None = None) -> Iterator[Row]:
        """All of them, or a lot's, oldest first."""
        return self._rows(f"SELECT {_COLUMNS} FROM {_JOINED} WHERE ? IS NULL OR c.lot = ? ORDER BY d.id", lot, lot)

    def latest(self, count: int) -> list[Row]:
        return list(self._rows(f"SELECT {_COLUMNS} FROM {_JOINED} ORDER BY d.id DESC LIMIT ?", count))

    def batch(self, after: int, count: int, lot: str | None = None, since: float = 0, until: float = 1e12) -> list[Row]:
        """The next few after an id. A slow reader that takes them in batches keeps no transaction open."""
        query = (
            f"SELECT {_COLUMNS} FROM decisions d CROSS JOIN contexts c ON c.id = d.context WHERE d.id > ? "
            "AND (? IS NULL OR c.lot = ?) AND captured_at >= ? AND captured_at < ? ORDER BY d.id LIMIT ?"
        )
        return list(self._rows(query, after, lot, lot, since, until, count))

    def judged_by(self, number: int) -> tuple[Path, str] | None:
        """The folder and the id of the model that judged a fruit."""
        row = next(self._rows(f"SELECT folder, model FROM {_JOINED} WHERE d.id = ?", _small(number)), None)
        return (Path(row["folder"]), row["model"]) if row and row["model"] else None

    def pictured(self, count: int, verdict: str | None = None) -> list[Row]:
        """The latest fruit whose crops are stored, with their marks."""
        query = (
            f"SELECT {_COLUMNS}, p.label FROM pictures p CROSS JOIN {_JOINED} "
            "WHERE d.id = p.id AND (? IS NULL OR d.verdict = ?) ORDER BY p.id DESC LIMIT ?"
        )
        return list(self._rows(query, verdict, verdict, count))

    def lots(self) -> list[Row]:
        """The latest first, with their counts, and their times to a quarter of an hour."""
        query = (
            f"SELECT c.lot, min(period) * {PERIOD_S} AS since, (max(period) + 1) * {PERIOD_S} AS until, "
            "sum(fruit) AS fruit, sum(fruit * (verdict = 'reject')) AS rejects, "
            "sum(fruit * (verdict = 'uninspected')) AS uninspected "
            "FROM tallies JOIN contexts c ON c.id = context GROUP BY c.lot ORDER BY max(c.id) DESC"
        )
        return list(self._rows(query))

    def tallies(self, lot: str | None = None, since: float = 0, until: float = 1e12) -> list[Row]:
        """Counts by lot, lane, verdict and reason, between two Unix times on a quarter of an hour."""
        query = (
            "SELECT c.lot, lane, verdict, reason, sum(fruit) AS fruit FROM tallies JOIN contexts c ON c.id = context "
            "WHERE period >= ? AND period < ? AND (? IS NULL OR c.lot = ?) GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4"
        )
        return list(self._rows(query, since / PERIOD_S, until / PERIOD_S, lot, lot))

    def crops(self, number: int) -> np.ndarray:
        row = next(self._rows("SELECT png FROM pictures WHERE id = ?", _small(number)), None)
        if row is None:
            raise _no_picture(number)
        return cv2.imdecode(np.frombuffer(row["png"], np.uint8), cv2.IMREAD_UNCHANGED).reshape(-1, *CROP_SHAPE)

    def mark(self, numbers: Sequence[int], label: Label | None) -> None:
        with _explained(), self._database:
            for number in numbers:
                if not self._database.execute(
                    "UPDATE pictures SET label = ? WHERE id = ?", (label, _small(number))
                ).rowcount:
                    raise _no_picture(number)

    def marked(self, folder: Path, label: Label) -> list[int]:
        query = f"SELECT p.id FROM pictures p CROSS JOIN {_JOINED} WHERE label = ? AND d.id = p.id AND c.folder = ?"
        return [row["id"] for row in self._rows(query, label, str(folder.resolve()))]

    def collected(self, after: int) -> list[int]:
        return [row["id"] for row in self._rows("SELECT id FROM pictures WHERE id > ? AND collected", after)]

    def replay(self, model: Model, lot: str | None = None, latest: int | None = None) -> Replay:
        """The fruit that this model's network judged, under any calibration: all, a lot's, or the latest so many."""
        # One number and one blob a row, since making Python objects is most of the time that this takes.
        query = (
            f"SELECT id * 4 + (verdict = 'reject') + 2 * (reason IS NOT NULL AND reason IN {LIMIT_REASONS}), extremes "
            "FROM decisions WHERE id > ? AND extremes IS NOT NULL AND context IN "
            "(SELECT id FROM contexts WHERE model LIKE ? AND (? IS NULL OR lot = ?))"
        )
        codes, blobs = [np.empty(0, np.int64)], bytearray()
        with _explained():
            after = self.last_id() - latest if latest else 0
            cursor = self._database.execute(query, (after, f"{model.network_id}-%", lot, lot))
            while rows := cursor.fetchmany(500):
                numbers, figures = zip(*rows, strict=True)
                codes.append(np.array(numbers))
                blobs += b"".join(figures)
        code, extremes = np.concatenate(codes), np.frombuffer(blobs, np.float32)
        return Replay(code >> 2, extremes.reshape(-1, 2, len(model.taught.measures)), code & 1 > 0, code & 2 > 0)

    def _rows(self, query: str, *values: object) -> Iterator[Row]:
        with _explained():
            cursor = self._database.execute(query, values)
            names = [column[0] for column in cursor.description]
            yield from (dict(zip(names, row, strict=True)) for row in cursor)


def _small(number: int) -> int:
    return number if abs(number) < 2**63 else -1


def _no_picture(number: int) -> InputError:
    return InputError(f"No picture is stored for record {number}. edge-records pictures lists those that are.")


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        raise InputError(
            f"Cannot use the records in {records_path()}: {first_line(error)}. Check the disk, or move that file away."
        ) from error
