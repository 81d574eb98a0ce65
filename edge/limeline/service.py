"""The vision loop: frames from a source, through the pipeline, onto the bus."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from limeline.capture.frame import Source
from limeline.errors import LimelineError
from limeline.herald import Herald
from limeline.messages import Decision
from limeline.pipeline import Pipeline

_POLL_S = 0.02


@dataclass
class Service:
    source: Source
    pipeline: Pipeline
    herald: Herald
    on_decision: Callable[[Decision], None]
    step_limit_s: float = 0.25  # a step that takes longer silences the status

    def run(self, stop: threading.Event, duration_s: float | None = None) -> None:
        """Sort until the source ends, the time is up or `stop` is set. Every fruit seen gets its decision."""
        source, pipeline, herald = self.source, self.pipeline, self.herald
        end_s = time.monotonic() + (duration_s or float("inf"))
        try:
            while not (stop.is_set() or source.ended or time.monotonic() > end_s):
                herald.alive(self.step_limit_s)
                self._report_state()
                if frame := source.read(_POLL_S):
                    decisions = pipeline.step(frame)
                    herald.update(frames=herald.status.frames + 1, dropped=source.dropped)
                    self._publish(decisions)
                elif source.fault:
                    self._publish(pipeline.finish())
        except LimelineError:
            self._publish(pipeline.finish())
            herald.set_state("fault", "source_failed")
            raise
        self._publish(pipeline.finish())

    def _report_state(self) -> None:
        if fault := self.source.fault or self.pipeline.fault:
            self.herald.set_state("fault", fault)
        else:
            self.herald.set_state("running" if self.pipeline.inspector else "untaught")

    def _publish(self, decisions: list[Decision]) -> None:
        for decision in [self.herald.announce(decision) for decision in decisions]:
            self.on_decision(decision)
