"""The settings of the camera. docs/cameras.md is the reference."""

from typing import Annotated

from pydantic import BeforeValidator, Field, ValidationInfo

from limeline.config.section import Section
from limeline.errors import InputError


def _source_name(value: object, info: ValidationInfo) -> str | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, str | int) or value == "":
        # pydantic's own error would quote the value, and so a password.
        raise InputError("camera.source is not a camera. Give an index, or a device, URL or pipeline in quotes.")
    name = str(value)
    try:
        beside = info.context and name != "sim" and not name.isdecimal() and (info.context / name).exists()
    except OSError:  # a pipeline may be too long for a file's name
        beside = False
    return str(info.context / name) if info.context and beside else name


class CameraConfig(Section):
    source: Annotated[str | None, BeforeValidator(_source_name)] = Field(default=None, repr=False)
    width_px: int | None = Field(default=None, ge=32, le=8192)
    height_px: int | None = Field(default=None, ge=32, le=8192)
    fps: float | None = Field(default=None, gt=0, le=1000)
    pixel_format: str | None = Field(default=None, pattern=r"^\w{4,30}$")
    exposure_us: float | None = Field(default=None, ge=1, le=1_000_000)
    gain: float | None = Field(default=None, ge=0, le=65_535)
    white_balance_k: int | None = Field(default=None, ge=1000, le=15_000)
    focus: int | None = Field(default=None, ge=0, le=65_535)
    trigger: str | None = Field(default=None, pattern=r"^\w{1,40}$")
    # A list, since one feature is set again for each value of its selector.
    features: tuple[Annotated[str, Field(pattern=r"^\w+=[\w.+-]+$")], ...] = ()
    silence_ms: float = Field(default=700, ge=100, le=600_000)
    dark_level: int = Field(default=12, ge=0, le=255)
    glare_share: float = Field(default=0.5, gt=0, le=1)
    folder_fps: float = Field(default=30, gt=0, le=1000)
