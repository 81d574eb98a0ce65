"""Asking the person at the terminal before a change that could let defects through."""

import logging
import sys
from pathlib import Path

import click
import cv2
import numpy as np

from limeline.errors import InputError
from limeline.state.storage import write_atomically
from limeline_calibration.defects import Confirm
from limeline_calibration.sample import Sample

log = logging.getLogger(__name__)
_SHOWN, _ACROSS = 60, 10


def agree(question: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise InputError(f"Nothing was changed, since this needs a yes: {question} If so, add --yes.")
    if not click.confirm(question, err=True):
        raise InputError("Nothing was changed.")


def defects_confirmer(folder: Path, yes: bool) -> Confirm:
    def confirm(passed: Sample) -> None:
        warn_of_passed(folder, passed)
        agree(f"Let {len(passed)} known defects pass?", yes)

    return confirm


def unattended_confirmer(folder: Path, yes: bool) -> Confirm:
    """For a line that is running, and cannot wait for an answer."""

    def confirm(passed: Sample) -> None:
        warn_of_passed(folder, passed)
        if not yes:
            raise InputError(
                f"The new model would pass {len(passed)} known defects that are now rejected, so the old one stays. "
                "To let them pass, add --yes, or teach from the page."
            )

    return confirm


def warn_of_passed(folder: Path, passed: Sample) -> None:
    path = show(passed, folder / "would-pass.png")
    log.warning("These known defects pass after this change: %s. %s shows them.", ", ".join(passed.names[:10]), path)


def show(sample: Sample, path: Path) -> Path:
    """Write one picture of many fruit."""
    crops = [views[0][..., :3] for views in sample.views()[:_SHOWN]]
    across = min(_ACROSS, len(crops))
    crops += [np.zeros_like(crops[0])] * (-len(crops) % across)
    sheet = np.vstack([np.hstack(crops[start : start + across]) for start in range(0, len(crops), across)])
    write_atomically(path, cv2.imencode(".png", sheet)[1].tobytes())
    return path
