"""The fruit in what a user gives: a folder of images, or a video of the belt."""

from pathlib import Path

from limeline.capture.images import require_images
from limeline.capture.recording import Reopen, open_video
from limeline.config.load import Config
from limeline.config.vision import SegmenterName
from limeline.crop.watcher import Watcher
from limeline.model.folder import Model
from limeline.process.progress import Progress, no_progress
from limeline.runtime.model_reloader import belt_of
from limeline.segment.belt import Belt
from limeline_app.workflows.recorded_belt import RecordedBelt
from limeline_calibration.sample import Sample, from_belt, from_images


class Gatherer:
    """Each video is tried with the belt of the one before it, so that good and bad fruit are cut out alike."""

    def __init__(
        self,
        config: Config | None = None,
        segmenter: SegmenterName = "belt",
        belt: Belt | None = None,
        progress: Progress = no_progress,
    ) -> None:
        self._config, self._segmenter, self._belt, self._progress = config or Config(), segmenter, belt, progress

    @classmethod
    def for_model(
        cls, model: Model, config: Config | None, segmenter: SegmenterName | None, progress: Progress
    ) -> "Gatherer":
        """It cuts fruit out as those that set the model's thresholds were."""
        origin = model.calibration.origin
        usual = origin.segmenter if origin.kind == "belt" else "belt"
        return cls(config, segmenter or usual, belt_of(model), progress)

    def __call__(self, path: Path) -> Sample:
        if path.is_dir():
            return from_images(require_images(path), self._progress)
        return self.from_recording(lambda: open_video(path))

    def from_recording(self, reopen: Reopen) -> Sample:
        model = RecordedBelt(reopen, self._config, self._progress).choose(self._belt)
        self._belt = model.belt
        return from_belt(reopen(), Watcher(model, self._segmenter, self._config.line.region), self._progress)
