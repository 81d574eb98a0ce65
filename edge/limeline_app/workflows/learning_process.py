"""Learns a belt in a process of its own, so that a live line goes on reporting, and gets its memory back.

The survey goes in as an archive on standard input. Each step comes out as a line of JSON, and then the belt.
"""

import base64
import io
import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from limeline.errors import Fault, InputError, LimelineError, NothingToLearn, first_line
from limeline.messages import LearningStep
from limeline.process.progress import Progress, no_progress
from limeline.segment.belt import Belt
from limeline.segment.survey import FramePair, Pointer, Survey
from limeline_app.terminal.logs import set_up_logs

WATCHED_SHARE = 0.25
# For each thing that learning says that it is doing: its step, and the shares of the whole at its start and end.
_STEPS: dict[str, tuple[LearningStep, float, float]] = {
    "Watching the belt": ("watching", 0.0, WATCHED_SHARE),
    "Outlining objects": ("outlining", WATCHED_SHARE, 0.5),
    "First fit": ("outlining", 0.5, 0.55),
    "Checking outlines": ("outlining", 0.55, 0.7),
    "Fitting the belt": ("fitting", 0.7, 1.0),
}
Report = Callable[[LearningStep, float], None]


def reporting(report: Report, shown: Progress = no_progress) -> Progress:
    """Learning's progress, also told as a step and a share of the whole."""

    def progress(items: Iterable[Any], description: str, total: int | None) -> Iterator[Any]:
        step, start, end = _STEPS[description]
        for done, item in enumerate(shown(items, description, total)):
            if done % ((total or 0) // 20 + 1) == 0:
                report(step, round(start + (end - start) * done / total if total else start, 2))
            yield item

    return progress


class LearningProcess:
    def __init__(self, survey: Survey, pointer: Pointer | None) -> None:
        self.progress: tuple[LearningStep, float] = "outlining", WATCHED_SHARE
        self.result: Belt | LimelineError | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._cancelled = False
        threading.Thread(target=self._run, args=(survey, pointer), daemon=True).start()

    def cancel(self) -> None:
        self._cancelled = True
        if self._process:
            self._process.kill()

    def _run(self, survey: Survey, pointer: Pointer | None) -> None:
        result: Belt | LimelineError = Fault("Learning the belt was stopped from outside. Check the box's memory.")
        try:
            command = [sys.executable, "-m", __name__]
            with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as self._process:
                assert self._process.stdin and self._process.stdout
                self._process.stdin.write(b"" if self._cancelled else _packed(survey, pointer))
                self._process.stdin.close()
                for line in map(json.loads, self._process.stdout):
                    if "step" in line:
                        self.progress = line["step"], line["share"]
                    elif "belt" in line:
                        result = Belt.from_bytes(base64.b64decode(line["belt"]))
                    else:
                        result = (NothingToLearn if line["no_fruit"] else InputError)(line["error"])
        except (OSError, ValueError) as error:
            result = Fault(f"The belt could not be learnt: {first_line(error)}. Check the box's memory.")
        self.result = result


def _packed(survey: Survey, pointer: Pointer | None) -> bytes:
    pairs, content = survey.pairs, io.BytesIO()
    arrays: dict[str, Any] = {"frame_px": survey.frame_px, "gaps_s": [pair.gap_s for pair in pairs]}
    arrays |= {"images": [pair.image for pair in pairs], "later": [pair.later for pair in pairs]}
    np.savez(content, **arrays, **(vars(pointer) if pointer else {}))
    return content.getvalue()


def main() -> None:
    set_up_logs("edge-run")
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and edge-run ends us
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # if it was killed, our next line does
    os.nice(5)
    if not (content := sys.stdin.buffer.read()):
        return
    from limeline_trainer.belt.learn import learn_belt

    def say(**fields: Any) -> None:
        print(json.dumps(fields), flush=True)

    with np.load(io.BytesIO(content), allow_pickle=False) as file:
        pairs = [FramePair(0, *each, 0) for each in zip(file["images"], file["later"], file["gaps_s"], strict=True)]
        pointer = Pointer(file["picture"], tuple(file["point"])) if "point" in file else None
        width, height = file["frame_px"].tolist()
    del content
    try:
        belt = learn_belt(pairs, (width, height), pointer, reporting(lambda step, share: say(step=step, share=share)))
        say(belt=base64.b64encode(belt.to_bytes()).decode())
    except LimelineError as error:
        say(error=str(error), no_fruit=isinstance(error, NothingToLearn))


if __name__ == "__main__":
    main()
