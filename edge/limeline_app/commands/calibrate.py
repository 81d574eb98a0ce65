"""edge-calibrate"""

from pathlib import Path
from typing import Any

import click

from limeline_app.terminal import command as cli


@cli.command(
    "edge-calibrate --model limes --good lot-17.mp4 --false-reject-rate 2% --report lot-17.html",
    "edge-calibrate --model limes --good good/ --bad bad/ --catch 98%",
    "edge-calibrate --next 300",
    "edge-calibrate --threshold shape=0.15 --clear-threshold log_density",
    "edge-calibrate --false-reject-rate 5% --what-if --lot 17",
    "edge-calibrate --model limes --rollback",
)
@cli.model_option
@cli.recipe_option
@click.option("--good", type=cli.EXISTING, help="Photos or a belt video.  [default: those of the last calibration]")
@click.option("--next", "next_fruit", type=click.IntRange(1, 20_000), metavar="N", help="The line's next N fruit.")
@click.option("--bad", type=cli.EXISTING, help="Photos or a belt video of defects.")
@cli.marked_option
@click.option(
    "--false-reject-rate", type=cli.Rate(), help="Lose this share of good fruit.  [default: the model's goal]"
)
@click.option("--catch", type=cli.Rate(0.5, 1, 98), help="Catch this share of defects.")
@click.option("--miss-cost", type=cli.POSITIVE, metavar="N", help="A missed defect costs N false rejects.")
@click.option("--defect-share", type=cli.Rate(), help="Of the fruit, for --miss-cost.  [default: as before, or 0.05]")
@click.option("--min-max", is_flag=True, help="The paper's rule: within the least and greatest seen.")
@click.option("--threshold", "by_hand", multiple=True, metavar="TEST=VALUE", help="Set one by hand. May be repeated.")
@click.option("--clear-threshold", "cleared", multiple=True, metavar="TEST", help="Hand it back to the goal. Or: all.")
@cli.report_option
@click.option("--what-if", is_flag=True, help="Change nothing, and replay the records under the new thresholds.")
@click.option("--lot", help="Replay only this lot.")
@click.option("--rollback", is_flag=True, help="Undo the last calibration or teach.")
@click.option("--history", is_flag=True, help="List what changed and when.")
@cli.segmenter_option
@cli.config_option
@cli.yes_option
def main(model: Path | None, recipe: str | None, rollback: bool, history: bool, **options: Any) -> None:
    """Set a model's thresholds. A running edge-run takes them up without stopping.

    The model keeps its goal, and any threshold set by hand, until you change them.
    """
    from limeline_app.workflows.calibrating import CalibrateOptions, calibrate, roll_back
    from limeline_calibration.report.calibration import history_table

    folder, asked = cli.model_folder(model, recipe), CalibrateOptions(**options)
    if (rollback or history) and asked.changes:
        raise click.UsageError("--rollback and --history take no fruit and no goal")
    if rollback:
        roll_back(folder)
    if history:
        click.echo(history_table(folder))
    if not (rollback or history):
        calibrate(folder, asked)
