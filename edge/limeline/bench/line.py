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
from limeline.inspector import Inspector
from limeline.pipeline import Pipeline
from limeline.stages import Stages

_MOST_CROPS = 1000


def bench_decoding(video: Path) -> dict[str, float]:
    """The floor under all else."""
    return _spread(np.diff([time.perf_counter() for _ in open_video(video).images]))


def bench_line(inspector: Inspector, video: Path, segmenter: SegmenterName) -> tuple[dict[str, Any], np.ndarray]:
    """The figures, and some of the crops. Frames count from when the belt is learnt and the first fruit is decided."""
    seconds: defaultdict[str, list[float]] = defaultdict(list)
    stages = Stages(time.perf_counter, lambda stage, spent: seconds[stage].append(spent))
    pipeline = Pipeline(inspector, LineConfig(), stages=stages)
    pipeline.watcher.segmenter = segmenter
    crops: list[np.ndarray] = []
    fruit, start_s, steady = 0, 0.0, {}
    with closing(Playback(open_video(video), realtime=False)) as source:
        while not source.ended:
            if frame := source.read(1):
                with stages("whole"):
                    outcomes = pipeline.step(frame)
                    pipeline.work_ahead()
                crops += [crop for each in outcomes for crop in each.fruit.crops][: _MOST_CROPS - len(crops)]
                if outcomes and not start_s:
                    seconds.clear()
                    start_s = time.perf_counter()
                elif outcomes:
                    fruit += len(outcomes)
                    steady = {"fruit": fruit, "frames": len(seconds["whole"]), "seconds": time.perf_counter() - start_s}
    figures = {
        "frames_per_s": steady["frames"] / steady["seconds"],
        "fruit_per_s": steady["fruit"] / steady["seconds"],
        "stages": {stage: _spread(np.array(spent[: int(steady["frames"])])) for stage, spent in seconds.items()},
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }
    return figures, np.array(crops)


def _spread(seconds: np.ndarray) -> dict[str, float]:
    return dict(
        zip(("p50_ms", "p99_ms", "worst_ms"), (1000 * np.percentile(seconds, (50, 99, 100))).tolist(), strict=True)
    )
