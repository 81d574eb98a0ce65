"""A PLC's orders: a recipe, a lot, the learning feed. They go to disk on a thread, so its next scan is answered."""

import logging
import threading
from concurrent.futures import Future, ThreadPoolExecutor

from limeline.config.plc import PlcConfig
from limeline.errors import InputError, LimelineError, first_line
from limeline.messages import Status
from limeline.plc.layout import OrderState
from limeline.state import line_settings
from limeline.state.live_requests import allow_learning_feed

log = logging.getLogger(__name__)
_MOST_WAITING = 8


class Orders:
    def __init__(self, config: PlcConfig) -> None:
        self._config = config
        self._worker = ThreadPoolExecutor(1)
        self._room = threading.Semaphore(_MOST_WAITING)
        self._last: Future[bool] | None = None
        self._numbered: tuple[str | None, int] = None, 0
        self._status: Status | None = None

    @property
    def state(self) -> OrderState:
        if self._last is None:
            return OrderState.NONE
        if not self._last.done():
            return OrderState.BUSY
        return OrderState.DONE if self._last.result() else OrderState.REFUSED

    def give(
        self, recipe: str | int | None = None, lot: str | None = None, learning_feed: bool = False
    ) -> Future[bool]:
        """The future says whether it was carried out. A recipe may be named by its number, from 1."""
        if self._room.acquire(blocking=False):
            self._last = self._worker.submit(self._attempt, recipe, lot, learning_feed)
        else:
            self._last = Future()
            self._last.set_result(False)
        return self._last

    def hear(self, status: Status) -> None:
        """Every status of the line, which says what is in force."""
        self._status = status

    def number_of(self, recipe: str | None) -> int:
        if recipe != self._numbered[0]:
            try:
                self._numbered = recipe, self._recipes().index(recipe or "") + 1
            except (ValueError, OSError):
                self._numbered = recipe, 0
        return self._numbered[1]

    def close(self) -> None:
        self._worker.shutdown()

    def _attempt(self, recipe: str | int | None, lot: str | None, learning_feed: bool) -> bool:
        try:
            self._carry_out(recipe, lot, learning_feed)
        except (LimelineError, OSError) as error:
            log.warning("Refused the PLC's order: %s", first_line(error))
            return False
        finally:
            self._room.release()
        return True

    def _carry_out(self, recipe: str | int | None, lot: str | None, learning_feed: bool) -> None:
        if not self._config.allow_orders:
            raise InputError("plc.allow_orders is false.")
        if isinstance(recipe, int):
            known = self._recipes()
            if not 1 <= recipe <= len(known):
                raise InputError(f"There is no recipe number {recipe}. They count from 1: {known}.")
            recipe = known[recipe - 1]
        if recipe is not None:
            line_settings.switch_recipe(recipe)
            log.info("The PLC chose the recipe %r.", recipe)
        if lot is not None:
            line_settings.start_lot(lot)
            log.info("The PLC started the lot %r.", lot)
        if learning_feed:
            allow_learning_feed()
            log.info("The PLC allowed the learning feed.")

    def _recipes(self) -> list[str]:
        return list(self._config.recipes) or line_settings.list_recipes()
