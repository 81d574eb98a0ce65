"""Keeps a belt model in force that can see the belt. How a new one is come by depends on the source."""

import contextlib
import logging
from abc import ABC, abstractmethod
from dataclasses import replace

from limeline.capture.frame import Frame
from limeline.config.vision import Backend
from limeline.errors import Fault
from limeline.messages import Alarm, State
from limeline.segment.belt import Belt
from limeline.segment.belt_check import Trouble
from limeline.segment.belt_model import BeltModel
from limeline.state.live_requests import BELT_FILE, BELT_PICTURE, live_path
from limeline.state.storage import write_atomically

log = logging.getLogger(__name__)


class BeltKeeper(ABC):
    def __init__(self, backend: Backend) -> None:
        self.model: BeltModel | None = None  # None while nothing may be sorted
        self.taught: Belt | None = None  # the belt that the fruit model was taught on
        self._backend = backend

    @property
    def alarms(self) -> set[Alarm]:
        names: dict[str, Alarm] = {"black": "hides_black", "white": "hides_white"}
        return {names[colour] for colour in self.model.facts.hides} if self.model else set()

    @property
    def state(self) -> tuple[State, str] | None:
        """What the line must show in place of sorting."""
        return None if self.model else ("starting", "learning_belt")

    @property
    def needs_fruit(self) -> bool:
        return False

    @abstractmethod
    def see(self, frame: Frame, trouble: Trouble | None) -> None:
        """Each frame, before it is sorted. `trouble` is what the model in force has met."""

    def poll(self) -> None:  # noqa: B027
        """Called on each turn of the loop, with or without a frame."""

    def close(self) -> None:
        if self.model:
            self.model.close()

    def _adopt(self, model: BeltModel) -> None:
        old, self.model = self.model, model
        if old:
            old.close()
        for colour in model.facts.hides:
            log.warning("This belt hides %s objects, which may pass unseen. Use a belt of another colour.", colour)
        with contextlib.suppress(OSError):
            write_atomically(live_path(BELT_FILE), model.belt.to_bytes())
            write_atomically(live_path(BELT_PICTURE), model.belt.picture)


def in_order(taught: Belt | None, saved: Belt | None) -> list[Belt]:
    """The fruit model's belt comes first, unless a person has had it learnt again."""
    set_aside = saved.facts.replaces if saved else ()
    return [belt for belt in (taught, saved) if belt and (belt is saved or belt.id not in set_aside)]


def in_place_of(belt: Belt, taught: Belt | None) -> Belt:
    return replace(belt, facts=belt.facts.model_copy(update={"replaces": (taught.id,)})) if taught else belt


def open_on_cpu(belt: Belt, frame: Frame) -> BeltModel | None:
    """None if it is for frames of another size, or fails its own check."""
    if belt.facts.frame_px != frame.image.shape[1::-1]:
        return None
    try:
        return BeltModel(belt)
    except Fault as error:
        log.warning("%s", error)
        return None
