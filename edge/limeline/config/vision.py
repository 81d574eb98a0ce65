"""The settings of edge-run."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, NonNegativeInt

from limeline.config.section import Section

Direction = Literal["right", "left", "down", "up"]
Surface = Literal["auto", "flat", "rollers", "cups"]
SegmenterName = Literal["belt", "rembg"]
Backend = Literal["auto", "onnxruntime", "tensorrt"]
_Side = Annotated[int, Field(ge=32)]
Region = tuple[NonNegativeInt, NonNegativeInt, _Side, _Side]  # x, y, width, height


class LineConfig(Section):
    lanes: int | None = Field(default=None, ge=1, le=64)
    lane_edges_px: Annotated[tuple[float, ...], AfterValidator(lambda edges: tuple(sorted(edges)))] = ()
    region: Region | None = None
    surface: Surface = "auto"
    expiry_s: float = Field(default=30, gt=0, le=3600)
    eject_uninspected: bool = True
