"""What a master's worker must know of the minions' lines, quickly, as it publishes a job.

`holdfast_tails` has the last open delivery of each minion. `holdfast_arrivals` is used only in a
shared database: it has each job from its publish until some master has made its deliveries.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from .cipher import Cipher
from .database import Database
from .states import ACKNOWLEDGED, HELD, REPLACED, WAITING

ARRIVALS_LOCK = 1
# For so long after its lifetime, a job that still runs keeps its place and its load.
OVERRUN_SECONDS = 86400.0
_FEW_MINIONS = 500


class Ahead(NamedTuple):
    """An open delivery that comes before another in its minion's line."""

    minion: str
    jid: str
    fun: str
    state: str
    is_agent: int


class Lines:
    def __init__(self, db: Database, cipher: Cipher) -> None:
        self._db = db
        self._cipher = cipher

    def tails(self, minions: Sequence[str] | None, serial: bool, now: float) -> dict[str, str]:
        """The jid that a new job must follow, for at least these minions, or for all.

        Stock minions are left out, since they cannot hold a job back.
        """
        few = minions if minions and len(minions) <= _FEW_MINIONS else ()
        only = f" AND t.minion IN ({','.join('?' * len(few))})" if few else ""
        return dict(
            self._db.rows(
                "SELECT t.minion, j.jid FROM holdfast_tails t JOIN holdfast_jobs j ON j.id = t.job"
                " LEFT JOIN holdfast_minions m ON m.id = t.minion"
                " WHERE COALESCE(m.has_signed, 1) = 1"
                f" AND (t.state != '{ACKNOWLEDGED}' OR (? = 1 AND j.deadline > ?)){only}",
                *(int(serial), now - OVERRUN_SECONDS, *few),
            )
        )

    def ahead_of(self, jid: str, now: float) -> list[Ahead]:
        """For each minion that the job still waits for, in the order of its line."""
        rows = self._db.rows(
            "SELECT d.minion, j.jid, j.fun, e.state, COALESCE(m.is_agent, 0) FROM holdfast_jobs own"
            " CROSS JOIN holdfast_deliveries d CROSS JOIN holdfast_deliveries e"
            " JOIN holdfast_jobs j ON j.id = e.job LEFT JOIN holdfast_minions m ON m.id = d.minion"
            f" WHERE own.jid = ? AND d.job = own.id AND d.state IN ('{WAITING}', '{HELD}')"
            " AND e.minion = d.minion AND e.place < d.place"
            f" AND e.state IN ('{WAITING}', '{HELD}', '{ACKNOWLEDGED}')"
            f" AND (j.deadline > ? OR (e.state = '{ACKNOWLEDGED}' AND j.deadline > ?))"
            " ORDER BY e.place",
            *(jid, now, now - OVERRUN_SECONDS),
        )
        return [Ahead(*row) for row in rows]

    def put_first(self, job: int, minion: str) -> None:
        """The move that follows mends the tail."""
        self._db.run(
            "UPDATE holdfast_deliveries SET place = (SELECT MIN(place) - 1 FROM holdfast_deliveries"
            " WHERE minion = ?) WHERE job = ? AND minion = ?",
            *(minion, job, minion),
        )

    def append(self, job: int) -> None:
        self._db.run(
            "INSERT INTO holdfast_tails SELECT minion, job, place, state FROM holdfast_deliveries"
            f" WHERE job = ? AND state != '{REPLACED}' ON CONFLICT (minion) DO UPDATE"
            " SET job = excluded.job, place = excluded.place, state = excluded.state"
            f" WHERE holdfast_tails.state = '{ACKNOWLEDGED}'"
            " OR holdfast_tails.place < excluded.place",
            job,
        )

    def follow_move(self, job: int, minion: str, state: str) -> None:
        """A job that runs is the tail only if none waits."""
        forget = "DELETE FROM holdfast_tails WHERE minion = ?"
        if state in (WAITING, HELD, ACKNOWLEDGED):
            self._db.run(forget, minion)
        elif not self._db.run(f"{forget} AND job = ?", minion, job):
            return
        self._db.run(
            "INSERT INTO holdfast_tails SELECT minion, job, place, state FROM holdfast_deliveries"
            f" WHERE minion = ? AND state IN ('{WAITING}', '{HELD}', '{ACKNOWLEDGED}')"
            f" ORDER BY state = '{ACKNOWLEDGED}', place DESC LIMIT 1",
            minion,
        )

    def prune(self) -> None:
        self._db.run("DELETE FROM holdfast_tails WHERE job NOT IN (SELECT id FROM holdfast_jobs)")

    def add_arrival(self, publish: dict[str, Any]) -> int:
        """Needs the arrivals' lock. Returns its place, which follows every earlier arrival's."""
        place = max(int(publish["published"] * 1e6), int(self._db.fact("place") or 0) + 1)
        self._db.set_fact("place", place)
        sealed = self._cipher.seal({**publish, "place": place}, "arrival")
        self._db.insert_new("holdfast_arrivals", [(publish["id"], place, sealed)])
        return place

    def arrivals(self, limit: int, newest_first: bool = False) -> list[int]:
        order = "DESC" if newest_first else "ASC"
        sql = f"SELECT job FROM holdfast_arrivals ORDER BY place {order} LIMIT ?"
        return [job for (job,) in self._db.rows(sql, limit)]

    def arrival(self, job: int) -> dict[str, Any] | None:
        sealed = self._db.value("SELECT sealed FROM holdfast_arrivals WHERE job = ?", job)
        return None if sealed is None else dict(self._cipher.open(sealed, "arrival"))

    def remove_arrival(self, job: int) -> None:
        self._db.run("DELETE FROM holdfast_arrivals WHERE job = ?", job)
