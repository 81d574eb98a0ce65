"""A teach from start to end, for edge-train, edge-run --teach, the page and the simulator.

They differ only in where the fruit come from, and in how a person is told and asked.
"""

import logging
from dataclasses import dataclass
from pathlib import Path

from limeline.model.folder import Model
from limeline.model.goal import Goal
from limeline.model.kept_goal import read_goal
from limeline.process.progress import Progress, no_progress
from limeline_calibration.defects import Confirm, refuse
from limeline_calibration.line import marked, with_marked
from limeline_calibration.report.calibration import expectations
from limeline_calibration.sample import Sample
from limeline_trainer.teach import FEWEST_DEFECTS, TeachOptions, prepare, teach

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TeachResult:
    folder: Path
    model: Model
    goal: Goal
    views: int

    @property
    def fruit(self) -> int:
        return self.model.taught.origin.fruit

    def __str__(self) -> str:
        taught = f"Taught model {self.model.id} from {self.fruit} fruit ({self.views} views), in {self.folder}."
        return "\n".join([taught, *expectations(self.goal, self.model.calibration)])


class Teacher:
    """Make it before the fruit are gathered: it raises at once for whatever would stop the teach."""

    def __init__(
        self,
        folder: Path,
        options: TeachOptions | None = None,
        *,
        fruit: int | None = None,  # how many will be gathered, if that is known
        learn_marks: bool = False,
        progress: Progress = no_progress,
        confirm: Confirm = refuse,
    ) -> None:
        self._folder, self._options = folder, options or TeachOptions()
        self._learn_marks, self._progress, self._confirm = learn_marks, progress, confirm
        prepare(self._options, folder, fruit)

    def teach(self, good: Sample, bad: Sample | None = None) -> TeachResult:
        """The folder's goal is kept, and its known defects, stored or marked, guard the change."""
        if self._learn_marks:
            good, bad = self._with_marks(good, bad)
        model = teach(good, self._folder, self._options, self._progress, bad, self._confirm)
        return TeachResult(self._folder, model, read_goal(self._folder), len(good.crops))

    def _with_marks(self, good: Sample, bad: Sample | None) -> tuple[Sample, Sample | None]:
        good += marked(self._folder, "good")
        defects = with_marked(self._folder, "bad", bad)
        if bad is None and defects and len(defects) < FEWEST_DEFECTS:
            log.warning(
                "%d fruit are marked bad. They are learnt from once there are %d.", len(defects), FEWEST_DEFECTS
            )
            return good, None
        return good, defects or bad
