"""How far the belt has moved between two frames, from the objects in each."""

import numpy as np

from limeline.segment.belt import BeltFacts

_MOST_WITNESSES, _OPTIONS_EACH = 24, 4
_LANDING, _SHAKE = 0.08, 0.45  # in diameters: how exactly a witness lands, and how far aside all may be thrown
_SIZE = 0.2  # how much its area may change, as a logarithm
_UNTESTED, _CONVINCING = 0.55, 0.3


def vote(known: np.ndarray, seen: np.ndarray, expected_px: float, also: list[float], facts: BeltFacts) -> float:
    """The move that carries most of the known objects onto seen ones. Rows are x, y and area, of whole objects.

    Evenly spaced fruit fit several moves, so the one nearest to `expected_px` wins, or else to one of `also`.
    """
    if not (len(known) and len(seen)):
        return expected_px
    known, fruit_px, axis = known[:: len(known) // _MOST_WITNESSES + 1], facts.fruit_px, facts.course.axis
    flow = facts.course.at(known[:, :2])
    along, across = split_along(seen[:, :2] - known[:, None, :2], flow[:, None])
    resized = np.log(seen[:, 2] / known[:, None, 2])
    alike = 1 / (1 + (resized / _SIZE) ** 2)
    scale_px = max(fruit_px, abs(expected_px), *map(abs, also))
    surprise = np.where((np.abs(across) < _SHAKE * fruit_px) & (alike > 0.15), np.abs(along - expected_px), np.inf)
    nearest = np.argsort(surprise, axis=1)[:, :_OPTIONS_EACH]
    moves, alike, surprise = (np.take_along_axis(x, nearest, 1) for x in (along + 1j * across, alike, surprise))
    tried = np.append(expected_px, moves[surprise < 1.3 * scale_px])

    options = tried.real
    misses = np.abs(moves - tried[:, None, None]) / (_LANDING * fruit_px + 0.015 * np.abs(options[:, None, None]))
    fits = (alike / (1 + misses**2)).max(axis=2)
    landing, reach = known[:, axis] + options[:, None] * flow[:, axis], 0.65 * np.sqrt(known[:, 2])
    stays = (landing - reach > facts.visible[axis]) & (landing + reach < facts.visible[2 + axis]) | (fits > 0.5)
    fit = ((fits * stays).sum(axis=1) + 0.5 * _UNTESTED) / (stays.sum(axis=1) + 0.5)
    change = np.abs(options[:, None] - [expected_px, *also]) / scale_px + [0, *[0.25] * len(also)]
    best = int((fit - 0.3 * change.min(axis=1) - 0.3 * np.abs(tried.imag) / fruit_px).argmax())
    return float(options[best]) if fit[best] > _CONVINCING else expected_px


def split_along(moves: np.ndarray, flow: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each move as the belt's travel that would explain it, and the pixels across the belt that are left over."""
    length = np.hypot(flow[..., 0], flow[..., 1])
    along = (moves[..., 0] * flow[..., 0] + moves[..., 1] * flow[..., 1]) / length**2
    return along, (moves[..., 0] * flow[..., 1] - moves[..., 1] * flow[..., 0]) / length


def typical(values: list[float], spread: float) -> float:
    """The mean of those near the median, which is more exact than the median and as hard to mislead."""
    middle = sorted(values)[len(values) // 2]
    near = [value for value in values if abs(value - middle) <= spread]
    return sum(near) / len(near)
