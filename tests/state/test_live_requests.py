import json
import time

import cv2
import numpy as np
import pytest

from limeline.state.live_requests import (
    Relearn,
    allow_learning_feed,
    ask_relearn,
    learning_feed_allowed,
    live_path,
    stop_learning_feed,
    take_relearn,
)
from support import refused, run

JPEG = cv2.imencode(".jpg", np.full((36, 64, 3), (200, 90, 20), np.uint8))[1].tobytes()


def move_clocks(monkeypatch, unix_s, monotonic_s):
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + unix_s)
    monkeypatch.setattr(time, "monotonic", lambda now=time.monotonic: now() + monotonic_s)


@pytest.mark.parametrize(
    ("unix_s", "monotonic_s", "stands"),
    [
        (290, 290, True),
        (301, 301, False),
        (0, 301, False),  # the clock was stepped back
        (86_400, 10, False),  # the next day, as long after a boot
        (60, -50, False),  # a quick reboot
    ],
)
def test_the_feed_s_permission_lapses_whatever_the_clock_does(monkeypatch, unix_s, monotonic_s, stands):
    allow_learning_feed()
    move_clocks(monkeypatch, unix_s, monotonic_s)
    assert learning_feed_allowed() == stands


def test_a_missing_stopped_or_damaged_permission_is_none():
    stop_learning_feed()
    assert not learning_feed_allowed()
    allow_learning_feed()
    stop_learning_feed()
    assert not learning_feed_allowed()
    for content in b"", b"\xff", b'{"unix_s": NaN, "monotonic_s": NaN}':
        live_path("learning_feed.json").write_bytes(content)
        assert not learning_feed_allowed()


def test_a_relearn_is_taken_once_with_its_point_and_picture():
    assert take_relearn() is None
    ask_relearn(None)
    assert (take_relearn(), take_relearn()) == (Relearn(), None)
    ask_relearn((0.25, 1.0), JPEG)
    relearn = take_relearn()
    assert relearn.point == (0.25, 1.0) and relearn.picture.shape == (36, 64, 3)
    assert relearn.picture[0, 0].tolist() == pytest.approx((200, 90, 20), abs=3)
    assert not list(live_path("").iterdir())


def test_a_stale_relearn_is_thrown_away(monkeypatch):
    ask_relearn(None)
    move_clocks(monkeypatch, 0, 31)
    assert take_relearn() is None and not list(live_path("").iterdir())


@pytest.mark.parametrize(
    "damage", [{"jpeg_base64": ""}, {"jpeg_base64": "AAAA"}, {"jpeg_base64": "é"}, {"point": [2, 0]}, {"asked": 1}]
)
def test_a_damaged_relearn_is_thrown_away(damage):
    ask_relearn((0.5, 0.5), JPEG)
    path = live_path("relearn.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | damage))
    assert take_relearn() is None and not path.exists()


def test_edge_line_makes_the_requests():
    assert "not judged" in run("edge-line", "--relearn-belt", "--learning-feed").stdout
    assert take_relearn() == Relearn() and learning_feed_allowed()
    assert "not both" in refused("edge-line", "--learning-feed", "--stop-learning-feed")
    assert "stopped" in run("edge-line", "--stop-learning-feed").stdout and not learning_feed_allowed()
