import time
from contextlib import closing

import cv2
import numpy as np
import pytest

from capture.cameras import belt_images, write_video
from limeline.capture.source import open_source
from limeline.config.camera import CameraConfig
from limeline.errors import InputError

IMAGES = belt_images(12)


def play(path, realtime=False, **settings):
    frames = []
    with closing(open_source(str(path), realtime, CameraConfig(**settings))) as source:
        while not source.ended:
            frames += filter(None, [source.read(0.02)])
    assert source.dropped == 0
    return frames


def save_frames(folder, images):
    folder.mkdir()
    for number, image in enumerate(images):
        cv2.imwrite(str(folder / f"frame{number}.png"), image)
    return folder


@pytest.mark.parametrize(("name", "codec"), [("belt.avi", "MJPG"), ("cinta ñ 12:30 ! a@b.mp4", "mp4v")])
def test_a_video_gives_every_frame_with_its_own_time(tmp_path, name, codec):
    frames = play(write_video(tmp_path / name, IMAGES, codec, fps=20))
    assert [frame.time_s for frame in frames] == [number / 20 for number in range(12)]
    assert all(cv2.absdiff(frame.image, IMAGES[frame.index]).mean() < 6 for frame in frames)


def test_a_folder_plays_in_the_order_of_its_numbers_and_at_its_rate(tmp_path):
    folder, start_s = save_frames(tmp_path / "frames", IMAGES), time.monotonic()
    frames = play(folder, realtime=True, folder_fps=20)
    assert time.monotonic() - start_s >= 11 / 20
    assert np.array_equal([frame.image for frame in frames], IMAGES)


def test_a_folder_with_frames_of_two_sizes_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"frame1\.png is not 640×360"):
        play(save_frames(tmp_path / "frames", [IMAGES[0], IMAGES[1][:100]]))


def test_a_recording_that_repeats_a_picture_is_not_frozen(tmp_path):
    assert len(play(write_video(tmp_path / "still.avi", [IMAGES[0]] * 10, fps=2))) == 10


def test_a_recording_withholds_its_dark_frames_and_still_ends(tmp_path):
    dark = [np.zeros_like(IMAGES[0])] * 6
    frames = play(write_video(tmp_path / "belt.avi", IMAGES[:3] + dark + IMAGES[3:5] + dark))
    assert [frame.index for frame in frames] == [0, 1, 2, 9, 10]


@pytest.mark.parametrize(
    ("name", "content"), [("empty.mp4", b""), ("notes.txt", b"limes\n" * 999), ("junk.avi", bytes(range(256)) * 99)]
)
def test_a_file_that_is_no_video_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match="is not a video"):
        open_source(str(tmp_path / name))


def test_a_missing_file_and_a_still_are_refused(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        open_source(str(tmp_path / "belt.mp4"))
    cv2.imwrite(str(tmp_path / "lime.jpg"), IMAGES[0])
    with pytest.raises(InputError, match="one picture"):
        play(tmp_path / "lime.jpg")


def test_an_over_size_video_is_refused(tmp_path):
    path = write_video(tmp_path / "huge.avi", [np.zeros((4400, 8192, 3), np.uint8)])
    with pytest.raises(InputError, match="8192×4400, over the limit"):
        open_source(str(path))
