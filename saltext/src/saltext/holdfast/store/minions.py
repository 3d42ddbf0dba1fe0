"""What is known of each minion, and when to try it next. Lives beside the deliveries.

The master that heard a minion last holds the lease on it, and alone sends to it.
"""

from dataclasses import astuple, dataclass

from .database import Database
from .states import ACKNOWLEDGED, WAITING

AT_ONCE = 0.0  # sorts a minion that has just spoken before those that are merely retried
MAX_TRIES = 8  # unanswered sends, after which a minion is tried only seldom
_TRIES_AFTER_RESTART = 4


@dataclass(frozen=True)
class Minion:
    id: str
    is_agent: int
    has_signed: int  # at any time, so it may be an agent still
    master: str
    heard: float
    tries: int
    due: float | None


class Minions:
    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, minion: str) -> Minion | None:
        row = self._db.row("SELECT * FROM holdfast_minions WHERE id = ?", minion)
        return Minion(*row) if row else None

    def heard_since(self, time: float) -> dict[str, float]:
        rows = self._db.rows("SELECT id, heard FROM holdfast_minions WHERE heard > ?", time)
        return {row[0]: row[1] for row in rows}

    def put(self, minion: Minion) -> None:
        self._db.run(
            "INSERT INTO holdfast_minions VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE"
            " SET is_agent = excluded.is_agent, has_signed = excluded.has_signed,"
            " master = excluded.master, heard = excluded.heard, tries = excluded.tries,"
            " due = excluded.due",
            *astuple(minion),
        )

    def due(self, master: str, now: float, limit: int) -> list[Minion]:
        rows = self._db.rows(
            "SELECT * FROM holdfast_minions WHERE master = ? AND due <= ? ORDER BY due LIMIT ?",
            *(master, now, limit),
        )
        return [Minion(*row) for row in rows]

    def next_due(self, master: str) -> float | None:
        due: float | None = self._db.value(
            "SELECT MIN(due) FROM holdfast_minions WHERE master = ? AND due IS NOT NULL", master
        )
        return due

    def expect_answers(self, job: int, due: float) -> None:
        """Look at the job's agents at that time, in case the publish missed them unnoticed.

        Those that were given up on too: one whose hello was lost holds the new job back.
        """
        self._db.run(
            "UPDATE holdfast_minions SET due = ? WHERE (due IS NULL OR (due > ? AND"
            f" tries IN (0, {MAX_TRIES})))"
            " AND is_agent = 1 AND id IN (SELECT minion FROM holdfast_deliveries WHERE job = ?)",
            *(due, due, job),
        )

    def retry_abandoned(self, master: str, now: float) -> None:
        """Try agents that were given up on: their hellos may have come while nobody listened."""
        self._db.run(
            "UPDATE holdfast_minions SET due = ?, tries = CASE WHEN tries > ? THEN ? ELSE tries END"
            " WHERE master = ? AND is_agent = 1 AND EXISTS (SELECT 1 FROM holdfast_deliveries"
            " WHERE minion = holdfast_minions.id AND state IN (?, ?))",
            *(now, *[MAX_TRIES - _TRIES_AFTER_RESTART] * 2, master, WAITING, ACKNOWLEDGED),
        )

    def prune(self, before: float) -> None:
        self._db.run("DELETE FROM holdfast_minions WHERE heard < ?", before)
