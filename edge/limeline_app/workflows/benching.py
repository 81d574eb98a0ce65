"""Puts edge-bench together: a filmed belt, a model, and each back end that is present."""

import tempfile
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from limeline.bench.engines import bench_engine
from limeline.bench.line import bench_decoding, bench_line
from limeline.capture.recording import open_video
from limeline.config.load import Config, parse_config
from limeline.config.sim import SimConfig
from limeline.config.vision import SegmenterName
from limeline.engine.choice import backends_present
from limeline.model.folder import MANIFEST, load_model
from limeline.runtime.model_reloader import belt_of
from limeline.score.inspector import Inspector
from limeline.segment.rembg import load_rembg
from limeline.sim.film import film
from limeline.state.line_settings import active_model_folder
from limeline_app.terminal.output import progress
from limeline_app.workflows.recorded_belt import RecordedBelt
from limeline_app.workflows.sim_model import sim_model_folder
from limeline_calibration.report.page import Table

_SPACING, _HEADROOM = 1.5, 0.8


@dataclass(frozen=True)
class Load:
    size: tuple[int, int]
    fps: int
    lanes: int
    lane_rate: float
    fruit: int
    segmenter: SegmenterName | None

    def belt(self) -> SimConfig:
        fruit_px = int(min(self.size[0] / 11, 0.74 * self.size[1] / self.lanes))
        settings = {"width_px": self.size[0], "height_px": self.size[1], "fps": self.fps, "lanes": self.lanes}
        # A slow lane has wider gaps, not a belt that takes minutes to cross the view.
        speed_px_s = max(self.lane_rate * _SPACING, 5) * fruit_px
        more = {"fruit_px": fruit_px, "speed_px_s": speed_px_s, "spacing": speed_px_s / self.lane_rate / fruit_px}
        return parse_config({"sim": settings | more | {"fruit": self.fruit}}, "Options").sim


def bench(folder: Path | None, load: Load) -> dict[str, Any]:
    belt, active = load.belt(), active_model_folder()
    model = load_model(folder or (active if (active / MANIFEST).exists() else sim_model_folder(belt, teach_now=True)))
    with tempfile.TemporaryDirectory() as scratch:
        film(belt, video := Path(scratch, "belt.avi"), progress)
        figures: dict[str, Any] = {
            "model": model.id,
            "load": asdict(load),
            "decode": bench_decoding(video),
            "backends": [],
        }
        belt_model = RecordedBelt(lambda: open_video(video), Config(), progress).choose(belt_of(model))
        for backend in backends_present():
            belt_model.move_to(backend)
            with closing(Inspector.open(model, backend)) as inspector:
                if load.segmenter == "rembg":
                    load_rembg(on_gpu=backend == "tensorrt")
                line, crops = bench_line(belt_model, inspector, video, load.segmenter or "belt")
                line["lanes"] = _lanes(load, line)
                figures["backends"].append({"name": inspector.engine.name, **line, **bench_engine(inspector, crops)})
    return figures


def _lanes(load: Load, line: dict[str, Any]) -> int:
    """Cropping and scoring grow with the lanes. The rest of a frame's time is taken to be fixed."""
    frame_ms = 1000 / line["frames_per_s"]
    following_ms = sum(line["stages"][stage]["p50_ms"] for stage in ("segment", "track"))
    fixed_ms = min(line["followed_share"] * following_ms, 0.9 * frame_ms)
    return max(0, int((_HEADROOM * 1000 / load.fps - fixed_ms) / ((frame_ms - fixed_ms) / load.lanes)))


def summary(figures: dict[str, Any]) -> str:
    load = Load(**figures["load"])
    camera = f"{load.size[0]}×{load.size[1]} MJPEG at {load.fps} frames a second"
    parts = [f"{camera}; {load.lanes} lanes of {load.lane_rate:g} fruit a second."]
    for backend in figures["backends"]:
        stages = {"decode alone": figures["decode"], **backend["stages"]}
        times = [[stage, *(f"{ms:.2f}" for ms in spread.values())] for stage, spread in stages.items()]
        batches = [
            [str(row["crops"]), f"{row['engine_ms']:.3f}", f"{row['score_ms']:.3f}"] for row in backend["batches"]
        ]
        parts += [
            "{name}: {frames_per_s:.0f} frames and {fruit_per_s:.0f} fruit a second, in {peak_mb:.0f} MB.\n"
            "That carries about {lanes} such lanes, with a fifth of the time to spare.\n".format(**backend)
            + "Against the CPU on {crops} crops: scores within {largest_gap:.2g} of a threshold, and "
            "{verdicts_changed} verdicts changed.".format(**backend["parity"]),
            str(
                Table(
                    f"Each frame that was followed ({backend['followed_share']:.0%}), in ms",
                    [["", "p50", "p99", "worst"], *times],
                )
            ),
            str(Table("Each batch, in ms", [["crops", "engine", "to scores"], *batches])),
        ]
    return "\n\n".join(parts)
