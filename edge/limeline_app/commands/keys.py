"""edge-keys"""

from pathlib import Path

import click

from limeline_app.terminal import command as cli


@cli.command("edge-keys keys/vision", "edge-keys keys/actuator")
@click.argument("name", type=cli.PATH)
def main(name: Path) -> None:
    """Make a pair of keys for the bus: NAME.key to hand out, and NAME.key_secret to keep on this box."""
    from limeline.bus.encryption import make_keys

    public_file, secret_file = make_keys(name)
    click.echo(f"{secret_file}  stays on this box, as secret_key_file under [bus].")
    click.echo(f"{public_file}  goes to the other end, in allowed_key_files or as publisher_key_file.")
