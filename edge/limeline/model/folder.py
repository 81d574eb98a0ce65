"""Reading and writing a model folder.

Files are named by their content and never rewritten. Replacing the manifest is the one step that changes
the model, so an interrupted write leaves the earlier model whole.
"""

import hashlib
import io
import json
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

import numpy as np
from filelock import FileLock
from pydantic import ValidationError

from limeline.errors import InputError, first_line
from limeline.model.manifest import (
    FORMAT_VERSION,
    Arch,
    Calibration,
    Check,
    Manifest,
    Network,
    Origin,
    Revision,
    StoredFile,
)
from limeline.score import Density
from limeline.storage import write_atomically

MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Reference:
    """A few crops, and what the graph gave for them when it was taught."""

    crops: np.ndarray
    errors: np.ndarray
    latent: np.ndarray


@dataclass(frozen=True)
class Taught:
    """What teaching makes: all of a model but its thresholds."""

    arch: Arch
    origin: Origin
    graph: bytes
    errors: list[str]
    checks: list[Check]
    density: Density
    reference: Reference

    @property
    def measures(self) -> list[str]:
        return [*self.errors, "log_density"]


@dataclass(frozen=True)
class Model:
    id: str
    taught: Taught
    calibration: Calibration


def load_model(folder: Path) -> Model:
    revision = read_manifest(folder).history[-1]
    network = revision.network
    with np.load(io.BytesIO(_read(folder, network.arrays)), allow_pickle=False) as arrays:
        density = Density(arrays["points"], float(arrays["bandwidth"]))
        reference = Reference(arrays["crops"], arrays["errors"], arrays["latent"])
    taught = Taught(
        network.arch, network.origin, _read(folder, network.graph), network.errors, network.checks, density, reference
    )
    limits = [*revision.calibration.still, *revision.calibration.belt]
    if unknown := {limit.measure for limit in limits} - set(taught.measures):
        raise _damaged(folder, f"it sets a limit on {unknown.pop()!r}, which it does not measure")
    return Model(revision.id, taught, revision.calibration)


def read_manifest(folder: Path) -> Manifest:
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a model: it has no {MANIFEST}. Check the path, or run edge-train.")
    try:
        table = json.loads((folder / MANIFEST).read_bytes())
        if table["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"The model in {folder} has format {table['format_version']}, newer than this limeline reads "
                f"({FORMAT_VERSION}). Upgrade limeline."
            )
        return Manifest.model_validate(table)
    except ValidationError as error:
        problem = error.errors()[0]
        raise _damaged(folder, f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}") from error
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise _damaged(folder, f"{MANIFEST} is unreadable ({first_line(error)})") from error


def check_destination(folder: Path) -> None:
    """Fail before a long teach, not after it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with _lock(folder):
            _history(folder)
    except OSError as error:
        raise _unwritable(folder, error) from error


def save_model(folder: Path, taught: Taught, calibration: Calibration) -> Model:
    arrays = io.BytesIO()
    density = taught.density
    np.savez_compressed(arrays, points=density.points, bandwidth=density.bandwidth, **vars(taught.reference))
    try:
        network = Network(
            arch=taught.arch,
            origin=taught.origin,
            errors=taught.errors,
            checks=taught.checks,
            graph=_store(folder, "graph", "onnx", taught.graph),
            arrays=_store(folder, "arrays", "npz", arrays.getvalue()),
        )
        revision = Revision(at=datetime.now(timezone.utc), action="taught", network=network, calibration=calibration)
        with _lock(folder):
            manifest = Manifest(history=[*_history(folder), revision])
            write_atomically(folder / MANIFEST, manifest.model_dump_json(indent=1).encode())
    except OSError as error:
        raise _unwritable(folder, error) from error
    return Model(revision.id, taught, calibration)


def _lock(folder: Path) -> FileLock:
    return FileLock(folder / ".lock")


def _history(folder: Path) -> list[Revision]:
    return read_manifest(folder).history if (folder / MANIFEST).exists() else []


def _store(folder: Path, stem: str, suffix: str, content: bytes) -> StoredFile:
    sha256 = hashlib.sha256(content).hexdigest()
    stored = StoredFile(name=f"{stem}-{sha256[:12]}.{suffix}", sha256=sha256)
    write_atomically(folder / stored.name, content)
    return stored


def _read(folder: Path, stored: StoredFile) -> bytes:
    try:
        content = (folder / stored.name).read_bytes()
    except OSError as error:
        raise _damaged(folder, f"{stored.name}: {first_line(error)}") from error
    if hashlib.sha256(content).hexdigest() != stored.sha256:
        raise _damaged(folder, f"{stored.name} does not match its checksum")
    return content


def _damaged(folder: Path, cause: str) -> InputError:
    return InputError(f"The model in {folder} is damaged: {cause}. Restore it, or teach into a new folder.")


def _unwritable(folder: Path, error: OSError) -> InputError:
    return InputError(f"Cannot write the model to {folder}: {first_line(error)}. Choose another folder.")
