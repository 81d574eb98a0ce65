"""The box's GPIO lines, its disk, and the weights that it needs with no internet."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from huggingface_hub import try_to_load_from_cache

from limeline.config.actuator import ActuatorConfig
from limeline.config.vision import RecordsConfig
from limeline.errors import InputError, first_line
from limeline.state.storage import state_folder
from limeline_app.checks.finding import Finding, judged
from limeline_trainer.encoder import REPOSITORY

_LEAST_FREE_MB = 200


def check_gpio(config: ActuatorConfig) -> Finding:
    """It only asks about the lines. To take one would set it, and might open a valve."""
    config.check()
    pins = config.pins if config.output == "gpio" else []
    if config.encoder.source == "gpio":
        pins += [pin for pin in (config.encoder.pin_a, config.encoder.pin_b) if pin is not None]
    if not pins:
        return Finding("gpio", "skip", "The configuration uses no lines.")
    from limeline.actuator.gpio import gpiod

    try:
        with gpiod.Chip(config.chip) as chip:
            lines = [chip.get_line_info(pin) for pin in pins]
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot read lines {pins} of {config.chip}: {first_line(error)}. "
            "Check the chip and the lines with gpioinfo, and that this user is in group gpio."
        ) from error
    if taken := [f"{line.offset} ({line.consumer})" for line in lines if line.used and line.consumer != "limeline"]:
        return Finding("gpio", "FAIL", f"Others hold lines {', '.join(taken)}. Free them, or choose other pins.")
    return Finding("gpio", "ok", f"Lines {pins} of {config.chip} are there for limeline.")


def check_disk(records: RecordsConfig) -> Finding:
    folder = state_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(b"limeline")
        free_mb = shutil.disk_usage(folder).free / 1e6
    except OSError as error:
        raise InputError(
            f"Cannot write in {folder}: {first_line(error)}. Free some space, and check its owner and LIMELINE_HOME."
        ) from error
    fact = f"{free_mb / 1000:.1f} GB are free in {folder}."
    if free_mb < _LEAST_FREE_MB:
        return Finding("disk", "FAIL", f"{fact} Free some space.")
    remedy = f"Records may take {records.max_mb / 1000:g} GB: free some space, or lower records.max_mb."
    return judged("disk", fact, free_mb < records.max_mb, remedy)


def check_weights() -> Iterator[Finding]:
    """Sorting needs neither, so a box that lacks them fails only on the day that it must be taught."""
    found = {
        "the encoder, for teaching": isinstance(try_to_load_from_cache(REPOSITORY, "model.safetensors"), str),
        "rembg, for photos": any(path.is_file() for path in _u2netp_paths()),
    }
    for name, there in found.items():
        fact = f"Those of {name}, are {'here' if there else 'not here'}."
        yield judged("weights", fact, not there, "Their first use needs the internet. deploy/install.sh installs them.")


def _u2netp_paths() -> Iterator[Path]:
    """Where old and new releases of rembg look. Importing it to ask would take seconds."""
    base = Path(os.environ.get("XDG_DATA_HOME", "~"))
    homes = (
        [Path(home)] if (home := os.environ.get("U2NET_HOME")) else [base / ".u2net", base / ".rembg", base / "rembg"]
    )
    if own := os.environ.get("REMBG_HOME"):
        homes.append(Path(own))
    return (home.expanduser() / name for home in homes for name in ("u2netp.onnx", "models/u2netp/u2netp.onnx"))
