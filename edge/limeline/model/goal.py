"""What the user asks of a model's thresholds. It outlives each calibration and teach, until someone changes it."""

import math
from dataclasses import asdict, replace
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field
from pydantic.dataclasses import dataclass

from limeline.errors import InputError

DEFAULT_RATE = 0.02
FEWEST_FRUIT = 30
_STRICT = ConfigDict(extra="forbid", allow_inf_nan=False)
Fraction = Annotated[float, Field(gt=0, lt=1)]


@dataclass(frozen=True, config=_STRICT)
class HandThreshold:
    """On the scale of the network in force."""

    measure: str
    side: Literal[1, -1]  # 1 if a high figure is bad
    threshold: float
    carried_from: float | None = None  # what was typed, if a teach has since changed the scale

    def __str__(self) -> str:
        text = f"{self.measure} {'at most' if self.side == 1 else 'at least'} {self.threshold:.5g}"
        if self.carried_from is None:
            return text
        return f"{text} (typed as {self.carried_from:.5g} for an earlier model)"


@dataclass(frozen=True, config=_STRICT)
class Goal:
    """At most one of the first four is set. That rule sets every threshold but those `by_hand`."""

    false_reject_rate: Fraction | None = None
    catch: Fraction | None = None  # the share of defects
    miss_cost: Annotated[float, Field(gt=0)] | None = None  # in false rejects
    min_max: bool = False
    defect_share: Fraction = 0.05  # of the fruit on the line, which weighs the cost
    by_hand: tuple[HandThreshold, ...] = ()

    @property
    def rule(self) -> "Goal":
        return replace(self, by_hand=())

    def with_rule(self, rule: "Goal | None") -> "Goal":
        return replace(rule, by_hand=self.by_hand) if rule else self

    @property
    def needs_defects(self) -> bool:
        return bool(self.catch or self.miss_cost)

    @property
    def rate(self) -> float | None:
        return None if self.needs_defects or self.min_max else self.false_reject_rate or DEFAULT_RATE

    @property
    def fruit_needed(self) -> int:
        return max(FEWEST_FRUIT, needed_for(self.rate) if self.rate else 0)

    @property
    def defects_needed(self) -> int:
        return needed_for(1 - self.catch) if self.catch else 1

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"rate": self.rate}

    def __str__(self) -> str:
        if self.rate:
            rule = f"{100 * self.rate:.4g}% false rejects"
        elif self.catch:
            rule = f"catch {100 * self.catch:.4g}% of defects"
        elif self.miss_cost:
            rule = f"least cost, at {self.miss_cost:g} false rejects a miss and {100 * self.defect_share:.4g}% defects"
        else:
            rule = "between the least and the greatest seen"
        return f"{rule}; by hand, {', '.join(map(str, self.by_hand))}" if self.by_hand else rule


def needed_for(rate: float) -> int:
    """A threshold at the worst of n fruit is passed by 1 in n + 1 more, so they can set no lower rate."""
    return math.ceil(1 / rate - 1e-9) - 1


def require_fruit(count: int, goal: Goal | None) -> None:
    """With no `goal`, the fruit set no threshold, and only show what it would reject."""
    needed = goal.fruit_needed if goal else FEWEST_FRUIT
    if count >= needed:
        return
    shortage = f"Too few good fruit: {count}, and {needed} are needed"
    if goal and needed > needed_for(DEFAULT_RATE):
        raise InputError(f"{shortage} for the goal of {goal.rule}. Add more, or set a higher false-reject rate.")
    raise InputError(f"{shortage}. Add more; a few hundred is best.")
