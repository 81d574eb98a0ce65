"""edge-grade"""

import json
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from limeline_app import command as cli

if TYPE_CHECKING:
    from limeline.config.vision import Backend


@cli.command("edge-grade lime.jpg --model limes", "edge-grade lot-17/ --model limes --jsonl grades.jsonl")
@click.argument("paths", nargs=-1, required=True, type=cli.PATH, metavar="PATH...")
@cli.model_option
@cli.jsonl_option
@cli.backend_option
def main(paths: tuple[Path, ...], model: Path | None, jsonl: str | None, backend: "Backend") -> int:
    """Grade still images. Each PATH is an image or a folder of them."""
    from limeline.grade import grade
    from limeline.images import require_images
    from limeline.inspector import Inspector
    from limeline.model.folder import load_model
    from limeline.selection import active_model_folder
    from limeline_app.output import Results, describe

    images = [image for path in paths for image in (require_images(path) if path.is_dir() else [path])]
    verdicts: Counter[str] = Counter()
    status = 0
    with (
        closing(Inspector.open(load_model(model or active_model_folder()), backend)) as inspector,
        closing(Results(jsonl, append=False)) as results,
    ):
        for still, judgement in grade(images, inspector):
            if still.unreadable:
                cli.log.error("%s", still.unreadable)
                status = 2
            verdicts[judgement.verdict] += 1
            results.add(
                json.dumps({"source": str(still.path), **vars(judgement), "model": inspector.model.id}),
                f"{describe(judgement.verdict, judgement.reason, judgement.score)}{still.path}",
            )
        results.say(", ".join(f"{count} {verdict}" for verdict, count in sorted(verdicts.items())) + ".")
    return status
