"""The tables, and how they are kept within their limits."""

import itertools
import sqlite3
from pathlib import Path

from limeline.state.storage import state_folder

VERSION = 1
PERIOD_S = 900  # of a tally
# The fields of a decision that are its own. Its session, model and lot are those of its context.
FIELDS: tuple[str, ...] = ("seq", "captured_at", "lane", "verdict", "eject", "reason", "score", "reconstruction_error")
FIELDS += ("log_density", "views", "frame", "x_px", "y_px", "diameter_px", "diameter_mm")
FIELDS += ("green_share", "yellow_share")
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS contexts (id INTEGER PRIMARY KEY, session TEXT, model TEXT, folder TEXT, lot TEXT);
CREATE TABLE IF NOT EXISTS decisions (
    id INTEGER PRIMARY KEY AUTOINCREMENT, context INTEGER, extremes BLOB, {", ".join(FIELDS)}
);
CREATE INDEX IF NOT EXISTS decisions_by_context ON decisions (context);
CREATE TABLE IF NOT EXISTS pictures (id INTEGER PRIMARY KEY, collected INTEGER, label TEXT, png BLOB);
CREATE INDEX IF NOT EXISTS pictures_by_label ON pictures (label);
CREATE TABLE IF NOT EXISTS tallies (
    period INTEGER, context INTEGER, lane INTEGER, verdict TEXT, reason TEXT, fruit INTEGER,
    PRIMARY KEY (period, context, lane, verdict, reason)
) WITHOUT ROWID;
PRAGMA user_version = {VERSION};
COMMIT;
"""
_PICTURES_SHARE = 0.7  # of the space; decisions are small, and are kept in preference
_DECISION_BYTES = 200
_LEAST_SPARE_BYTES, _MOST_SPARE_BYTES = 2e6, 16e6
_CLOCK_UNSET = 1.6e9  # a box with no battery starts in 1970, and what it records then is not old


def records_path() -> Path:
    return state_folder() / "records.sqlite"


def connect() -> sqlite3.Connection:
    """Raises sqlite3.Error or OSError."""
    records_path().parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(records_path(), timeout=5)
    try:
        version = database.execute("PRAGMA user_version").fetchone()[0]
        if version > VERSION:
            raise sqlite3.DatabaseError("they were written by a newer limeline")
        if version == 0:
            database.executescript(f"PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; {_SCHEMA}")
        database.execute("PRAGMA synchronous = NORMAL")
    except sqlite3.Error:
        database.close()
        raise
    return database


def prune(database: sqlite3.Connection, before: float, most_bytes: float) -> None:
    """Delete a little of what is too old or too much, oldest first. Fruit that someone has marked stay."""
    # The limit is for all of SQLite's files, so room is left for its log, for free pages and for the next write.
    spare_bytes = min(max(0.1 * most_bytes, _LEAST_SPARE_BYTES), _MOST_SPARE_BYTES, most_bytes / 2)
    most_bytes -= spare_bytes
    log_bytes, page_bytes = int(spare_bytes / 4), _pragma(database, "page_size")
    database.executescript(
        f"PRAGMA journal_size_limit = {log_bytes}; PRAGMA wal_autocheckpoint = {log_bytes // page_bytes}"
    )
    unmarked = "id NOT IN (SELECT id FROM pictures WHERE label IN ('good', 'bad'))"
    oldest = f"SELECT id, captured_at FROM decisions WHERE {unmarked} ORDER BY id LIMIT ?"
    with database:
        dated = (row for row in database.execute(oldest, (5000,)) if row[1] > _CLOCK_UNSET)
        _delete(database, [row[:1] for row in itertools.takewhile(lambda row: row[1] < before, dated)])
        database.execute(
            "DELETE FROM tallies WHERE period BETWEEN ? AND ?", (_CLOCK_UNSET // PERIOD_S, before // PERIOD_S - 1)
        )
        for _ in range(50):
            if _used_bytes(database) <= most_bytes:
                break
            first, last = (database.execute(oldest, (1,)).fetchone() or [0])[0], last_id(database)
            pictures = database.execute("SELECT id FROM pictures WHERE label IS NULL ORDER BY id LIMIT 10").fetchall()
            if pictures and (last - first) * _DECISION_BYTES < (1 - _PICTURES_SHARE) * most_bytes:
                database.executemany("DELETE FROM pictures WHERE id = ?", pictures)
            else:
                count = min(2000, int(most_bytes / _DECISION_BYTES / 50))
                _delete(database, [row[:1] for row in database.execute(oldest, (count,))])
    if _pragma(database, "page_count") * page_bytes > most_bytes + spare_bytes / 3:
        database.executescript("PRAGMA incremental_vacuum(2000)")


def last_id(database: sqlite3.Connection) -> int:
    return database.execute("SELECT max(id) FROM decisions").fetchone()[0] or 0


def _delete(database: sqlite3.Connection, numbers: list[tuple[int]]) -> None:
    for table in ("decisions", "pictures"):
        database.executemany(f"DELETE FROM {table} WHERE id = ?", numbers)


def _used_bytes(database: sqlite3.Connection) -> int:
    return (_pragma(database, "page_count") - _pragma(database, "freelist_count")) * _pragma(database, "page_size")


def _pragma(database: sqlite3.Connection, name: str) -> int:
    return database.execute(f"PRAGMA {name}").fetchone()[0]
