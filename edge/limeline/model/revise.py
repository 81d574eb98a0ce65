"""Changing a model folder.

Files are named by their content and never rewritten. Replacing the manifest is the one step that changes
the model, so a kill at any moment leaves the old model or the new one whole.
"""

import contextlib
import hashlib
import io
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, Literal

import numpy as np
from filelock import FileLock

from limeline.errors import InputError, first_line
from limeline.model.folder import MANIFEST, Arrays, Model, TrainedModel, load_model, read_manifest
from limeline.model.goal import Goal
from limeline.model.kept_goal import goal_in_force
from limeline.model.manifest import Calibration, Manifest, Network, Revision, StoredFile
from limeline.state.storage import write_atomically


class GoalChanged(InputError):
    """Someone changed the goal while thresholds were being set for it."""


@dataclass(frozen=True)
class GoalChange:
    old: Goal
    new: Goal
    rule_given: bool  # or else the new goal has the old one's

    def would_undo(self, now: Goal) -> bool:
        """Whether someone has changed a part of the old goal that the new one merely keeps."""
        return now.by_hand != self.old.by_hand or (now.rule != self.old.rule and not self.rule_given)


@dataclass(frozen=True)
class Draft:
    """A revision before it is stored, less its network. With no `defects` or `belt`, the earlier ones stay."""

    calibration: Calibration
    goal: GoalChange
    sample: Arrays
    defects: Arrays | None = None
    tried: Arrays | None = None
    belt: bytes | None = None


def check_destination(folder: Path) -> None:
    """Fail before a long teach, not after it."""
    with _history(folder):
        pass


def save_model(folder: Path, taught: TrainedModel, draft: Draft) -> Model:
    arrays = {"points": taught.density.points, "bandwidth": taught.density.bandwidth, "losses": taught.losses}
    with _history(folder) as history:
        network = Network(
            arch=taught.arch,
            origin=taught.origin,
            errors=taught.errors,
            checks=taught.checks,
            graph=_store(folder, "graph", "onnx", taught.graph),
            arrays=_store_arrays(folder, "arrays", arrays | vars(taught.reference)),
        )
        _append(folder, history, "taught", network, draft)
    return Model(history[-1].id, taught, draft.calibration, draft.belt)


def save_calibration(folder: Path, of: Model, draft: Draft) -> Model:
    with _history(folder) as history:
        if not history or history[-1].network.id != of.network_id:
            raise InputError(f"The model in {folder} was taught anew in the meantime. Calibrate it again.")
        _append(folder, history, "calibrated", history[-1].network, draft)
    return Model(history[-1].id, of.taught, draft.calibration, draft.belt)


def roll_back(folder: Path) -> Model:
    """Undo the last teach or calibration that still stands, with its goal. Known defects are kept."""
    read_manifest(folder)
    with _history(folder) as history:
        standing = Manifest(history=history).standing()
        if len(standing) < 2:
            raise InputError(f"The model in {folder} has nothing earlier to go back to. See edge-calibrate --history.")
        model = load_model(folder, standing[-2])
        changes = {"at": datetime.now(timezone.utc), "action": "rolled_back", "defects": history[-1].defects}
        history.append(standing[-2].model_copy(update=changes))
    return model


@contextlib.contextmanager
def _history(folder: Path) -> Iterator[list[Revision]]:
    """The folder's history, for one writer at a time. What is appended to it is then saved."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            history = list(read_manifest(folder).history) if (folder / MANIFEST).exists() else []
            known = len(history)
            yield history
            if len(history) > known:
                write_atomically(folder / MANIFEST, Manifest(history=history).model_dump_json(indent=1).encode())
    except OSError as error:
        raise InputError(f"Cannot write the model to {folder}: {first_line(error)}. Choose another folder.") from error


def _append(
    folder: Path, history: list[Revision], action: Literal["taught", "calibrated"], network: Network, draft: Draft
) -> None:
    if history and draft.goal.would_undo(goal_in_force(Manifest(history=history))):
        raise GoalChanged(f"The goal of the model in {folder} was changed in the meantime. Calibrate it again.")
    defects, belt = (history[-1].defects, history[-1].belt) if history else (None, None)
    revision = Revision(
        at=datetime.now(timezone.utc),
        action=action,
        network=network,
        calibration=draft.calibration,
        sample=_store_arrays(folder, "sample", draft.sample),
        defects=_store_arrays(folder, "defects", draft.defects) if draft.defects else defects,
        belt=_store(folder, "belt", "npz", draft.belt) if draft.belt else belt,
        goal=draft.goal.new,
        tried=_store_arrays(folder, "tried", draft.tried) if draft.tried else None,
    )
    history.append(revision)


def _store_arrays(folder: Path, stem: str, arrays: dict[str, Any]) -> StoredFile:
    content = io.BytesIO()
    np.savez_compressed(content, **arrays)
    return _store(folder, stem, "npz", content.getvalue())


def _store(folder: Path, stem: str, suffix: str, content: bytes) -> StoredFile:
    sha256 = hashlib.sha256(content).hexdigest()
    stored = StoredFile(name=f"{stem}-{sha256[:12]}.{suffix}", sha256=sha256)
    write_atomically(folder / stored.name, content)
    return stored
