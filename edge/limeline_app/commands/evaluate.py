"""edge-evaluate"""

from pathlib import Path

import click

from limeline_app.terminal import command as cli


@cli.command(
    "edge-evaluate --model limes --good test/good --bad test/bad --report evaluation.html",
    "edge-evaluate --model limes --good test/good --bad test/bad --baselines train/good",
)
@cli.model_option
@click.option("--good", type=cli.EXISTING, required=True, help="Good fruit that the model was not taught from.")
@click.option("--bad", type=cli.EXISTING, required=True, help="Defective fruit.")
@cli.report_option
@cli.json_option
@click.option("--baselines", type=cli.EXISTING, metavar="GOOD", help="Fit the paper's baselines to these fruit too.")
@click.option("--weights", type=cli.EXISTING, help="A folder with VGG16's weights, in place of the hub.")
def main(
    model: Path | None,
    good: Path,
    bad: Path,
    report: Path | None,
    json_path: Path | None,
    baselines: Path | None,
    weights: Path | None,
) -> None:
    """Measure a model on labelled fruit: folders of photos or cut-outs, or belt videos."""
    from limeline.errors import InputError
    from limeline.model.folder import load_model
    from limeline_app.terminal.output import progress, write_json
    from limeline_app.workflows.gathering import Gatherer
    from limeline_calibration.report.evaluation import Evaluation
    from limeline_calibration.sample import Sample

    def fruit_in(path: Path, fewest: int = 1) -> Sample:
        if len(sample := gather(path)) < fewest:
            raise InputError(f"Too few fruit in {path}: found {len(sample)}, and {fewest} are needed. Add more.")
        return sample

    if baselines:
        from limeline_trainer.teach import require_torch

        require_torch("--baselines")
    judged = load_model(cli.model_folder(model))
    gather = Gatherer.for_model(judged, None, None, progress)
    evaluation = Evaluation(judged, fruit_in(good), fruit_in(bad), progress)
    if baselines:
        from limeline_trainer.baselines import baselines as fitted

        for name, score in fitted(fruit_in(baselines, 10).crops, weights, progress):
            evaluation.add_baseline(name, score(evaluation.good.crops), score(evaluation.bad.crops))
    summary = evaluation.report(illustrated=bool(report))
    click.echo(summary)
    if report:
        summary.write(report)
    if json_path:
        write_json(json_path, evaluation.as_json())
