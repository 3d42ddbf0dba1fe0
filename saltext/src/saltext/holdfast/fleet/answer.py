"""The answer to hellos: one publish for all, which says how large the fleet is and calls the roll.

Salt lets no extension reply to a request. The publish is aimed at no minion and names none, so
`salt-minion` ignores it, and its size does not grow with the fleet.
"""

import os
from collections.abc import Callable
from typing import Any

from .word import Word

_GAP_SECONDS = 10.0
# The hellos of minions that connected before anyone listened are lost. More than one call, since
# the publisher may be starting too.
_ROLL_CALLS = (1.0, 10.0, 30.0)
_TOLERANCE = 0.1
# From docs/fleet.md. Events that are asked of everyone may take a quarter of a core.
_SPREAD_SECONDS_EACH = 4 * 0.0065
_ARRIVAL_SECONDS_EACH = 0.14
_SLOWEST_RETURN_SECONDS = 45.0


class Answers:
    def __init__(self, workers: int) -> None:
        self.fleet_size = 0
        self._workers = max(workers, 1)
        self._listening_since = 0.0
        self._roll_calls: list[float] = []
        self._is_owed = False
        self._not_before = 0.0

    @property
    def grace(self) -> float:
        """The time in which a whole fleet is back and heard."""
        each = _SPREAD_SECONDS_EACH + 1.5 * _ARRIVAL_SECONDS_EACH / min(
            self._workers, os.cpu_count() or 1
        )
        return _SLOWEST_RETURN_SECONDS + each * self.fleet_size

    def begin_listening(self, now: float) -> None:
        self._listening_since = now
        self._roll_calls = [now + delay for delay in _ROLL_CALLS]

    def hear(self, word: Word) -> None:
        size, workers = word.fleet
        is_wrong = abs(size - self.fleet_size) > _TOLERANCE * self.fleet_size
        if word.run and (is_wrong or workers != self._workers):
            self._is_owed = True

    def due(self, now: float, misses_anyone: Callable[[], bool]) -> dict[str, Any] | None:
        """The publish, less its jid. `now` is monotonic."""
        is_roll_call = bool(self._roll_calls) and now >= self._roll_calls[0]
        if is_roll_call:
            del self._roll_calls[0]
        is_owed = self._is_owed and now >= self._not_before
        if not (is_owed or (is_roll_call and misses_anyone())):
            return None
        self._is_owed, self._not_before = False, now + _GAP_SECONDS
        answer = {
            "fleet_size": self.fleet_size,
            "workers": self._workers,
            "listening_seconds": now - self._listening_since,
            "spread_seconds": _SPREAD_SECONDS_EACH * self.fleet_size,
        }
        nobody = {"tgt": "0.0.0.0/32", "tgt_type": "ipcidr", "fun": "test.true", "arg": []}
        return {**nobody, "ret": "", "user": "holdfast", "holdfast_fleet": answer}
