"""Learning a belt, as a user meets it."""

import itertools
from contextlib import closing

import cv2
import numpy as np
import pytest

from capture.cameras import MjpegCamera, belt_images, noisy, write_video
from limeline.capture.recording import open_video
from limeline.state.live_requests import ask_relearn
from support import Listener, json_lines, refused, run, started, wait_for

OF_THE_RUN = {"session", "captured_at", "published_at", "expires_at"}


@pytest.fixture(scope="module")
def grey():
    """A belt that `lime_model` does not know."""
    return belt_images(90, belt="grey")


def sort(video, *options):
    done = run(
        "edge-run", "--camera", video, "--pace", "fast", "--publish", "tcp://127.0.0.1:*", "--jsonl", "-", *options
    )
    decisions = [{key: each[key] for key in each.keys() - OF_THE_RUN} for each in json_lines(done.stdout)]
    return decisions, done.stderr


def states(listener):
    seen = ((message["state"], message["reason"]) for topic, message in listener.drain() if topic == "status")
    return [state for state, _ in itertools.groupby(seen)]


def test_a_recording_is_learnt_once_and_every_run_decides_alike(grey, model_copy, home, tmp_path):
    video, files = write_video(tmp_path / "belt.avi", grey), sorted(model_copy.iterdir())
    first, log = sort(video, "--model", model_copy)
    (saved,) = (home / "belts").glob("*.npz")
    assert str(saved.with_suffix(".jpg")) in log and cv2.imread(str(saved.with_suffix(".jpg"))) is not None
    assert len(first) > 50 and min(each["frame"] for each in first) < 5 and sorted(model_copy.iterdir()) == files
    again, log = sort(video, "--model", model_copy)
    assert again == first and "Learnt" not in log
    saved.write_bytes(saved.read_bytes()[:5000])
    again, log = sort(video, "--model", model_copy)
    assert again == first and "damaged" in log and "Learnt" in log


def test_annotating_writes_each_frame_with_its_verdicts(lime_model, tmp_path):
    images = belt_images(60, defect_share=0.5)
    images[40:43] = [np.zeros_like(images[0])] * 3
    _, log = sort(
        write_video(tmp_path / "belt.avi", images), "--model", lime_model, "--annotate", tmp_path / "seen.mp4"
    )
    drawn = list(open_video(tmp_path / "seen.mp4").images)
    assert len(drawn) == 60 and drawn[0].shape == images[0].shape and "Learnt" not in log
    reject, defect = (
        cv2.inRange(drawn[20], *bounds) for bounds in [((0, 0, 190), (110, 110, 255)), ((170, 0, 170), (255, 90, 255))]
    )
    assert cv2.countNonZero(reject) > 100 and cv2.countNonZero(defect) > 10


def test_a_recording_whose_belt_changes_says_so_and_goes_on(grey, lime_model, tmp_path):
    decisions, log = sort(write_video(tmp_path / "belt.avi", belt_images(60) + grey), "--model", lime_model)
    assert "State: fault" in log and "learnt again" in log
    assert sum(each["frame"] > 100 and each["views"] == 4 for each in decisions) > 20


def test_what_cannot_be_learnt_from_gets_one_line(grey, tmp_path):
    still = write_video(tmp_path / "still.avi", [noisy(grey[0]) for _ in range(40)])
    assert "Nothing moves" in refused("edge-run", "--camera", still)
    video = write_video(tmp_path / "belt.avi", grey)
    for options, cause in [
        (("--fruit-at", "3,4"), "120,310,240"),
        (("--fruit-at", "900,10,10"), "past the end"),
        (("--fruit-at", "3,900,10"), "outside the picture"),
        (("--annotate", video), "overwrite"),
        (("--annotate", tmp_path / "seen.gif"), ".mp4"),
    ]:
        assert cause in refused("edge-run", "--camera", video, *options)


def test_a_live_line_waits_for_fruit_learns_and_restarts_at_once(grey, lime_model, endpoint, home):
    stopped = [noisy(grey[0]) for _ in range(5)]
    with closing(MjpegCamera(stopped, fps=40)) as camera, Listener(endpoint) as listener:
        arguments = "--camera", camera.url, "--model", lime_model, "--publish", endpoint, "--quiet"
        with started("edge-run", *arguments):
            wait_for(lambda: listener.status.get("frames", 0) > 30)
            status = listener.status
            assert (status["state"], status["reason"], status["learning"]) == ("starting", "learning_belt", "watching")
            assert not (status["learning_feed"] or status["learning_share"])
            run("edge-line", "--learning-feed")
            wait_for(lambda: listener.status["learning_feed"])
            camera.show(grey)
            wait_for(lambda: listener.status["learning"] == "fitting", 90)
            assert not (listener.status["learning_feed"] or listener.decisions)
            wait_for(lambda: listener.decisions, 90)
            learnt = listener.status["belt"]
            (saved,) = wait_for(lambda: list((home / "belts").glob("camera-*.npz")))
            content = saved.read_bytes()
            ask_relearn()
            wait_for(lambda: listener.status["learning"] in ("outlining", "fitting"), 60)
        assert saved.read_bytes() == content
        camera.show(stopped)
        listener.drain(300).clear()
        with started("edge-run", *arguments):
            wait_for(lambda: listener.status.get("state") == "running")
            assert listener.status["belt"] == learnt and not any(each.get("learning") for _, each in listener.messages)


def test_a_live_line_whose_camera_has_moved_says_so_and_learns_from_a_tap(lime_model, endpoint):
    images = belt_images(90)
    moved = [np.roll(image, 35, axis=0) for image in images]
    with closing(MjpegCamera(images, fps=40)) as camera, Listener(endpoint) as listener:
        with started("edge-run", "--camera", camera.url, "--model", lime_model, "--publish", endpoint, "--quiet"):
            wait_for(lambda: listener.decisions)
            first, seen = listener.status["belt"], listener.decisions[-1]
            camera.show(moved)
            wait_for(lambda: listener.status["reason"] == "learning_belt")
            lime = cv2.erode(cv2.inRange(moved[0][:, 200:440], (0, 90, 0), (90, 255, 255)), np.ones((41, 41)))
            y, x = np.argwhere(lime)[0]
            ask_relearn(((x + 200) / 640, y / 360), cv2.imencode(".jpg", moved[0])[1].tobytes())
            wait_for(lambda: listener.status["belt"] not in (first, None), 120)
            wait_for(lambda: listener.status["state"] == "running")
            count = len(listener.decisions)
            wait_for(lambda: len(listener.decisions) > count + 10)
        assert ("fault", "belt_changed") in states(listener) and seen["session"] == listener.status["session"]
        assert [each["seq"] for each in listener.decisions] == list(range(len(listener.decisions)))
