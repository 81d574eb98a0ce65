"""Puts edge-run together: source, model, pipeline and bus."""

import contextlib
import logging
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from limeline.bus.sockets import Publisher
from limeline.bus.status_publisher import StatusPublisher
from limeline.capture.playback import Playback
from limeline.capture.source import open_source
from limeline.config.load import Config
from limeline.config.vision import Backend, SegmenterName
from limeline.engine.gpu import gpu_present, require_gpu
from limeline.errors import InputError
from limeline.messages import Decision
from limeline.runtime.model_reloader import ModelReloader
from limeline.runtime.service import Service
from limeline.segment.rembg import load_rembg
from limeline.sim.camera import Simulator
from limeline.sim.scorecard import Scorecard
from limeline_app.terminal.command import stop_on_signals
from limeline_app.terminal.output import Results, describe
from limeline_app.workflows.sim_model import for_sim, sim_model_folder

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunOptions:
    camera: str | None
    model: Path | None
    publish: str | None
    jsonl: str | None
    pace: str
    duration: float | None
    segmenter: SegmenterName | None
    backend: Backend
    teach: bool
    teach_fruit: int
    quiet: bool


def sort(config: Config, options: RunOptions) -> None:
    camera = options.camera or config.camera.source
    if not camera:
        raise InputError("No camera was given. Use --camera 0, a video or sim, or set camera.source in --config.")
    if options.backend == "tensorrt":
        require_gpu()
    if camera == "sim":
        config = for_sim(config, options.teach_fruit if options.teach else 0)
    with contextlib.ExitStack() as stack:
        publisher = stack.enter_context(closing(Publisher(options.publish or config.bus.endpoint, config.bus)))
        status_publisher = stack.enter_context(closing(StatusPublisher(publisher)))
        simulator, realtime = Simulator(config.sim) if camera == "sim" else None, options.pace == "realtime"
        source = (
            Playback(simulator.recording(), realtime) if simulator else open_source(camera, realtime, config.camera)
        )
        stack.callback(source.close)
        live = not isinstance(source, Playback)
        try:
            pinned = options.model or (
                sim_model_folder(config.sim, not options.teach, status_publisher) if simulator else None
            )
            reloader = stack.enter_context(closing(ModelReloader(pinned, options.backend, options.segmenter)))
            _start(reloader, config, options, live)
        except KeyboardInterrupt:
            return  # a stop was asked for, and no fruit has been seen yet
        service = stack.enter_context(closing(Service(source, reloader, status_publisher, config)))
        teacher = None
        if options.teach:
            from limeline_app.workflows.line_teacher import LineTeacher

            teacher = LineTeacher(service, reloader, status_publisher, options.teach_fruit, live)
        results = stack.enter_context(closing(Results(options.jsonl, append=True)))
        scorecard = Scorecard(simulator.layout) if simulator else None
        service.listeners.append(lambda outcome: _show(outcome.decision, results, scorecard, options.quiet))
        stop = stop_on_signals()
        publisher.wait_for_subscribers()
        log.info("Publishing on %s.", publisher.endpoint)
        service.run(stop, options.duration)
        if teacher:
            teacher.finish(source.ended)
        status = status_publisher.status
        verdicts = ", ".join(f"{count} {verdict}" for verdict, count in status.verdicts.items())
        results.say(f"{status.frames} frames, {status.dropped} dropped: {verdicts}.")
        if scorecard:
            scorecard.finish(status.frames)
            results.say(f"Against the simulator's truth:\n{scorecard.summary()}")


def _start(reloader: ModelReloader, config: Config, options: RunOptions, live: bool) -> None:
    sized = config.grade.min_diameter_mm or config.grade.max_diameter_mm
    if sized and not (config.line.mm_per_px or reloader.settings.scale):
        raise InputError("A limit on the diameter needs millimetres. Run edge-scale, or set line.mm_per_px.")
    if options.segmenter == "rembg":
        load_rembg(on_gpu=options.backend != "onnxruntime" and gpu_present())
    # Fruit on a real belt do not wait for an engine to be built.
    cpu_first = live and options.backend == "auto" and gpu_present()
    reloader.start(may_be_untaught=options.teach or not options.model, cpu_first=cpu_first)
    if not (reloader.setup.inspector or options.teach):
        log.warning(
            "No model is taught, so every fruit is uninspected. Run good fruit past edge-run --teach, or teach from "
            "photos or a video with: edge-train GOOD"
        )


def _show(decision: Decision, results: Results, scorecard: Scorecard | None, quiet: bool) -> None:
    text = f"{decision.seq:>6}  lane {decision.lane}  {describe(decision.verdict, decision.reason, decision.score)}"
    if scorecard:
        fruit = scorecard.add(decision)
        text += f"truth: {(fruit.defect or 'good') if fruit else 'no fruit'}"
    results.add(decision.to_json(), None if quiet else text.rstrip())
