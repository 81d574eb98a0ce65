"""Puts edge-run together: source, model, pipeline and bus."""

import contextlib
import logging
import math
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from limeline.bus.sockets import Publisher
from limeline.bus.status_publisher import StatusPublisher
from limeline.capture.frame import Source
from limeline.capture.names import kind_of
from limeline.capture.playback import Playback
from limeline.capture.recording import FPS_IF_UNSTATED
from limeline.capture.source import open_source
from limeline.config.load import Config
from limeline.config.vision import Backend, SegmenterName
from limeline.engine.gpu import gpu_present, require_gpu
from limeline.errors import InputError
from limeline.messages import Decision, LearningStep
from limeline.process.threads import watch_threads
from limeline.runtime.annotated_video import AnnotatedVideo
from limeline.runtime.belt_keeper import BeltKeeper
from limeline.runtime.model_reloader import ModelReloader
from limeline.runtime.service import Service
from limeline.segment.rembg import load_rembg
from limeline.sim.camera import Simulator
from limeline.sim.scorecard import Scorecard
from limeline.state.belts import camera_belt_file
from limeline_app.terminal.command import stop_on_signals
from limeline_app.terminal.output import Results, describe, progress
from limeline_app.workflows.learning_process import reporting
from limeline_app.workflows.live_belt import CameraKeeper
from limeline_app.workflows.recorded_belt import BeltOptions, RecordedBelt, RecordingKeeper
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
    relearn_belt: bool
    fruit_at: tuple[int, float, float] | None
    annotate: Path | None
    teach: bool
    teach_fruit: int
    yes: bool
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
        status_publisher.start()
        simulator, realtime = Simulator(config.sim) if camera == "sim" else None, options.pace == "realtime"
        source = Playback(simulator.recording, realtime) if simulator else open_source(camera, realtime, config.camera)
        stack.callback(source.close)
        live = not isinstance(source, Playback)
        video = _annotated_video(options.annotate, camera, source, config)
        if video:
            stack.callback(video.close)
        try:
            pinned = options.model or (
                sim_model_folder(config.sim, not options.teach, status_publisher) if simulator else None
            )
            reloader = stack.enter_context(closing(ModelReloader(pinned, options.backend, options.segmenter)))
            _start(reloader, config, options, live)
            keeper = stack.enter_context(
                closing(_belt_keeper(camera, source, reloader, status_publisher, config, options))
            )
        except KeyboardInterrupt:
            return  # a stop was asked for, and no fruit has been seen yet
        service = stack.enter_context(closing(Service(source, reloader, keeper, status_publisher, config)))
        service.display.video = video
        teacher = None
        if options.teach:
            from limeline_app.workflows.line_teacher import LineTeacher

            teacher = LineTeacher(service, reloader, status_publisher, options.teach_fruit, live, options.yes)
        results = stack.enter_context(closing(Results(options.jsonl, append=True)))
        scorecard = Scorecard(simulator.layout) if simulator else None
        service.listeners.append(lambda outcome: _show(outcome.decision, results, scorecard, options.quiet))
        stop = stop_on_signals()
        watch_threads(stop=False)  # the line sorts on, with an alarm
        publisher.wait_for_subscribers()
        log.info("Publishing on %s.", publisher.endpoint)
        service.run(stop, options.duration)
        if teacher:
            teacher.finish(source.ended)
        status = status_publisher.status
        verdicts = ", ".join(f"{count} {verdict}" for verdict, count in status.verdicts.items())
        results.say(f"{status.frames} frames, {status.dropped} dropped: {verdicts}.")
        if source.ended and status.seq is None:
            log.warning("No object was seen to ride the belt. If some did, try --relearn-belt or --fruit-at.")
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


def _belt_keeper(
    camera: str,
    source: Source,
    reloader: ModelReloader,
    publisher: StatusPublisher,
    config: Config,
    options: RunOptions,
) -> BeltKeeper:
    """A recording's belt is ready when this returns. A camera's is found among its frames."""
    wishes, region = BeltOptions(options.relearn_belt, options.fruit_at), config.line.region

    def report(step: LearningStep | None, share: float | None) -> None:
        publisher.update(learning=step, learning_share=share)

    if not isinstance(source, Playback):
        return CameraKeeper(camera_belt_file(camera, region), options.backend, region, wishes, report)

    def pause(step: LearningStep, share: float) -> None:
        publisher.alive(math.inf)
        publisher.set_state("starting", "learning_belt")
        report(step, share)

    def resume() -> None:
        report(None, None)
        source.resume()

    recording = RecordedBelt(source.reopen, config, reporting(pause, progress))
    model = recording.choose(reloader.setup.belt, wishes)
    resume()
    return RecordingKeeper(recording, model, options.backend, resume)


def _annotated_video(path: Path | None, camera: str, source: Source, config: Config) -> AnnotatedVideo | None:
    if path is None:
        return None
    if kind_of(camera) == "recording" and path.exists() and Path(camera).exists() and path.samefile(camera):
        raise InputError(f"--annotate would overwrite the recording {camera}. Choose another file.")
    if isinstance(source, Playback):
        return AnnotatedVideo(path, source.fps, live=False)
    return AnnotatedVideo(path, config.camera.fps or FPS_IF_UNSTATED, live=True)


def _show(decision: Decision, results: Results, scorecard: Scorecard | None, quiet: bool) -> None:
    text = f"{decision.seq:>6}  lane {decision.lane}  {describe(decision.verdict, decision.reason, decision.score)}"
    if scorecard:
        fruit = scorecard.add(decision)
        text += f"truth: {(fruit.defect or 'good') if fruit else 'no fruit'}"
    results.add(decision.to_json(), None if quiet else text.rstrip())
