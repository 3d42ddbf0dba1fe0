"""One measured figure, and what it is held to."""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

SALT = "salt-minion"


@dataclass(frozen=True)
class Row:
    """Less is better. There is a sample for each repeat; infinity means that it never finished."""

    name: str
    unit: str
    ours: Sequence[float]
    # What we are compared with, by name. The ratio is to the first.
    peers: Mapping[str, Sequence[float]] = field(default_factory=dict)
    max_ratio: float | None = None  # of the typical values
    limit: float | None = None  # on the worst sample
    note: str = ""
    chart: bool = False
    typical: Callable[[Sequence[float]], float] = statistics.median
    # Like max_ratio and limit, but a miss fails no run.
    aim_ratio: float | None = None
    aim_limit: float | None = None

    def __post_init__(self) -> None:
        assert self.ours and all(self.peers.values()), f"{self.name} lacks samples"
        has_ratio = self.max_ratio is not None or self.aim_ratio is not None
        assert self.peers or not has_ratio, f"{self.name} has nothing to be a ratio of"

    @property
    def ratio(self) -> float | None:
        if not self.peers:
            return None
        ours, theirs = self.typical(self.ours), self.typical(next(iter(self.peers.values())))
        return math.inf if math.isinf(ours) or theirs <= 0 else ours / theirs

    @property
    def met(self) -> bool | None:
        """None for a figure that has no must."""
        return self._within(self.max_ratio, self.limit)

    @property
    def aim_met(self) -> bool | None:
        return self._within(self.aim_ratio, self.aim_limit)

    def _within(self, ratio: float | None, limit: float | None) -> bool | None:
        checks = []
        if ratio is not None and self.ratio is not None:
            checks.append(self.ratio <= ratio)
        if limit is not None:
            checks.append(max(self.ours) <= limit)
        return all(checks) if checks else None
