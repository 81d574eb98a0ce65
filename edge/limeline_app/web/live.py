"""What the page shows of the line as it is now, and of the model that it runs."""

import contextlib
import time
from collections import Counter
from pathlib import Path
from typing import Any

from limeline.config.load import Config
from limeline.errors import InputError
from limeline.model.folder import MANIFEST, read_manifest
from limeline.model.kept_goal import goal_in_force
from limeline.runtime.line_fit import fit_line
from limeline.state.line_settings import active_model_folder, list_recipes, numbered_recipes, read_line_settings
from limeline.state.live_requests import PREVIEW, WATCHING, LiveView, is_fresh, live_path, read_live_view
from limeline_app.web.belt import belt_state
from limeline_app.web.guard import Refused
from limeline_app.web.monitor import Reading
from limeline_app.workflows.drawing_lanes import framing_of
from limeline_calibration.thresholds import Goal

_RATES = 0.001, 0.002, 0.003, 0.005, 0.0075, 0.01, 0.015, 0.02, 0.025, 0.03, 0.04, 0.05, 0.075, 0.1, 0.15, 0.2
_PATIENCE_S, _HISTORY = 3.0, 6


def line_state(reading: Reading, config: Config) -> dict[str, Any]:
    WATCHING.ask()
    status, live_view = reading.live, read_live_view()
    state: dict[str, Any] = {"state": reading.state, "reason": reading.reason, "alarms": []}
    with contextlib.suppress(InputError):  # edge-run raises an alarm for it, and the state must still show
        state |= read_line_settings().model_dump(include={"recipe", "lot"})
    if status:
        state |= status.model_dump(include={"alarms", "model", "backend", "recipe", "fruit_needed", "mm_per_px"})
    if status and status.state == "running" and status.frames:
        state["lot"] = status.lot  # the one that fruit are recorded under, whatever this state folder says
    return state | {
        "live_view": live_view and live_view.model_dump(exclude={"folder", "belt_file", "scene"}),
        "belt": belt_state(reading),
        "lanes": _lanes(reading, live_view),
        "drawing": _drawing(live_view, config),
        "recipe_numbers": _recipe_numbers(config),
    }


def preview() -> bytes | None:
    WATCHING.ask()
    with contextlib.suppress(OSError):
        return live_path(PREVIEW).read_bytes() if is_fresh(live_path(PREVIEW)) else None
    return None


def followed(reading: Reading) -> LiveView | None:
    """None if edge-run is not running. If it is, a guess at its model folder could change the wrong model."""
    deadline_s = time.monotonic() + _PATIENCE_S
    while not reading.silent and time.monotonic() < deadline_s:
        WATCHING.ask()
        if live_view := read_live_view():
            return live_view
        time.sleep(0.05)
    if not reading.silent:
        raise Refused(
            409, "other_home", "edge-run is still starting, or has another LIMELINE_HOME. Give both the same."
        )
    return None


def model_folder(reading: Reading) -> Path:
    live_view = followed(reading)
    return live_view.folder if live_view and live_view.pinned else active_model_folder()


def model_state(reading: Reading) -> dict[str, Any]:
    folder, state = model_folder(reading), {"recipes": list_recipes(), "model": None}
    if not (folder / MANIFEST).exists():
        return state
    manifest = read_manifest(folder)
    calibration = manifest.history[-1].calibration
    return state | {
        "model": manifest.history[-1].id,
        "false_rejects": calibration.false_rejects.model_dump(),
        "rates": [rate for rate in _RATES if Goal(rate).fruit_needed <= calibration.origin.fruit],
        "limits": [limit.model_dump() for limit in calibration.belt],
        "goal": goal_in_force(manifest).as_json(),
        "can_roll_back": len(manifest.standing()) > 1,
        "history": [
            {"at": each.at.timestamp(), "action": each.action, "rate": each.calibration.false_rejects.expected}
            for each in reversed(manifest.history[-_HISTORY:])
        ],
    }


def _recipe_numbers(config: Config) -> list[tuple[int, str]]:
    try:
        return list(numbered_recipes(config.plc.recipes).items())
    except (InputError, OSError):  # recipes can still be chosen by name, and edge-doctor says what is wrong
        return []


def _drawing(live_view: LiveView | None, config: Config) -> dict[str, Any]:
    """What lanes are drawn on and for, and whether the drawn ones need a look."""
    framing, doubt = framing_of(live_view), None
    with contextlib.suppress(InputError):
        settings = read_line_settings()
        if framing and settings.lane_edges_px:
            doubt = fit_line(config.line, settings, framing).doubt
    return {
        "framing": framing and framing.model_dump(),
        "valves": len(config.actuator.lanes) or None,
        "doubt": doubt and doubt.word,
    }


def _lanes(reading: Reading, live_view: LiveView | None) -> list[dict[str, Any]]:
    """Over the last minute. A lane with no fruit is shown too, since that may be what is wrong."""
    counts = sum(reading.recent, Counter())
    drawn = range(len(live_view.lane_edges_px) + 1 if live_view else 0)
    lanes = []
    for lane in sorted({*drawn, *(lane for lane, _ in counts)}):
        fruit = counts[lane, "accept"] + counts[lane, "reject"] + counts[lane, "uninspected"]
        lanes.append(
            {
                "lane": lane,
                "per_minute": 60 * fruit / max(1, len(reading.recent)),
                "rejected": counts[lane, "reject"] / fruit if fruit else None,
                "uninspected": counts[lane, "uninspected"] / fruit if fruit else None,
            }
        )
    return lanes
