"""Turns what the user gave as --camera into a source."""

import logging
from pathlib import Path

import cv2

from limeline.capture.camera import Camera
from limeline.capture.frame import Source, check_frame_size
from limeline.capture.genicam import GenicamCamera
from limeline.capture.gstreamer import csi_pipeline, open_pipeline
from limeline.capture.live import LiveSource
from limeline.capture.names import kind_of, without_secrets
from limeline.capture.opencv import OpenCvCamera, open_stream
from limeline.capture.playback import Playback
from limeline.capture.recording import open_folder, open_video, read_video
from limeline.capture.v4l2 import open_device
from limeline.config.camera import CameraConfig
from limeline.errors import InputError

log = logging.getLogger(__name__)
_SIDES = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT


def open_source(name: str, realtime: bool = True, config: CameraConfig | None = None) -> Source:
    config, kind, shown = config or CameraConfig(), kind_of(name), without_secrets(name)
    if kind == "recording":
        path = Path(name)
        return Playback(
            lambda: open_folder(path, config.folder_fps) if path.is_dir() else open_video(path), realtime, config
        )
    if kind != "genicam" and (config.trigger or config.features):
        raise InputError("camera.trigger and camera.features are for genicam: cameras. Remove them.")
    camera = _open_camera(name, config)
    if isinstance(camera, OpenCvCamera):
        video = camera.video
        check_frame_size(f"Camera {shown}", *(int(video.get(side)) for side in _SIDES))
        if name.lower().startswith(("http", "file")) and kind == "stream" and video.get(cv2.CAP_PROP_FRAME_COUNT) > 0:
            camera.close()  # it is a file on a web server
            return Playback(lambda: read_video(open_stream(name, config).video, shown), realtime, config)
    if automatic := camera.read_back.automatic:
        log.warning("The camera steers %s itself, which shifts every score. See edge-doctor.", ", ".join(automatic))
    return LiveSource(shown, camera, lambda: _open_camera(name, config), config)


def _open_camera(name: str, config: CameraConfig) -> Camera:
    match kind_of(name):
        case "genicam":
            return GenicamCamera(name, config)
        case "csi":
            return open_pipeline(csi_pipeline(name, config))
        case "pipeline":
            return open_pipeline(name)
        case "stream":
            return open_stream(name, config)
    return open_device(name, config)
