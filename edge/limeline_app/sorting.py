"""Puts edge-run together: source, model, pipeline and bus."""

import contextlib
import hashlib
import logging
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from limeline.bus import Publisher
from limeline.capture.frame import Source
from limeline.capture.playback import Playback
from limeline.capture.source import open_source
from limeline.config.load import Config
from limeline.config.sim import SimConfig
from limeline.config.vision import Backend, SegmenterName
from limeline.engine.gpu import require_gpu
from limeline.errors import InputError
from limeline.herald import Herald
from limeline.inspector import Inspector
from limeline.messages import Decision
from limeline.model.folder import MANIFEST, Model, load_model
from limeline.pipeline import Pipeline
from limeline.segment.salient import load_rembg
from limeline.selection import active_model_folder
from limeline.service import Service
from limeline.sim.camera import Simulator
from limeline.sim.scorecard import Scorecard
from limeline.storage import state_folder
from limeline_app.command import stop_on_signals
from limeline_app.output import Results, describe, progress

log = logging.getLogger(__name__)
_SIM_TEACHING_FRUIT = 250
_REMBG_STEP_S = 10.0


@dataclass(frozen=True)
class RunOptions:
    camera: str
    model: Path | None
    publish: str | None
    jsonl: str | None
    pace: str
    duration: float | None
    segmenter: SegmenterName | None
    backend: Backend


def sort(config: Config, options: RunOptions) -> None:
    with contextlib.ExitStack() as stack:
        if options.backend == "tensorrt":
            require_gpu()
        publisher = stack.enter_context(closing(Publisher(options.publish or config.bus.endpoint)))
        herald = stack.enter_context(closing(Herald(publisher)))
        simulator = Simulator(config.sim) if options.camera == "sim" else None
        source = stack.enter_context(closing(_open_source(config, options, simulator)))
        try:
            model = _find_model(config, options, herald)
            inspector = stack.enter_context(closing(Inspector.open(model, options.backend))) if model else None
            segmenter = _choose_segmenter(options.segmenter, model)
        except KeyboardInterrupt:
            return  # a stop was asked for, and no fruit has been seen yet
        if inspector:
            herald.update(model=inspector.model.id, backend=inspector.engine.name)
        line = config.line
        if simulator and not line.lanes:
            line = line.model_copy(update={"lanes": config.sim.lanes})
        results = stack.enter_context(closing(Results(options.jsonl, append=True)))
        scorecard = Scorecard(simulator.layout) if simulator else None
        service = Service(
            source,
            Pipeline(inspector, line, segmenter, herald.session),
            herald,
            lambda d: _show(d, results, scorecard),
        )
        if segmenter == "rembg":
            service.step_limit_s = _REMBG_STEP_S
        stop = stop_on_signals()
        publisher.wait_for_subscribers()
        log.info("Publishing on %s.", publisher.endpoint)
        service.run(stop, options.duration)
        status = herald.status
        verdicts = ", ".join(f"{count} {verdict}" for verdict, count in status.verdicts.items())
        results.say(f"{status.frames} frames, {status.dropped} dropped: {verdicts}.")
        if scorecard:
            scorecard.finish(status.frames)
            results.say(f"Against the simulator's truth:\n{scorecard.summary()}")


def _open_source(config: Config, options: RunOptions, simulator: Simulator | None) -> Source:
    realtime = options.pace == "realtime"
    if simulator:
        return Playback(simulator.recording(), realtime)
    return open_source(options.camera, realtime, config.camera)


def _find_model(config: Config, options: RunOptions, herald: Herald) -> Model | None:
    if options.model:
        return load_model(options.model)
    if options.camera == "sim":
        return _sim_model(config.sim, herald)
    if (active_model_folder() / MANIFEST).exists():
        return load_model(active_model_folder())
    log.warning(
        "No model is taught, so every fruit is uninspected. Teach one with: edge-train GOOD, "
        "where GOOD is a folder of photos or a belt video of good fruit."
    )
    return None


def _sim_model(sim: SimConfig, herald: Herald) -> Model:
    """A model taught on a belt like this one with other fruit, all good. It is kept for the next run."""
    if sim.bad and not sim.good:
        raise InputError("sim.bad alone leaves nothing to teach from. Set sim.good too, or give --model.")
    lesson = SimConfig(
        **sim.model_dump(include={"width_px", "height_px", "lanes", "direction", "fruit_px", "belt", "good"}),
        speed_px_s=10 * sim.fruit_px,
        spacing=1.5,
        defect_share=0,
        seed=sim.seed + 1,
    )
    simulator = Simulator(lesson)
    lesson = lesson.model_copy(update={"fruit": len(simulator.layout.cutouts) or _SIM_TEACHING_FRUIT})
    folder = state_folder() / "sim" / hashlib.sha256(lesson.model_dump_json().encode()).hexdigest()[:12]
    if (folder / MANIFEST).exists():
        return load_model(folder)
    from limeline_calibration.sample import from_belt
    from limeline_trainer.teach import teach

    herald.set_state("teaching")
    return teach(from_belt(Simulator(lesson).recording(), progress=progress), folder, progress=progress)


def _choose_segmenter(asked: SegmenterName | None, model: Model | None) -> SegmenterName:
    origin = model.calibration.origin if model else None
    taught = origin.segmenter if origin and origin.kind == "belt" else None
    segmenter = asked or taught or "belt"
    if origin and origin.kind == "photos":
        log.info("This model's thresholds come from photos. For exact rates, calibrate it on this belt.")
    elif taught and taught != segmenter:
        log.warning("This model's thresholds were set with --segmenter %s, and may not hold.", taught)
    if segmenter == "rembg":
        load_rembg()
    return segmenter


def _show(decision: Decision, results: Results, scorecard: Scorecard | None) -> None:
    text = f"{decision.seq:>6}  lane {decision.lane}  {describe(decision.verdict, decision.reason, decision.score)}"
    if scorecard:
        fruit = scorecard.add(decision)
        text += f"truth: {(fruit.defect or 'good') if fruit else 'no fruit'}"
    results.add(decision.to_json(), text.rstrip())
