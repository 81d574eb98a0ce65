"""The settings of edge-run."""

from typing import Literal

from pydantic import Field

from limeline.config.section import Section

Direction = Literal["right", "left", "down", "up"]
SegmenterName = Literal["belt", "rembg"]
Backend = Literal["auto", "onnxruntime", "tensorrt"]


class CameraConfig(Section):
    folder_fps: float = Field(default=30, gt=0, le=1000)


class LineConfig(Section):
    lanes: int | None = Field(default=None, ge=1, le=64)
    eject_uninspected: bool = True
