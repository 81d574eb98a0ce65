"""Adding decisions to the tables."""

import functools
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from limeline.messages import Decision
from limeline.records import columns
from limeline.records.columns import Origin, Packing, milliseconds
from limeline.records.schema import PERIOD_S

_ADD_TALLY = """
INSERT INTO tallies VALUES (?, ?, ?, ?, ?, ?)
ON CONFLICT (period, context, lane, verdict, reason) DO UPDATE SET fruit = fruit + excluded.fruit
"""
_ADD_PERIOD = """
INSERT INTO periods VALUES (:period, :context, :first, :last, :fruit, :rejects, :uninspected, :fruit, :fruit)
ON CONFLICT (period, context) DO UPDATE SET last_id = :last, fruit = fruit + :fruit, rejects = rejects + :rejects,
    uninspected = uninspected + :uninspected, tallied = tallied + :fruit, kept = kept + :fruit
"""
_FIND_CONTEXT = """
SELECT id, seq_less_id, frame, time_ms FROM contexts CROSS JOIN origins ON context = id
WHERE session = ? AND model IS ? AND folder = ? AND lot IS ? AND time_ms NOT NULL ORDER BY id DESC LIMIT 1
"""


class Record(NamedTuple):
    decision: Decision
    folder: str
    extremes: bytes | None  # packed
    png: bytes | None = None
    collected: bool = False


def period_of(decision: Decision) -> int:
    return milliseconds(decision.captured_at) // (PERIOD_S * 1000)


def insert(database: sqlite3.Connection, records: Sequence[Record]) -> None:
    """In the caller's transaction."""
    word_number = functools.cache(functools.partial(_word_number, database))
    contexts: dict[tuple[str | None, ...], tuple[int, Origin]] = {}
    periods: dict[tuple[int, int], dict[int, Decision]] = defaultdict(dict)
    rows = []
    for number, record in enumerate(records, _last_id_ever(database) + 1):
        decision = record.decision
        key = decision.session, decision.model, record.folder, decision.lot
        if key not in contexts:
            contexts[key] = _context(database, key, number, decision)
        context, origin = contexts[key]
        rows.append((number, context, record.extremes, *_packed(decision, Packing(number, origin, word_number))))
        periods[period_of(decision), context][number] = decision
        if record.png:
            database.execute("INSERT INTO pictures VALUES (?, ?, NULL, ?)", (number, record.collected, record.png))
    names = "id", "context", "extremes", *columns.FIELDS
    blanks = ", ".join("?" * len(names))
    database.executemany(f"INSERT INTO packed_decisions ({', '.join(names)}) VALUES ({blanks})", rows)
    for (period, context), decisions in periods.items():
        _count(database, period, context, decisions)


def _packed(decision: Decision, packing: Packing) -> list[object]:
    values = ((column, getattr(decision, column.name)) for column in columns.COLUMNS)
    return [None if value is None else column.pack(value, packing) for column, value in values]


def _count(database: sqlite3.Connection, period: int, context: int, decisions: dict[int, Decision]) -> None:
    tallies = Counter((each.lane, each.verdict, each.reason or "") for each in decisions.values())
    database.executemany(_ADD_TALLY, [(period, context, *key, fruit) for key, fruit in tallies.items()])
    verdicts = Counter(each.verdict for each in decisions.values())
    where = {"period": period, "context": context, "first": min(decisions), "last": max(decisions)}
    counts = {"fruit": len(decisions), "rejects": verdicts["reject"], "uninspected": verdicts["uninspected"]}
    database.execute(_ADD_PERIOD, where | counts)
    database.execute("UPDATE origins SET last_id = max(last_id, :last) WHERE context = :context", where)


def _context(
    database: sqlite3.Connection, key: tuple[str | None, ...], number: int, first: Decision
) -> tuple[int, Origin]:
    if row := database.execute(_FIND_CONTEXT, key).fetchone():
        return row[0], Origin(*row[1:])
    context = database.execute("INSERT INTO contexts VALUES (NULL, ?, ?, ?, ?)", key).lastrowid or 0
    origin = Origin(first.seq - number, first.frame, milliseconds(first.captured_at))
    database.execute("INSERT INTO origins VALUES (?, ?, ?, ?, ?, ?)", (context, number, number, *origin))
    return context, origin


def _word_number(database: sqlite3.Connection, word: str) -> int:
    database.execute("INSERT OR IGNORE INTO words (word) VALUES (?)", (word,))
    return database.execute("SELECT id FROM words WHERE word = ?", (word,)).fetchone()[0]


def _last_id_ever(database: sqlite3.Connection) -> int:
    row = database.execute("SELECT seq FROM sqlite_sequence WHERE name = 'packed_decisions'").fetchone()
    return row[0] if row else 0
