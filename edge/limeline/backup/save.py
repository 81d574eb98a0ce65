"""Making a backup. It only reads the state folder, so it works while the line sorts and when that disk is full."""

import contextlib
import logging
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from filelock import FileLock

from limeline.backup.archive import BESIDE_CONFIG, CONFIGURATION, STATE, Contents, is_backup, pack
from limeline.backup.config_files import holds_a_password, named_files
from limeline.backup.records_copy import check_records, copy_records
from limeline.backup.state_files import files_but_the_records
from limeline.config.load import load_config
from limeline.errors import Fault, InputError, first_line
from limeline.model.folder import MANIFEST, load_model
from limeline.records.database import RECORDS
from limeline.records.failures import Damaged, explain
from limeline.records.gaps import read_notes
from limeline.state.storage import state_folder, sync

log = logging.getLogger(__name__)
_TRIES, _SCRATCH = 20, ".edge-backup-"


def save(path: Path, config_file: Path | None, with_records: bool, with_secrets: bool) -> Contents:
    """An earlier file at `path` is replaced only by a whole backup."""
    home = state_folder()
    _check_paths(home, path)
    beside, secrets = _configuration(config_file, with_secrets)
    made_at = datetime.now().astimezone()
    try:
        with _scratch(path.parent) as scratch:
            files, draft = scratch / "files", scratch / "archive"
            (files / STATE).mkdir(parents=True)
            if with_records and (home / RECORDS).exists():  # first, so that every model that they name is saved
                _copy_records(home, files / STATE)
            left_out = _copy_state(home, files / STATE, secrets, with_secrets)
            for name, source in beside.items():
                _copy(source, files / name)
            warn_of_damaged_recipes(files / STATE)
            draft.touch(0o600)
            contents = pack(files, draft, made_at, left_out)
            sync(draft)
            draft.replace(path)
        sync(path.parent)
    except (OSError, sqlite3.Error) as error:
        raise Fault(
            f"Cannot write {path}: {first_line(error)}. Choose a folder that you can write, with room for twice the "
            "state folder, or add --no-records."
        ) from error
    return contents


def warn_of_damaged_recipes(state: Path) -> None:
    """One that is damaged is no reason to go without the others."""
    for manifest in sorted(state.glob(f"recipes/*/{MANIFEST}")):
        try:
            load_model(manifest.parent)
        except Exception:
            log.warning("The recipe in recipes/%s cannot be loaded. It is copied as it is.", manifest.parent.name)


@contextlib.contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    """Beside the backup, where there is room for it. Those that killed backups have left are deleted."""
    for lock in folder.glob(f"{_SCRATCH}*/lock"):
        with contextlib.suppress(OSError):
            if not lock.is_symlink() and not lock.parent.is_symlink():
                with FileLock(lock, timeout=0):
                    shutil.rmtree(lock.parent)
    with tempfile.TemporaryDirectory(prefix=_SCRATCH, dir=folder) as scratch, FileLock(Path(scratch, "lock")):
        yield Path(scratch)


def _check_paths(home: Path, path: Path) -> None:
    if not home.is_dir() or not any(home.iterdir()):
        raise InputError(f"There is nothing to save in {home}. Check LIMELINE_HOME.")
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise InputError(f"{path} cannot be a backup. Name a file, in a folder that exists.")
    if path.resolve().is_relative_to(home.resolve()):
        raise InputError(f"{path} is in the state folder, and would be lost with it. Choose another disk.")
    if path.exists() and path.stat().st_size and not is_backup(path):
        raise InputError(f"{path} is there already, and is not a backup. Choose another name.")


def _configuration(config_file: Path | None, with_secrets: bool) -> tuple[dict[str, Path], set[Path]]:
    """The files to save, by their names in the archive, and the secrets among those that it names."""
    if config_file is None:
        log.warning("No configuration file is saved. If the line has one, name it with --config.")
        return {}, set()
    config = load_config(config_file)
    if not with_secrets and holds_a_password(config, config_file.read_text("utf-8")):
        raise InputError(f"{config_file} holds a camera's password. Add --with-secrets, and keep the backup safe.")
    files = {CONFIGURATION: config_file}
    for file in named_files(config):
        name = file.name_beside(config_file)
        if file.secret and not with_secrets:
            log.warning("%s (%s) is a secret, and is left out. --with-secrets saves it.", file.path, file.key)
        elif name is None:
            log.warning(
                "%s (%s) is not beside the configuration, and is left out. Copy it yourself.", file.path, file.key
            )
        else:
            files[f"{BESIDE_CONFIG}/{name}"] = file.path
    return files, {file.path.resolve() for file in named_files(config) if file.secret}


def _copy_records(home: Path, target: Path) -> None:
    for gap in read_notes(home):  # those of a running line also say that the copy ends in the middle of a lot
        (target / gap.note).touch()
    try:
        copy_records(home / RECORDS, target / RECORDS)
        check_records(target / RECORDS)
    except (sqlite3.Error, Damaged) as error:
        if isinstance(error, Damaged) or isinstance(explain(error, home / RECORDS), Damaged):
            raise InputError(f"The records in {home} are damaged. Add --no-records to save all else.") from error
        raise


def _copy_state(home: Path, target: Path, secrets: set[Path], with_secrets: bool) -> list[str]:
    """Each change to the state is whole at every moment, so a copy is whole if nothing changed while it was made."""
    for _ in range(_TRIES):
        with tempfile.TemporaryDirectory(dir=target.parent.parent) as attempt:
            try:
                before = _versions(home)
                hidden = (
                    [] if with_secrets else [f for f in before if f.suffix == ".key_secret" or f.resolve() in secrets]
                )
                for file in before.keys() - hidden:
                    _copy(file, Path(attempt, file.relative_to(home)))
                if _versions(home) != before:
                    continue
            except (FileNotFoundError, _Gone):
                continue
            for entry in Path(attempt).iterdir():
                entry.rename(target / entry.name)
            return [file.relative_to(home).as_posix() for file in hidden]
    raise Fault(f"The files in {home} kept changing while they were copied. Try again when no teach is running.")


def _versions(home: Path) -> dict[Path, tuple[int, int, int]]:
    found = ((file, file.stat()) for file in files_but_the_records(home))
    return {file: (facts.st_ino, facts.st_size, facts.st_mtime_ns) for file, facts in found}


class _Gone(InputError):
    pass


def _copy(source: Path, target: Path) -> None:
    if not os.access(source, os.R_OK):
        kind = InputError if source.exists() else _Gone
        raise kind(f"Cannot read {source}. Check that it is there, and run this as its owner.")
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
