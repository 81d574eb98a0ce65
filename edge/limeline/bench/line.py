"""Times each stage of the pipeline on a recording, with decoding beside it as in edge-run."""

import resource
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from limeline.capture.playback import Playback
from limeline.capture.recording import open_video
from limeline.config.vision import LineConfig, SegmenterName
from limeline.pipeline import Pipeline
from limeline.process.stage_timer import StageTimer
from limeline.score.inspector import Inspector
from limeline.segment.belt_model import BeltModel

_MOST_CROPS = 1000


def bench_decoding(video: Path) -> dict[str, float]:
    """The floor under all else."""
    return _spread(np.diff([time.perf_counter() for _ in open_video(video).images]))


def bench_line(
    belt: BeltModel, inspector: Inspector, video: Path, segmenter: SegmenterName
) -> tuple[dict[str, Any], np.ndarray]:
    """The figures, and some of the crops. Frames count from when the first fruit is decided."""
    spent: list[defaultdict[str, float]] = []  # by each frame, in each stage

    def spend(stage: str, seconds: float) -> None:
        spent[-1][stage] += seconds

    stages = StageTimer(time.perf_counter, spend)
    pipeline = Pipeline(belt, inspector, LineConfig(), stages=stages)
    pipeline.watcher.cropper.segmenter = segmenter
    crops: list[np.ndarray] = []
    marks: list[tuple[float, int, int]] = []  # the time, the frames so far, and the fruit that have just passed
    with closing(Playback(lambda: open_video(video), realtime=False)) as source:
        while not source.ended:
            if frame := source.read(1):
                spent.append(defaultdict(float))
                with stages("whole"):
                    outcomes = pipeline.step(frame)
                    pipeline.work_ahead()
                crops += [crop for each in outcomes for crop in each.fruit.crops][: _MOST_CROPS - len(crops)]
                marks += [(time.perf_counter(), len(spent), len(outcomes))] if outcomes else []
    (start_s, first, _), (end_s, last, _) = marks[0], marks[-1]
    followed = [frame for frame in spent[first:last] if "segment" in frame]
    figures = {
        "frames_per_s": (last - first) / (end_s - start_s),
        "fruit_per_s": sum(fruit for *_, fruit in marks[1:]) / (end_s - start_s),
        "followed_share": len(followed) / (last - first),
        "stages": {stage: _spread(np.array([frame[stage] for frame in followed])) for stage in followed[0]},
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }
    return figures, np.array(crops)


def _spread(seconds: np.ndarray) -> dict[str, float]:
    return dict(
        zip(("p50_ms", "p99_ms", "worst_ms"), (1000 * np.percentile(seconds, (50, 99, 100))).tolist(), strict=True)
    )
