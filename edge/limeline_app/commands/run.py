"""edge-run"""

from pathlib import Path
from typing import Any

import click

from limeline_app.terminal import command as cli


@cli.command(
    "edge-run --camera sim --duration 20",
    "edge-run --camera 0 --teach",
    "edge-run --camera 0 --model limes",
    "edge-run --camera belt.mp4 --model limes --pace fast --jsonl decisions.jsonl",
    "edge-run --camera belt.mp4 --fruit-at 120,310,240 --annotate seen.mp4",
)
@click.option(
    "--camera",
    metavar="SOURCE",
    help="A camera index or device, an RTSP or HTTP URL, a GStreamer pipeline, a video, a folder of frames, or sim.",
)
@cli.model_option
@cli.config_option
@click.option("--publish", metavar="ENDPOINT", help="Where to publish.  [default: tcp://127.0.0.1:5555]")
@cli.jsonl_option
@click.option("--pace", type=click.Choice(["realtime", "fast"]), default="realtime", help="How a recording plays.")
@click.option("--duration", type=cli.POSITIVE, metavar="SECONDS", help="Stop after this long.")
@cli.segmenter_option
@cli.backend_option
@click.option("--relearn-belt", is_flag=True, help="Learn the belt again, though a saved one fits.")
@click.option("--fruit-at", type=cli.POINT, help="Point at one fruit, and learn the belt again from that.")
@click.option("--annotate", type=cli.PATH, metavar="FILE.mp4", help="Write every frame, with outlines and verdicts.")
@click.option("--teach", is_flag=True, help="Teach from the first fruit, which must all be good, then sort.")
@click.option("--teach-fruit", type=click.IntRange(49, 5000), default=200, metavar="N", help="How many to teach from.")
@cli.yes_option
@click.option("--quiet", is_flag=True, help="Print no line for each fruit.")
def main(config: Path | None, **options: Any) -> None:
    """Watch a belt, and publish one decision for each fruit."""
    from limeline.config.load import load_config
    from limeline_app.workflows.sorting import RunOptions, sort

    sort(load_config(config), RunOptions(**options))
