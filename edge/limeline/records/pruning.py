"""Keeping the records within their limits, a little at a time. Fruit that someone has marked stay."""

import sqlite3
from collections import Counter

from limeline.records.database import Writer, pragma
from limeline.records.schema import PERIOD_S

# The newest pictures stay, or a line whose decisions fill the space could show, mark and collect no fruit.
_NEWEST_PICTURES_SHARE = 0.04
_LEAST_SPARE_BYTES, _MOST_SPARE_BYTES = 2e6, 16e6
_CLOCK_UNSET = 1.6e9  # a box with no battery starts in 1970, and what it records then is not old
_STEPS, _PICTURES_A_STEP, _MOST_DECISIONS_A_STEP, _EXPIRED_A_TURN = 50, 10, 2000, 20_000
UNMARKED = "id NOT IN (SELECT id FROM pictures WHERE label IN ('good', 'bad'))"


def expire(writer: Writer, before: float) -> bool:
    """Delete some of what is older than this Unix time. Says whether there is more."""
    dated = _CLOCK_UNSET // PERIOD_S
    due = "SELECT first_id, last_id FROM periods WHERE period BETWEEN ? AND ? AND kept > 0"
    old = (
        "SELECT id, context, captured_at FROM fruit "
        f"WHERE id BETWEEN ? AND ? AND captured_at >= ? AND captured_at < ? AND {UNMARKED} LIMIT ?"
    )
    left = _EXPIRED_A_TURN
    with writer.transaction() as database:
        for ids in database.execute(due, (dated, before // PERIOD_S)).fetchall():
            rows = database.execute(old, (*ids, dated * PERIOD_S, before, left)).fetchall()
            _delete(database, rows)
            if not (left := left - len(rows)):
                return True
        past = dated, before // PERIOD_S - 1
        database.execute("DELETE FROM tallies WHERE period BETWEEN ? AND ?", past)
        database.execute("UPDATE periods SET tallied = 0 WHERE period BETWEEN ? AND ? AND tallied > 0", past)
    return False


def shrink(writer: Writer, most_bytes: float, crowded: bool = False) -> None:
    """Delete some of what is too much: pictures first, then decisions, the oldest first.

    On a `crowded` disk pictures make way for new decisions, so that the file need not grow.
    """
    # The limit is for all of SQLite's files, so room is left for its log, for free pages and for the next write.
    spare_bytes = min(max(0.1 * most_bytes, _LEAST_SPARE_BYTES), _MOST_SPARE_BYTES, most_bytes / 2)
    room_bytes, log_bytes = most_bytes - spare_bytes, int(spare_bytes / 4)
    page_bytes = pragma(writer.database, "page_size")
    writer.run(f"PRAGMA journal_size_limit = {log_bytes}; PRAGMA wal_autocheckpoint = {log_bytes // page_bytes}")
    with writer.transaction() as database:
        file_bytes = pragma(database, "page_count") * page_bytes
        _make_room(database, min(room_bytes, file_bytes - log_bytes) if crowded else room_bytes, room_bytes)
    if file_bytes > room_bytes + spare_bytes / 3:
        writer.run("PRAGMA incremental_vacuum(2000)")


def _make_room(database: sqlite3.Connection, target_bytes: float, room_bytes: float) -> None:
    if _used_bytes(database) <= target_bytes:
        return
    last = _last_spare_picture(database, _NEWEST_PICTURES_SHARE * room_bytes)
    pictures = "DELETE FROM pictures WHERE id IN (SELECT id FROM pictures WHERE label IS NULL AND id <= ? LIMIT ?)"
    decisions = f"SELECT id, context, captured_at FROM fruit WHERE {UNMARKED} ORDER BY id LIMIT ?"
    count = min(_MOST_DECISIONS_A_STEP, int(room_bytes / 10_000))  # about a hundredth of them
    for _ in range(_STEPS):
        if _used_bytes(database) <= target_bytes:
            return
        if database.execute(pictures, (last, _PICTURES_A_STEP)).rowcount:
            continue
        if _used_bytes(database) <= room_bytes:
            return
        _delete(database, database.execute(decisions, (count,)).fetchall())


def _last_spare_picture(database: sqlite3.Connection, kept_bytes: float) -> int:
    """The id of the newest unmarked picture that lies beyond so many bytes of newer ones."""
    for number, size in database.execute("SELECT id, length(png) FROM pictures WHERE label IS NULL ORDER BY id DESC"):
        if (kept_bytes := kept_bytes - size) < 0:
            return number
    return 0


def _delete(database: sqlite3.Connection, rows: list[tuple[int, int, float]]) -> None:
    for table in "packed_decisions", "pictures":
        database.executemany(f"DELETE FROM {table} WHERE id = ?", [row[:1] for row in rows])
    gone = Counter((int(captured_at // PERIOD_S), context) for _, context, captured_at in rows)
    database.executemany(
        "UPDATE periods SET kept = kept - ? WHERE period = ? AND context = ?",
        [(fruit, *key) for key, fruit in gone.items()],
    )


def _used_bytes(database: sqlite3.Connection) -> int:
    return (pragma(database, "page_count") - pragma(database, "freelist_count")) * pragma(database, "page_size")
