"""Video files and folders of frames, as plain iterators."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from limeline.capture.frame import Frame, check_frame_size
from limeline.capture.images import read_image, require_images
from limeline.errors import InputError

log = logging.getLogger(__name__)
FPS_IF_UNSTATED = 30.0
_CODECS = {".avi": "MJPG", ".mp4": "mp4v"}
# FFmpeg renders any .txt file as a film of scrolling text.
_TEXT_CODEC = cv2.VideoWriter.fourcc(*"ansi")


@dataclass(frozen=True)
class Recording:
    images: Iterator[np.ndarray]
    fps: float
    length: int | None
    endless: bool = False

    def frames(self) -> Iterator[Frame]:
        return (Frame(index, index / self.fps, image) for index, image in enumerate(self.images))


Reopen = Callable[[], Recording]  # each call plays it from its start


def open_video(path: Path) -> Recording:
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    # An absolute path cannot be taken for one of FFmpeg's protocols, as "12:30.avi" is.
    return read_video(cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG), str(path))


def read_video(video: cv2.VideoCapture, name: str) -> Recording:
    no_video = InputError(f"{name} is not a video that can be read. Give a file such as .mp4 or .avi.")
    if not video.isOpened() or video.get(cv2.CAP_PROP_FOURCC) == _TEXT_CODEC:
        raise no_video
    width, height = int(video.get(cv2.CAP_PROP_FRAME_WIDTH)), int(video.get(cv2.CAP_PROP_FRAME_HEIGHT))
    if not width:
        raise no_video
    check_frame_size(name, width, height)
    fps, length = video.get(cv2.CAP_PROP_FPS), int(video.get(cv2.CAP_PROP_FRAME_COUNT))
    readable, first = video.read()
    if not readable:
        raise no_video

    def images() -> Iterator[np.ndarray]:
        count, more, image = 0, True, first
        try:
            while more:
                yield image
                count += 1
                more, image = video.read()
        finally:
            video.release()
        if count == 1:
            raise InputError(f"{name} holds one picture, not a video. Use edge-grade for stills.")
        if count < 0.98 * length - 2:
            log.warning("%s ended after %d of its %d frames: it may be cut short.", name, count, length)

    return Recording(images(), fps if 0 < fps <= 1000 else FPS_IF_UNSTATED, length if length > 0 else None)


def open_writer(path: Path, fps: float, size: tuple[int, int]) -> cv2.VideoWriter:
    codec = _CODECS.get(path.suffix.lower())
    if codec is None:
        raise InputError(f"Cannot write a video named {path.name}. End its name in .avi or .mp4.")
    writer = cv2.VideoWriter(str(path.absolute()), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*codec), fps, size)
    if not writer.isOpened():
        raise InputError(f"Cannot write {path}. Check that its folder exists and is yours.")
    return writer


def open_folder(folder: Path, fps: float) -> Recording:
    paths = require_images(folder)
    height, width = read_image(paths[0]).shape[:2]
    check_frame_size(str(folder), width, height)

    def images() -> Iterator[np.ndarray]:
        for path in paths:
            image = read_image(path)
            if image.shape[:2] != (height, width):
                raise InputError(
                    f"{path} is not {width}×{height}, as the frames before it are. "
                    "Keep one recording in a folder, or use edge-grade for stills."
                )
            yield np.ascontiguousarray(image[..., :3])

    return Recording(images(), fps, len(paths))
