"""edge-sim"""

from pathlib import Path
from typing import Any

import click

from limeline_app.terminal import command as cli


@cli.command(
    "edge-sim good.avi --fruit 300 --defect-share 0",
    "edge-sim lot.avi --good cutouts/good --bad cutouts/bad --belt black --truth truth.jsonl",
)
@click.argument("video", type=cli.PATH)
@cli.config_option
@click.option("--truth", type=cli.PATH, metavar="FILE", help="Write what each fruit is, as JSON Lines.")
@click.option("--fruit", type=int, help="How many.  [default: each cut-out once, or 200]")
@click.option("--good", metavar="DIR", help="Cut-outs of good fruit, in place of drawn limes.")
@click.option("--bad", metavar="DIR", help="Cut-outs of defective fruit.")
@click.option("--defect-share", type=float, help="Of drawn limes, from 0 to 1.")
@click.option("--belt", help="blue, black, white, grey or green.")
@click.option("--surface", help="flat, rollers, cups, rods or holes.")
@click.option("--photo", metavar="FILE", help="A photo of an empty belt, in place of the drawn one.")
@click.option("--direction", help="right, left, down or up.")
@click.option("--lanes", type=int)
@click.option("--speed-px-s", type=float)
@click.option("--fruit-px", type=int)
@click.option("--spacing", type=float, help="From one fruit's centre to the next, in fruit lengths.")
@click.option("--seed", type=int)
def main(video: Path, config: Path | None, truth: Path | None, **settings: Any) -> None:
    """Film the simulated belt to VIDEO, an .avi or .mp4 file. The options override the [sim] configuration."""
    from limeline.config.load import load_config, parse_config
    from limeline.sim.film import film, write_truth
    from limeline_app.terminal.output import progress

    given = {key: value for key, value in settings.items() if value is not None}
    layout = film(parse_config({"sim": load_config(config).sim.model_dump() | given}, "Options").sim, video, progress)
    if truth:
        write_truth(layout, truth)
    click.echo(f"Wrote {layout.config.fruit} fruit in {layout.frames()} frames to {video}.")
