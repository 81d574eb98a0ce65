"""One order for a recipe, from the moment it is written until the line's status answers it."""

import threading
import time
from collections.abc import Callable

from limeline.errors import InputError
from limeline.messages import Status
from limeline.state import line_settings

PATIENCE_S = 600.0  # an engine's build takes minutes on a Jetson, and the PLC may have started before the line
_NOTICED_S = 1.0  # the line has read the order by now, so its status no longer speaks of the choice before
_POLL_S = 0.05


class RecipeOrder:
    def __init__(self, name: str, latest: Callable[[], Status | None], before: Status | None) -> None:
        """`before` is the last status that was heard before the order came. It cannot be the answer."""
        self.name, self._latest, self._before = name, latest, before
        self._chosen_before = name
        self._placed_s = 0.0
        self._abandoned = threading.Event()

    def place(self) -> None:
        if self._before:
            _require_recipes(self._before)
        self._chosen_before = line_settings.read_line_settings().recipe
        line_settings.switch_recipe(self.name)
        self._placed_s = time.monotonic()

    def abandon(self) -> None:
        """Stop waiting, and leave the line's settings as they are."""
        self._abandoned.set()

    def wait(self) -> None:
        """Until the recipe is in force. If the line will not take it, the choice is undone and this raises."""
        judged = self._before
        while not self._abandoned.wait(_POLL_S):
            if (chosen := line_settings.read_line_settings().recipe) != self.name:
                raise InputError(f"The recipe {chosen!r} was chosen before {self.name!r} was in force.")
            status = self._latest()
            try:
                if status and status is not judged and self._in_force(status):
                    return
                self._require_patience()
            except InputError:
                # Or the line would change to it at its next start, after the PLC was told that it had not.
                line_settings.take_back_recipe(self.name, (status and status.recipe) or self._chosen_before)
                raise
            judged = status
        raise InputError(f"Another order came, or the bridge stopped, before the recipe {self.name!r} was in force.")

    def _in_force(self, status: Status) -> bool:
        _require_recipes(status)
        noticed = time.monotonic() - self._placed_s > _NOTICED_S
        taught = status.model is not None or status.state == "running"
        if status.recipe == self.name and taught:
            return noticed or not self._calls_off_a_switch()
        refused_before = self._before is None or "change_refused" in self._before.alarms
        if "change_refused" in status.alarms and (noticed or not refused_before):
            raise InputError(f"The line refused the recipe {self.name!r}. See the log of edge-run.")
        return False

    def _calls_off_a_switch(self) -> bool:
        """The line was about to leave this recipe, and may still do so before it reads the order."""
        return self._before is not None and self._before.recipe == self.name != self._chosen_before

    def _require_patience(self) -> None:
        if time.monotonic() - self._placed_s > PATIENCE_S:
            raise InputError(
                f"The line has not taken up {self.name!r} in {PATIENCE_S:g} s. "
                "Check that edge-run is running, with the same LIMELINE_HOME."
            )


def _require_recipes(status: Status) -> None:
    started = status.model is not None or status.frames > 0
    if started and status.recipe is None:
        raise InputError("edge-run was started with its own model. Start it without one to use recipes.")
