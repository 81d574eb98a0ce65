"""Opening the records: for any number of readers, and for one writer at a time."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from filelock import BaseFileLock, FileLock

from limeline.records.gaps import lot_hash
from limeline.records.schema import VERSION, upgrade, version_of
from limeline.state.storage import state_folder

RECORDS = "records.sqlite"
PATIENCE_S = 5.0


class NewerFormat(sqlite3.DatabaseError):
    pass


def records_path() -> Path:
    return state_folder() / RECORDS


def write_lock(folder: Path) -> BaseFileLock:
    """SQLite's own locks let a write and a checkpoint meet, which can corrupt the file before version 3.51.3."""
    return FileLock(folder / "records.lock", timeout=PATIENCE_S, mode=0o666)


class Writer:
    """Whatever can write or checkpoint, even opening and closing, happens under the write lock."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path, self._lock = path, write_lock(path.parent)
        with self._lock:
            self.database = _open(path, "mode=rwc")
            try:
                if version_of(self.database) == 0:
                    self.database.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
                # Debian's SQLite would otherwise write zeros over whatever is pruned.
                self.database.executescript("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = FAST")
                self._file = path.stat()
            except BaseException:
                self.database.close()
                raise

    @property
    def moved(self) -> bool:
        """Whether the file has been deleted, moved or replaced since it was opened."""
        return not (self.path.exists() and os.path.samestat(self._file, self.path.stat()))

    @contextlib.contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self.database:
            self.database.execute("BEGIN IMMEDIATE")
            yield self.database

    def run(self, script: str) -> None:
        with self._lock:
            self.database.executescript(script)

    def upgrade(self) -> None:
        with self.transaction() as database:
            upgrade(database)

    def close(self) -> None:
        # Closing checkpoints only if no other connection is open, so whoever keeps the lock is in no danger.
        with contextlib.suppress(OSError), self._lock:
            self.database.close()
        self.database.close()


def open_to_read(path: Path, alone: bool = False) -> sqlite3.Connection:
    """A connection that never writes or checkpoints, and needs no room on the disk. `alone` takes no locks."""
    if alone:
        return _open(path, "mode=ro&immutable=1")
    try:
        return _open(path, "mode=ro")
    except sqlite3.OperationalError as error:
        if "locked" in str(error):
            raise
    if path.with_name(f"{path.name}-wal").exists():
        return _open(path, "mode=ro&readonly_shm=1")  # there is no room for the log's index, so it is kept in memory
    return open_to_read(path, alone=True)  # not even an empty log can be made here, so nobody is writing


def pragma(database: sqlite3.Connection, name: str) -> int:
    return database.execute(f"PRAGMA {name}").fetchone()[0]


def _open(path: Path, options: str) -> sqlite3.Connection:
    database = sqlite3.connect(f"{path.absolute().as_uri()}?{options}", PATIENCE_S, isolation_level=None, uri=True)
    try:
        if version_of(database) > VERSION:
            raise NewerFormat
        database.execute("PRAGMA temp_store = MEMORY")
        database.create_function("lot_hash", 1, lot_hash)
    except BaseException:
        database.close()
        raise
    return database
