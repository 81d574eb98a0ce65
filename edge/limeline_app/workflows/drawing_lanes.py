"""Sets the lanes, for the page and edge-line alike. They must fit the picture and the valves."""

from collections.abc import Sequence

from limeline.config.load import Config
from limeline.errors import InputError
from limeline.state import line_settings
from limeline.state.framing import Framing
from limeline.state.live_requests import LiveView
from limeline.track.lanes import lane_count


class ValvesDisagree(InputError):
    """A lane would have no valve, or a valve no lane."""


class BeltUnknown(InputError):
    """Nobody knows yet which way the lanes run."""


def framing_of(live_view: LiveView | None) -> Framing | None:
    """None until the belt is learnt."""
    if not (live_view and live_view.direction and live_view.width_px):
        return None
    axis = 0 if live_view.direction in ("right", "left") else 1
    return Framing(frame_px=(live_view.width_px, live_view.height_px), axis=axis)


def require_framing(live_view: LiveView) -> Framing:
    if not (framing := framing_of(live_view)):
        raise BeltUnknown("The belt is not learnt, so nobody knows which way lanes run. Feed fruit until it is.")
    return framing


def check_valves(lanes: int, config: Config) -> None:
    valves = len(config.actuator.lanes)
    if valves and lanes != valves:
        raise ValvesDisagree(
            f"With {_counted(lanes, 'lane')} and {_counted(valves, 'valve')}, rejects would miss their valve. "
            f"Draw {_counted(valves, 'lane')}, set line.lanes = {valves}, or give each lane its [[actuator.lanes]]."
        )


def draw_lanes(edges_px: Sequence[float], framing: Framing, config: Config) -> None:
    check_valves(len(edges_px) + 1, config)
    line_settings.set_lanes(edges_px, framing)


def reset_lanes(config: Config) -> None:
    check_valves(lane_count(config.line), config)
    line_settings.forget_lanes()


def _counted(count: int, thing: str) -> str:
    return f"{count} {thing}" if count == 1 else f"{count} {thing}s"
