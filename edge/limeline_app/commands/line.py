"""edge-line"""

import click

from limeline_app.terminal import command as cli


@cli.command("edge-line", 'edge-line --lot "Finca 17"', "edge-line --recipe persian")
@click.option("--lot", metavar="NAME", help="Start a lot.")
@click.option("--recipe", metavar="NAME", help="Switch to a recipe that edge-train --recipe has taught.")
def main(lot: str | None, recipe: str | None) -> None:
    """Show or change what the line is on. A running edge-run follows without stopping."""
    from limeline.state import line_settings

    lot = None if lot is None else line_settings.clean_name(lot)
    if recipe is not None:
        line_settings.switch_recipe(recipe)
    if lot is not None:
        line_settings.start_lot(lot)
    now = line_settings.read_line_settings()
    click.echo(
        f"Recipe: {now.recipe}\nLot: {now.lot or 'none'}\nRecipes: {', '.join(line_settings.list_recipes()) or 'none'}"
    )
