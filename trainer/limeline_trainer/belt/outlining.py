"""Finds the objects in the footage, with the least teacher that will do."""

import importlib.util
import logging
from dataclasses import dataclass

import numpy as np

from limeline.errors import InputError, NothingToLearn
from limeline.process.progress import Progress
from limeline_trainer.belt.candidates import Candidate, Spots, Teacher
from limeline_trainer.belt.choice import Choice, choose
from limeline_trainer.belt.course import Travel, find_course
from limeline_trainer.belt.footage import Footage
from limeline_trainer.belt.plain import rough_outlines
from limeline_trainer.belt.salient import Salient
from limeline_trainer.belt.sam import Sam
from limeline_trainer.belt.spots import find_spots

log = logging.getLogger(__name__)
_PLAIN, _PLAIN_ENOUGH = 0.88, 0.6  # how clean the rough outlines must be; the second where there are no weights
_EXPLORED_FRAMES, _ENOUGH_CANDIDATES = 14, 320
NO_OBJECT = (
    "No object was seen to ride the belt. Film fruit crossing the view, "
    "or point at one with --fruit-at FRAME,X,Y or on the page."
)


@dataclass(frozen=True)
class Outlined:
    candidates: list[Candidate]
    pointed_at: Candidate | None
    choice: Choice
    travel: Travel
    teacher: Teacher | None  # None if contrast with the belt was enough


def outline_objects(footage: Footage, scale: float, pointer: Spots | None, progress: Progress) -> Outlined:
    """A source pixel is `scale` of the footage's. `pointer` is a person's word on where one fruit is."""

    def attempt(candidates: list[Candidate], teacher: Teacher | None) -> Outlined | None:
        pointed_at = _pointed_at(candidates, pointer) if pointer else None
        choice = choose(footage, candidates, pointed_at)
        if not choice.objects or (pointer and not pointed_at):
            return None
        travel = find_course(footage, choice.objects, choice.fruit_px, scale)
        return Outlined(candidates, pointed_at, travel.riders(choice), travel, teacher) if travel else None

    rough = rough_outlines(footage)
    if rough.clean_share >= _PLAIN and (found := attempt(rough.found, None)):
        return found
    spots = find_spots(footage)
    if not (spots or pointer):
        raise NothingToLearn(NO_OBJECT)
    try:
        teacher = strongest_teacher(footage)
    except InputError as error:
        for outlines in (rough, rough_outlines(footage, faint=True)):
            if outlines.clean_share >= _PLAIN_ENOUGH and (found := attempt(outlines.found, None)):
                return found
        raise InputError(f"This belt is not plain, and needs a teacher. {error}") from error
    candidates = teacher.explore(Spots(pointer.frame, pointer.points.repeat(12, axis=0)), []) if pointer else []
    for each in progress(spots[:_EXPLORED_FRAMES], "Outlining objects", len(spots[:_EXPLORED_FRAMES])):
        if len(candidates) < _ENOUGH_CANDIDATES and not (pointer and each.frame == pointer.frame):
            candidates += teacher.explore(each, [guess for guess in rough.found if guess.frame == each.frame])
    if found := attempt(candidates, teacher) or attempt(rough.found, teacher):
        return found
    if pointer:
        raise NothingToLearn("No object that rides the belt is at that point. Point at the middle of a whole fruit.")
    raise NothingToLearn(NO_OBJECT)


def _pointed_at(candidates: list[Candidate], pointer: Spots) -> Candidate | None:
    return next((each for each in candidates if each.frame == pointer.frame and each.holds(pointer.points[0])), None)


def strongest_teacher(footage: Footage) -> Teacher:
    if importlib.util.find_spec("torch") and importlib.util.find_spec("transformers"):
        try:
            return Sam(footage)
        except InputError as error:
            teacher = Salient(footage, np.random.default_rng(0))
            log.warning("%s rembg teaches in its place.", error)
            return teacher
    return Salient(footage, np.random.default_rng(0))
