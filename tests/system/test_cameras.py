"""edge-run, with a camera that fails."""

import json
import signal
from contextlib import closing

import numpy as np
import pytest

from capture.cameras import PASSWORD, MjpegCamera, belt_images, write_video
from support import Listener, json_lines, refused, run, started, wait_for


@pytest.fixture(scope="module")
def images():
    return belt_images(60)


def test_each_fault_of_the_camera_is_reported_and_sorting_resumes(images, lime_model, endpoint, home):
    with closing(MjpegCamera(images)) as camera, Listener(endpoint) as listener:
        with started("edge-run", "--camera", camera.url, "--model", lime_model, "--publish", endpoint) as process:
            wait_for(lambda: listener.decisions)
            for mode in ("lost", "hung", "frozen"):
                camera.mode = mode
                wait_for(lambda mode=mode: listener.status["reason"] == f"camera_{mode}", 5)
                assert listener.status["state"] == "fault"
                camera.mode = "live"
                wait_for(lambda: listener.status["state"] == "running", 10)
                decided = len(listener.decisions)
                wait_for(lambda decided=decided: len(listener.decisions) > decided, 10)
            process.send_signal(signal.SIGTERM)
            output = "".join(process.communicate(timeout=20))
        decisions = listener.decisions
        assert process.returncode == 0
        assert [decision["seq"] for decision in decisions] == list(range(len(decisions)))
        assert all(decision["views"] for decision in decisions if not decision["eject"])
        assert PASSWORD not in output + json.dumps(listener.messages)
    assert not any(PASSWORD.encode() in file.read_bytes() for file in home.rglob("*") if file.is_file())


def test_a_recording_that_goes_dark_is_a_fault_and_ends_normally(images, endpoint, tmp_path):
    video = write_video(tmp_path / "belt.avi", images[:40] + [np.zeros_like(images[0])] * 10)
    done = run("edge-run", "--camera", video, "--pace", "fast", "--publish", endpoint, "--jsonl", "-")
    assert "fault (dark)" in done.stderr
    assert 0 < max(decision["frame"] for decision in json_lines(done.stdout)) < 40


def test_a_camera_that_is_not_there_is_one_line_without_its_password(port, tmp_path):
    url = f"rtsp://admin:{PASSWORD}@127.0.0.1:{port}/live"
    line = refused("edge-run", "--camera", url, "--publish", f"ipc://{tmp_path}/bus")
    assert f"Cannot open camera rtsp://127.0.0.1:{port}" in line and PASSWORD not in line
