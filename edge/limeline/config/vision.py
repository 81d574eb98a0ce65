"""The settings of edge-run."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, NonNegativeInt

from limeline.config.section import Section

Direction = Literal["right", "left", "down", "up"]
SegmenterName = Literal["belt", "rembg"]
Backend = Literal["auto", "onnxruntime", "tensorrt"]
_Side = Annotated[int, Field(ge=32)]
Region = tuple[NonNegativeInt, NonNegativeInt, _Side, _Side]  # x, y, width, height


class LineConfig(Section):
    lanes: int | None = Field(default=None, ge=1, le=64)
    lane_edges_px: Annotated[tuple[float, ...], AfterValidator(lambda edges: tuple(sorted(edges)))] = ()
    region: Region | None = None
    frame_px: tuple[_Side, _Side] | None = None  # the picture that the pixels here were measured on
    mm_per_px: float | None = Field(default=None, gt=0, le=100)
    expiry_s: float = Field(default=30, gt=0, le=3600)
    eject_uninspected: bool = True


class GradeConfig(Section):
    min_diameter_mm: float | None = Field(default=None, gt=0)
    max_diameter_mm: float | None = Field(default=None, gt=0)
    min_green_share: float | None = Field(default=None, ge=0, le=1)
    max_yellow_share: float | None = Field(default=None, ge=0, le=1)


class RecordsConfig(Section):
    keep_days: float = Field(default=90, gt=0)
    max_mb: float = Field(default=2000, ge=1)
    near_miss_score: float = Field(default=0.7, le=1)
    accept_every: int = Field(default=50, ge=1)
    pictures_per_s: float = Field(default=10, gt=0)
