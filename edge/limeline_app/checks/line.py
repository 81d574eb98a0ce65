"""Whether the lanes and the scale fit the valves and the picture, and the recipes' numbers."""

from collections.abc import Iterator

from limeline.config.load import Config
from limeline.runtime.line_fit import fit_line
from limeline.state.framing import Framing
from limeline.state.line_settings import list_recipes, numbered_recipes, read_line_settings
from limeline.track.lanes import lane_count
from limeline_app.checks.finding import Finding, judged
from limeline_app.workflows.drawing_lanes import ValvesDisagree, check_valves

_CHECKS = {"lanes_misfit": "lanes", "scale_misfit": "scale", "frame_size_changed": "frame"}


def check_lanes(config: Config, framing: Framing | None) -> Iterator[Finding]:
    """`framing` is None unless fruit were seen to ride the belt."""
    settings = read_line_settings()
    line = settings.on(config.line, (0, 0))
    lanes, valves = lane_count(line), len(config.actuator.lanes)
    try:
        check_valves(lanes, config)
    except ValvesDisagree as error:
        yield Finding("valves", "FAIL", str(error))
    else:
        if valves:
            yield Finding("valves", "ok", f"Each of the belt's lanes has one: {valves}.")
    if not (line.lane_edges_px or settings.scale or config.line.mm_per_px or config.line.frame_px):
        return
    if framing is None:
        yield Finding("lanes", "skip", "No fruit was seen, so lanes and scale were not held against the picture.")
        return
    fit = fit_line(config.line, settings, framing)
    for misfit in fit.misfits:
        yield Finding(_CHECKS[misfit.word], "FAIL", misfit.text)
    if fit.doubt:
        yield Finding("lanes", "warn", fit.doubt.text)
    elif line.lane_edges_px and not fit.misfits:
        yield Finding("lanes", "ok", f"They fit the picture, which is {framing}.")
    if fit.line.mm_per_px:
        unstated = not (settings.scale or config.line.frame_px)
        remedy = "Set line.frame_px to the size that it was measured on, so that a change of size is noticed."
        yield judged("scale", f"A pixel is {fit.line.mm_per_px:.4g} mm.", unstated, remedy)


def check_recipes(config: Config) -> Iterator[Finding]:
    if not (taught := list_recipes()):
        return
    numbered = numbered_recipes(config.plc.recipes)
    fact = f"For a PLC: {', '.join(f'{number} is {name!r}' for number, name in numbered.items()) or 'none'}."
    left_out = [name for name in taught if name not in numbered.values()]
    yield judged("recipes", fact, bool(left_out), f"It cannot choose {left_out}: add them at the end of plc.recipes.")
