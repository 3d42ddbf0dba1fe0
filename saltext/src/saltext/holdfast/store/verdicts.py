"""Which agents are to hear whether a job that they may hold is still wanted."""

from .database import Database
from .states import ACKNOWLEDGED, ASKING, CANCELLED, WRITTEN_OFF

# For so long, a job that was cancelled without an acknowledgement may be on its way to the agent.
_IN_FLIGHT_SECONDS = 10
# Each verdict goes to the whole fleet, so none is spent on a job that was last sent before this.
# An agent that has such a job says so, and is told then.
_LATELY_SECONDS = 600


class Verdicts:
    def __init__(self, db: Database) -> None:
        self._db = db

    def recalled(self, master: str, now: float) -> dict[str, list[str]]:
        """By jid, that master's agents which may have a cancelled job, and could still start it."""
        found: dict[str, list[str]] = {}
        for jid, minion in self._db.rows(
            "SELECT j.jid, d.minion FROM holdfast_deliveries d JOIN holdfast_jobs j ON j.id = d.job"
            " JOIN holdfast_minions m ON m.id = d.minion WHERE d.recalled IS NOT NULL"
            " AND (d.state = ? OR (d.state = ? AND (d.detail = ?"
            " OR (d.updated > ? AND COALESCE(d.sent_at, j.published) > ?))))"
            " AND j.deadline > ? AND m.master = ? AND m.is_agent = 1",
            *(ACKNOWLEDGED, CANCELLED, WRITTEN_OFF),
            *(now - _IN_FLIGHT_SECONDS, now - _LATELY_SECONDS, now, master),
        ):
            found.setdefault(jid, []).append(minion)
        return found

    def asking(self, master: str) -> list[tuple[str, str]]:
        """The jids that this master's agents have asked about, each with the agent."""
        rows = self._db.rows(
            "SELECT j.jid, d.minion FROM holdfast_deliveries d JOIN holdfast_jobs j ON j.id = d.job"
            " JOIN holdfast_minions m ON m.id = d.minion"
            f" WHERE d.detail = '{ASKING}' AND d.state = ? AND m.master = ?",
            *(ACKNOWLEDGED, master),
        )
        return [(jid, minion) for jid, minion in rows]
