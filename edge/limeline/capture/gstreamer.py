"""GStreamer pipelines, and a Jetson's CSI camera as one of them."""

import re

import cv2

from limeline.capture.names import without_secrets
from limeline.capture.opencv import OpenCvCamera
from limeline.config.camera import CameraConfig
from limeline.errors import InputError

NO_GSTREAMER = "Install limeline with deploy/install.sh --opencv system: pip's OpenCV has none."
_SINK = "videoconvert ! video/x-raw,format=BGR ! appsink drop=true max-buffers=1 sync=false"
_REPEATING = re.compile(r"h26[45]|vp[89]|av1|rtspsrc|rtsp://|nvv4l2decoder")
# Argus has presets of white balance, and no temperature.
_WB_MODES = {2700: 2, 3000: 4, 4000: 3, 5500: 5, 6500: 6, 7500: 8}


def has_gstreamer() -> bool:
    return bool(cv2.videoio_registry.hasBackend(cv2.CAP_GSTREAMER))


def open_pipeline(pipeline: str) -> OpenCvCamera:
    shown = without_secrets(pipeline)
    if not has_gstreamer():
        raise InputError(f"Camera {shown} needs GStreamer. {NO_GSTREAMER}")
    video = cv2.VideoCapture(pipeline if "appsink" in pipeline else f"{pipeline} ! {_SINK}", cv2.CAP_GSTREAMER)
    if not video.isOpened():
        raise InputError(f"Cannot open camera {shown} Check the camera, and try the pipeline in gst-launch-1.0.")
    repeats = bool(_REPEATING.search(pipeline)) and "jpeg" not in pipeline
    return OpenCvCamera(video, repeats=repeats)


def csi_pipeline(name: str, config: CameraConfig) -> str:
    source = [f"nvarguscamerasrc sensor-id={int(name.removeprefix('csi:'))}"]
    if config.exposure_us is not None:
        exposure_ns = round(config.exposure_us * 1000)
        source.append(f'exposuretimerange="{exposure_ns} {exposure_ns}"')
    if config.exposure_us is not None or config.gain is not None:  # or the gain would make up for the exposure
        gain = max(config.gain or 1, 1)
        source.append(f'gainrange="{gain:g} {gain:g}" ispdigitalgainrange="1 1"')
    if kelvin := config.white_balance_k:
        source.append(f"wbmode={_WB_MODES[min(_WB_MODES, key=lambda preset: abs(preset - kelvin))]} awblock=true")
    mode = f"width={config.width_px or 1280},height={config.height_px or 720},framerate={round(config.fps or 60)}/1"
    # Noise reduction blends frames, which smears moving fruit and makes a stopped belt look frozen.
    return f"{' '.join(source)} tnr-mode=0 ! video/x-raw(memory:NVMM),{mode} ! nvvidconv ! video/x-raw,format=BGRx"
