"""Where limeline keeps its state, and how a file is replaced without ever being half written."""

import os
import uuid
from pathlib import Path

import platformdirs

from limeline.errors import InputError, first_line
from limeline.state.restore_journal import undo_interrupted_restore


def state_folder() -> Path:
    """Every program comes here first, so none sees the half of a restore that was killed."""
    folder = Path(os.environ.get("LIMELINE_HOME") or platformdirs.user_data_dir("limeline")).expanduser()
    undo_interrupted_restore(folder)
    return folder


def write_atomically(path: Path, content: bytes) -> None:
    """After a kill or a power cut at any moment, `path` holds the old content or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.draft")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync(path.parent)


def sync(path: Path) -> None:
    """Have a file's content, or a folder's names, reach the disk."""
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write_file(path: Path, content: bytes) -> None:
    """For a file that the user named. A device, a pipe or a link is written through, and not replaced."""
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(content)
        else:
            write_atomically(Path(os.path.realpath(path)), content)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {first_line(error)}. Choose another file.") from error
