"""edge-bench"""

from pathlib import Path
from typing import Any

import click

from limeline_app.terminal import command as cli


@cli.command(
    "edge-bench",
    "edge-bench --model limes --json bench.json",
    "edge-bench --size 1920 1080 --lanes 10 --lane-rate 30",
)
@cli.model_option
@cli.json_option
@click.option("--size", nargs=2, type=click.IntRange(160, 4096), default=(1280, 720), help="Of the frames.")
@click.option("--fps", type=click.IntRange(5, 240), default=60, help="The camera's frame rate.")
@click.option("--lanes", type=click.IntRange(1, 32), default=4)
@click.option("--lane-rate", type=cli.POSITIVE, default=15.0, help="Fruit a second in each lane.")
@click.option("--fruit", type=click.IntRange(20, 20_000), default=300, help="How many to sort.")
@cli.segmenter_option
def main(model: Path | None, json_path: Path | None, **options: Any) -> None:
    """How many lanes will this box carry? Checks and times each back end, on a simulated belt in MJPEG."""
    from limeline_app.terminal.output import write_json
    from limeline_app.workflows.benching import Load, bench, summary

    figures = bench(model, Load(**options))
    if str(json_path) != "-":
        click.echo(summary(figures))
    if json_path:
        write_json(json_path, figures)
