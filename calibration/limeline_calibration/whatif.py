"""What a proposed calibration would have done to fruit that have been sorted."""

from dataclasses import dataclass

import numpy as np

from limeline.model.folder import Model
from limeline.records.queries import Replay
from limeline.score.scorer import Scorer


@dataclass(frozen=True)
class WhatIf:
    fruit: int
    rejected: int
    would_reject: int
    newly_rejected: np.ndarray  # ids of records
    newly_accepted: np.ndarray

    def __str__(self) -> str:
        if not self.fruit:
            return "There are no records of fruit judged by this model to replay."
        return (
            f"Of {self.fruit} recorded fruit, {self.rejected} ({self.rejected / self.fruit:.1%}) were rejected, and "
            f"{self.would_reject} ({self.would_reject / self.fruit:.1%}) would be: {len(self.newly_rejected)} "
            f"accepts would be rejected, and {len(self.newly_accepted)} rejects accepted."
        )


def what_if(replay: Replay, proposed: Model) -> WhatIf:
    scorer = Scorer(proposed.calibration.belt, proposed.taught.measures)
    would = replay.out_of_grade | ~(scorer.of_extremes(replay.extremes) <= 1)
    was = replay.rejected
    return WhatIf(len(was), int(was.sum()), int(would.sum()), replay.ids[would & ~was], replay.ids[was & ~would])
