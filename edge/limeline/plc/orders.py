"""A PLC's orders: a recipe, a lot, the learning feed. They go to disk on a thread, so its next scan is answered."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from limeline.config.plc import PlcConfig
from limeline.errors import InputError, LimelineError, first_line
from limeline.messages import Status
from limeline.plc.layout import OrderState
from limeline.plc.recipe_order import RecipeOrder
from limeline.state import line_settings
from limeline.state.live_requests import allow_learning_feed

log = logging.getLogger(__name__)
_MOST_WAITING = 8


class Orders:
    def __init__(self, config: PlcConfig) -> None:
        self._config = config
        # A recipe is waited for on a thread of its own, so that no other order waits for its engine.
        self._writer, self._waiter = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._room = threading.Semaphore(_MOST_WAITING)
        self._last: Future[bool] | None = None
        self._status: Status | None = None
        self._recipe_order: RecipeOrder | None = None  # the last that was written
        self._numbered: tuple[object, int] = None, 0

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
        """The future says whether it was carried out: for a recipe, whether it came into force.

        That may take as long as an engine's build. A recipe may be named by its number, from 1.
        """
        answer: Future[bool] = Future()
        answer.set_running_or_notify_cancel()  # a caller that stops waiting does not cancel the order
        if self._room.acquire(blocking=False):
            self._writer.submit(self._attempt, answer, self._status, recipe, lot, learning_feed)
        else:
            log.warning("Refused the PLC's order: %d are waiting for the disk.", _MOST_WAITING)
            answer.set_result(False)
        self._last = answer
        return answer

    def hear(self, status: Status) -> None:
        """Every status of the line, which says what is in force."""
        self._status = status

    def number_of(self, recipe: str | None) -> int:
        """0 if it has none."""
        key = recipe, self._status and self._status.model  # a recipe has no number until it is taught
        if key != self._numbered[0]:
            self._numbered = key, self._look_up(recipe)
        return self._numbered[1]

    def close(self) -> None:
        self._writer.shutdown()
        if self._recipe_order:
            self._recipe_order.abandon()
        self._waiter.shutdown()

    def _attempt(
        self, answer: Future[bool], before: Status | None, recipe: str | int | None, lot: str | None, feed: bool
    ) -> None:
        try:
            written = _succeeds(lambda: self._write(before, recipe, lot, feed))
        finally:
            self._room.release()
        if written and recipe is not None and (order := self._recipe_order):
            self._waiter.submit(lambda: answer.set_result(_succeeds(order.wait)))
        else:
            answer.set_result(written)

    def _write(self, before: Status | None, recipe: str | int | None, lot: str | None, learning_feed: bool) -> None:
        if not self._config.allow_orders:
            raise InputError("plc.allow_orders is false.")
        lot = None if lot is None else line_settings.clean_name(lot)
        if recipe is not None:
            order = RecipeOrder(self._name_of(recipe), lambda: self._status, before)
            order.place()
            if self._recipe_order:
                self._recipe_order.abandon()
            self._recipe_order = order
            log.info("The PLC chose the recipe %r.", order.name)
        if lot is not None:
            line_settings.start_lot(lot)
            log.info("The PLC started the lot %r.", lot)
        if learning_feed:
            allow_learning_feed()
            log.info("The PLC allowed the learning feed.")

    def _name_of(self, recipe: str | int) -> str:
        if isinstance(recipe, str):
            return line_settings.clean_name(recipe)
        known = line_settings.numbered_recipes(self._config.recipes)
        if recipe not in known:
            raise InputError(f"There is no recipe number {recipe}. Choose from {known}.")
        return known[recipe]

    def _look_up(self, recipe: str | None) -> int:
        try:
            known = line_settings.numbered_recipes(self._config.recipes)
        except (LimelineError, OSError) as error:
            log.error("The PLC is shown no recipe number. %s", error)
            return 0
        return next((number for number, name in known.items() if name == recipe), 0)


def _succeeds(work: Callable[[], None]) -> bool:
    """Whatever goes wrong, the PLC gets its answer."""
    try:
        work()
    except Exception as error:
        unexpected = not isinstance(error, LimelineError | OSError)
        log.warning("Refused the PLC's order: %s", first_line(error), exc_info=unexpected)
        return False
    return True
