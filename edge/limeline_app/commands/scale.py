"""edge-scale"""

import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from limeline_app.terminal import command as cli

if TYPE_CHECKING:
    from limeline.capture.frame import Frame, Source

_TARGET_S, _OBJECT_S = 10, 120


@cli.command("edge-scale --print target.svg", "edge-scale --camera 0", "edge-scale --camera 0 --object-mm 40")
@click.option("--print", "target", type=cli.PATH, metavar="FILE.svg", help="Write the target, to print at full size.")
@click.option("--camera", metavar="SOURCE", help="As for edge-run, or one picture from that camera.")
@click.option("--square-mm", type=cli.POSITIVE, default=20.0, help="The side of a square as it came out on paper.")
@click.option("--object-mm", type=cli.POSITIVE, help="Measure a ball of this diameter as it passes, not the target.")
@click.option("--forget", is_flag=True, help="Drop the measured scale. line.mm_per_px then holds, if it is set.")
@cli.config_option
def main(
    target: Path | None,
    camera: str | None,
    square_mm: float,
    object_mm: float | None,
    forget: bool,
    config: Path | None,
) -> None:
    """Calibrate millimetres, for diameters and for ejector distances."""
    from limeline.capture.frame import Frame
    from limeline.capture.images import read_image
    from limeline.capture.source import open_source
    from limeline.config.load import load_config
    from limeline.state.line_settings import set_scale
    from limeline.state.storage import write_file
    from limeline_app.workflows import pixel_scale

    if forget and (target or camera or object_mm):
        raise click.UsageError("Give --forget alone")
    if forget:
        set_scale(None)
        click.echo("The measured scale is dropped.")
        return
    if target:
        write_file(target, pixel_scale.target_svg().encode())
        click.echo(f"Wrote {target}. Print it at 100%, and check that a square is {pixel_scale.SQUARE_MM} mm.")
        return
    settings = load_config(config).camera
    if not (camera := camera or settings.source):
        raise click.UsageError("Give --camera, or --print for the target")
    if Path(camera).suffix.lower() in (".jpg", ".jpeg", ".png") and Path(camera).is_file() and not object_mm:
        scale = pixel_scale.from_target([Frame(0, 0, read_image(Path(camera))[..., :3])], square_mm)
    else:
        with closing(open_source(camera, False, settings)) as source:
            frames = _frames(source, _OBJECT_S if object_mm else _TARGET_S)
            scale = (
                pixel_scale.from_object(frames, object_mm) if object_mm else pixel_scale.from_target(frames, square_mm)
            )
    set_scale(scale)
    click.echo(f"{scale.mm_per_px:.4f} mm for each pixel, in frames of {scale.frame_px[0]}×{scale.frame_px[1]}.")


def _frames(source: "Source", seconds: float) -> Iterator["Frame"]:
    end_s = time.monotonic() + seconds
    while not source.ended and time.monotonic() < end_s:
        if frame := source.read(0.1):
            yield frame
