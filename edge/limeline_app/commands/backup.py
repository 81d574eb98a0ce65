"""edge-backup"""

import os
from pathlib import Path

import click

from limeline_app.terminal import command as cli


@cli.command(
    "edge-backup /mnt/usb/line-1.zip --config /etc/limeline/limeline.toml",
    "edge-backup recipes.zip --no-records",
    "edge-backup /mnt/safe/line-1.zip --config line.toml --with-secrets",
)
@click.argument("archive", type=cli.PATH, metavar="FILE.zip")
@click.option("--config", type=cli.PATH, metavar="FILE.toml", help="Also save this configuration file.")
@click.option("--no-records", is_flag=True, help="Leave out the records, which are most of the size.")
@click.option("--with-secrets", is_flag=True, help="Also save passwords and secret keys. The file is not encrypted.")
def main(archive: Path, config: Path | None, no_records: bool, with_secrets: bool) -> None:
    """Save the recipes, belts, settings and records in one file, for edge-restore. The line may go on sorting."""
    from limeline.backup.save import save

    if hasattr(os, "nice"):
        os.nice(10)  # sorting comes first
    contents = save(archive, config, not no_records, with_secrets)
    click.echo(f"Saved {contents.describe()} in {archive} ({archive.stat().st_size / 1e6:,.1f} MB).")
    if with_secrets:
        cli.log.warning("Whoever can read %s can read the line's passwords and keys. Keep it safe.", archive)
