"""The configuration file. Every key is optional, and an unknown one is an error."""

import difflib
from pathlib import Path
from typing import Annotated, Any, Literal

import tomli
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, ValidationInfo

from limeline.errors import InputError, first_line

DEFAULT_ENDPOINT = "tcp://127.0.0.1:5555"
MAX_CONFIG_BYTES = 1 << 20

Direction = Literal["right", "left", "down", "up"]
SegmenterName = Literal["belt", "rembg"]
Backend = Literal["auto", "onnxruntime", "tensorrt"]


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return (info.context or Path()) / path.expanduser()


Folder = Annotated[Path, AfterValidator(_beside_the_file)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class CameraConfig(Section):
    folder_fps: float = Field(default=30, gt=0, le=1000)


class LineConfig(Section):
    lanes: int | None = Field(default=None, ge=1, le=64)
    eject_uninspected: bool = True


class BusConfig(Section):
    endpoint: str = DEFAULT_ENDPOINT
    silence_ms: float = Field(default=350, ge=150, le=60_000)


class ActuatorConfig(Section):
    delay_ms: float = Field(default=500, ge=0, le=600_000)
    dwell_ms: float = Field(default=30, gt=0, le=10_000)


class SimConfig(Section):
    width_px: int = Field(default=1280, ge=160, le=4096)
    height_px: int = Field(default=720, ge=160, le=4096)
    fps: float = Field(default=30, ge=1, le=500)
    lanes: int = Field(default=3, ge=1, le=32)
    direction: Direction = "right"
    speed_px_s: float = Field(default=600, gt=0, le=50_000)
    fruit_px: int = Field(default=120, ge=24, le=1024)
    spacing: float = Field(default=2.2, ge=1.1, le=100)
    belt: Literal["blue", "black", "white", "grey"] = "blue"
    defect_share: float = Field(default=0.2, ge=0, le=1)
    fruit: int | None = Field(default=None, ge=0)
    start_loaded: bool = False
    good: Folder | None = None
    bad: Folder | None = None
    seed: int = Field(default=0, ge=0)


class Config(Section):
    camera: CameraConfig = CameraConfig()
    line: LineConfig = LineConfig()
    bus: BusConfig = BusConfig()
    actuator: ActuatorConfig = ActuatorConfig()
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
