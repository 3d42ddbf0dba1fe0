"""Waiting on conditions. Deadlines are generous: they end a failed test and measure nothing."""

import os
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

DEADLINE = float(os.environ.get("HOLDFAST_DEADLINE", 120))


def wait_until(
    condition: Callable[[], T | None], what: str = "a condition", timeout: float = DEADLINE
) -> T:
    """Return the first true value of `condition`, asking less and less often."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s in vain for {what}")
        time.sleep(pause)
        pause = min(pause * 1.3, 0.2)
    return value


def holds_for(condition: Callable[[], object], what: str, seconds: float) -> None:
    """Fail as soon as `condition` is false, within the next `seconds`."""
    deadline = time.monotonic() + seconds
    while condition():
        if time.monotonic() > deadline:
            return
        time.sleep(0.1)
    raise AssertionError(f"no longer true: {what}")
