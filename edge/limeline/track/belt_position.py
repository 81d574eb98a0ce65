"""Where a fruit is, in the terms that an ejector needs."""

import bisect
from typing import Any

from limeline.config.vision import LineConfig
from limeline.track.fruit import Sighting
from limeline.track.lanes import lane_edges
from limeline.track.odometer import Odometer


def place(
    sighting: Sighting, odometer: Odometer, line: LineConfig, shape: tuple[int, ...], usual_px: float
) -> dict[str, Any]:
    """The fields of place and time of a decision. `shape` is that of the source's frames."""
    size, axis, detection = shape[1::-1], odometer.axis, sighting.detection
    region = line.region or (0, 0, *size)
    centre = round(detection.centre[0] + region[0], 1), round(detection.centre[1] + region[1], 1)
    whole = detection.completed(axis, usual_px)
    return {
        "lane": bisect.bisect(lane_edges(line, axis, shape), centre[1 - axis]),
        "frame": sighting.frame,
        "x_px": centre[0],
        "y_px": centre[1],
        "captured_at": sighting.captured_at,
        "expires_at": sighting.captured_at + line.expiry_s,
        "travel_px": None if sighting.travel_px is None else round(sighting.travel_px, 1),
        "epoch": sighting.epoch,
        "offset_px": round(odometer.sign * (whole.centre[axis] + region[axis] - size[axis] / 2), 1),
        "length_px": round(whole.box[2 + axis] - whole.box[axis], 1),
        "speed_px_s": round(odometer.speed_px_s, 1),
        "direction": odometer.direction,
    }
