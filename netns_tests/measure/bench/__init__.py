"""holdfast beside salt-minion, on the same work in the same run.

A section is a module in sections/ whose docstring's first line describes it, and whose
`measure(repeats)` yields Rows.
"""

from .meters import (
    cpu_seconds,
    first_answers,
    memory_mib,
    minion_with_everything_on,
    progress,
    quiet_master,
    quiet_minion,
    wait_idle,
)
from .row import SALT, Row

__all__ = [
    "SALT",
    "Row",
    "cpu_seconds",
    "first_answers",
    "memory_mib",
    "minion_with_everything_on",
    "progress",
    "quiet_master",
    "quiet_minion",
    "wait_idle",
]
