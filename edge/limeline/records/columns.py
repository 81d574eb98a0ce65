"""The fields of a decision that are recorded, and how each is packed into a few bytes.

SQLite gives a float 8 bytes, a small integer 1 to 3, and 0, 1 and NULL none. So fields are stored as small integers,
and the view `decisions` turns them back. A float or a text in a column is the value itself, as in format 1.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

_TOLERANCE, _LARGEST = 1e-5, 2**47


class Origin(NamedTuple):
    """What the counters and the clock of a context's fruit are counted from."""

    seq_less_id: int
    frame: int
    time_ms: int


class Packing(NamedTuple):
    id: int
    origin: Origin
    word_number: Callable[[str], int]


@dataclass(frozen=True)
class Column:
    """A whole number or a flag. In SQL, `p` is the packed row and `o` its origin, whose fields are NULL in format 1."""

    name: str

    def pack(self, value: Any, packing: Packing) -> object:
        return value

    def unpacked(self) -> str:
        return f"p.{self.name}"


@dataclass(frozen=True)
class Decimal(Column):
    """A measure, stored in units of its last decimal. One that this would change too much is stored as it is."""

    decimals: int

    def pack(self, value: float, packing: Packing) -> object:
        scaled = value * 10**self.decimals
        if not abs(scaled) < _LARGEST:
            return float(value)
        units = round(scaled)
        near = abs(units - scaled) <= _TOLERANCE * abs(scaled)
        hides_a_reject = value > 1 and units == 10**self.decimals  # a score above 1 must stay above 1
        return units if near and not hides_a_reject else float(value)

    def unpacked(self) -> str:
        return _if_packed(self.name, f"p.{self.name} / 1e{self.decimals}")


class Word(Column):
    """One of a few texts, stored as its number in the table `words`."""

    def pack(self, value: str, packing: Packing) -> object:
        return packing.word_number(value)

    def unpacked(self) -> str:
        return _if_packed(self.name, f"(SELECT word FROM words WHERE words.id = p.{self.name})")


class _Seq(Column):
    def pack(self, value: int, packing: Packing) -> object:
        return value - packing.id - packing.origin.seq_less_id

    def unpacked(self) -> str:
        return "p.seq + coalesce(p.id + o.seq_less_id, 0)"


class _Frame(Column):
    def pack(self, value: int, packing: Packing) -> object:
        return value - packing.origin.frame

    def unpacked(self) -> str:
        return "p.frame + coalesce(o.frame, 0)"


class _Time(Column):
    def pack(self, value: float, packing: Packing) -> object:
        return milliseconds(value) - packing.origin.time_ms

    def unpacked(self) -> str:
        return "coalesce((p.captured_at + o.time_ms) / 1e3, p.captured_at)"


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


def _if_packed(name: str, unpacked: str) -> str:
    return f"CASE typeof(p.{name}) WHEN 'integer' THEN {unpacked} ELSE p.{name} END"


# To record another field of Decision, add it at the end. Files gain the column when edge-run next starts, and it is
# NULL for earlier fruit. Never change the kind or the decimals of a column that has been released.
COLUMNS: tuple[Column, ...] = (
    _Seq("seq"),
    _Time("captured_at"),
    Column("lane"),
    Word("verdict"),
    Column("eject"),
    Word("reason"),
    Decimal("score", 6),
    Decimal("reconstruction_error", 4),
    Decimal("log_density", 3),
    Column("views"),
    _Frame("frame"),
    Decimal("x_px", 1),
    Decimal("y_px", 1),
    Decimal("diameter_px", 1),
    Decimal("diameter_mm", 1),
    Decimal("green_share", 3),
    Decimal("yellow_share", 3),
    Column("epoch"),
)
FIELDS = tuple(column.name for column in COLUMNS)
