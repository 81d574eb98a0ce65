"""A backup's file: a zip of `backup.json`, `state/`, the configuration, and the files beside it in `config/`."""

import contextlib
import fnmatch
import json
import stat
import zipfile
import zlib
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel

from limeline.backup.state_files import is_state
from limeline.errors import InputError, first_line
from limeline.model.folder import MANIFEST
from limeline.records.database import RECORDS

FORMAT_VERSION = 1
CONTENTS, CONFIGURATION, STATE, BESIDE_CONFIG = "backup.json", "configuration.toml", "state", "config"
_MOST_CONTENTS_BYTES, _LONGEST_NAME_BYTES, _DEEPEST = 20e6, 255, 32
_UNREADABLE = zipfile.BadZipFile, zlib.error, EOFError, ValueError, KeyError, TypeError, RuntimeError


class Contents(BaseModel, frozen=True):
    format_version: int = FORMAT_VERSION
    made_at: datetime
    files: list[str]  # the zip checks what is in each, and this checks that none is missing
    left_out: list[str] = []  # secrets in the state folder, of which a restore keeps the box's own

    @property
    def has_records(self) -> bool:
        return f"{STATE}/{RECORDS}" in self.files

    @property
    def has_configuration(self) -> bool:
        return CONFIGURATION in self.files

    def describe(self, with_configuration: bool = True) -> str:
        recipes = len(fnmatch.filter(self.files, f"{STATE}/recipes/*/{MANIFEST}"))
        belts = len(fnmatch.filter(self.files, f"{STATE}/belts/*.npz"))
        parts = [f"{recipes} recipe{'s' * (recipes != 1)}", f"{belts} belt{'s' * (belts != 1)}", "the settings"]
        parts += ["the records"] * self.has_records
        parts += ["the configuration"] * (self.has_configuration and with_configuration)
        return f"{', '.join(parts[:-1])} and {parts[-1]}"


def pack(folder: Path, path: Path, made_at: datetime, left_out: list[str]) -> Contents:
    files = sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file())
    if unfit := [name for name in files if not _is_fit(name)]:
        raise InputError(f"{unfit[0]!r} could not be restored under that name. Rename it.")
    contents = Contents(made_at=made_at, files=files, left_out=left_out)
    # The quickest level, since the line needs its cores and little more is to be gained.
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        archive.writestr(CONTENTS, contents.model_dump_json(indent=1))
        for name in files:
            archive.write(folder / name, name)
    return contents


def is_backup(path: Path) -> bool:
    """By its start alone, so that one which was cut short can be replaced."""
    with path.open("rb") as file:
        start = file.read(100)
    return start.startswith(b"PK") and CONTENTS.encode() in start


class Archive:
    """Nothing in it is trusted. It gives plain files only, under names that stay inside the folder they go to."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._reading():
            self._zip = zipfile.ZipFile(path)
            try:
                self.contents = self._read_contents()
                self._check_members()
            except BaseException:
                self.close()
                raise
        self.size = sum(member.file_size for member in self._zip.infolist())

    def close(self) -> None:
        self._zip.close()

    def unpack(self, folder: Path) -> None:
        for name in self.contents.files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (folder / name).open("xb") as file:
                file.writelines(self._chunks(name))

    def refusal(self, cause: str) -> InputError:
        return InputError(f"{self.path} is damaged, or is not from edge-backup: {cause}. Use another copy.")

    def _chunks(self, name: str) -> Iterator[bytes]:
        with self._reading(), self._zip.open(name) as member:
            while chunk := member.read(1 << 20):
                yield chunk

    def _read_contents(self) -> Contents:
        if CONTENTS not in self._zip.namelist():
            raise self.refusal(f"it has no {CONTENTS}")
        self._check_kind(member := self._zip.getinfo(CONTENTS))
        if member.file_size > _MOST_CONTENTS_BYTES:
            raise self.refusal(f"its {CONTENTS} is too large")
        table = json.loads(b"".join(self._chunks(CONTENTS)))
        if table["format_version"] > FORMAT_VERSION:
            raise InputError(f"{self.path} was made by a newer limeline. Upgrade this one.")
        return Contents.model_validate(table)

    def _check_members(self) -> None:
        files = self.contents.files
        if sorted(self._zip.namelist()) != sorted({CONTENTS, *files}):
            raise self.refusal("its files are not those that it lists")
        for name in *files, *(f"{STATE}/{name}" for name in self.contents.left_out):
            if not _is_fit(name):
                raise self.refusal(f"it holds {name[:80]!r}, which no backup does")
        for name in files:
            self._check_kind(self._zip.getinfo(name))
        folders = {parent.as_posix() for name in files for parent in Path(name).parents}
        if len(set(files) - folders) < len(files):
            raise self.refusal("it holds two things of one name")

    def _check_kind(self, member: zipfile.ZipInfo) -> None:
        plain = stat.S_IFMT(member.external_attr >> 16) in (0, stat.S_IFREG)
        if not plain or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise self.refusal(f"{member.filename[:80]!r} is not a plain file")

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except _UNREADABLE as error:
            raise self.refusal(ascii(first_line(error))[1:-1]) from error
        except OSError as error:
            raise InputError(
                f"Cannot read {self.path}: {first_line(error)}. Check the path, or use another copy."
            ) from error


def _is_fit(name: str) -> bool:
    top, *parts = name.split("/")
    if not parts:
        return name == CONFIGURATION
    if not name.isprintable() or "\\" in name or len(parts) > _DEEPEST:
        return False
    if any(part in ("", ".", "..") or len(part.encode()) > _LONGEST_NAME_BYTES for part in parts):
        return False
    # SQLite would play a log that lay beside the records into them.
    stray_log = parts[0].startswith(RECORDS) and parts != [RECORDS]
    return top == BESIDE_CONFIG or (top == STATE and is_state(parts[0]) and not stray_log)
