"""The numbers that a PLC reads and writes, the same on every bridge. PLC programs depend on their order."""

from dataclasses import dataclass
from enum import IntEnum, IntFlag
from typing import Any, NamedTuple

WINDOW = 8  # results shown at once. With the summary, they fit one Modbus request.
WIDE = {"belt_mm", "accepted", "rejected", "uninspected", "lost", "dropped_frames", "seq", "position_mm", "lot"}
"""These have 32 bits, and wrap. All others fit a signed 16-bit register."""
INT_MAX = 32_767
STATES = ("starting", "untaught", "teaching", "running", "fault")
DETAILS_REGISTER = 200
"""Where the second block starts, over Modbus."""
# The room for each record of the second block. Spare places read 0, so a new field moves no other.
# In all it is under the 94 DINTs that every Logix takes in one write.
LINE_DETAILS_SIZE, RESULT_DETAILS_SIZE = 8, 10
VERDICTS = ("accept", "reject", "uninspected")


class Bits(IntFlag):
    READY = 1
    VALID = 2
    OVERRUN = 4
    ACKNOWLEDGED = 8
    BELT_KNOWN = 16
    LEARNING_FEED = 32


class Faults(IntFlag):
    STATUS_SILENT = 1
    NEW_SESSION = 2
    SEQ_GAP = 4
    UNINSPECTED_RUN = 8
    VISION_FAULT = 16
    MALFORMED = 32
    EXPIRED = 64
    TRAVEL_LOST = 128


class Flags(IntFlag):
    EJECT = 1
    PLACED = 2
    EXPIRED = 4
    NOT_ARMED = 8


class Requests(IntFlag):
    ACKNOWLEDGE = 1
    RESET = 2
    SELECT_RECIPE = 4
    START_LOT = 8
    ALLOW_LEARNING_FEED = 16


class OrderState(IntEnum):
    NONE = 0
    BUSY = 1
    DONE = 2
    REFUSED = 3


class Summary(NamedTuple):
    running: int
    heartbeat: int
    state: int
    bits: int
    faults: int
    latched: int
    alarms: int
    waiting: int
    recipe: int
    order: int
    malformed: int  # a count
    speed_mm_s: int
    belt_mm: int
    accepted: int
    rejected: int
    uninspected: int
    lost: int
    dropped_frames: int


class Result(NamedTuple):
    id: int = 0
    lane: int = 0
    flags: int = 0
    verdict: int = 0
    age_ms: int = 0
    offset_mm: int = 0
    score_x100: int = 0
    diameter_mm: int = 0
    position_mm: int = 0
    seq: int = 0


class LineDetails(NamedTuple):
    epoch: int
    lanes: int
    upstream_mm: int


class ResultDetails(NamedTuple):
    id: int = 0
    epoch: int = 0
    length_mm: int = 0
    shots: int = 0


class Control(NamedTuple):
    requests: int = 0
    ack_id: int = 0
    recipe: int = 0
    lot: int = 0


@dataclass(frozen=True)
class PlcInputs:
    summary: Summary
    results: list[Result]
    """Always WINDOW long, oldest first. An empty place has the id 0."""

    def integers(self) -> list[int]:
        return [value for record in (self.summary, *self.results) for value in record]

    def registers(self) -> list[int]:
        """Wide numbers take two, the high word first."""
        records: list[Any] = [self.summary, *self.results]
        return [
            value >> shift & 0xFFFF
            for record in records
            for name, value in zip(record._fields, record, strict=True)
            for shift in ((16, 0) if name in WIDE else (0,))
        ]


@dataclass(frozen=True)
class PlcDetails:
    """The second block, which a PLC need not read. Each number fits one register."""

    line: LineDetails
    results: list[ResultDetails]
    """Always WINDOW long. A PLC matches them to the report's by `id`, since it reads the two at different moments."""

    def integers(self) -> list[int]:
        records = [_padded(self.line, LINE_DETAILS_SIZE), *(_padded(one, RESULT_DETAILS_SIZE) for one in self.results)]
        return [value for record in records for value in record]

    def registers(self) -> list[int]:
        return [value & 0xFFFF for value in self.integers()]


def _padded(record: tuple[int, ...], size: int) -> list[int]:
    return [*record, *[0] * (size - len(record))]


def narrow(value: float | None) -> int:
    return round(max(-INT_MAX, min(INT_MAX, value or 0)))


def wide(value: float | None) -> int:
    return (round(value or 0) + 2**31) % 2**32 - 2**31
