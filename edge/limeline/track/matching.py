"""Which of the objects seen is which of those expected. A box is left, top, right, bottom."""

import numpy as np

_MATCH, _WITHIN = 0.2, 0.6


class Overlaps:
    """For each pair of an expected and a seen box, their common area as shares of their union and of each."""

    def __init__(self, expected: np.ndarray, seen: np.ndarray, frame_px: tuple[int, int]) -> None:
        ours, theirs = (np.clip(boxes, 0, frame_px * 2).T.astype(np.float32, order="C") for boxes in (expected, seen))
        width, height = (
            np.minimum.outer(ours[n + 2], theirs[n + 2]) - np.maximum.outer(ours[n], theirs[n]) for n in (0, 1)
        )
        self.rows, self.columns = np.nonzero((width > 0) & (height > 0))
        common = width[self.rows, self.columns] * height[self.rows, self.columns]
        our_area, their_area = _area(ours)[self.rows], _area(theirs)[self.columns]
        self.of_union = common / (our_area + their_area - common)
        self.of_expected, self.of_seen = common / our_area, common / their_area

    def best_pairs(self, bonus: np.ndarray) -> dict[int, int]:
        """Objects on a belt do not overlap, so taking the best pair first is as good as solving an assignment."""
        near = np.flatnonzero((self.of_union > _MATCH) | (np.maximum(self.of_expected, self.of_seen) > _WITHIN))
        order = near[np.argsort(-self.of_union[near] - bonus[self.rows[near]], kind="stable")]
        pairs: dict[int, int] = {}
        taken = set()
        for row, column in zip(self.rows[order].tolist(), self.columns[order].tolist(), strict=True):
            if row not in pairs and column not in taken:
                pairs[row] = column
                taken.add(column)
        return pairs

    def covered(self) -> dict[int, int]:
        """For each expected box that lies mostly in a seen one, which that is."""
        mostly = self.of_expected > _WITHIN
        return dict(zip(self.rows[mostly].tolist(), self.columns[mostly].tolist(), strict=True))

    def pieces(self) -> dict[int, int]:
        """For each seen box that lies mostly in an expected one, which that is."""
        mostly = self.of_seen > _WITHIN
        return dict(zip(self.columns[mostly].tolist(), self.rows[mostly].tolist(), strict=True))


def _area(boxes: np.ndarray) -> np.ndarray:
    return (boxes[2] - boxes[0]) * (boxes[3] - boxes[1])
