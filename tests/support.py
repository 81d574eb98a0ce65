"""What several test modules use."""

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import cv2
import pytest
import zmq

from limeline.capture.frame import Frame
from limeline.config.sim import SimConfig
from limeline.config.vision import LineConfig
from limeline.pipeline import Pipeline
from limeline.sim.camera import Simulator
from limeline.sim.scorecard import Scorecard

SMALL_BELT = {"width_px": 640, "height_px": 360, "fruit_px": 80, "lanes": 3, "speed_px_s": 750, "spacing": 1.6}


def need(condition, reason):
    """Skip without it, except in CI."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def need_time():
    """For a long test, such as one that has a pretrained teacher look at a belt."""
    need(os.environ.get("LIMELINE_TEST_SLOW"), "takes long: set LIMELINE_TEST_SLOW=1")


def command_line(name, *arguments):
    return [str(Path(sys.executable).with_name(name)), *map(str, arguments)]


def run(name, *arguments, status=0, **options):
    done = subprocess.run(command_line(name, *arguments), capture_output=True, text=True, timeout=400, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def refused(name, *arguments, **options):
    """The one line with which a command turns down bad input."""
    done = run(name, *arguments, status=2, **options)
    *before, last = done.stderr.splitlines()
    assert last.startswith("Error: ") and not any("Error" in line for line in before)
    return last


@contextlib.contextmanager
def started(name, *arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command_line(name, *arguments), **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def json_lines(text):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return [json.loads(line, parse_constant=refuse) for line in text.splitlines()]


def wait_for(condition, timeout_s=30):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


class Listener:
    """A plain SUB socket, as an integrator would write it."""

    def __init__(self, endpoint):
        self.socket = zmq.Context.instance().socket(zmq.SUB)
        self.socket.linger = 0
        self.socket.subscribe(b"")
        self.socket.connect(endpoint)
        self.messages = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def drain(self, timeout_ms=0):
        while self.socket.poll(timeout_ms):
            topic, body = self.socket.recv_multipart()
            self.messages.append((topic.decode(), json_lines(body.decode())[0]))
        return self.messages

    @property
    def decisions(self):
        return [message for topic, message in self.drain() if topic.startswith("decision.")]

    @property
    def status(self):
        return next((message for topic, message in reversed(self.drain()) if topic == "status"), {})


def sort_frames(belt, frames, inspector=None, **line):
    pipeline = Pipeline(belt, inspector, LineConfig(**line))
    outcomes = [outcome for frame in frames for outcome in pipeline.step(frame)] + pipeline.finish()
    return [outcome.decision for outcome in outcomes]


def sort_simulated(belt_model, inspector=None, **settings):
    """The decisions on a simulated belt, and their counts against the truth."""
    simulator = Simulator(SimConfig(**SMALL_BELT | settings))
    decisions = sort_frames(belt_model, simulator.recording().frames(), inspector, lanes=simulator.layout.config.lanes)
    scorecard = Scorecard(simulator.layout)
    for decision in decisions:
        scorecard.add(decision)
    return decisions, scorecard.finish(simulator.layout.frames())


def save_crops(crops, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for number, crop in enumerate(crops):
        cv2.imwrite(str(folder / f"{number}.png"), crop)
    return folder


def drawn(draw, frames=70, step_px=12):
    """The empty SMALL_BELT, on which `draw(image, x)` paints what has travelled to x."""
    simulator = Simulator(SimConfig(**SMALL_BELT | {"speed_px_s": 30 * step_px}, fruit=0))
    for index in range(frames):
        draw(image := simulator.image(index), index * step_px - 80)
        yield Frame(index, index / 30, image)


def write_config(path, **sections):
    tables = (
        "\n".join([f"[{name}]", *(f"{k} = {json.dumps(v)}" for k, v in keys.items())])
        for name, keys in sections.items()
    )
    path.write_text("\n".join(tables))
    return path
