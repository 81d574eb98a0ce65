"""The guided test shot: fire at one fruit, hear where the jet went, and correct the lane's distance."""

import threading
from collections.abc import Callable

from limeline.actuator.controller import LOST, Actuator, Event
from limeline.actuator.service import run_actuator
from limeline.config.actuator import ActuatorConfig
from limeline.config.bus import BusConfig
from limeline.errors import InputError
from limeline.messages import Decision


def starting_distance_mm(config: ActuatorConfig, lane: int) -> float:
    timing = config.timing(lane)
    if timing is None:
        raise InputError(f"Lane {lane} has no ejector. Lanes count from 0, in the order of [[actuator.lanes]].")
    if timing.distance_mm is None:
        raise InputError(
            "A test shot corrects a distance, and none is set. "
            "Measure from the middle of the picture to the ejector, and set actuator.distance_mm."
        )
    return timing.distance_mm


def fire_once(
    config: ActuatorConfig,
    bus: BusConfig,
    lane: int,
    distance_mm: float,
    report: Callable[[Event], None],
    stop: threading.Event,
) -> bool:
    """Fire at the next fruit in the lane, good or bad, and at no other. False if stopped first."""
    aimed = fired = False

    def amend(decision: Decision) -> Decision:
        nonlocal aimed
        eject = decision.lane == lane and not aimed
        aimed = aimed or eject
        return decision.model_copy(update={"eject": eject})

    def follow(event: Event) -> None:
        nonlocal aimed, fired
        if event["event"] in ("fire", "shadow"):
            fired = True
        elif event["event"] in LOST:
            aimed = fired = False  # it would tell nothing of the distance, so take the next
        if event["event"] != "stopped":
            report(event)

    def done(actuator: Actuator) -> bool:
        return stop.is_set() or (fired and actuator.idle)

    run_actuator(_with_distance(config, lane, distance_mm), bus, follow, done, amend)
    return fired


def _with_distance(config: ActuatorConfig, lane: int, distance_mm: float) -> ActuatorConfig:
    update = {"distance_mm": distance_mm}
    if not config.lanes:
        return config.model_copy(update=update)
    lanes = list(config.lanes)
    lanes[lane] = lanes[lane].model_copy(update=update)
    return config.model_copy(update={"lanes": tuple(lanes)})
