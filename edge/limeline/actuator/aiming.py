"""The guided test shot: fire at one fruit, hear where the jet went, and correct the lane's distance."""

import threading
from collections.abc import Callable

from limeline.actuator.controller import Actuator, Event
from limeline.actuator.service import run_actuator
from limeline.config.actuator import ActuatorConfig, LaneConfig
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
    lanes = list(config.lanes) or [LaneConfig()] * (lane + 1)
    lanes[lane] = lanes[lane].model_copy(update={"distance_mm": distance_mm})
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
        elif "seq" in event:
            aimed = False  # it was missed, so take the next
        if event["event"] != "stopped":
            report(event)

    def done(actuator: Actuator) -> bool:
        return stop.is_set() or (fired and not actuator.levels.valves)

    run_actuator(config.model_copy(update={"lanes": tuple(lanes)}), bus, follow, done, amend)
    return fired
