"""edge-line"""

import click

from limeline_app import command as cli


@cli.command("edge-line", 'edge-line --lot "Finca 17"', "edge-line --recipe persian")
@click.option("--lot", metavar="NAME", help="Start a lot.")
@click.option("--recipe", metavar="NAME", help="Switch to a recipe that edge-train --recipe has taught.")
def main(lot: str | None, recipe: str | None) -> None:
    """Show or change what the line is on. A running edge-run follows without stopping."""
    from limeline import selection

    lot = None if lot is None else selection.clean_name(lot)
    if recipe is not None:
        selection.switch_recipe(recipe)
    if lot is not None:
        selection.start_lot(lot)
    now = selection.read_selection()
    click.echo(
        f"Recipe: {now.recipe}\nLot: {now.lot or 'none'}\nRecipes: {', '.join(selection.list_recipes()) or 'none'}"
    )
