"""Reading a model folder."""

import hashlib
import io
import json
import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from limeline.errors import InputError, first_line
from limeline.model.manifest import (
    FORMAT_VERSION,
    Arch,
    Calibration,
    Check,
    Manifest,
    Origin,
    Revision,
    StoredFile,
)
from limeline.score.scorer import Density

log = logging.getLogger(__name__)
MANIFEST = "manifest.json"
Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Reference:
    """A few crops, and what the graph gave for them when it was taught."""

    crops: np.ndarray
    errors: np.ndarray
    latent: np.ndarray


@dataclass(frozen=True)
class TrainedModel:
    """What teaching makes: all of a model but its thresholds."""

    arch: Arch
    origin: Origin
    graph: bytes
    errors: list[str]
    checks: list[Check]
    density: Density
    reference: Reference
    losses: np.ndarray  # on the training and validation fruit in each epoch, if it was trained in epochs

    @property
    def measures(self) -> list[str]:
        return [*self.errors, "log_density"]


@dataclass(frozen=True)
class Model:
    id: str
    taught: TrainedModel
    calibration: Calibration
    belt: bytes | None = None  # the file of the belt that it was taught or calibrated on

    @property
    def network_id(self) -> str:
        return self.id.partition("-")[0]


def load_model(folder: Path, revision: Revision | None = None) -> Model:
    """The model in force, or as it was at a revision."""
    revision = revision or read_manifest(folder).history[-1]
    network, arrays = revision.network, read_arrays(folder, revision.network.arrays)
    taught = TrainedModel(
        network.arch,
        network.origin,
        _read(folder, network.graph),
        network.errors,
        network.checks,
        Density(arrays["points"], float(arrays["bandwidth"])),
        Reference(arrays["crops"], arrays["errors"], arrays["latent"]),
        arrays["losses"],
    )
    limits = [*revision.calibration.still, *revision.calibration.belt]
    if unknown := {limit.measure for limit in limits} - set(taught.measures):
        raise _damaged(folder, f"it sets a limit on {unknown.pop()!r}, which it does not measure")
    return Model(revision.id, taught, revision.calibration, _read_belt(folder, revision.belt))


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


def read_arrays(folder: Path, stored: StoredFile) -> Arrays:
    with np.load(io.BytesIO(_read(folder, stored)), allow_pickle=False) as arrays:
        return dict(arrays)


def _read_belt(folder: Path, stored: StoredFile | None) -> bytes | None:
    """A belt can be learnt again, so its loss does not stop the model."""
    try:
        return _read(folder, stored) if stored else None
    except InputError:
        log.warning("The belt that is saved with the model in %s is damaged, and is not used.", folder)
        return None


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
