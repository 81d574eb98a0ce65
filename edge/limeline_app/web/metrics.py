"""The line as Prometheus metrics. docs/monitoring.md lists them."""

import contextlib
import itertools
import shutil
from collections.abc import Iterator, Mapping
from typing import Any, get_args

from prometheus_client import CollectorRegistry, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from limeline.errors import LimelineError
from limeline.messages import Alarm, State, Status, Verdict
from limeline.records.database import records_path
from limeline.records.queries import Records
from limeline.state.storage import state_folder
from limeline_app.web.monitor import AGE_BUCKETS_S, Monitor, Reading


def make_registry(monitor: Monitor) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_Line(monitor))
    ProcessCollector(registry=registry)
    return registry


class _Line(Collector):
    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor

    def collect(self) -> Iterator[Metric]:
        reading = self._monitor.reading
        yield from _health(reading)
        yield from _decisions(reading)
        yield from _loop(reading.status or Status(session="", state="starting"))
        if reading.live:
            yield from _present(reading.live)
        yield from _disk()
        yield from _reach()


def _health(reading: Reading) -> Iterator[Metric]:
    yield _gauge("running", "1 while the line sorts and nothing is wrong.", reading.state == "running")
    yield _gauge("state", "1 for the present state.", {s: s == reading.state for s in get_args(State)}, "state")
    yield _gauge("learning_feed", "1 while fruit may be fed unjudged, to learn from.", reading.learning_feed)
    faults = {reading.reason: 1} if reading.state == "fault" else {}
    yield _gauge("fault", "1 for the cause of the present fault.", faults, "reason")
    raised = reading.live.alarms if reading.live else []
    yield _gauge("alarm", "1 while it is raised.", {a: a in raised for a in (*get_args(Alarm), *raised)}, "alarm")
    yield _counter("decisions_lost", "Decisions that were sent but never reached edge-web.", reading.lost)
    yield _counter("restarts", "Restarts of edge-run.", reading.restarts)
    yield _counter("malformed_messages", "Messages on the bus that could not be read.", reading.malformed)


def _decisions(reading: Reading) -> Iterator[Metric]:
    # A series that is there from 0 lets Prometheus see its first increase.
    keys = itertools.product(sorted({0, *(lane for lane, _ in reading.decisions)}), get_args(Verdict))
    yield _counter("decisions", "Fruit decided.", {key: reading.decisions[key] for key in keys}, "lane", "verdict")
    yield _counter("reasons", "Fruit that were not accepted.", reading.reasons, "verdict", "reason")
    counts = itertools.accumulate(reading.ages[bucket] for bucket in AGE_BUCKETS_S)
    yield HistogramMetricFamily(
        "limeline_decision_age_seconds",
        "From the frame that places a fruit to the sending of its decision.",
        buckets=list(zip(map(floatToGoString, AGE_BUCKETS_S), counts, strict=True)),
        sum_value=reading.age_sum_s,
    )


def _loop(status: Status) -> Iterator[Metric]:
    yield _counter("frames", "Frames that the vision loop has taken.", status.frames)
    yield _counter("dropped_frames", "Frames that it was too slow for.", status.dropped)
    yield _counter("dropped_pictures", "Fruit whose crops the records had to leave out.", status.pictures_dropped)
    yield _counter("stage_seconds", "Time spent in each stage of the loop.", status.stage_seconds, "stage")


def _present(status: Status) -> Iterator[Metric]:
    yield _gauge("drift", "How near each drift alarm is: 1 raises it.", status.drift, "alarm")
    names = status.model or "", status.backend or "", status.recipe or ""
    yield _gauge("info", "What the line is running.", {names: 1}, "model", "backend", "recipe")
    if status.learning_share is not None:
        yield _gauge("learning_share", "How much of learning the belt is done, from 0 to 1.", status.learning_share)
    if status.speed_px_s is not None:
        yield _gauge("belt_speed_pixels_per_second", "The belt's speed in the picture.", status.speed_px_s)


def _disk() -> Iterator[Metric]:
    with contextlib.suppress(OSError):
        usage = shutil.disk_usage(next(path for path in (state_folder(), *state_folder().parents) if path.exists()))
        yield _gauge("disk_free_bytes", "Free space on the disk of the state folder.", usage.free)
        yield _gauge("disk_size_bytes", "The size of that disk.", usage.total)
        files = state_folder().glob(f"{records_path().name}*")
        yield _gauge("records_bytes", "The size of the records.", sum(file.stat().st_size for file in files))


def _reach() -> Iterator[Metric]:
    with contextlib.suppress(LimelineError), contextlib.closing(Records()) as records:
        oldest = {kind: at for kind, at in vars(records.reach()).items() if at is not None}
        yield _gauge("records_oldest_timestamp_seconds", "How far back the records reach.", oldest, "kind")


def _gauge(name: str, text: str, values: float | Mapping[Any, float], *labels: str) -> Metric:
    return _filled(GaugeMetricFamily(f"limeline_{name}", text, labels=labels), values)


def _counter(name: str, text: str, values: float | Mapping[Any, float], *labels: str) -> Metric:
    return _filled(CounterMetricFamily(f"limeline_{name}", text, labels=labels), values)


def _filled(family: GaugeMetricFamily | CounterMetricFamily, values: float | Mapping[Any, float]) -> Metric:
    for key, value in (values if isinstance(values, Mapping) else {(): values}).items():
        family.add_metric([str(part) for part in (key if isinstance(key, tuple) else (key,))], float(value))
    return family
