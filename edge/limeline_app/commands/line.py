"""edge-line"""

import click

from limeline_app.terminal import command as cli


@cli.command(
    "edge-line",
    'edge-line --lot "Finca 17"',
    "edge-line --recipe persian",
    "edge-line --relearn-belt --learning-feed",
)
@click.option("--lot", metavar="NAME", help="Start a lot.")
@click.option("--recipe", metavar="NAME", help="Switch to a recipe that edge-train --recipe has taught.")
@click.option("--relearn-belt", is_flag=True, help="Have edge-run learn the belt again. It stops sorting meanwhile.")
@click.option(
    "--learning-feed",
    is_flag=True,
    help="Let the feed run while edge-run needs fruit to learn from, for 5 minutes at most. They are not judged.",
)
@click.option("--stop-learning-feed", is_flag=True, help="Take that permission back.")
def main(
    lot: str | None, recipe: str | None, relearn_belt: bool, learning_feed: bool, stop_learning_feed: bool
) -> None:
    """Show or change what the line is on. A running edge-run follows without stopping."""
    from limeline.state import line_settings, live_requests

    if learning_feed and stop_learning_feed:
        raise click.UsageError("Give --learning-feed or --stop-learning-feed, not both")
    if stop_learning_feed:
        live_requests.stop_learning_feed()  # first, so that no mistake in another option leaves the feed on
    lot = None if lot is None else line_settings.clean_name(lot)
    if recipe is not None:
        line_settings.switch_recipe(recipe)
    if lot is not None:
        line_settings.start_lot(lot)
    if relearn_belt:
        _relearn_belt()
    if learning_feed:
        live_requests.allow_learning_feed()
    now = line_settings.read_line_settings()
    click.echo(
        f"Recipe: {now.recipe}\nLot: {now.lot or 'none'}\nRecipes: {', '.join(line_settings.list_recipes()) or 'none'}"
    )
    if live_requests.learning_feed_allowed():
        click.echo("Learning feed: allowed. Stand clear. These fruit are not judged, so set them aside.")
    elif stop_learning_feed:
        click.echo("Learning feed: stopped")


def _relearn_belt() -> None:
    from limeline.state.live_requests import RELEARN_S, ask_relearn

    ask_relearn(None)
    cli.log.info("Asked edge-run to learn the belt again. If it is not running, this lapses in %g s.", RELEARN_S)
