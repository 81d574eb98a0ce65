"""A word that the line can say must be on the page in both languages."""

import re
from pathlib import Path
from typing import get_args

import limeline
import limeline_trainer
from limeline.capture.light import PROBLEMS
from limeline.decide.sizing import LIMIT_REASONS
from limeline.messages import Alarm, LearningStep, State, Verdict
from limeline_app.web.pages import FOLDER, read_words

EDGE, TRAINER = Path(limeline.__file__).parent, Path(limeline_trainer.__file__).parent


def found(pattern, folder, files="**/*.py"):
    words = {word for path in folder.glob(files) for word in re.findall(pattern, path.read_text("utf-8"))}
    assert words, pattern
    return words


def test_every_state_fault_reason_and_alarm_has_its_words():
    causes = {
        *PROBLEMS,
        *get_args(State),
        "source_failed",
        "engine_failed",
        "view_blocked",
        "frames_missed",
        "collecting",
        "fitting",
        "learning_belt",
        "belt_changed",
        "belt_not_learnt",
    }
    causes |= found(r'"(camera_[a-z]+)"', EDGE / "capture") | {"status_silent"}
    causes |= found(r'_held\["(\w+)"\]', EDGE, "link.py")
    reasons = {*LIMIT_REASONS} | found(r'reason="(\w+)"', TRAINER) | found(r'reason="(\w+)"', EDGE, "decide/sizing.py")
    reasons |= found(r'uninspected\("(\w+)"', EDGE) | {"too_few_views"}
    kinds = {"state": get_args(State), "verdict": get_args(Verdict), "alarm": get_args(Alarm)}
    kinds |= {"cause": causes - {"running"}, "reason": reasons, "learning": get_args(LearningStep)}
    wanted = {f"{kind}.{word}" for kind, words in kinds.items() for word in words}
    wanted |= found(r'\bsay\("([\w.]+)"', FOLDER, "static/*.js")
    assert not wanted - set(read_words("es"))


def test_both_languages_fill_the_same_blanks():
    english, spanish = read_words("en"), read_words("es")
    for key, text in english.items():
        assert spanish[key] and set(re.findall(r"{\w+}", text)) == set(re.findall(r"{\w+}", spanish[key])), key
