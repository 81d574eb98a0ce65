"""A fruit's extremes, packed: each float32 without its last byte or two.

The order is each figure's least, then each one's greatest. Thresholds bound the errors from above and the density,
which is the last figure, from below. So the errors' least values decide nothing, and keep two bytes. The rest keep
three, which is within 1 part in 65,000.
"""

import functools

import numpy as np

# Joining blobs gives a text of the same bytes, which the cast turns back.
UNPACKED = """CASE WHEN o.time_ms IS NULL OR p.extremes IS NULL THEN p.extremes ELSE (
        WITH RECURSIVE floats (at, width, bytes) AS (
            SELECT 1, 2 + (length(p.extremes) < 11), '' UNION ALL
            SELECT at + width, 2 + (at + width > 2 * (length(p.extremes) / 5 - 1)),
                bytes || substr(x'0000', width - 1) || substr(p.extremes, at, width)
            FROM floats WHERE at <= length(p.extremes)
        ) SELECT CAST(bytes AS BLOB) FROM floats WHERE at > length(p.extremes)
    ) END"""


def pack(extremes: np.ndarray) -> bytes:
    values = extremes.astype("<f4").ravel()
    kept = _kept_bytes(extremes.shape[1])
    half_of_the_last_place = np.where(kept[1::4], 1 << 7, 1 << 15).astype("<u4")
    bits = values.view("<u4") + half_of_the_last_place * np.isfinite(values)
    return bits.view(np.uint8)[kept].tobytes()


def unpack(packed: bytes, figures: int) -> np.ndarray:
    """Of many fruit, end to end."""
    kept = _kept_bytes(figures)
    rows = np.frombuffer(packed, np.uint8).reshape(-1, kept.sum())
    whole = np.zeros((len(rows), len(kept)), np.uint8)
    whole[:, kept] = rows
    return whole.view("<f4").reshape(-1, 2, figures)


@functools.cache
def _kept_bytes(figures: int) -> np.ndarray:
    short, long = [False, False, True, True], [False, True, True, True]
    return np.array(short * (figures - 1) + long * (figures + 1))
