"""Draws a worker's arm, which comes in from the side of the belt and moves to and fro."""

import cmath
import math
from dataclasses import dataclass

import cv2
import numpy as np

from limeline.sim.layout import Layout
from limeline.sim.streams import Stream, random_for

_SKIN, _SLEEVE, _CUFF = (120, 152, 208), (120, 72, 58), (170, 130, 112)
_REACHING_S = 0.6  # to come in, and to go out
_SLIVER = 0.13  # of a fruit's length: the most that an arm beside the belt hides
_SHADOW_DEPTH = 0.3


@dataclass(frozen=True)
class _Limb:
    """A line with round ends. Its points are `along + across * 1j`."""

    start: complex
    end: complex
    radius: float
    colour: tuple[int, int, int]


# In fruit lengths, pointing along the real axis, with the fingertips at 0.
_LIMBS = [
    _Limb(-0.7 - 0.22j, -0.24 - 0.28j, 0.075, _SKIN),  # four fingers
    _Limb(-0.7 - 0.08j, -0.12 - 0.1j, 0.075, _SKIN),
    _Limb(-0.7 + 0.06j, -0.08 + 0.08j, 0.075, _SKIN),
    _Limb(-0.7 + 0.2j, -0.15 + 0.26j, 0.075, _SKIN),
    _Limb(-1.0 - 0.15j, -0.66 - 0.42j, 0.085, _SKIN),  # thumb
    _Limb(-0.92, -0.72, 0.32, _SKIN),  # palm
    _Limb(-1.6, -1.0, 0.23, _SKIN),  # wrist
    _Limb(-2.2, -1.6, 0.27, _SKIN),  # forearm
    _Limb(-2.4, -2.25, 0.35, _CUFF),
    _Limb(-200, -2.5, 0.39, _SLEEVE),
]


class Arm:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._phases = random_for(layout.config, Stream.ARM).uniform(0, 2 * math.pi, 3)

    def paint(self, canvas: np.ndarray, frame: int) -> None:
        limbs = self._limbs(frame)
        if not limbs:
            return
        colours, cover = np.zeros_like(canvas), self._cover(limbs)
        for limb in limbs:
            _draw(colours, limb, limb.colour, grow_px=2)
        softness = self._layout.config.fruit_px // 4 | 1
        alpha = cover.astype(np.float32) / 255
        soft = cv2.blur(alpha, (softness, softness))
        # The weights sum to less than 1 at the arm's round edge and in its shadow, and black makes up the rest.
        arm, belt = alpha * (0.45 + 0.55 * soft), (1 - alpha) * (1 - 2 * _SHADOW_DEPTH * soft)
        light = cv2.merge([cv2.convertScaleAbs(arm + belt, alpha=255)] * 3)
        cv2.multiply(cv2.blendLinear(colours, canvas, arm, belt), light, canvas, scale=1 / 255)

    def cover(self, frame: int) -> np.ndarray | None:
        """How much of each pixel of the canvas it hides, up to 255. None while it is away."""
        limbs = self._limbs(frame)
        return self._cover(limbs) if limbs else None

    def _cover(self, limbs: list[_Limb]) -> np.ndarray:
        cover = np.zeros(self._layout.viewpoint.canvas_shape, np.uint8)
        for limb in limbs:
            _draw(cover, limb, 255)
        return cover

    def _limbs(self, frame: int) -> list[_Limb]:
        """In the pixels of the canvas."""
        layout, config, view = self._layout, self._layout.config, self._layout.viewpoint
        if config.arm == "none":
            return []
        since_s = layout.motion.time_s(frame) - config.arm_from_s
        left_s = math.inf if config.arm_for_s is None else config.arm_for_s - since_s
        arrived = min(since_s / _REACHING_S, left_s / _REACHING_S, 1)
        if arrived <= 0:
            return []
        sweep, stretch, swing = np.sin(2 * math.pi * since_s / np.array([2.9, 1.7, 2.3]) + self._phases).tolist()
        if config.arm == "over":
            angle = math.pi / 2 + 0.25 * swing
            reach_px = (0.67 + 0.05 * stretch) * layout.breadth_px
        else:
            angle = 0.16 + 0.05 * swing  # nearly along the rail
            margin_px = min(layout.fruit_from_px, layout.rail_px + config.fruit_px)
            reach_px = margin_px + (_SLIVER - 0.04 * (1 + stretch)) * config.fruit_px
        turn = cmath.rect(config.fruit_px, angle)
        lowest_px = max((limb.end * turn).imag + limb.radius * config.fruit_px for limb in _LIMBS)
        along_px = (0.55 + 0.17 * sweep) * layout.length_px - view.left_px
        across_px = (reach_px - view.top_px) * math.sin(arrived * math.pi / 2) - lowest_px
        tip = complex(along_px, across_px)
        return [
            _Limb(tip + limb.start * turn, tip + limb.end * turn, limb.radius * config.fruit_px, limb.colour)
            for limb in _LIMBS
        ]


def _draw(image: np.ndarray, limb: _Limb, colour: int | tuple[int, int, int], grow_px: int = 0) -> None:
    start, end = ((round(point.real), round(point.imag)) for point in (limb.start, limb.end))
    cv2.line(image, start, end, colour, round(2 * limb.radius) + 2 * grow_px, cv2.LINE_AA)
