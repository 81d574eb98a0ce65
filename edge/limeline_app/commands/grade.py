"""edge-grade"""

import json
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from limeline_app.terminal import command as cli

if TYPE_CHECKING:
    from limeline.config.vision import Backend


@cli.command("edge-grade lime.jpg --model limes", "edge-grade lot-17/ --model limes --jsonl grades.jsonl")
@click.argument("paths", nargs=-1, required=True, type=cli.PATH, metavar="PATH...")
@cli.model_option
@cli.jsonl_option
@click.option("--heatmaps", type=cli.PATH, metavar="DIR", help="Write a picture of where each fruit looks wrong.")
@click.option("--latents", type=cli.PATH, metavar="FILE.npz", help="Write each image's latent, as features.")
@cli.backend_option
def main(
    paths: tuple[Path, ...],
    model: Path | None,
    jsonl: str | None,
    heatmaps: Path | None,
    latents: Path | None,
    backend: "Backend",
) -> int:
    """Grade still images. Each PATH is an image or a folder of them."""
    from limeline.capture.images import require_images
    from limeline.decide.sizing import size_up
    from limeline.latents import Latents
    from limeline.model.folder import load_model
    from limeline.score.inspector import Inspector
    from limeline.state.storage import write_file
    from limeline.stills.grading import grade
    from limeline.stills.heatmap import HeatmapFolder
    from limeline_app.terminal.output import Results, describe

    images = [image for path in paths for image in (require_images(path) if path.is_dir() else [path])]
    loaded, status = load_model(cli.model_folder(model)), 0
    pictures, features = heatmaps and HeatmapFolder(loaded, heatmaps), latents and Latents(loaded)
    verdicts: Counter[str] = Counter()
    with closing(Inspector.open(loaded, backend)) as inspector, closing(Results(jsonl, append=False)) as results:
        for still, judgement in grade(images, inspector):
            if still.unreadable:
                cli.log.error("%s", still.unreadable)
                status = 2
            sizing = size_up(still.crops[:1], [], None)
            record = {"source": str(still.path), **vars(judgement), "model": loaded.id}
            record |= {"green_share": sizing.green_share, "yellow_share": sizing.yellow_share}
            if pictures and still.crops:
                record["heatmap"] = str(pictures.write(still))
            if features:
                features.add(still)
            verdicts[judgement.verdict] += 1
            results.add(
                json.dumps(record), f"{describe(judgement.verdict, judgement.reason, judgement.score)}{still.path}"
            )
        results.say(", ".join(f"{count} {verdict}" for verdict, count in sorted(verdicts.items())) + ".")
    if latents and features:
        write_file(latents, features.npz())
    return status
