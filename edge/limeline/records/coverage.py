"""How much of a lot or a span of time the records still hold."""

from collections.abc import Iterable
from dataclasses import dataclass

from limeline.records.gaps import Gap, lot_hash
from limeline.records.schema import PERIOD_S


@dataclass(frozen=True)
class Coverage:
    written: int  # decisions that reached the records
    tallied: int  # of those, the ones that the totals still count
    kept: int  # and the ones that still have their rows
    last_id: int
    lost: int  # never written, or not yet. For a span, a loss across one of its ends counts in full.
    cut_off: bool  # edge-run ended without closing the records, and its last decisions may be missing

    @property
    def fruit(self) -> int:
        return self.written + self.lost

    @property
    def pruned(self) -> int:
        return self.written - self.kept

    @property
    def lacks_fruit(self) -> bool:
        return self.kept < self.fruit

    @property
    def lacks_totals(self) -> bool:
        return self.tallied < self.fruit

    @property
    def whole(self) -> bool:
        return not (self.lacks_fruit or self.cut_off)

    @property
    def brief(self) -> str:
        if self.lacks_fruit:
            return f"partial: {self.kept} of {self.fruit}"
        return "perhaps partial" if self.cut_off else "whole"

    def __str__(self) -> str:
        causes = []
        if self.pruned:
            causes.append(f"{self.pruned:,} were deleted for records.max_mb or records.keep_days")
        if self.lost:
            causes.append(f"{self.lost:,} could not be written")
        if self.cut_off:
            causes.append("edge-run was cut off, so its last few may be missing")
        if self.lacks_fruit:
            return f"partial, with {self.kept:,} of {self.fruit:,} decisions: {', and '.join(causes)}"
        return f"perhaps partial: {causes[0]}" if causes else "whole"


@dataclass(frozen=True)
class Reach:
    """The Unix times of the oldest of each, leaving out fruit that are kept for their marks."""

    decisions: float | None
    pictures: float | None
    totals: float | None


def gaps_within(gaps: Iterable[Gap], lot: str | None, since: float, until: float) -> list[Gap]:
    in_time = (gap for gap in gaps if gap.first_period < until / PERIOD_S and gap.last_period >= since // PERIOD_S)
    wanted = lot_hash(lot)
    return [gap for gap in in_time if lot is None or gap.lot_hash == wanted]
