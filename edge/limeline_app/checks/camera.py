"""Whether the camera's pictures are fit to sort."""

from collections.abc import Iterator
from statistics import median

import cv2

from limeline.capture.camera import ReadBack, show
from limeline.capture.gstreamer import NO_GSTREAMER, has_gstreamer
from limeline.capture.light import PROBLEMS
from limeline.capture.live import CAUSES
from limeline.capture.names import kind_of
from limeline.capture.picture import brightness, clipping, sharpness
from limeline.capture.v4l2 import stable_paths
from limeline.config.camera import CameraConfig
from limeline.crop.square import CROP_PX
from limeline_app.checks.finding import Finding, judged
from limeline_app.checks.observation import Observation

_LEAST_RATE_SHARE, _LEAST_FPS = 0.9, 14
_MOST_DROPPED = 0.2
_MOST_CLIPPED, _MOST_FRUIT_CLIPPED = 0.05, 0.02
_LEAST_SHARPNESS = 0.12
_RUINOUS_BLUR_PX = 3  # in the crop, where a spot is a few pixels across


def no_camera() -> Finding:
    found = "".join(f" Found {path}." for path in stable_paths())
    return Finding("camera", "skip", f"None is named. Give --camera, or set camera.source.{found}")


def check_gstreamer(camera: str | None) -> Finding:
    if has_gstreamer():
        return Finding("gstreamer", "ok", f"OpenCV {cv2.__version__} has it.")
    if camera and kind_of(camera) in ("pipeline", "csi"):
        return Finding("gstreamer", "FAIL", f"OpenCV {cv2.__version__} lacks it. {NO_GSTREAMER}")
    return Finding("gstreamer", "skip", f"OpenCV {cv2.__version__} lacks it. Only pipelines and CSI cameras need it.")


def check_camera(seen: Observation, config: CameraConfig) -> Iterator[Finding]:
    for fault in sorted(seen.faults):
        text = PROBLEMS.get(fault) or f"{seen.name}: {CAUSES[fault]}. Check its cable, its power and its trigger."
        yield Finding("camera", "FAIL", text)
    if seen.faults:
        return
    if seen.picture is None or seen.fps is None:
        yield Finding("camera", "FAIL", f"{seen.name} gave too few frames to measure. Raise its frame rate.")
        return
    height, width = seen.picture.shape[:2]
    yield Finding(
        "camera", "ok", f"{seen.name} gives {width}×{height}, at a mean level of {brightness(seen.picture):.0f}."
    )
    yield _rate(seen.fps, seen, config)
    yield _exposure(seen.read_back)
    yield _glare(clipping(seen.picture), seen.fruit_clipping)
    if seen.no_fruit:
        yield Finding("belt", "warn", seen.no_fruit)
        return
    if not seen.fruit_px:
        yield Finding("blur", "warn", "No fruit passed, so blur and focus are unknown. Run the belt with some on it.")
        return
    fruit_px, sharp = median(seen.fruit_px), sharpness(seen.picture)
    remedy = f"The model sees {CROP_PX}: come closer, or use a larger picture."
    yield judged("size", f"A fruit is {fruit_px:.0f} px across.", fruit_px < CROP_PX, remedy)
    soft = sharp * max(1, fruit_px / CROP_PX) < _LEAST_SHARPNESS  # a large fruit is shrunk, and its blur with it
    yield judged("focus", f"Sharpness is {sharp:.2f}.", soft, "Focus on the top of a fruit, and clean the lens.")
    yield _blur(seen, fruit_px, config)


def _rate(fps: float, seen: Observation, config: CameraConfig) -> Finding:
    fact, stated = f"{fps:.1f} frames a second.", _setting("fps", seen, config)
    if seen.read_back and stated and not config.trigger and fps < _LEAST_RATE_SHARE * stated:
        remedy = "Shorten the exposure, use a smaller picture or a compressed format, or give it a port of its own."
        return Finding("rate", "FAIL", f"{fps:.1f} frames a second, not {stated:g}. {remedy}")
    if seen.dropped_share > _MOST_DROPPED:
        remedy = "Use a smaller picture, a lower rate or line.region, and stop other programs."
        return Finding("rate", "warn", f"{fact} This box drops {seen.dropped_share:.0%} of them. {remedy}")
    return judged("rate", fact, fps < _LEAST_FPS, "That suits only a slow belt. Raise camera.fps.")


def _exposure(read_back: ReadBack | None) -> Finding:
    if read_back is None:
        return Finding("exposure", "skip", "A recording does not say.")
    if read_back.automatic is None:
        remedy = "Make sure that exposure, gain and white balance are manual, in the camera's own settings."
        return Finding("exposure", "warn", f"This source does not say. {remedy}")
    values = ", ".join(f"{key} = {show(value)}" for key, value in read_back.settings.items())
    if read_back.automatic:
        keys = " and ".join(f"camera.{key}" for key in read_back.automatic)
        remedy = f"Lock it as docs/cameras.md says for {keys}. It now has {values}."
        return Finding("exposure", "FAIL", f"The camera steers itself, which shifts every score. {remedy}")
    return Finding("exposure", "ok", f"Locked: {values}.")


def _glare(clipped: float, fruit_clipping: list[float]) -> Finding:
    on_fruit = median(fruit_clipping or [0.0])
    fact = f"{clipped:.1%} of the picture is clipped" + (f", and {on_fruit:.1%} of a fruit." if fruit_clipping else ".")
    wrong = clipped > _MOST_CLIPPED or on_fruit > _MOST_FRUIT_CLIPPED
    return judged("glare", fact, wrong, "Shorten the exposure, and diffuse or polarise the light.")


def _blur(seen: Observation, fruit_px: float, config: CameraConfig) -> Finding:
    if not seen.speed_px_s:
        return Finding(
            "blur", "warn", "The belt hardly moved. Run it at its working speed, or watch for more --seconds."
        )
    longest_us = 1e6 * max(1, fruit_px / CROP_PX) / seen.speed_px_s  # smears one pixel of the crop
    speed, exposure_us = f"At {seen.speed_px_s:.0f} px/s", _setting("exposure_us", seen, config)
    if exposure_us is None:
        remedy = "State it as camera.exposure_us to have it checked."
        return Finding("blur", "skip", f"{speed} the exposure should be under {longest_us:.0f} µs. {remedy}")
    fact = f"{speed} an exposure of {exposure_us:g} µs smears {seen.speed_px_s * exposure_us / 1e6:.1f} px."
    remedy = f"Shorten it to {longest_us:.0f} µs, and add light."
    ruinous = exposure_us > _RUINOUS_BLUR_PX * longest_us
    return judged("blur", fact, exposure_us > longest_us, remedy, "FAIL" if ruinous else "warn")


def _setting(key: str, seen: Observation, config: CameraConfig) -> float | None:
    """As the camera says, else as the configuration does."""
    value = (seen.read_back or ReadBack()).settings.get(key) or getattr(config, key)
    return float(value) if value else None
