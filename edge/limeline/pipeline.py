"""The sorter's core. Nothing in it depends on a clock or on timing, so a recording replays to the same decisions."""

import contextlib
import logging
from dataclasses import dataclass

import numpy as np

from limeline.capture.frame import Frame
from limeline.config.vision import GradeConfig, LineConfig
from limeline.crop.square import CROP_SHAPE
from limeline.crop.watcher import Watcher
from limeline.decide.sizing import hold_to_limits, size_up
from limeline.decide.verdict import Judgement, judge, uninspected
from limeline.errors import Fault
from limeline.messages import Decision
from limeline.process.stage_timer import StageTimer
from limeline.score.inspector import Inspector
from limeline.score.prefetch import Prefetch
from limeline.segment.belt_model import BeltModel
from limeline.track.belt_position import place
from limeline.track.fruit import Ending, Fruit

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """A decision, with what it rests on."""

    decision: Decision
    fruit: Fruit
    figures: np.ndarray  # a row for each view that was judged


class Pipeline:
    """`inspector`, `line` and `lot` may be changed between steps."""

    def __init__(
        self,
        belt: BeltModel,
        inspector: Inspector | None,
        line: LineConfig,
        grade: GradeConfig | None = None,
        session: str = "",
        stages: StageTimer | None = None,
    ) -> None:
        self.inspector, self.line = inspector, line
        self.lot: str | None = None
        self.shape: tuple[int, ...] = (0, 0)
        self._grade, self._session, self._stages = grade or GradeConfig(), session, stages or StageTimer()
        self.watcher = Watcher(belt, "belt", line.region, self._stages)
        self._prefetch: Prefetch | None = None
        self._engine_failed = False
        self._seq = 0

    @property
    def fault(self) -> str | None:
        if self._engine_failed:
            return "engine_failed"
        if self.watcher.fault:
            return self.watcher.fault
        return "frames_missed" if self.inspector and self.watcher.gaps.blind else None

    def step(self, frame: Frame) -> list[Outcome]:
        self.shape = frame.image.shape
        if self._engine_failed:
            self._try_engine()
        return self._decide(self.watcher.step(frame))

    def wait(self, unseen_s: float) -> list[Outcome]:
        """In place of `step`, while the source has had no frame fit to sort for that long."""
        return self._decide(self.watcher.wait(unseen_s))

    def work_ahead(self) -> None:
        """Do what the last step's decisions did not wait for. Call it once they are published."""
        with self._stages("crop"):
            if self.inspector:
                self._ahead(self.inspector).begin(self.watcher.cropper.cut_early_views())

    def finish(self) -> list[Outcome]:
        """A decision for each fruit still in view."""
        return self._decide(self.watcher.finish())

    def _try_engine(self) -> None:
        """On a blank crop: the fault has stopped the feed, so no fruit may come to show that it is over."""
        with contextlib.suppress(Fault):
            if self.inspector:
                self.inspector.measure(np.zeros((1, *CROP_SHAPE), np.uint8))
            self._engine_failed = False

    def _ahead(self, inspector: Inspector) -> Prefetch:
        """After a change of model, a fruit's earlier views are scored again."""
        if not self._prefetch or self._prefetch.inspector is not inspector:
            self._prefetch = Prefetch(inspector)
        return self._prefetch

    def _decide(self, passed: list[Fruit]) -> list[Outcome]:
        with self._stages("score"):
            figures = self._measure(passed)
        with self._stages("decide"):
            return list(map(self._outcome, passed, figures))

    def _measure(self, passed: list[Fruit]) -> list[np.ndarray]:
        if self.inspector and any(fruit.crops for fruit in passed):
            try:
                figures = self._ahead(self.inspector).measure(passed)
            except Fault as error:
                if not self._engine_failed:
                    log.error("%s", error)
                self._engine_failed = True
            else:
                self._engine_failed = False
                return figures
        return [np.empty(0)] * len(passed)

    def _judge(self, fruit: Fruit, figures: np.ndarray) -> Judgement:
        if self.inspector is None:
            return uninspected("untaught")
        if fruit.ending is Ending.CLUMP:
            return uninspected(fruit.ending.value)
        if len(figures) < len(fruit.crops):
            return uninspected("engine_failed")
        judgement = judge(figures, self.inspector.belt)
        if fruit.ending is Ending.VIEWED or judgement.verdict != "accept":
            return judgement
        assert fruit.ending is not None
        return uninspected(fruit.ending.value)

    def _outcome(self, fruit: Fruit, figures: np.ndarray) -> Outcome:
        line = self.line
        sizing = size_up(fruit.crops, fruit.areas_px, line.mm_per_px)
        judgement = hold_to_limits(self._judge(fruit, figures), sizing, self._grade)
        fruit.decision = Decision(
            session=self._session,
            seq=self._seq,
            eject=judgement.verdict == "reject" or (judgement.verdict == "uninspected" and line.eject_uninspected),
            views=len(figures),
            model=self.inspector.model.id if self.inspector else None,
            lot=self.lot,
            mm_per_px=line.mm_per_px,
            **place(fruit.sighting, self.watcher.odometer, line, self.shape, self.watcher.belt.facts.fruit_px),
            **vars(sizing),
            **vars(judgement),
        )
        self._seq += 1
        return Outcome(fruit.decision, fruit, figures)
