"""edge-train"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from limeline_app.terminal import command as cli

if TYPE_CHECKING:
    from limeline.config.vision import SegmenterName


@cli.command(
    "edge-train good-limes/ --out limes",
    "edge-train good-limes.mp4 --false-reject-rate 3%",
    "edge-train good-limes/ --out paper --arch paper",
)
@click.argument("good", type=cli.EXISTING)
@click.option("--out", type=cli.PATH, metavar="MODEL", help="The model folder.  [default: the active model]")
@click.option("--bad", type=cli.EXISTING, metavar="DIR", help="10 to 50 known defects, to do better on their kinds.")
@click.option("--arch", type=click.Choice(["default", "paper"]), default="default", help="paper needs torch.")
@click.option(
    "--false-reject-rate",
    type=cli.Rate(),
    help="The share of good fruit that may be rejected.  "
    "[default: the model's goal; at first 0.02, or the min/max rule with --arch paper]",
)
@cli.segmenter_option
@click.option("--weights", type=cli.EXISTING, help="A folder with the encoder's weights, in place of the hub.")
@click.option("--epochs", type=click.IntRange(1), default=500, help="The most that --arch paper trains for.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0)
@cli.recipe_option
@cli.marked_option
@cli.config_option
@cli.yes_option
def main(
    good: Path,
    out: Path | None,
    bad: Path | None,
    segmenter: "SegmenterName | None",
    recipe: str | None,
    marked: bool,
    config: Path | None,
    yes: bool,
    **options: Any,
) -> None:
    """Teach a model from GOOD: a folder of photos or cut-outs of good fruit, or a video of them on the belt."""
    from limeline.config.load import load_config
    from limeline.state.line_settings import make_recipe_folder, read_line_settings
    from limeline_app.terminal.confirm import defects_confirmer
    from limeline_app.terminal.output import progress
    from limeline_app.workflows.gathering import Gatherer
    from limeline_app.workflows.teaching import Teacher
    from limeline_calibration.line import require_marks
    from limeline_trainer.teach import TeachOptions

    folder = cli.model_folder(out, recipe)
    gather = Gatherer(load_config(config), segmenter or "belt", progress=progress)
    if not out:
        make_recipe_folder(recipe or read_line_settings().recipe)
    if marked:
        require_marks(folder)
    confirm = defects_confirmer(folder, yes)
    teacher = Teacher(folder, TeachOptions(**options), learn_marks=marked, progress=progress, confirm=confirm)
    click.echo(teacher.teach(gather(good), gather(bad) if bad else None))
