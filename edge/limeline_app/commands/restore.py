"""edge-restore"""

from contextlib import closing
from pathlib import Path

import click

from limeline.errors import InputError
from limeline_app.terminal import command as cli


@cli.command(
    "edge-restore /mnt/usb/line-1.zip --config /etc/limeline/limeline.toml",
    "edge-restore line-1.zip --no-config --yes",
    "LIMELINE_HOME=/tmp/trial edge-restore line-1.zip --no-config",
)
@click.argument("archive", type=cli.PATH, metavar="FILE.zip")
@click.option("--config", type=cli.PATH, metavar="FILE.toml", help="Where the saved configuration goes.")
@click.option("--no-config", is_flag=True, help="Leave the saved configuration out.")
@cli.yes_option
def main(archive: Path, config: Path | None, no_config: bool, yes: bool) -> None:
    """Restore what edge-backup saved, on this box or a spare. Stop edge-run first. What is replaced is kept."""
    from limeline.backup.archive import Archive
    from limeline.backup.restore import restore
    from limeline_app.terminal.confirm import agree

    if config and no_config:
        raise click.UsageError("Give --config or --no-config, not both")
    with closing(Archive(archive)) as opened:
        contents = opened.contents
        if contents.has_configuration and not (config or no_config):
            raise InputError(f"{archive} holds a configuration. Say where it goes with --config, or add --no-config.")
        if config and not contents.has_configuration:
            raise InputError(f"{archive} holds no configuration. Leave out --config.")
        restored = restore(opened, config, lambda question: agree(question, yes))
    click.echo(f"Restored {contents.describe(not no_config)} of {contents.made_at:%Y-%m-%d %H:%M} in {restored.home}.")
    for path in restored.set_aside:
        click.echo(f"What was there is kept in {path}. Delete it when you no longer need it.")
    click.echo("Check the box with edge-doctor, and then start the services again.")
