"""How the belt is divided across its width."""

from limeline.config.vision import LineConfig


def lane_count(line: LineConfig) -> int:
    return len(line.lane_edges_px) + 1 if line.lane_edges_px else line.lanes or 1


def lane_edges(line: LineConfig, axis: int, shape: tuple[int, ...]) -> list[float]:
    """Where one lane ends and the next begins, in source pixels across the belt."""
    region, lanes = line.region or (0, 0, *shape[1::-1]), line.lanes or 1
    return list(line.lane_edges_px) or [region[1 - axis] + region[3 - axis] * n / lanes for n in range(1, lanes)]
