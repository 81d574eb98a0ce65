"""edge-line"""

import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from limeline_app.terminal import command as cli

if TYPE_CHECKING:
    from limeline.config.load import Config
    from limeline.state.framing import Framing

_PATIENCE_S = 5.0


def _edges(_context: click.Context, _option: click.Parameter, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError as error:
        raise click.BadParameter("give pixels across the belt, as 90,180,270") from error


@cli.command(
    "edge-line",
    'edge-line --lot "Finca 17"',
    "edge-line --recipe persian",
    "edge-line --config line.toml --lane-edges 90,180,270",
    "edge-line --relearn-belt --learning-feed",
)
@click.option("--lot", metavar="NAME", help="Start a lot.")
@click.option("--recipe", metavar="NAME", help="Switch to a recipe that edge-train --recipe has taught.")
@click.option("--lanes", type=click.IntRange(1, 64), metavar="N", help="Draw this many equal lanes.")
@click.option("--lane-edges", callback=_edges, metavar="PX,PX", help="Draw lanes that meet at these pixels.")
@click.option("--reset-lanes", is_flag=True, help="Go back to the configuration's lanes.")
@click.option("--relearn-belt", is_flag=True, help="Have edge-run learn the belt again. It stops sorting meanwhile.")
@click.option(
    "--learning-feed",
    is_flag=True,
    help="Let the feed run while edge-run needs fruit to learn from, for 5 minutes at most. They are not judged.",
)
@click.option("--stop-learning-feed", is_flag=True, help="Take that permission back.")
@cli.config_option
def main(
    lot: str | None,
    recipe: str | None,
    lanes: int | None,
    lane_edges: list[float] | None,
    reset_lanes: bool,
    relearn_belt: bool,
    learning_feed: bool,
    stop_learning_feed: bool,
    config: Path | None,
) -> None:
    """Show or change what the line is on. A running edge-run follows without stopping.

    Lanes are drawn on the picture of the running edge-run. Give its --config, which has the valves that they
    must match, and any plc.recipes.
    """
    from limeline.state import line_settings, live_requests

    if learning_feed and stop_learning_feed:
        raise click.UsageError("Give --learning-feed or --stop-learning-feed, not both")
    if stop_learning_feed:
        live_requests.stop_learning_feed()  # first, so that no mistake in another option leaves the feed on

    from limeline.config.load import load_config

    settings = load_config(config)
    lot = None if lot is None else line_settings.clean_name(lot)
    if lanes or lane_edges or reset_lanes:
        _change_lanes(lanes, lane_edges, reset_lanes, settings)
    if recipe is not None:
        line_settings.switch_recipe(recipe)
    if lot is not None:
        line_settings.start_lot(lot)
    if relearn_belt:
        _relearn_belt()
    if learning_feed:
        live_requests.allow_learning_feed()
    _show(settings)
    if live_requests.learning_feed_allowed():
        click.echo("Learning feed: allowed. Stand clear. These fruit are not judged, so set them aside.")
    elif stop_learning_feed:
        click.echo("Learning feed: stopped")


def _show(config: "Config") -> None:
    from limeline.errors import InputError
    from limeline.state.line_settings import list_recipes, numbered_recipes, read_line_settings

    now = read_line_settings()
    click.echo(f"Recipe: {now.recipe}\nLot: {now.lot or 'none'}\nRecipes: {', '.join(list_recipes()) or 'none'}")
    try:
        for number, name in numbered_recipes(config.plc.recipes).items():
            click.echo(f"  PLC number {number}: {name}")
    except InputError as error:  # what was asked for has been done
        cli.log.warning("%s", error)
    if now.lane_edges_px is not None:
        edges = ", ".join(f"{edge:g}" for edge in now.lane_edges_px)
        where = f", which meet at {edges} px of {now.lanes_drawn_on or 'an unknown picture'}" if edges else ""
        click.echo(f"Drawn lanes: {len(now.lane_edges_px) + 1}{where}")


def _change_lanes(lanes: int | None, edges_px: list[float] | None, reset: bool, config: "Config") -> None:
    from limeline.config.vision import LineConfig
    from limeline.track.lanes import lane_edges
    from limeline_app.workflows.drawing_lanes import check_valves, draw_lanes, reset_lanes

    if sum(map(bool, (lanes, edges_px, reset))) > 1:
        raise click.UsageError("Give one of --lanes, --lane-edges and --reset-lanes")
    if reset:
        reset_lanes(config)
        return
    check_valves(lanes or len(edges_px or ()) + 1, config)  # before the wait for a picture
    framing = _live_framing()
    equal = LineConfig(lanes=lanes, region=config.line.region)
    draw_lanes(edges_px or lane_edges(equal, framing.axis, framing.frame_px[::-1]), framing, config)


def _live_framing() -> "Framing":
    from limeline.errors import InputError
    from limeline.state.live_requests import WATCHING, read_live_view
    from limeline_app.workflows.drawing_lanes import require_framing

    deadline_s = time.monotonic() + _PATIENCE_S
    while time.monotonic() < deadline_s:
        WATCHING.ask()
        if live_view := read_live_view():
            return require_framing(live_view)
        time.sleep(0.05)
    raise InputError("Lanes are drawn on the live picture, and there is none. Start edge-run with this LIMELINE_HOME.")


def _relearn_belt() -> None:
    from limeline.state.live_requests import RELEARN_S, ask_relearn

    ask_relearn(None)
    cli.log.info("Asked edge-run to learn the belt again. If it is not running, this lapses in %g s.", RELEARN_S)
