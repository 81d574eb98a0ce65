"""edge-doctor"""

import sys
from pathlib import Path

import click

from limeline_app.terminal import command as cli

_COLOURS = {"ok": "green", "warn": "yellow", "FAIL": "red", "skip": None}


@cli.command(
    "edge-doctor --camera 0",
    "edge-doctor --config line.toml --model limes",
    "edge-doctor --config line.toml --bundle support.zip",
)
@cli.config_option
@click.option("--camera", metavar="SOURCE", help="As for edge-run.  [default: camera.source]")
@cli.model_option
@click.option("--seconds", type=click.FloatRange(1, 600), default=4, help="How long to watch the belt.")
@click.option("--bundle", type=cli.PATH, metavar="FILE.zip", help="Save a bundle for support, with no secrets in it.")
def main(config: Path | None, camera: str | None, model: Path | None, seconds: float, bundle: Path | None) -> None:
    """Check this box, its camera and its model, and say what to do about each failure.

    Stop edge-run first, since it holds the camera, and run the belt with some fruit on it. No ejector is fired.
    The exit status is 1 if a check failed.
    """
    from limeline.config.load import load_config
    from limeline_app.checks.examination import Examination
    from limeline_app.checks.support import save_bundle

    settings = load_config(config)
    examination, findings = Examination(settings, camera or settings.camera.source, model, seconds), []
    for finding in examination.findings():
        findings.append(finding)
        level = click.style(f"{finding.level:<4}", fg=_COLOURS[finding.level])
        click.echo(f"{level}  {finding.check:<10} {finding.text}")
    levels = [finding.level for finding in findings]
    click.echo(f"{levels.count('FAIL')} failed, {levels.count('warn')} to look at, {levels.count('ok')} fine.")
    if bundle:
        save_bundle(bundle, examination, findings)
        click.echo(f"Saved {bundle}.")
    sys.exit(1 if "FAIL" in levels else 0)
