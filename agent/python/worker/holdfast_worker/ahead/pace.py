"""How many questions may be under way beside the run's own.

The quickest answer so far shows the length of the line. Answers that all take much longer have
waited in a queue, at the master or on the link, and more questions would only lengthen it.
"""

from __future__ import annotations

import math

WIDEST = 16  # link/request_pool.h has as many connections for them
_FIRST = 4
# On a shorter line a question costs CPU and hardly any waiting, so a wrong guess is a plain loss.
_SHORT_LINE_SECONDS = 0.010
_LATE_FACTOR = 1.5
_LATE_MARGIN_SECONDS = 0.010


class Pace:
    def __init__(self) -> None:
        self._quickest = math.inf
        self._width = _FIRST
        self._late = 0

    @property
    def is_short_line(self) -> bool:
        return self._quickest < _SHORT_LINE_SECONDS

    @property
    def width(self) -> int:
        return 0 if self.is_short_line else self._width

    def answered(self, seconds: float, *, at_most: bool = False) -> None:
        """`at_most`: the answer was found waiting, and may have come much sooner."""
        self._quickest = min(self._quickest, seconds)
        if seconds <= self._quickest * _LATE_FACTOR + _LATE_MARGIN_SECONDS:
            self._width, self._late = min(self._width + 1, WIDEST), 0
        elif not at_most:
            self._late += 1
            # One round of late answers is no sign: a new connection begins with handshakes.
            if self._late > self._width:
                self._width, self._late = self._width // 2, 0

    def failed(self) -> None:
        self._width = self._late = 0
