"""What edge-run does for the simulator alone: it teaches it a model, which never becomes the active one."""

import hashlib
from pathlib import Path

from limeline.bus.status_publisher import StatusPublisher
from limeline.config.load import Config
from limeline.config.sim import SimConfig
from limeline.errors import InputError
from limeline.model.folder import MANIFEST
from limeline.sim.camera import Simulator
from limeline.sim.layout import Layout
from limeline.state.storage import state_folder
from limeline_app.terminal.output import progress

_TEACHING_FRUIT = 250
_LOOKS = {"width_px", "height_px", "lanes", "direction", "fruit_px", "belt", "surface", "touching_share", "good"}
_LOOKS |= {"photo", "packed", "bolts", "slant_deg", "perspective", "hood_px", "bars_px", "stains", "splice_px"}


def for_sim(config: Config, good_first: int) -> Config:
    """The line has the simulator's lanes, and a line that is to be taught starts with good fruit."""
    line = config.line.model_copy(update={"lanes": config.line.lanes or config.sim.lanes})
    sim = config.sim.model_copy(update={"good_first": max(config.sim.good_first, good_first and good_first + 20)})
    return config.model_copy(update={"line": line, "sim": sim})


def sim_model_folder(sim: SimConfig, teach_now: bool, status_publisher: StatusPublisher | None = None) -> Path:
    """Taught on a belt like this one with other fruit, all good, and kept for the next run."""
    if sim.bad and not sim.good:
        raise InputError("sim.bad alone leaves nothing to teach from. Set sim.good too, or give --model.")
    lesson = SimConfig(
        **sim.model_dump(include=_LOOKS), speed_px_s=12 * sim.fruit_px, spacing=1.6, defect_share=0, seed=sim.seed + 1
    )
    lesson = lesson.model_copy(update={"fruit": len(Layout(lesson).cutouts) or _TEACHING_FRUIT})
    folder = state_folder() / "sim" / hashlib.sha256(lesson.model_dump_json().encode()).hexdigest()[:12]
    if teach_now and not (folder / MANIFEST).exists():
        from limeline_app.workflows.gathering import Gatherer
        from limeline_app.workflows.teaching import Teacher

        if status_publisher:
            status_publisher.set_state("teaching")
        teacher = Teacher(folder, progress=progress)
        teacher.teach(Gatherer(progress=progress).from_recording(Simulator(lesson).recording))
    return folder
