"""Why the records cannot be used, and what to do about it."""

import contextlib
import errno
import shutil
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import filelock

from limeline.errors import Fault, InputError, LimelineError, first_line
from limeline.records.database import NewerFormat

_NO_ROOM_BYTES = 1e6


class DiskFull(Fault):
    pass


class Damaged(InputError):
    pass


@contextlib.contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        raise explain(error, path) from error


def explain(error: Exception, path: Path) -> LimelineError:
    """By SQLite's words, since Python 3.10 does not give its codes."""
    cause = first_line(error)
    if isinstance(error, NewerFormat):
        return InputError(f"The records in {path} were written by a newer limeline. Upgrade this one.")
    if isinstance(error, filelock.Timeout) or "is locked" in cause:
        return Fault(f"The records in {path} are busy: another program is writing them. Try again in a moment.")
    if "malformed" in cause or "not a database" in cause:
        return Damaged(
            f"The records in {path} are damaged: {cause}. Check the disk. Then restore a backup, or stop edge-run and "
            f"move {path.name}* away to start new records."
        )
    if _lacks_room(error, cause, path):
        return DiskFull(f"The disk of {path} is full. Free some space. The records that are there are unharmed.")
    return InputError(f"Cannot use the records in {path}: {cause}. Check the disk, and the owner of the files.")


def _lacks_room(error: Exception, cause: str, path: Path) -> bool:
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or "is full" in cause:
        return True
    # A log that cannot be made or indexed is reported in these words.
    with contextlib.suppress(OSError):
        vague = any(words in cause for words in ("I/O error", "unable to open", "readonly database"))
        return vague and shutil.disk_usage(path.parent).free < _NO_ROOM_BYTES
    return False
