"""What is known of a job on one minion."""

from dataclasses import dataclass
from typing import Any

from .. import times

SUCCEEDED, FAILED, WAITING, RUNNING = "succeeded", "failed", "waiting", "running"
EXPIRED, CANCELLED, SKIPPED, REFUSED = "expired", "cancelled", "skipped", "refused"
WORST_FIRST = (FAILED, REFUSED, EXPIRED, CANCELLED, SKIPPED, RUNNING, WAITING, SUCCEEDED)
NO_RESULT = "it ended without a result"


@dataclass(frozen=True)
class Entry:
    outcome: str
    time: float
    detail: str | None = None
    retcode: int | None = None
    replaced_by: str | None = None

    @property
    def is_open(self) -> bool:
        return self.outcome in (WAITING, RUNNING)

    def shown(self) -> dict[str, Any]:
        fields = vars(self) | {"time": times.utc(self.time)}
        return {key: value for key, value in fields.items() if value is not None}
