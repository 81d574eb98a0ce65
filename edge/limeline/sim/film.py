"""Writes the simulated belt to a video file, and its truth beside it."""

import json
from pathlib import Path

from limeline.capture.recording import open_writer
from limeline.config.sim import SimConfig
from limeline.process.progress import Progress, no_progress
from limeline.sim.camera import Simulator
from limeline.sim.layout import Layout
from limeline.state.storage import write_file

_USUAL_FRUIT = 200


def film(config: SimConfig, path: Path, progress: Progress = no_progress) -> Layout:
    if config.fruit is None:
        config = config.model_copy(update={"fruit": len(Layout(config).cutouts) or _USUAL_FRUIT})
    simulator = Simulator(config)
    recording, size = simulator.recording(), (config.width_px, config.height_px)
    writer = open_writer(path, config.fps, size)
    try:
        for image in progress(recording.images, "Filming", recording.length):
            writer.write(image)
    finally:
        writer.release()
    return simulator.layout


def write_truth(layout: Layout, path: Path) -> None:
    """For each fruit: what it is, and where it is in the frame in which it reaches the middle."""
    config, lines = layout.config, []
    for fruit in map(layout.fruit, range(config.fruit or 0)):
        frame = layout.motion.frames_to(fruit.belt_px + layout.length_px / 2)
        along_px = layout.motion.travel_px(frame) - fruit.belt_px
        x_px, y_px = (round(value, 1) for value in layout.viewpoint.to_picture(frame, along_px, fruit.across_px))
        record = {"id": fruit.id, "lane": fruit.lane, "defect": fruit.defect, "cutout": fruit.cutout}
        if fruit.tint:
            record["tint"] = fruit.tint
        lines.append(json.dumps(record | {"frame": frame, "x_px": x_px, "y_px": y_px}, default=str) + "\n")
    write_file(path, "".join(lines).encode())
