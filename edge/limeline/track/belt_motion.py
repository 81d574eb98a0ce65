"""How far the belt has moved between two frames, from the boxes of the objects in each.

A box is left, top, right, bottom, and is infinite where the frame cuts it off.
"""

import numpy as np

GOOD_FIT = 0.6
_VOTERS, _NEIGHBOURS, _WITNESSES = 6, 6, 24


class View:
    """The frame, in which boxes are compared."""

    def __init__(self, width_px: int, height_px: int) -> None:
        self.size = np.array([width_px, height_px] * 2, np.float32)
        self.slack_px = 0.004 * max(width_px, height_px)
        self._pad = self.slack_px * np.array([-1, -1, 1, 1], np.float32)

    def clip(self, boxes: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(boxes, 0), self.size)

    def overlaps(self, expected: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each pair of boxes, their common area as a share of their union, of the first and of the second."""
        ours, theirs = (self.clip(boxes + self._pad).T.astype(np.float32, order="C") for boxes in (expected, seen))
        width, height = (
            np.minimum.outer(ours[n + 2], theirs[n + 2]) - np.maximum.outer(ours[n], theirs[n]) for n in (0, 1)
        )
        common = np.maximum(width, 0) * np.maximum(height, 0)
        our_area, their_area = _area(ours.T)[:, None] + 1e-6, _area(theirs.T) + 1e-6
        return common / (our_area + their_area - common), common / our_area, common / their_area

    def shift(self, known: np.ndarray, seen: np.ndarray, velocity: np.ndarray | None, frames: int) -> np.ndarray:
        """As predicted if that fits, or else the shift that fits best. `velocity` is in pixels a frame."""
        first, velocity = velocity is None, np.zeros(2) if velocity is None else velocity
        predicted, longer = velocity * frames, velocity * (frames + 1)  # the second if a frame was dropped unnoticed
        if not len(known) or not len(seen) or (not first and self._fit(known, seen, predicted) > GOOD_FIT):
            return predicted
        sizes = np.diff(self.clip(known).reshape(-1, 2, 2), axis=1).max(axis=(1, 2))
        reach = self.size.max() / 3 if first else max(sizes.max(), 2.2 * np.hypot(*predicted))
        options = [predicted, longer, 0 * predicted]
        # A box that the frame cuts off fits any shift, so it has a vote only while nothing better is known.
        trusted = [np.isfinite(boxes).all(axis=1) | first for boxes in (known, seen)]
        for box in known[trusted[0]][np.argsort(-sizes[trusted[0]])[:_VOTERS]]:
            moves = box_moves(box, seen[trusted[1]])
            moves = np.where(np.isnan(moves), predicted, moves)
            distance, off_axis = np.hypot(*(moves - predicted).T), np.abs(moves).min(axis=1)
            likely = np.flatnonzero((distance <= reach) & (off_axis <= 0.3 * np.abs(moves).max(axis=1) + 4))
            options += list(moves[likely[np.argsort(distance[likely])[:_NEIGHBOURS]]])
        scale = max(np.hypot(*predicted), sizes.max())

        def merit(shift: np.ndarray) -> float:
            """Evenly spaced fruit fit several shifts. The smallest change of speed wins."""
            change = min(np.hypot(*(shift - predicted)), np.hypot(*(shift - longer)) + 0.3 * scale / frames**2)
            return self._fit(known, seen, shift) - 0.2 * change / scale

        best = max(options, key=merit)
        # A mask that changes shape fits no shift well, and says nothing about the belt.
        return best if first or self._fit(known, seen, best) > GOOD_FIT else predicted

    def _fit(self, known: np.ndarray, seen: np.ndarray, shift: np.ndarray) -> float:
        """The mean overlap of the objects that this shift puts in both frames, each weighted by how much shows."""
        step, every = np.tile(shift, 2), max(len(known), len(seen)) // _WITNESSES + 1
        forward = self.overlaps(known[::every] + step, seen)[0]
        backward = forward if every == 1 else self.overlaps(known + step, seen[::every])[0]
        both = self.clip(np.vstack([self.clip(known[::every]) + step, self.clip(seen[::every]) - step]))
        weights = np.sqrt(_area(both))
        return float(weights @ np.append(forward.max(axis=1), backward.max(axis=0)) / (weights.sum() + self.slack_px))


def _area(boxes: np.ndarray) -> np.ndarray:
    return np.maximum(boxes[:, 2] - boxes[:, 0], 0) * np.maximum(boxes[:, 3] - boxes[:, 1], 0)


def box_moves(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """How far each box moved in x and y, by the edges that the frame does not cut. NaN if it cuts both."""
    with np.errstate(invalid="ignore"):
        edges = (after - before).reshape(-1, 2, 2)
        usable = np.isfinite(edges)
        return np.where(usable, edges, 0).sum(axis=1) / usable.sum(axis=1)
