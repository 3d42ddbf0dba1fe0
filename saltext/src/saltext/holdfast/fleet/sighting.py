"""What one master makes of one minion."""

import json
from dataclasses import dataclass, field
from typing import Any

from .word import STOPS

UP, DOWN, UNKNOWN = "up", "down", "unknown"
STATES = (UP, DOWN, UNKNOWN)
AGENT, STOCK = "holdfast", "salt-minion"
KINDS = (AGENT, STOCK)

SILENT, CLOSED = "silent", "closed"
DOWN_REASONS = (SILENT, CLOSED, *STOPS)
MASTER_DOWN, MASTER_CUT_OFF, MASTER_STALLED = "master_down", "master_cut_off", "master_stalled"
EXCUSES = (MASTER_DOWN, MASTER_CUT_OFF, MASTER_STALLED)
MOVED, UNSEEN, NO_AGENT, NEVER_HEARD = "moved", "unseen", "no_agent", "never_heard"
UNKNOWN_REASONS = (*EXCUSES, MOVED, UNSEEN, NO_AGENT, NEVER_HEARD)
DUPLICATE = "duplicate"
UP_REASONS = ("startup", "reconnect", "failover", "failback", "address_changed", DUPLICATE)
REASONS = (*UP_REASONS, *DOWN_REASONS, *UNKNOWN_REASONS)


@dataclass(frozen=True)
class Sighting:
    state: str
    reason: str
    since: float
    heard: float  # its last sign of life, as of the last change
    kind: str = AGENT
    detail: str | None = None
    address: str | None = None
    is_followed: bool = False  # its connection is on this master
    limit: float = 0  # the silence that counts
    has_alternatives: bool = False
    answers_roll_call: bool = False  # holdfast 0.1.0 does not
    facts: dict[str, Any] = field(default_factory=dict)
    account: dict[str, Any] | None = None
    # Each daemon that is up under this id: its `address`, and from when that is `certain`.
    daemons: dict[str, dict[str, Any]] = field(default_factory=dict)
    # The last sequence number of its recent runs, so that no word counts twice.
    sequences: dict[str, int] = field(default_factory=dict)

    def encode(self) -> str:
        return json.dumps(vars(self), separators=(",", ":"))

    @classmethod
    def decode(cls, text: str) -> "Sighting":
        return cls(**json.loads(text))
