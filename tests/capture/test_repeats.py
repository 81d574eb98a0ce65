"""A stuck sensor is told from a stopped belt, behind a codec too."""

import shutil
import subprocess

import cv2
import numpy as np
import pytest

from capture.cameras import belt_images, noisy
from limeline.capture.camera import Grab
from limeline.capture.gate import Gate
from limeline.capture.opencv import open_stream
from limeline.capture.repeats import RepeatCheck
from limeline.config.camera import CameraConfig
from support import need

MOVING = [cv2.resize(image, (320, 180), interpolation=cv2.INTER_AREA) for image in belt_images(30)]
IMAGE = MOVING[-1]
ENCODERS = {
    "quality": "-crf 23 -tune zerolatency -preset ultrafast -g 30",
    "coarse": "-crf 28 -preset veryfast -g 50",
    "constant rate": "-b:v 150k -maxrate 150k -bufsize 100k -preset ultrafast -tune zerolatency -g 30",
    "few key frames": "-crf 23 -tune zerolatency -preset ultrafast -g 9999",
}


def frozen_through_h264(images, options, path):
    need(shutil.which("ffmpeg"), "needs ffmpeg")
    command = (
        f"ffmpeg -v error -f rawvideo -pix_fmt bgr24 -s 320x180 -r 30 -i - -c:v libx264 {options} -pix_fmt yuv420p"
    )
    subprocess.run([*command.split(), path], input=np.array(images).tobytes(), check=True)
    camera, check, frozen = open_stream(str(path), CameraConfig()), RepeatCheck(), []
    while shot := camera.grab():
        check.add(shot, len(frozen) / 30)
        frozen.append(check.frozen)
    return frozen


@pytest.mark.parametrize("encoder", ENCODERS)
def test_a_stuck_sensor_behind_h264_is_frozen_until_the_picture_moves(encoder, tmp_path):
    frozen = frozen_through_h264(MOVING + [IMAGE] * 360 + MOVING, ENCODERS[encoder], tmp_path / "stuck.mkv")
    assert not any(frozen[:30]) and all(frozen[30 + 8 * 30 : 390]) and not any(frozen[392:])


@pytest.mark.parametrize("encoder", ENCODERS)
def test_a_stopped_belt_behind_h264_is_not_frozen(encoder, tmp_path):
    stopped = [noisy(IMAGE) for _ in range(360)]
    assert not any(frozen_through_h264(MOVING + stopped, ENCODERS[encoder], tmp_path / "stopped.mkv"))


@pytest.mark.parametrize(("step", "frozen"), [(33, False), (0, True)])
def test_a_repeated_picture_is_soon_frozen_if_its_timestamps_stand_still(step, frozen):
    check = RepeatCheck()
    for number in range(55):
        check.add(Grab(IMAGE, number * step), number / 30)
    assert check.frozen == frozen


def test_a_clock_printed_on_a_stuck_picture_is_no_sign_of_life():
    check = RepeatCheck()
    for number in range(55):
        check.add(Grab(cv2.putText(IMAGE.copy(), str(number), (4, 14), 0, 0.5, (255, 255, 255))), number / 30)
    assert check.frozen


def test_one_new_picture_after_reopening_does_not_thaw_a_camera():
    check = RepeatCheck()
    for number in range(55):
        check.add(Grab(IMAGE), number / 30)
    check.connect()
    for number in range(2):
        check.add(Grab(MOVING[0]), 2 + number / 30)
    assert check.frozen
    check.add(Grab(noisy(IMAGE)), 2.1)
    assert not check.frozen


def test_a_repeated_picture_is_not_sorted():
    gate = Gate(CameraConfig(), 0)
    admitted = [gate.admit(Grab(MOVING[n]), count / 30, 0) for count, n in enumerate([0, 1, 1, 1, 4])]
    assert [frame.index for frame in admitted if frame] == [0, 1, 4] and not gate.fault(0.15)
