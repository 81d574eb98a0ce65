"""edge-bench"""

import json
from pathlib import Path

import click

from limeline_app import command as cli


@cli.command("edge-bench --model limes", "edge-bench --model limes --json bench.json")
@cli.model_option
@click.option("--json", "json_path", type=cli.PATH, metavar="FILE", help="Also write the figures here.")
def main(model: Path | None, json_path: Path | None) -> None:
    """Check each back end on this box against the model's reference crops, and time it."""
    from limeline.bench import bench_engines
    from limeline.model.folder import load_model
    from limeline.selection import active_model_folder

    engines = bench_engines(load_model(model or active_model_folder()))
    for engine in engines:
        click.echo(f"{engine['name']}: reference scores within {engine['score_gap']:.1g}")
        for row in engine["batches"]:
            click.echo(
                "  {crops:>3} crops: {engine_ms:7.3f} ms in the engine, {score_ms:7.3f} ms to scores".format(**row)
            )
    if json_path:
        json_path.write_text(json.dumps({"engines": engines}, indent=1))
