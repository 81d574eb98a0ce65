"""No thread dies in silence. It ends the process, which systemd starts again, unless the process says otherwise."""

import logging
import signal
import threading

from limeline.errors import first_line

log = logging.getLogger(__name__)
died: list[str] = []


def watch_threads(stop: bool = True) -> None:
    """With `stop`, as by SIGTERM. Without it, the caller must look at `died`."""

    def note(death: threading.ExceptHookArgs) -> None:
        name = death.thread.name if death.thread else "unknown"
        cause = f"{death.exc_type.__name__}: {first_line(death.exc_value or Exception())}"
        log.error("The thread %s has failed (%s).", name, cause, exc_info=death.exc_value)
        died.append(name)
        if stop:
            signal.raise_signal(signal.SIGTERM)

    threading.excepthook = note
