"""Reading the configuration file. Every key is optional, and an unknown one is an error."""

import difflib
from pathlib import Path
from typing import Any

import tomli
from pydantic import ValidationError

from limeline.config.actuator import ActuatorConfig
from limeline.config.bus import BusConfig
from limeline.config.camera import CameraConfig
from limeline.config.plc import PlcConfig
from limeline.config.section import Section
from limeline.config.sim import SimConfig
from limeline.config.vision import LineConfig
from limeline.errors import InputError, first_line

MAX_CONFIG_BYTES = 1 << 20


class Config(Section):
    camera: CameraConfig = CameraConfig()
    line: LineConfig = LineConfig()
    bus: BusConfig = BusConfig()
    actuator: ActuatorConfig = ActuatorConfig()
    plc: PlcConfig = PlcConfig()
    sim: SimConfig = SimConfig()


def load_config(path: Path | None) -> Config:
    if path is None:
        return Config()
    try:
        with path.open("rb") as file:
            content = file.read(MAX_CONFIG_BYTES + 1)
        if len(content) > MAX_CONFIG_BYTES:
            raise InputError(f"{path} is over 1 MB, too large for a configuration. Check the path.")
        table = tomli.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {first_line(error)}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (tomli.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {first_line(error)}. Correct that line.") from error
    return parse_config(table, str(path), path.parent)


def parse_config(table: dict[str, Any], origin: str, folder: Path | None = None) -> Config:
    """Check a table of settings. Relative paths in it start from `folder`."""
    try:
        return Config.model_validate(table, context=folder)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            raise InputError(f"{origin}: unknown key {key!r}. {_suggest(key)}") from error
        raise InputError(f"{origin}: {key} cannot be {problem['input']!r}. {problem['msg']}.") from error


def _suggest(key: str) -> str:
    sections = Config().model_dump()
    known = [*sections, *(f"{section}.{name}" for section, names in sections.items() for name in names)]
    near = [name for name in known if name.endswith("." + key.rpartition(".")[2])]
    near = near or difflib.get_close_matches(key, known, n=1)
    return f"Did you mean {near[0]!r}?" if near else "Remove it, or see docs/configuration.md."
