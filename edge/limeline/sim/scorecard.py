"""Holds decisions against the simulator's truth."""

from collections import Counter

from limeline.messages import Decision
from limeline.sim.layout import Layout, TrueFruit


class Scorecard:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._open: dict[int, list[Decision]] = {}
        self._closed = 0  # fruit below this number are counted and forgotten
        self.counts: Counter[str] = Counter()

    def add(self, decision: Decision) -> TrueFruit | None:
        fruit = self._layout.fruit_at(decision.frame, decision.x_px, decision.y_px)
        if fruit is None or fruit.id < self._closed:
            self.counts["phantom"] += 1
            return None
        self._open.setdefault(fruit.id, []).append(decision)
        layout = self._layout
        long_gone_px = layout.motion.travel_px(decision.frame) - layout.viewpoint.exit_px - 2 * layout.length_px
        self._close(layout.numbers_between(long_gone_px, long_gone_px).start, decision.frame)
        return fruit

    def finish(self, frames: int) -> Counter[str]:
        """Count the rest, after that many frames."""
        layout = self._layout
        end_px = layout.motion.travel_px(frames) - layout.viewpoint.entry_px + layout.config.fruit_px
        self._close(layout.numbers_between(end_px, end_px).stop, frames - 1)
        return self.counts

    def summary(self) -> str:
        count = self.counts
        lines = [
            f"{count['fruit']} fruit passed: {count['once']} got one decision, {count['none']} none and "
            f"{count['several']} several. {count['phantom']} decisions matched no fruit."
        ]
        for kind in ("defective", "good"):
            share = f" ({count[f'{kind} ejected'] / count[kind]:.1%})" if count[kind] else ""
            lines.append(f"{kind.capitalize()} fruit ejected: {count[f'{kind} ejected']} of {count[kind]}{share}.")
        if count["still in view"]:
            lines.append(f"Those shares leave out {count['still in view']} that were still in view at the end.")
        if count["cut off"]:
            lines.append(f"Not counted: {count['cut off']} at the edge of the first or last frame.")
        return "\n".join(lines)

    def _close(self, end: int, last_frame: int) -> None:
        layout = self._layout
        for fruit in map(layout.fruit, range(self._closed, end)):
            decisions = self._open.pop(fruit.id, [])
            margin_px = 0.6 * fruit.size_px + layout.config.speed_px_s / layout.config.fps
            first_px, last_px = layout.viewpoint.visible_span(fruit.across_px)
            if not margin_px - last_px < fruit.belt_px < layout.motion.travel_px(last_frame) - first_px - margin_px:
                self.counts["cut off"] += len(decisions)
                continue
            kind = "defective" if fruit.defect else "good"
            self.counts.update(["fruit", ("none", "once", "several")[min(len(decisions), 2)]])
            if layout.motion.travel_px(last_frame) - fruit.belt_px < layout.length_px - margin_px:
                self.counts["still in view"] += 1
            else:
                self.counts.update({kind: 1, f"{kind} ejected": any(decision.eject for decision in decisions)})
        self._closed = max(self._closed, end)
