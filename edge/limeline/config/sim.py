"""The settings of the simulator."""

from typing import Literal

from pydantic import Field

from limeline.config.section import FilePath, Section
from limeline.config.vision import Direction


class SimConfig(Section):
    width_px: int = Field(default=1280, ge=160, le=4096)
    height_px: int = Field(default=720, ge=160, le=4096)
    fps: float = Field(default=30, ge=1, le=500)
    lanes: int = Field(default=3, ge=1, le=32)
    direction: Direction = "right"
    speed_px_s: float = Field(default=600, gt=0, le=50_000)
    fruit_px: int = Field(default=120, ge=24, le=1024)
    spacing: float = Field(default=2.2, ge=1.1, le=100)
    belt: Literal["green", "blue", "black", "white", "grey"] = "blue"
    surface: Literal["flat", "rollers", "cups", "rods", "holes"] = "flat"
    photo: FilePath | None = None
    stains: float = Field(default=0, ge=0, le=1)
    splice_px: int = Field(default=0, ge=0, le=1024)
    bolts: bool = False
    hood_px: int = Field(default=0, ge=0, le=4096)
    bars_px: int = Field(default=0, ge=0, le=2048)
    slant_deg: float = Field(default=0, ge=-30, le=30)
    perspective: float = Field(default=0, ge=0, le=0.5)
    shake_px: int = Field(default=0, ge=0, le=64)
    exposure_jump: float = Field(default=0, ge=0, le=1)
    arm: Literal["none", "over", "beside"] = "none"
    arm_from_s: float = Field(default=0, ge=0)
    arm_for_s: float | None = Field(default=None, ge=0)
    packed: bool = False
    touching_share: float = Field(default=0, ge=0, le=1)
    debris_share: float = Field(default=0, ge=0, le=1)
    unsteady: bool = False
    dropped_share: float = Field(default=0, ge=0, le=0.5)
    start_stopped_s: float = Field(default=0, ge=0, le=3600)
    stop_at_s: float = Field(default=0, ge=0)
    stop_for_s: float = Field(default=0, ge=0, le=3600)
    light: float = Field(default=1, ge=0, le=2)
    blur_px: float = Field(default=0, ge=0, le=20)
    yellower: float = Field(default=0, ge=0, le=1)
    defect_share: float = Field(default=0.2, ge=0, le=1)
    black_share: float = Field(default=0, ge=0, le=1)
    white_share: float = Field(default=0, ge=0, le=1)
    good_first: int = Field(default=0, ge=0)
    fruit: int | None = Field(default=None, ge=0)
    start_loaded: bool = False
    good: FilePath | None = None
    bad: FilePath | None = None
    seed: int = Field(default=0, ge=0)
