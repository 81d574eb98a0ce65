"""From a survey of a belt to its belt model. It is seeded, so the same frames give the same model."""

import contextlib
from dataclasses import replace

import cv2
import numpy as np

from limeline.engine.cpu import OnnxRuntimeEngine
from limeline.errors import InputError, NothingToLearn
from limeline.process.progress import Progress, no_progress
from limeline.segment.belt import Belt, BeltFacts, Box
from limeline.segment.belt_model import BeltModel
from limeline.segment.detection import Detection
from limeline.segment.detector import OUTPUT, find_objects, working_size
from limeline.segment.look import glance, learn_look
from limeline.segment.scale import fitted, resized
from limeline.segment.shapes import evenly_spaced
from limeline.segment.survey import FramePair, Pointer
from limeline_trainer.belt.blind_spots import hidden_colours
from limeline_trainer.belt.candidates import Candidate, Spots, without_overlaps
from limeline_trainer.belt.choice import Choice, choose, with_stalks
from limeline_trainer.belt.extents import extents
from limeline_trainer.belt.footage import Footage
from limeline_trainer.belt.full_belt import bare_lessons, belt_under_the_fruit
from limeline_trainer.belt.labels import is_patterned, label
from limeline_trainer.belt.outlining import Outlined, outline_objects, strongest_teacher
from limeline_trainer.belt.scenes import Scenes
from limeline_trainer.belt.sprites import cut_out
from limeline_trainer.belt.student import Student
from limeline_trainer.belt.training import train

_FEWEST_PAIRS = 4
_PLAIN_STEPS, _FIRST_STEPS, _FINAL_STEPS = 700, 500, 2000
_SCENES_EACH_STEP = 1.6
_CHECKED_FRAMES, _CHECKED_GUESSES = 24, 420
_SMALLEST_FRUIT_PX, _CROWD = 10, 6
NOTHING_MOVES = "Nothing moves in the picture, so the belt cannot be learnt. Film it running, with fruit on it."


def study(
    pairs: list[FramePair], frame_px: tuple[int, int], pointer: Pointer | None = None, progress: Progress = no_progress
) -> tuple[Footage, Outlined]:
    """The teacher's part alone. Raises NothingToLearn, or InputError if it lacks weights."""
    if len(pairs) < _FEWEST_PAIRS:
        raise NothingToLearn(NOTHING_MOVES)
    size, spots = pairs[0].image.shape[1::-1], None
    if pointer:
        picture = cv2.resize(pointer.picture, size, interpolation=cv2.INTER_AREA)
        pairs, spots = (
            [*pairs, FramePair(-1, picture, picture, 0, 0)],
            Spots(len(pairs), np.array([pointer.point]) * size),
        )
    footage = Footage(pairs)
    if (guess := belt_under_the_fruit(footage)) is not None:
        footage.empty, footage.is_full = guess, True
    return footage, outline_objects(footage, size[0] / frame_px[0], spots, progress)


def learn_belt(
    pairs: list[FramePair], frame_px: tuple[int, int], pointer: Pointer | None = None, progress: Progress = no_progress
) -> Belt:
    footage, outlined = study(pairs, frame_px, pointer, progress)
    choice, rng = outlined.choice, np.random.default_rng(0)
    if choice.fruit_px < _SMALLEST_FRUIT_PX:
        raise NothingToLearn("The objects are too small in the picture. Move the camera closer, or set line.region.")
    lessons = _lessons(footage, choice, rng)
    patterned = is_patterned(lessons.frames) and not footage.is_full
    if patterned and not outlined.teacher:
        with contextlib.suppress(InputError):  # contrast alone has found most of the fruit, and may do
            outlined = replace(outlined, teacher=strongest_teacher(footage))
    if outlined.teacher:
        graph = _fit(lessons, _FIRST_STEPS, rng, progress, "First fit")
        choice = _check_guesses(footage, outlined, _detect(graph, footage.frames, choice), progress)
        lessons = _lessons(footage, choice, rng)
    steps = _FINAL_STEPS if outlined.teacher or patterned else _PLAIN_STEPS
    graph = _fit(lessons, steps, rng, progress, "Fitting the belt")

    images = footage.frames + footage.later
    found, scale = _detect(graph, images, choice), footage.size[0] / frame_px[0]
    visible, path = extents(found, choice, outlined.travel.course, footage.size)
    facts = BeltFacts(
        frame_px=frame_px,
        fruit_px=choice.fruit_px / scale,
        course=outlined.travel.course,
        visible=_in_source(visible, footage.size, frame_px),
        path=_in_source(path, footage.size, frame_px),
        hides=(),
        teacher=outlined.teacher.name if outlined.teacher else "contrast",
    )
    reference = lessons.frames[choice.objects[0].frame].image
    expected = OnnxRuntimeEngine(graph).run(reference[None], [OUTPUT])[0][0]
    look = learn_look([glance(*each, choice.fruit_px) for each in zip(images, found, strict=True)], footage.empty)
    belt = Belt(facts, graph, reference, expected, look, _picture(images, found))
    hides = hidden_colours(BeltModel(belt), lessons.frames, lessons.cutouts)
    return replace(belt, facts=facts.model_copy(update={"hides": hides}))


def _lessons(footage: Footage, choice: Choice, rng: np.random.Generator) -> Scenes:
    size = working_size(footage.size, choice.fruit_px)
    bare = bare_lessons(footage.empty, size, rng) if footage.is_full else []
    return Scenes(label(footage, choice, size) + bare, cut_out(footage, choice, rng), rng)


def _fit(lessons: Scenes, steps: int, rng: np.random.Generator, progress: Progress, doing: str) -> bytes:
    scenes = [lessons.draw() for _ in range(int(_SCENES_EACH_STEP * steps))]
    student = Student(np.array([scene.image for scene in scenes[:50]]), rng)
    train(student, scenes, progress(range(steps), doing, steps), steps, rng)
    return student.export(lessons.frames[0].image.shape[1::-1])


def _detect(graph: bytes, images: list[np.ndarray], choice: Choice) -> list[list[Detection]]:
    engine, size = OnnxRuntimeEngine(graph), images[0].shape[1::-1]
    chances = (engine.run(resized(x, working_size(size, choice.fruit_px))[None], [OUTPUT])[0][0] for x in images)
    return [find_objects(each, size, np.array([0, 0, *size])) for each in chances]


def _check_guesses(footage: Footage, outlined: Outlined, found: list[list[Detection]], progress: Progress) -> Choice:
    """The teacher looks at what the student has found beyond its lessons: objects that it missed, and shadows."""
    assert outlined.teacher is not None
    candidates, guesses = list(outlined.candidates), []
    for frame, detections in enumerate(found):
        known = [each for each in outlined.choice.objects + outlined.choice.scenery if each.frame == frame]
        whole = [Candidate(frame, evenly_spaced(each.outline, 64)) for each in detections if each.whole]
        whole = with_stalks(whole, footage.size) if len(whole) < _CROWD else whole
        guesses.append([guess for guess in whole if not any(_is_same(each, guess) for each in known)])
    order = np.random.default_rng(0).permutation([frame for frame, some in enumerate(guesses) if some]).tolist()
    budget = np.cumsum([len(guesses[frame]) for frame in order]) <= _CHECKED_GUESSES
    order = order[: min(_CHECKED_FRAMES, max(budget.sum(), 3))]
    for frame in progress(order, "Checking outlines", len(order)):
        candidates = outlined.teacher.outline(guesses[frame]) + candidates
    choice = outlined.travel.riders(choose(footage, without_overlaps(candidates), outlined.pointed_at))
    return choice if choice.objects else outlined.choice


def _is_same(known: Candidate, guess: Candidate) -> bool:
    return known.holds(guess.centre) and guess.diameter_px < 1.15 * known.diameter_px


def _in_source(box: np.ndarray, size: tuple[int, int], frame_px: tuple[int, int]) -> Box:
    left, top, right, bottom = (box / (size * 2) * (frame_px * 2)).tolist()
    return left, top, right, bottom


def _picture(images: list[np.ndarray], found: list[list[Detection]]) -> bytes:
    """Four frames with the student's outlines: the fullest of each quarter of the survey."""
    tiles = []
    for numbers in np.array_split(np.arange(len(images) // 2), 4):
        number = max(numbers, key=lambda each: len(found[each]))
        outlines = [np.rint(each.outline).astype(np.int32) for each in found[number]]
        tiles.append(fitted(cv2.polylines(images[number].copy(), outlines, True, (255, 0, 255), 2, cv2.LINE_AA), 640))
    return cv2.imencode(".jpg", np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])]))[1].tobytes()
