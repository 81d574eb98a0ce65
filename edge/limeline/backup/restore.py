"""Restoring a backup. All of it is unpacked and checked before anything is moved, and nothing is deleted."""

import contextlib
import logging
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from filelock import Timeout

from limeline.backup.archive import STATE, Archive
from limeline.backup.config_restore import ConfigRestore, give_to
from limeline.backup.records_copy import check_records, move_model_folders
from limeline.backup.save import warn_of_damaged_recipes
from limeline.backup.state_files import REPLACED, is_of_the_records, state_entries
from limeline.errors import Fault, InputError, first_line
from limeline.records.database import RECORDS, NewerFormat, write_lock
from limeline.records.failures import DiskFull, explain
from limeline.records.gaps import live_recorders
from limeline.state.restore_journal import JOURNAL, STAGING, Journal, restore_lock, undo
from limeline.state.storage import state_folder, sync, write_atomically

log = logging.getLogger(__name__)
_SPARE_BYTES = 1e6


@dataclass(frozen=True)
class Restored:
    home: Path
    set_aside: list[Path]  # where all that was there before now is


def restore(archive: Archive, config_file: Path | None, agree: Callable[[str], None]) -> Restored:
    """`agree` is asked before anything is replaced, and raises to refuse."""
    home = state_folder().resolve()
    aside = f"{REPLACED}{datetime.now():%Y%m%d-%H%M%S}-{os.getpid()}"
    with _staging(home) as staged:
        _require_stopped(home)
        _unpack(archive, staged, home)
        with contextlib.closing(ConfigRestore(archive, staged, config_file, aside)) as config:
            config.prepare(home)
            replaced = [home / name for name in _replaced(home, staged / STATE, config_file)] + config.replaced
            if replaced:
                agree(f"Replace {', '.join(map(str, replaced))}? They are kept, under names with {REPLACED}* in them.")
            moved = _swap(home, staged / STATE, config_file, aside)
            return Restored(home, ([home / aside] if moved else []) + config.commit())


@contextlib.contextmanager
def _staging(home: Path) -> Iterator[Path]:
    """Inside the state folder, since only moves within one disk are sure to be whole."""
    try:
        home.mkdir(parents=True, exist_ok=True)
        with restore_lock(home).acquire(timeout=0):
            shutil.rmtree(home / STAGING, ignore_errors=True)  # what a restore that was killed has left
            try:
                (home / STAGING).mkdir(0o700)
                (home / STAGING / STATE).mkdir()
                yield home / STAGING
            finally:
                undo(home)
                shutil.rmtree(home / STAGING, ignore_errors=True)
    except Timeout as error:
        raise Fault(f"Another program is writing in {home}. Try again when it has ended.") from error
    except OSError as error:
        raise Fault(f"Cannot restore into {home}: {first_line(error)}. Check its disk and its owner.") from error


def _require_stopped(home: Path) -> None:
    if live_recorders(home):
        raise InputError(f"edge-run is sorting with {home}. Stop it first, and then restore.")


def _unpack(archive: Archive, staged: Path, home: Path) -> None:
    if archive.size + _SPARE_BYTES > (free := shutil.disk_usage(home).free):
        raise InputError(
            f"{archive.path} unpacks to {archive.size / 1e6:,.0f} MB, and {free / 1e6:,.0f} MB are free in {home}. "
            "Free some space."
        )
    archive.unpack(staged)
    for name in archive.contents.left_out:
        if (home / name).is_file():
            (staged / STATE / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(home / name, staged / STATE / name)
    warn_of_damaged_recipes(staged / STATE)
    if archive.contents.has_records:
        _fit_records(archive, staged / STATE, home)
    for path in staged, *staged.rglob("*"):
        give_to(home, path)
        sync(path)


def _fit_records(archive: Archive, state: Path, home: Path) -> None:
    recipes = {folder.name: home / "recipes" / folder.name for folder in state.glob("recipes/*")}
    try:
        check_records(state / RECORDS)
        move_model_folders(state / RECORDS, recipes)
    except NewerFormat as error:
        raise InputError(
            f"The records in {archive.path} were written by a newer limeline. Upgrade this one."
        ) from error
    except sqlite3.Error as error:
        if isinstance(explain(error, state / RECORDS), DiskFull):
            raise Fault(f"The disk of {home} is full. Free some space.") from error
        raise archive.refusal(f"its records cannot be read ({first_line(error)!a})") from error


def _replaced(home: Path, state: Path, config_file: Path | None) -> list[str]:
    """All the state that is there, or the old line's settings would mix with the new one's."""
    arriving = {path.name for path in state.iterdir()}
    staying = set()
    if config_file and config_file.resolve().is_relative_to(home):
        staying.add(config_file.resolve().relative_to(home).parts[0])
    present = [path.name for path in state_entries(home)]
    if RECORDS not in arriving:
        staying |= set(filter(is_of_the_records, present))
    return [name for name in present if name in arriving or name not in staying]


def _swap(home: Path, state: Path, config_file: Path | None, aside: str) -> bool:
    with write_lock(home):
        _require_stopped(home)
        new = sorted(path.name for path in state.iterdir())
        journal = Journal(aside=aside, old=_replaced(home, state, config_file), new=new)
        write_atomically(home / JOURNAL, journal.model_dump_json().encode())
        give_to(home, home / JOURNAL)
        if journal.old:
            (home / aside).mkdir()
            give_to(home, home / aside)
        for source, target in journal.moves(home):
            source.rename(target)
        sync(home)
        (home / JOURNAL).unlink()  # this is the step that makes the restore stand
        sync(home)
    return bool(journal.old)
