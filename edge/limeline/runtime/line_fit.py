"""Whether the lanes and the scale, which are in pixels, fit the picture that the camera gives now."""

from dataclasses import dataclass
from typing import Literal

from limeline.config.vision import LineConfig
from limeline.state.framing import Framing, first_framing
from limeline.state.line_settings import LineSettings
from limeline.track.lanes import lane_count

Misfit = Literal["frame_size_changed", "lanes_misfit", "scale_misfit"]
Doubt = Literal["lanes_resized", "lanes_unconfirmed"]
_DRAW_AGAIN = "Draw them again on the page, or with edge-line --lane-edges."
_CONFIRM = "Check them on the page, and save them."
_STATE_THE_SIZE = "Check line.lane_edges_px against this picture, and set line.frame_px to its size."


@dataclass(frozen=True)
class Remark:
    word: Misfit | Doubt
    text: str  # the cause, and the remedy


@dataclass(frozen=True)
class LineFit:
    line: LineConfig
    misfits: list[Remark]  # each is a fault
    doubt: Remark | None  # the lanes are in use, and someone should look at them


def fit_line(configured: LineConfig, settings: LineSettings, framing: Framing) -> LineFit:
    line = settings.on(configured, framing.frame_px[::-1])
    lanes = _judge_lanes(line, settings, framing)
    doubt = None
    if lanes and lanes.word == "lanes_misfit":
        # Equal strips keep the number of lanes, and give the operator lines to drag that are inside the picture.
        line = line.model_copy(update={"lanes": lane_count(line), "lane_edges_px": ()})
    else:
        lanes, doubt = None, lanes
    misfits = _judge_frame_size(configured, framing), lanes, _judge_scale(settings, framing)
    return LineFit(line, [misfit for misfit in misfits if misfit], doubt)


def _judge_frame_size(configured: LineConfig, now: Framing) -> Remark | None:
    if configured.frame_px is None or configured.frame_px == now.frame_px:
        return None
    return Remark(
        "frame_size_changed",
        f"line.frame_px is {_size(configured.frame_px)}, and the picture is {_size(now.frame_px)}. "
        "Restore the camera's size, or correct the pixels under [line] and then line.frame_px.",
    )


def _judge_scale(settings: LineSettings, now: Framing) -> Remark | None:
    if settings.scale is None or settings.scale.frame_px == now.frame_px:
        return None
    return Remark(
        "scale_misfit",
        f"The scale was measured on {_size(settings.scale.frame_px)}, and the picture is {_size(now.frame_px)}. "
        "Measure it again with edge-scale, or drop it with edge-scale --forget.",
    )


def _judge_lanes(line: LineConfig, settings: LineSettings, now: Framing) -> Remark | None:
    edges_px, drawn = line.lane_edges_px, settings.lane_edges_px is not None
    if not edges_px:
        return None
    if drawn and settings.lanes_drawn_on:
        return _judge_drawn_lanes(settings.lanes_drawn_on, now)
    remedy = _DRAW_AGAIN if drawn else _STATE_THE_SIZE
    if not now.holds(edges_px):
        return Remark("lanes_misfit", f"A lane edge lies outside the picture, which is {now}. {remedy}")
    if line.frame_px and not drawn:
        return None
    first = first_framing(edges_px)
    if first and first != now:
        return Remark("lanes_misfit", f"The lanes were in use on {first}, and the picture is now {now}. {remedy}")
    cause = f"The lanes do not say which picture they are for, and are taken to be for {now}."
    return Remark("lanes_unconfirmed", f"{cause} {_CONFIRM if drawn else _STATE_THE_SIZE}")


def _judge_drawn_lanes(drawn_on: Framing, now: Framing) -> Remark | None:
    if drawn_on == now:
        return None
    cause = f"The lanes were drawn on {drawn_on}, and the picture is now {now}."
    if drawn_on.axis != now.axis or drawn_on.zoom_to(now.frame_px) is None:
        return Remark("lanes_misfit", f"{cause} {_DRAW_AGAIN}")
    return Remark("lanes_resized", f"{cause} They are resized with it, which is wrong if the camera crops. {_CONFIRM}")


def _size(frame_px: tuple[int, int]) -> str:
    return f"{frame_px[0]}×{frame_px[1]}"
