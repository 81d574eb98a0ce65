"""Recorded fruit, as arrays to judge again."""

import sqlite3
from dataclasses import dataclass

import numpy as np

from limeline.decide.sizing import LIMIT_REASONS
from limeline.model.folder import Model
from limeline.records.extremes import unpack

_ROWS = 2000
# One number and one blob a row, since making Python objects is most of the time that this takes.
_QUERY = f"""
SELECT id * 8 + 4 * packed + 2 * coalesce(reason IN {LIMIT_REASONS}, 0) + (verdict = 'reject'), extremes FROM fruit
WHERE id BETWEEN :first AND :last AND extremes NOT NULL
    AND +context IN (SELECT id FROM contexts WHERE model LIKE :network AND (:lot IS NULL OR lot = :lot))
ORDER BY id DESC
"""


@dataclass(frozen=True)
class Replay:
    """Of each recorded fruit, what is needed to judge it again."""

    ids: np.ndarray
    extremes: np.ndarray
    rejected: np.ndarray
    out_of_grade: np.ndarray  # rejected for size or colour, whatever the thresholds


def read_replay(
    database: sqlite3.Connection, model: Model, lot: str | None, ranges: list[tuple[int, int]], most: int
) -> Replay:
    """The latest `most` fruit in these ranges of ids."""
    figures = len(model.taught.measures)
    start = size = min(most, sum(last - first + 1 for first, last in ranges))
    codes, extremes = np.empty(size, np.int64), np.empty((size, 2, figures), np.float32)
    for first, last in reversed(ranges):
        cursor = database.execute(
            _QUERY, {"first": first, "last": last, "network": f"{model.network_id}-%", "lot": lot}
        )
        while start and (rows := cursor.fetchmany(min(_ROWS, start))):
            part = slice(start - len(rows), start)
            codes[part], blobs = zip(*reversed(rows), strict=True)
            extremes[part] = _floats(blobs, codes[part] & 4 > 0, figures)
            start = part.start
        cursor.close()
    codes = codes[start:]
    return Replay(codes >> 3, extremes[start:], codes & 1 > 0, codes & 2 > 0)


def _floats(blobs: tuple[bytes, ...], packed: np.ndarray, figures: int) -> np.ndarray:
    if packed.all():
        return unpack(b"".join(blobs), figures)
    whole = (unpack(blob, figures).tobytes() if small else blob for blob, small in zip(blobs, packed, strict=True))
    return np.frombuffer(b"".join(whole), "<f4").reshape(-1, 2, figures)
