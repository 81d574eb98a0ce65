"""Putting a backup's configuration in place, with the files beside it."""

import contextlib
import logging
import os
import shutil
from pathlib import Path

import tomli

from limeline.backup.archive import BESIDE_CONFIG, CONFIGURATION, Archive
from limeline.backup.config_files import NamedFile, named_files
from limeline.config.load import load_config, parse_config
from limeline.errors import InputError, first_line
from limeline.state.storage import sync

log = logging.getLogger(__name__)


class ConfigRestore:
    """`prepare` writes drafts, and meets whatever can go wrong. `commit` only renames them."""

    def __init__(self, archive: Archive, staged: Path, config_file: Path | None, aside: str) -> None:
        self._archive, self._staged, self._config_file, self._aside = archive, staged, config_file, aside
        self._drafts: dict[Path, Path] = {}
        self._copies: list[Path] = []  # of the files that are replaced
        self.replaced: list[Path] = []

    def prepare(self, home: Path) -> None:
        if not (config_file := self._config_file):
            return
        try:
            load_config(self._staged / CONFIGURATION)
        except InputError as error:
            cause = str(error).replace(str(self._staged / CONFIGURATION), "it")
            raise InputError(f"The configuration in {self._archive.path} cannot be used: {cause}") from error
        try:
            config_file.parent.mkdir(parents=True, exist_ok=True)
            self._draft(self._staged / CONFIGURATION, config_file, 0o640, config_file.parent)
            # Only what the configuration names is written, whatever else the archive holds.
            text = (self._staged / CONFIGURATION).read_text("utf-8-sig")
            for file in named_files(parse_config(tomli.loads(text), str(config_file), config_file.parent)):
                self._draft_named(file, config_file, home)
        except OSError as error:
            raise InputError(
                f"Cannot write {config_file}: {first_line(error)}. Run this as its owner, or choose another --config."
            ) from error

    def commit(self) -> list[Path]:
        """Gives the copies of what was replaced."""
        copies, self._copies = self._copies, []
        for path, draft in reversed(self._drafts.items()):  # the configuration last, when all that it names is there
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(path)
            sync(path.parent)
            log.info("Wrote %s.", path)
        return copies

    def close(self) -> None:
        for path in *self._drafts.values(), *self._copies:
            with contextlib.suppress(OSError):
                path.unlink()

    def _draft_named(self, file: NamedFile, config_file: Path, home: Path) -> None:
        name = file.name_beside(config_file)
        source = self._staged / BESIDE_CONFIG / (name or "")
        if name and source.is_file():
            self._draft(source, config_file.parent / name, 0o600 if file.secret else 0o644, home)
        elif not os.path.lexists(file.path):
            log.warning("%s (%s) is not in the backup. Copy it there, or make it anew.", file.path, file.key)

    def _draft(self, source: Path, path: Path, mode: int, owned_like: Path) -> None:
        assert self._config_file
        if path in self._drafts:
            return
        # A folder within the state folder may be about to be moved aside.
        in_the_state = self._config_file.resolve().is_relative_to(self._staged.parent)
        folder = self._staged if in_the_state else self._config_file.parent
        draft = self._drafts[path] = folder / f".{len(self._drafts)}.{self._aside}.draft"
        _copy(source, draft, mode, owned_like)
        if path.exists() and path.read_bytes() != source.read_bytes():
            self.replaced.append(path)
            self._copies.append(path.with_name(f"{path.name}.{self._aside}"))
            _copy(path, self._copies[-1], mode, path)


def give_to(owned_like: Path, path: Path) -> None:
    """What root restores must belong to the user that the services run as."""
    if os.name == "posix" and os.geteuid() == 0:
        owner = owned_like.stat()
        os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


def _copy(source: Path, target: Path, mode: int, owned_like: Path) -> None:
    target.touch(mode, exist_ok=False)
    shutil.copyfile(source, target)
    give_to(owned_like, target)
    sync(target)
