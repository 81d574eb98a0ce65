"""One thing that is being followed. A distance with no unit in its name is in diameters of the usual fruit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from limeline.segment.detection import Detection

_MARK_EVERY = 0.12  # diameters of travel, over which a fruit that comes out from under something plainly grows
_GROWING, _SHRINKING = 0.12, 0.06  # how much a whole fruit's area may change in a diameter, as it turns
_GLIMPSE = 0.08  # a change of area beyond which the box that is seen is not the fruit's
_RESHAPED = 1.35
_NEW_SIZE = 1.0  # diameters for which another area must hold, to be believed


@dataclass
class Trial:
    """The evidence that a thing rides the belt, since it was last found not to."""

    along_px: float = 0.0
    across_px: float = 0.0
    belt_px: float = 0.0  # as other riders measured it meanwhile
    witnessed: bool = False

    def add(self, along_px: float, across_px: float, belt_px: float | None) -> None:
        self.along_px += along_px
        self.across_px += across_px
        self.belt_px += along_px if belt_px is None else belt_px
        self.witnessed |= belt_px is not None


@dataclass(eq=False)
class Track:
    last: Detection  # as it was last seen
    box: list[float]  # where it is now, seen or not
    centre: list[float]
    first_centre: tuple[float, float]
    size: float  # the logarithm of its area, less perspective
    from_entry: bool  # it came in with the belt, or was there at the start
    came_back: bool = False  # in from downstream, so it has been through before
    seen: bool = True
    placed: bool = True  # its box is as it was seen, and not as it was expected
    clear: bool = False  # it is seen, and nothing cuts it
    rides: bool = False
    strayed: bool = False  # it has stayed put, or gone its own way, while the belt ran
    trial: Trial = field(default_factory=Trial)
    seen_for: float = 0.0  # how far it has been carried while it was seen
    unseen_for: float = 0.0
    unseen_s: float = 0.0  # since it was last seen
    _mark: tuple[float, float] | None = None  # a `seen_for`, and its size then
    _steady_since: float = math.inf
    _last_clear: tuple[float, float] | None = None  # its travel and size

    def see(self, detection: Detection, size: float, moved: float, tolerance: float) -> bool:
        """A fruit that a hood or a hand cuts grows or shrinks as it travels. A whole one keeps its size.

        `size` is the logarithm of its area, less perspective. Returns whether the detection shows where it is.
        """
        was_cut, self.last = not self.last.whole, detection
        self.seen, self.unseen_s = True, 0.0
        self.seen_for += abs(moved)
        mark_at, mark_size = self._mark or (0.0, self.size)
        keeps_size = was_cut or abs(size - mark_size) < tolerance + _SHRINKING * (self.seen_for - mark_at)
        if was_cut or self.seen_for - mark_at >= _MARK_EVERY:
            self._mark = self.seen_for, size
            self._steady_since = min(self._steady_since, self.seen_for) if keeps_size else math.inf
        else:
            self._mark = mark_at, mark_size
        self.size, travel = size, self.seen_for + self.unseen_for
        clear_at, clear_size = self._last_clear or (travel, size)
        settled = self.seen_for - self._steady_since > _NEW_SIZE and not was_cut
        change = 0.0 if settled else size - clear_size
        as_before = -_SHRINKING * (travel - clear_at) - tolerance < change < _GROWING * (travel - clear_at) + tolerance
        comparable = self._last_clear and detection.whole and not was_cut
        if comparable and (self.placed or not settled) and _reshaped(self.box, detection.box):
            self._steady_since = math.inf if self.placed else self._steady_since
            self.clear = False
            return False
        self.clear = detection.whole and keeps_size and as_before and self._steady_since < math.inf
        if self.clear:
            self._last_clear = travel, size
        return as_before or abs(change) < _GLIMPSE or not detection.whole

    def is_at(self, detection: Detection, within_px: float) -> bool:
        return math.dist(self.centre, detection.centre) < within_px

    def place(self) -> None:
        self.box, self.centre, self.placed = list(self.last.box), list(self.last.centre), True

    def complete(self, axis: int, sign: int, usual_px: float) -> None:
        """Its box is a sliver of its front. Make it that of a usual fruit, which is easier to find again."""
        if self.box[2 + axis] - self.box[axis] < usual_px:
            self.centre[axis] = self.box[axis + 2 * (sign > 0)] - sign * usual_px / 2
            self.box = [middle + side * usual_px / 2 for side in (-1, 1) for middle in self.centre]

    def carry(self, x_px: float, y_px: float) -> None:
        left, top, right, bottom = self.box
        self.box = [left + x_px, top + y_px, right + x_px, bottom + y_px]
        self.centre, self.placed = [self.centre[0] + x_px, self.centre[1] + y_px], False

    def miss(self, moved: float, elapsed_s: float) -> None:
        self.seen = self.clear = False
        self.unseen_for += abs(moved)
        self.unseen_s += elapsed_s
        self._steady_since = math.inf


def _reshaped(before: Sequence[float], after: Sequence[float]) -> bool:
    """A hand over a fruit may have its area, but not its box."""
    sides = [(before[2 + axis] - before[axis], after[2 + axis] - after[axis]) for axis in (0, 1)]
    return any(now > _RESHAPED * max(then for then, _ in sides) for _, now in sides)
