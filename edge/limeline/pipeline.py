"""The sorter's core. It has no threads, sockets or clock, so a recording replays to the same decisions."""

import logging
from dataclasses import dataclass

import numpy as np

from limeline.capture.frame import Frame
from limeline.config.vision import LineConfig, SegmenterName
from limeline.decide import Judgement, judge, uninspected
from limeline.errors import Fault
from limeline.inspector import Inspector
from limeline.messages import Decision
from limeline.place import place
from limeline.watch import Fruit, Sight, Watcher

log = logging.getLogger(__name__)


@dataclass
class _Tally:
    rows: list[np.ndarray]
    failed: bool = False


class Pipeline:
    def __init__(
        self,
        inspector: Inspector | None,
        line: LineConfig,
        segmenter: SegmenterName = "belt",
        session: str = "",
    ) -> None:
        self.watcher = Watcher(segmenter, line)
        self._shape: tuple[int, ...] = ()
        self.inspector = inspector
        self._line, self._session = line, session
        self._tallies: dict[int, _Tally] = {}
        self._engine_failed = False
        self._seq = 0

    @property
    def fault(self) -> str | None:
        if self._engine_failed:
            return "engine_failed"
        return "view_blocked" if self.watcher.belt and self.watcher.belt.blocked else None

    def step(self, frame: Frame) -> list[Decision]:
        self._shape = frame.image.shape
        return self._decide(self.watcher.step(frame))

    def finish(self) -> list[Decision]:
        """A decision for each fruit still in view."""
        return self._decide(self.watcher.finish())

    def _decide(self, sight: Sight) -> list[Decision]:
        if sight.views and self.inspector:
            self._measure(sight, self.inspector)
        return [self._decision(fruit) for fruit in sight.passed]

    def _measure(self, sight: Sight, inspector: Inspector) -> None:
        tallies = [self._tallies.setdefault(fruit.id, _Tally([])) for fruit, _ in sight.views]
        try:
            figures = inspector.measure([crop for _, crop in sight.views])
        except Fault as error:
            if not self._engine_failed:
                log.error("%s", error)
            self._engine_failed = True
            for tally in tallies:
                tally.failed = True
            return
        self._engine_failed = False
        for tally, row in zip(tallies, figures, strict=True):
            tally.rows.append(row)

    def _judge(self, fruit: Fruit, tally: _Tally) -> Judgement:
        if self.inspector is None:
            return uninspected("untaught")
        if fruit.clumped:
            return uninspected("clump")
        if tally.failed:
            return uninspected("engine_failed")
        return judge(np.array(tally.rows), self.inspector.belt)

    def _decision(self, fruit: Fruit) -> Decision:
        tally = self._tallies.pop(fruit.id, _Tally([]))
        judgement = self._judge(fruit, tally)
        self._seq += 1
        return Decision(
            session=self._session,
            seq=self._seq - 1,
            eject=judgement.verdict == "reject"
            or (judgement.verdict == "uninspected" and self._line.eject_uninspected),
            views=len(tally.rows),
            model=self.inspector.model.id if self.inspector else None,
            **place(fruit.sighting, self.watcher.odometer, self._line, self._shape),
            **vars(judgement),
        )
