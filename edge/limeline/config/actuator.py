"""The settings of edge-actuator. docs/actuator.md is the reference."""

from typing import Annotated, Literal

from pydantic import Field

from limeline.config.address import Address
from limeline.config.section import Section
from limeline.errors import InputError

MAX_LANES = 64
Pin = Annotated[int, Field(ge=0, le=65_535)]
"""A GPIO line's offset on its chip, or a Modbus coil's address."""
Unit = Annotated[int, Field(ge=0, le=255)]


class Timing(Section):
    distance_mm: float | None = Field(default=None, gt=0, le=100_000)
    delay_ms: float = Field(default=500, ge=0, le=600_000)
    valve_latency_ms: float = Field(default=0, ge=0, le=10_000)
    dwell_ms: float = Field(default=30, gt=0, le=10_000)
    min_gap_ms: float = Field(default=0, ge=0, le=10_000)


class LaneConfig(Timing):
    pin: Pin | None = None


class EncoderConfig(Section):
    source: Literal["none", "gpio", "modbus"] = "none"
    mm_per_count: float | None = Field(default=None, ge=-1000, le=1000)
    pin_a: Pin | None = None
    pin_b: Pin | None = None
    address: Address | None = None
    unit: Unit = 1
    table: Literal["holding", "input"] = "holding"
    register_address: Pin = 0
    words: Literal["high_first", "low_first", "one"] = "high_first"


class ActuatorConfig(Timing):
    lanes: tuple[LaneConfig, ...] = Field(default=(), max_length=MAX_LANES)
    camera_latency_ms: float = Field(default=0, ge=0, le=5000)
    fruit_mm: float = Field(default=55, ge=5, le=1000)
    tolerance_mm: float = Field(default=20, gt=0, le=1000)
    tolerance_ms: float = Field(default=50, gt=0, le=10_000)
    coast_ms: float = Field(default=2000, ge=200, le=60_000)
    shadow: bool = False
    output: Literal["simulator", "gpio", "modbus"] = "simulator"
    chip: str = "/dev/gpiochip0"
    active_low: bool = False
    address: Address | None = None
    unit: Unit = 1
    permit_pin: Pin | None = None
    divert_pin: Pin | None = None
    divert_distance_mm: float | None = Field(default=None, gt=0, le=100_000)
    divert_delay_ms: float | None = Field(default=None, gt=0, le=600_000)
    alarm_pin: Pin | None = None
    heartbeat_pin: Pin | None = None
    encoder: EncoderConfig = EncoderConfig()

    def timing(self, lane: int) -> Timing | None:
        """A lane's own settings over the common ones. None if it has no ejector."""
        if not 0 <= lane < (len(self.lanes) or MAX_LANES):
            return None
        own = self.lanes[lane].model_dump(exclude_unset=True) if self.lanes else {}
        return Timing(**{name: own.get(name, getattr(self, name)) for name in Timing.model_fields})

    @property
    def timings(self) -> list[Timing]:
        return [timing for lane in range(len(self.lanes) or 1) if (timing := self.timing(lane))]

    @property
    def by_position(self) -> bool:
        return any(timing.distance_mm for timing in self.timings)

    @property
    def pins(self) -> list[int]:
        signals = self.permit_pin, self.divert_pin, self.alarm_pin, self.heartbeat_pin
        return [pin for pin in (*(lane.pin for lane in self.lanes), *signals) if pin is not None]

    def check(self) -> None:
        """Whether the keys make sense together. Only the actuator asks, so that its wiring cannot stop vision."""
        encoder, real = self.encoder, self.output != "simulator" and not self.shadow
        inputs = [pin for pin in (encoder.pin_a, encoder.pin_b) if pin is not None and encoder.source == "gpio"]
        shared = self.pins + inputs if self.output == "gpio" else self.pins
        problems = {
            "only some lanes have a distance_mm. Give one to all, or to none": (
                self.by_position and not all(timing.distance_mm for timing in self.timings)
            ),
            "real outputs need a way to stop unjudged fruit. Set permit_pin or divert_pin": (
                real and self.permit_pin is None and self.divert_pin is None
            ),
            "real outputs need a valve for each lane. Give each [[actuator.lanes]] a pin": (
                real and (not self.lanes or any(lane.pin is None for lane in self.lanes))
            ),
            "a pin is used twice. Give each signal its own": any(len(set(p)) < len(p) for p in (shared, inputs)),
            "the Modbus output has no address. Set it to the I/O module's HOST:PORT": (
                real and self.output == "modbus" and not self.address
            ),
            "an encoder needs distance_mm, and an encoder.mm_per_count other than 0. Set both": (
                encoder.source != "none" and not (self.by_position and encoder.mm_per_count)
            ),
            "the GPIO encoder has no pin. Set encoder.pin_a": encoder.source == "gpio" and encoder.pin_a is None,
            "the Modbus encoder has no address. Set encoder.address to the PLC's HOST:PORT": (
                encoder.source == "modbus" and not encoder.address
            ),
        }
        for problem, found in problems.items():
            if found:
                raise InputError(f"In [actuator], {problem}.")
