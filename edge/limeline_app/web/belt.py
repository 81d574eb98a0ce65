"""What the page shows of learning the belt, and the check of a picture that it sends back."""

import base64
import io
from typing import Any

from PIL import JpegImagePlugin

from limeline.messages import Status
from limeline.state.live_requests import BELT_PICTURE, LEARNING_FEED_S, learning_feed_allowed, live_path
from limeline_app.web.guard import Refused
from limeline_app.web.monitor import Reading

MOST_PICTURE_PX = 2048  # a small file can unpack to gigabytes, and edge-run would be the one to unpack it


def belt_state(reading: Reading) -> dict[str, Any] | None:
    if not (status := reading.live):
        return None
    return {
        "id": status.belt,
        "picture": _picture_version() if status.belt else None,
        "step": status.learning,
        "share": status.learning_share,
        "feed": _feed(status, reading.learning_feed),
        "feed_minutes": LEARNING_FEED_S / 60,
    }


def picture() -> bytes | None:
    try:
        return live_path(BELT_PICTURE).read_bytes()
    except OSError:
        return None


def read_jpeg(jpeg_base64: str) -> bytes:
    try:
        jpeg = base64.b64decode(jpeg_base64, validate=True)
        image = JpegImagePlugin.JpegImageFile(io.BytesIO(jpeg))  # this reads only the header
        if max(image.size) > MOST_PICTURE_PX:
            raise Refused(400, "bad_picture", f"The picture is over {MOST_PICTURE_PX} px on a side. Scale it down.")
        image.load()
    except (OSError, SyntaxError, ValueError) as error:
        raise Refused(400, "bad_picture", "The picture is not a whole JPEG in base64. Send /preview.jpg.") from error
    return jpeg


def _feed(status: Status, feeding: bool) -> str | None:
    if feeding:
        return "on"
    if status.state == "running":
        return None
    if learning_feed_allowed():
        return "allowed"
    needs_fruit = status.learning == "watching" or status.reason == "collecting"
    return "needed" if needs_fruit and status.state != "fault" else None


def _picture_version() -> str | None:
    try:
        return str(live_path(BELT_PICTURE).stat().st_mtime_ns)
    except OSError:
        return None
