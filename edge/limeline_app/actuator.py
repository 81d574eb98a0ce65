"""edge-actuator"""

import json
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from limeline_app import command as cli


@cli.command("edge-actuator", "edge-actuator --config line.toml --jsonl shots.jsonl")
@cli.config_option
@click.option("--subscribe", metavar="ENDPOINT", help="Where edge-run publishes.  [default: tcp://127.0.0.1:5555]")
@cli.jsonl_option
def main(config: Path | None, subscribe: str | None, jsonl: str | None) -> None:
    """Fire a simulated ejector for each reject, after the configured delay."""
    from limeline.actuator.timer import Actuator
    from limeline.bus import Subscriber
    from limeline.config.load import load_config
    from limeline_app.output import Results

    settings = load_config(config)
    stop = cli.stop_on_signals()
    with (
        closing(Subscriber(subscribe or settings.bus.endpoint)) as subscriber,
        closing(Results(jsonl, append=True)) as results,
    ):

        def report(event: dict[str, Any]) -> None:
            details = " ".join(f"{key}={value}" for key, value in event.items() if key != "event")
            results.add(json.dumps({**event, "at": time.time()}), f"{event['event']:<10}{details}")

        actuator = Actuator(settings.actuator, settings.bus.silence_ms / 1000, report, time.monotonic())
        while not stop.is_set():
            if message := subscriber.receive(actuator.tick(time.monotonic())):
                actuator.receive(message, time.monotonic())
