"""The belts that are saved in the state folder, one for each camera and each recent recording."""

import contextlib
import hashlib
import logging
import re
from pathlib import Path

import numpy as np

from limeline.config.vision import Region
from limeline.errors import InputError, first_line
from limeline.segment.belt import Belt
from limeline.state.storage import state_folder, write_atomically

log = logging.getLogger(__name__)
_MOST_RECORDINGS = 40


def camera_belt_file(camera: str, region: Region | None) -> Path:
    """A new password is not a new camera."""
    return _file("camera", f"{re.sub(r'//.*@', '//', camera)} {region}".encode())


def recording_belt_file(first_images: list[np.ndarray], length: int | None, region: Region | None) -> Path:
    """By its content, so that a copy is known again, and a new film under an old name is not."""
    return _file("recording", f"{length} {region}".encode(), *(image[::4].tobytes() for image in first_images))


def read_belt(path: Path) -> Belt | None:
    try:
        return Belt.from_bytes(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, InputError) as error:
        log.warning("The saved belt %s is not used: %s.", path, first_line(error))
        return None


def save_belt(path: Path, belt: Belt) -> None:
    """With its picture beside it. A belt that cannot be saved still sorts."""
    try:
        write_atomically(path, belt.to_bytes())
        write_atomically(path.with_suffix(".jpg"), belt.picture)
    except OSError as error:
        log.warning("Cannot save the belt in %s: %s. Each start will learn it.", path.parent, first_line(error))
        return
    log.info(
        "Learnt the belt, taught by %s, with fruit %.0f px across. See what it found: %s",
        belt.facts.teacher,
        belt.facts.fruit_px,
        path.with_suffix(".jpg"),
    )
    with contextlib.suppress(OSError):
        recordings = sorted(path.parent.glob("recording-*.npz"), key=lambda each: each.stat().st_mtime)
        for old in recordings[:-_MOST_RECORDINGS]:
            old.unlink()
            old.with_suffix(".jpg").unlink()


def _file(kind: str, *identity: bytes) -> Path:
    return state_folder() / "belts" / f"{kind}-{hashlib.sha256(b''.join(identity)).hexdigest()[:12]}.npz"
