"""Changing a model folder.

Files are named by their content and never rewritten. Replacing the manifest is the one step that changes
the model, so a kill at any moment leaves the old model or the new one whole.
"""

import contextlib
import hashlib
import io
from collections.abc import Iterator
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from limeline.errors import InputError, first_line
from limeline.model.folder import MANIFEST, Arrays, Model, TrainedModel, load_model, read_manifest
from limeline.model.manifest import Calibration, Manifest, Network, Revision, StoredFile
from limeline.state.storage import write_atomically


def check_destination(folder: Path) -> None:
    """Fail before a long teach, not after it."""
    with _history(folder):
        pass


def save_model(
    folder: Path,
    taught: TrainedModel,
    calibration: Calibration,
    sample: Arrays,
    defects: Arrays | None,
    belt: bytes | None = None,
) -> Model:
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
        _append(folder, history, "taught", network, calibration, sample, defects, belt)
    return Model(history[-1].id, taught, calibration, belt)


def save_calibration(
    folder: Path, of: Model, calibration: Calibration, sample: Arrays, defects: Arrays | None, belt: bytes | None = None
) -> Model:
    with _history(folder) as history:
        if not history or history[-1].network.id != of.network_id:
            raise InputError(f"The model in {folder} was taught anew in the meantime. Calibrate it again.")
        _append(folder, history, "calibrated", history[-1].network, calibration, sample, defects, belt)
    return Model(history[-1].id, of.taught, calibration, belt)


def roll_back(folder: Path) -> Model:
    """Undo the last teach or calibration that still stands. Known defects are kept."""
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
    folder: Path,
    history: list[Revision],
    action: Any,
    network: Network,
    calibration: Calibration,
    sample: Arrays,
    defects: Arrays | None,
    belt: bytes | None,
) -> None:
    earlier = history[-1].defects if history else None
    revision = Revision(
        at=datetime.now(timezone.utc),
        action=action,
        network=network,
        calibration=calibration,
        sample=_store_arrays(folder, "sample", sample),
        defects=_store_arrays(folder, "defects", defects) if defects else earlier,
        belt=_store(folder, "belt", "npz", belt) if belt else history[-1].belt if history else None,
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
