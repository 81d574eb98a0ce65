"""A restore swaps several entries of the state folder. Its journal lists them, so that half a swap can be undone.

The folder itself cannot be swapped in one step: it may be a mount point, or lie in a folder that is not ours.
"""

import logging
import os
from pathlib import Path
from typing import Annotated

from filelock import FileLock
from pydantic import BaseModel, Field, ValidationError

from limeline.errors import InputError, first_line

log = logging.getLogger(__name__)
JOURNAL, STAGING = ".restore.json", ".restoring"
_Name = Annotated[str, Field(pattern=r"^\.*[^./][^/]*$")]


class Journal(BaseModel, frozen=True):
    aside: _Name  # the folder that takes the old entries
    old: list[_Name]
    new: list[_Name]

    def moves(self, folder: Path) -> list[tuple[Path, Path]]:
        out = [(folder / name, folder / self.aside / name) for name in self.old]
        return out + [(folder / STAGING / "state" / name, folder / name) for name in self.new]


def restore_lock(folder: Path) -> FileLock:
    return FileLock(folder / ".restore.lock", mode=0o666)


def undo_interrupted_restore(folder: Path) -> None:
    """If the restore is still running, this waits for its end instead."""
    if not os.path.lexists(folder / JOURNAL):
        return
    try:
        with restore_lock(folder):
            undo(folder)
    except (OSError, ValidationError) as error:
        raise InputError(
            f"A restore into {folder} was interrupted, and cannot be undone: {first_line(error)}. "
            f"Move the files of its newest replaced-* folder back, and delete {JOURNAL}."
        ) from error


def undo(folder: Path) -> None:
    """For whoever holds the lock. It may itself be interrupted, and run again."""
    if not (folder / JOURNAL).exists():
        return
    journal = Journal.model_validate_json((folder / JOURNAL).read_bytes())
    for source, target in reversed(journal.moves(folder)):
        if os.path.lexists(target) and not os.path.lexists(source):
            target.rename(source)
    (folder / JOURNAL).unlink()
    if (folder / journal.aside).is_dir() and not any((folder / journal.aside).iterdir()):
        (folder / journal.aside).rmdir()
    log.warning("A restore into %s was interrupted. The state from before it is back in place.", folder)
