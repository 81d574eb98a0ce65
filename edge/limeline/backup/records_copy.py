"""The records in a backup: one moment of them, checked, and then fitted to another state folder."""

import sqlite3
from contextlib import closing
from pathlib import Path

from limeline.records.database import open_to_read
from limeline.records.failures import explained
from limeline.records.schema import add_fruit_view

_PAGES_A_STEP = 4096


def copy_records(source: Path, target: Path) -> None:
    """Raises sqlite3.Error if the copy cannot be written. The line's writes neither wait for it nor show in it."""
    with explained(source):
        reading = open_to_read(source)
    with closing(reading), closing(sqlite3.connect(target)) as copy:
        copy.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        reading.execute("BEGIN")
        reading.execute("SELECT count(*) FROM sqlite_master").fetchall()  # from here on it sees no later write
        reading.backup(copy, pages=_PAGES_A_STEP, progress=lambda *_: None)  # in steps, between which Ctrl-C is heard


def check_records(path: Path) -> None:
    """Of a copy that nothing else has open. Raises sqlite3.Error."""
    with closing(open_to_read(path, alone=True)) as database:
        if database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("database disk image is malformed")
        if database.execute("SELECT 1 FROM sqlite_master").fetchone():
            add_fruit_view(database)
            database.execute("EXPLAIN SELECT * FROM fruit, contexts, pictures, tallies")


def move_model_folders(path: Path, recipes: dict[str, Path]) -> None:
    """Marked fruit guard the recipe whose folder judged them, so the records must name that folder as it is here."""
    with closing(sqlite3.connect(path)) as database, database:
        database.set_authorizer(_only_tables)
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            return
        for (folder,) in database.execute("SELECT DISTINCT folder FROM contexts").fetchall():
            if here := recipes.get(Path(str(folder)).name):
                database.execute("UPDATE contexts SET folder = ? WHERE folder = ?", (str(here), folder))


def _only_tables(action: int, first: object, second: object, schema: object, trigger_or_view: object) -> int:
    """SQL that came with the file is not run."""
    return sqlite3.SQLITE_DENY if trigger_or_view else sqlite3.SQLITE_OK
