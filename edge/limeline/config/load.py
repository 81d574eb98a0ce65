"""Reading the configuration file. Every key is optional, and an unknown one is an error."""

import difflib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import tomli
from pydantic import ValidationError

from limeline.config.actuator import ActuatorConfig
from limeline.config.bus import BusConfig
from limeline.config.camera import CameraConfig
from limeline.config.plc import PlcConfig
from limeline.config.section import Section
from limeline.config.sim import SimConfig
from limeline.config.vision import GradeConfig, LineConfig, RecordsConfig
from limeline.config.web import WebConfig
from limeline.errors import InputError, first_line

MAX_CONFIG_BYTES = 1 << 20


class Config(Section):
    camera: CameraConfig = CameraConfig()
    line: LineConfig = LineConfig()
    bus: BusConfig = BusConfig()
    actuator: ActuatorConfig = ActuatorConfig()
    plc: PlcConfig = PlcConfig()
    grade: GradeConfig = GradeConfig()
    records: RecordsConfig = RecordsConfig()
    web: WebConfig = WebConfig()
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
            raise InputError(f"{origin}: unknown key {key!r}. {_suggest(problem['loc'])}") from error
        rule = problem["msg"].removeprefix("Value error, ").rstrip(".")
        raise InputError(f"{origin}: {key} cannot be {problem['input']!r}. {rule}.") from error


def _suggest(location: tuple[int | str, ...]) -> str:
    known = list(_keys(Config))
    key = ".".join(part for part in location if isinstance(part, str))
    near = difflib.get_close_matches(key, known, n=1, cutoff=0.8)
    near = near or sorted(
        (name for name in known if name.endswith(f".{location[-1]}")), key=lambda name: name[:4] != "line"
    )
    near = near or difflib.get_close_matches(key, known, n=1)
    return f"Did you mean {near[0]!r}?" if near else "Remove it, or see docs/configuration.md."


def _keys(kind: Any, prefix: str = "") -> Iterator[str]:
    """Every key under a type, through its lists and optional tables."""
    if isinstance(kind, type) and not get_args(kind) and issubclass(kind, Section):
        for name, field in kind.model_fields.items():
            yield prefix + name
            yield from _keys(field.annotation, f"{prefix}{name}.")
    for inner in get_args(kind):
        yield from _keys(inner, prefix)
