"""edge-web"""

import sys
from pathlib import Path

import click

from limeline_app.terminal import command as cli


@cli.command(
    "edge-web",
    "edge-web --set-password web.password",
    "edge-web --config line.toml --listen 0.0.0.0:8080",
)
@cli.config_option
@cli.subscribe_option
@click.option("--listen", type=cli.ADDRESS, help="Off loopback it needs a password.  [default: 127.0.0.1:8080]")
@click.option("--set-password", type=cli.PATH, metavar="FILE", help="Ask for a password, write its hash here, and end.")
@click.option("--make-token", type=cli.PATH, metavar="FILE", help="Write a token for Prometheus here, and end.")
def main(
    config: Path | None, subscribe: str | None, listen: str | None, set_password: Path | None, make_token: Path | None
) -> None:
    """Serve the operator's page at /, Prometheus metrics at /metrics and the line's health at /health."""
    from limeline.config.load import load_config
    from limeline_app.web.login import write_password, write_token

    if set_password:
        write_password(set_password, _ask_password())
        click.echo(f"Wrote {set_password}. Name it as password_file under [web].")
    if make_token:
        write_token(make_token)
        click.echo(f"Wrote {make_token}. Name it as token_file under [web], and copy it to Prometheus.")
    if set_password or make_token:
        return

    settings = load_config(config)
    bus = settings.bus.model_copy(update={"endpoint": subscribe or settings.bus.endpoint})
    web = settings.web.model_copy(update={"listen": listen or settings.web.listen})

    from limeline_app.web.server import serve

    serve(settings.model_copy(update={"web": web, "bus": bus}))


def _ask_password() -> str:
    if sys.stdin.isatty():
        return click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    return sys.stdin.readline().rstrip("\r\n")
