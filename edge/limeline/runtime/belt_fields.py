"""What the status says of the belt's motion, and of the view on it."""

from limeline.config.vision import LineConfig
from limeline.crop.watcher import Watcher


def belt_fields(watcher: Watcher, line: LineConfig, shape: tuple[int, ...]) -> dict[str, object]:
    odometer, facts = watcher.odometer, watcher.belt.facts
    if watcher.last is None:
        return {}
    axis, corner = odometer.axis, line.region or (0, 0)
    off_centre_px = corner[axis] + (facts.frame_px[axis] - shape[1 - axis]) / 2
    return {
        "captured_at": watcher.last.captured_at,
        "travel_px": round(odometer.travel_px, 1),
        "epoch": odometer.epoch,
        "speed_px_s": None if odometer.speed_unknown else round(odometer.speed_px_s, 1),
        "speed_measured": odometer.measured,
        "view_px": facts.frame_px[axis],
        "view_offset_px": odometer.sign * off_centre_px,
        "fruit_px": round(facts.fruit_px, 1),
    }
