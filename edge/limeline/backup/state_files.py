"""Which entries of the state folder are state. Whatever is not known to be passing is."""

import fnmatch
from collections.abc import Iterator
from pathlib import Path

from limeline.records.database import RECORDS
from limeline.records.gaps import NOTES

REPLACED = "replaced-"
# The state folder is also the services' home, so libraries put their own caches in it, under names with a dot.
_PASSING_AT_THE_TOP = "live", "engines", "sim", ".*", "lost+found", f"{REPLACED}*"
_PASSING_ANYWHERE = "*.lock", ".*.draft", f"*.{REPLACED}*"
_OF_THE_RECORDS = f"{RECORDS}*", NOTES


def is_state(name: str) -> bool:
    """Of an entry at the top."""
    return not _matches(name, _PASSING_AT_THE_TOP + _PASSING_ANYWHERE)


def is_of_the_records(name: str) -> bool:
    return _matches(name, _OF_THE_RECORDS)


def state_entries(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if is_state(path.name))


def files_but_the_records(folder: Path) -> list[Path]:
    """Links are followed, since a spare box will not have what they point at."""
    entries = (path for path in state_entries(folder) if not is_of_the_records(path.name))
    return [file for entry in entries for file in _files(entry, {folder.resolve()})]


def _files(path: Path, above: set[Path]) -> Iterator[Path]:
    if _matches(path.name, _PASSING_ANYWHERE):
        return
    if path.is_file():
        yield path
    elif path.is_dir() and path.resolve() not in above:
        for inner in sorted(path.iterdir()):
            yield from _files(inner, above | {path.resolve()})


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)
