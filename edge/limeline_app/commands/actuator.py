"""edge-actuator"""

import gc
import json
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from limeline_app.terminal import command as cli

if TYPE_CHECKING:
    from limeline.config.actuator import ActuatorConfig
    from limeline.config.bus import BusConfig


@cli.command(
    "edge-actuator",
    "edge-actuator --config line.toml --jsonl shots.jsonl",
    "edge-actuator --config line.toml --shadow",
    "edge-actuator --config line.toml --test-shot 0",
)
@cli.config_option
@cli.subscribe_option
@cli.jsonl_option
@click.option("--shadow", is_flag=True, help="Log each shot, and leave the outputs alone.")
@click.option("--test-shot", type=click.IntRange(0), metavar="LANE", help="Find this lane's distance by trial.")
def main(config: Path | None, subscribe: str | None, jsonl: str | None, shadow: bool, test_shot: int | None) -> None:
    """Fire each lane's ejector as its rejects arrive, and stop the feed on a fault.

    With no configuration, a simulated ejector fires half a second after each reject nears the picture's end.
    """
    from limeline.actuator.service import run_actuator
    from limeline.config.load import load_config
    from limeline_app.terminal.output import Results

    settings = load_config(config)
    bus = settings.bus.model_copy(update={"endpoint": subscribe or settings.bus.endpoint})
    actuator = settings.actuator.model_copy(update={"shadow": shadow or settings.actuator.shadow})
    sys.setswitchinterval(0.0005)  # or the thread that writes events could hold up a shot for 5 ms
    gc.freeze()  # as could a full collection, going through all that was imported
    with closing(Results(jsonl, append=True)) as results:

        def report(event: dict[str, Any]) -> None:
            details = " ".join(f"{key}={_plain(value)}" for key, value in event.items() if key != "event")
            results.add(json.dumps({**event, "at": time.time()}), f"{event['event']:<9} {details}".rstrip())

        if test_shot is None:
            stop = _stop_on_signals()
            run_actuator(actuator, bus, report, lambda _: stop.is_set())
        else:
            results.say(_aim(actuator, bus, test_shot, report))


def _aim(config: "ActuatorConfig", bus: "BusConfig", lane: int, report: Callable[[dict[str, Any]], None]) -> str:
    from limeline.actuator.aiming import fire_once, starting_distance_mm

    distance_mm = starting_distance_mm(config, lane)
    while True:
        cli.log.info("Stand clear, and send one fruit down lane %d. Firing at %g mm.", lane, distance_mm)
        if not fire_once(config, bus, lane, distance_mm, report, _stop_on_signals()):
            raise click.Abort
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.default_int_handler)  # the outputs are safe, so the question may be cut short
        short_mm = click.prompt(
            "How many mm short of the jet was the fruit's centre? Negative if it had passed, 0 for a clean hit",
            type=click.IntRange(1 - int(distance_mm), 10_000),
            err=True,
        )
        if not short_mm:
            return f"Set this for lane {lane} under [[actuator.lanes]]:\ndistance_mm = {distance_mm:g}"
        distance_mm += short_mm


def _stop_on_signals() -> threading.Event:
    stop = cli.stop_on_signals()
    signal.signal(signal.SIGHUP, lambda *_: stop.set())  # a dropped terminal must not leave a valve open
    return stop


def _plain(value: object) -> str:
    """A session or a reason is the sender's text, and must not steer the terminal."""
    return str(value) if str(value).isprintable() else ascii(value)
