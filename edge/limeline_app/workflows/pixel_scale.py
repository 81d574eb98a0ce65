"""Millimetres for each pixel, from a printed target or from an object of known size."""

from collections.abc import Iterable

import cv2
import numpy as np

from limeline.capture.frame import Frame
from limeline.errors import InputError, NothingToLearn
from limeline.segment.shapes import roundness
from limeline.segment.survey import Survey
from limeline.state.line_settings import Scale

SQUARE_MM = 20
_SQUARES = (8, 5)
_MOST_TILT = 0.05
_MOVES = 150


def target_svg() -> str:
    """A chessboard that fits A4 and Letter paper."""
    width, height = ((count + 1) * SQUARE_MM for count in _SQUARES)
    squares = "".join(
        f'<rect x="{(x + 0.5) * SQUARE_MM}" y="{(y + 0.5) * SQUARE_MM}" width="{SQUARE_MM}" height="{SQUARE_MM}"/>'
        for x, y in np.ndindex(*_SQUARES)
        if (x + y) % 2 == 0
    )
    size = f'width="{width}mm" height="{height}mm" viewBox="0 0 {width} {height}"'
    paper = f'<rect width="{width}" height="{height}" fill="white"/>'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{paper}{squares}</svg>\n'


def from_target(frames: Iterable[Frame], square_mm: float) -> Scale:
    for frame in frames:
        found, corners = cv2.findChessboardCornersSB(frame.image, (_SQUARES[0] - 1, _SQUARES[1] - 1))
        if found:
            grid = corners.reshape(_SQUARES[1] - 1, _SQUARES[0] - 1, 2)
            sides = np.concatenate([np.linalg.norm(np.diff(grid, axis=n), axis=2).ravel() for n in (0, 1)])
            if sides.std() > _MOST_TILT * sides.mean():
                raise InputError("The target's squares differ in size. Lay it flat, square on to the camera.")
            return Scale(mm_per_px=square_mm / sides.mean(), frame_px=frame.image.shape[1::-1])
    raise InputError("The target was not found. Lay all of it in view, at the height of a fruit's middle.")


def from_object(frames: Iterable[Frame], diameter_mm: float) -> Scale:
    """From the first round thing that passes whole. One ball is enough for a teacher, so no belt model is needed."""
    from limeline_trainer.belt.learn import study

    survey = Survey.of(frames, _MOVES, until_stalled=True)
    no_ball = InputError("No round object passed. Send a ball of that size down the belt, with nothing before it.")
    try:
        footage, outlined = study(survey.pairs, survey.frame_px)
    except NothingToLearn as error:
        raise no_ball from error
    balls = sorted((each for each in outlined.choice.objects if roundness(each.outline) > 0.8), key=lambda x: x.frame)
    if not balls:
        raise no_ball
    views = [each.diameter_px for each in balls if abs(each.diameter_px / balls[0].diameter_px - 1) < 0.05]
    diameter_px = np.median(views) * survey.frame_px[0] / footage.size[0]
    return Scale(mm_per_px=diameter_mm / diameter_px, frame_px=survey.frame_px)
