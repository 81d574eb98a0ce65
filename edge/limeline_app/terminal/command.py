"""What all commands share: logging, one-line errors, exit statuses and common options."""

import logging
import math
import os
import re
import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import click

from limeline.errors import LimelineError, first_line
from limeline.process import threads
from limeline_app.terminal.logs import set_up_logs

log = logging.getLogger("limeline")
PATH = click.Path(path_type=Path)
EXISTING = click.Path(path_type=Path, exists=True)
_THREAD_DIED = "A part of the program failed, as logged above. Start it again, and report that log."

# Libraries read these as they load.
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",  # or its spinning threads fight the loop for cores
    "OPENCV_FOR_THREADS_NUM": "1",
    "OPENCV_LOG_LEVEL": "SILENT",  # these two would print a camera's URL, password and all
    "OPENCV_FFMPEG_LOGLEVEL": "-8",
    "NUMBA_DISABLE_JIT": "1",  # rembg would spend 40 s compiling alpha matting, which we never use
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_VERBOSITY": "error",
}


class Command(click.Command):
    def main(self, args: Any = None, **kwargs: Any) -> NoReturn:  # type: ignore[override]
        for name, value in _ENVIRONMENT.items():
            os.environ.setdefault(name, value)
        set_up_logs(Path(sys.argv[0]).name)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        threads.watch_threads()
        try:
            status = super().main(args, standalone_mode=False, **kwargs)
        except click.UsageError as error:
            _fail(f"{error.format_message().rstrip('.')}. See --help.", 2)
        except LimelineError as error:
            _fail(str(error), error.exit_status)
        except OSError as error:
            _fail(f"{error.filename or 'A file'}: {first_line(error)}. Check the path and the disk.", 1)
        except click.Abort:
            _fail(_THREAD_DIED if threads.died else "Interrupted.", 1)
        if threads.died:
            _fail(_THREAD_DIED, 1)
        sys.exit(status)


def command(*examples: str) -> Callable[[Callable[..., Any]], click.Command]:
    epilog = "\b\nExamples:\n" + "\n".join(f"  {example}" for example in examples)
    settings = {"help_option_names": ["-h", "--help"], "max_content_width": 110, "show_default": True}
    return click.command(cls=Command, epilog=epilog, context_settings=settings)


def stop_on_signals() -> threading.Event:
    """From now on Ctrl-C and SIGTERM set this event, and the command ends in its own time."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop


class Rate(click.ParamType):
    """A share, typed as 0.02 or 2%."""

    name = "rate"

    def __init__(self, low: float = 0, high: float = 0.5, example: int = 2) -> None:
        self._low, self._high, self._example = low, high, example

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        text = str(value).strip().replace(",", ".")
        try:
            rate = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        except ValueError:
            rate = math.nan
        if not self._low < rate < self._high:
            advice = f"Write {self._example}% as {self._example / 100} or as {self._example}%"
            self.fail(f"{value!r} is not a share between {self._low} and {self._high}. {advice}", param, ctx)
        return rate


class Positive(click.ParamType):
    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if not 0 < (number := click.FLOAT.convert(value, param, ctx)) < math.inf:
            self.fail(f"{value!r} is not a number above 0", param, ctx)
        return number


class Address(click.ParamType):
    name = "HOST:PORT"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        from limeline.config.address import split_address

        try:
            split_address(value)
        except ValueError as error:
            self.fail(f"{value!r} is not an address: {error}", param, ctx)
        return value


class Point(click.ParamType):
    name = "FRAME,X,Y"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple[int, float, float]:
        found = re.fullmatch(r"\s*([0-9]{1,9})" + r"\s*,\s*([0-9]{1,6}(?:\.[0-9]+)?)" * 2 + r"\s*", value)
        if not found:
            self.fail(f"{value[:40]!r} is not a frame and a point in it. Write it as 120,310,240", param, ctx)
        return int(found[1]), float(found[2]), float(found[3])


POSITIVE, ADDRESS, POINT = Positive(), Address(), Point()


def model_folder(model: Path | None, recipe: str | None = None) -> Path:
    """The folder that was named, or else the recipe's, or else the active recipe's."""
    from limeline.state.line_settings import active_model_folder, recipe_folder

    if model and recipe is not None:
        raise click.UsageError("Give a model folder or a recipe, not both")
    return model or (active_model_folder() if recipe is None else recipe_folder(recipe))


def _fail(message: str, status: int) -> NoReturn:
    log.error("Error: %s", " ".join(message.split()))
    sys.exit(status)


model_option = click.option("--model", type=PATH, help="The model folder.  [default: the active model]")
recipe_option = click.option("--recipe", metavar="NAME", help="A named model in the state folder.")
marked_option = click.option("--marked", is_flag=True, help="Add the stored fruit that were marked good or bad.")
yes_option = click.option("--yes", is_flag=True, help="Agree to whatever would be asked.")
report_option = click.option("--report", type=PATH, metavar="FILE.html", help="Write a report with pictures.")
json_option = click.option("--json", "json_path", type=PATH, metavar="FILE", help="Also write the figures here.")
config_option = click.option("--config", type=PATH, metavar="FILE.toml", help="The configuration file.")
jsonl_option = click.option("--jsonl", metavar="FILE", help="Write JSON Lines here, or to standard output with -.")
subscribe_option = click.option(
    "--subscribe", metavar="ENDPOINT", help="Where edge-run publishes.  [default: tcp://127.0.0.1:5555]"
)
backend_option = click.option(
    "--backend",
    type=click.Choice(["auto", "onnxruntime", "tensorrt"]),
    default="auto",
    help="auto takes the GPU where it works.",
)
segmenter_option = click.option(
    "--segmenter",
    type=click.Choice(["belt", "rembg"]),
    help="What cuts fruit out of belt frames.  [default: as the model was taught, else belt]",
)
