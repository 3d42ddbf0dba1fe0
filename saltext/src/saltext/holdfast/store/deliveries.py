"""Who is owed which job. The same code serves one master's SQLite and a shared PostgreSQL.

A delivery is one job for one minion:

    waiting -> acknowledged -> finished -> returned     by the agent's signed word
    waiting -> skipped, refused                         likewise
    waiting -> returned, unproven                       by an unsigned return
    unproven -> returned, waiting                       by a hello, which shows if it was forged
    waiting -> expired, cancelled                       by us; a later signed word still corrects it

A job's sealed load is erased once none of its deliveries can need it again.
"""

import hmac
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import SealError, StoreError
from .cipher import KEY_FILE, Cipher
from .database import Database, Row

WAITING = "waiting"
ACKNOWLEDGED = "acknowledged"
FINISHED = "finished"  # the job has ended and its return is on the way
RETURNED = "returned"
UNPROVEN = "unproven"  # returned without a signature, by what may not be a stock minion
SKIPPED = "skipped"
REFUSED = "refused"
EXPIRED = "expired"
CANCELLED = "cancelled"

_SHOWN_AS = {FINISHED: ACKNOWLEDGED, UNPROVEN: RETURNED}
_NEEDS_LOAD = f"('{WAITING}', '{ACKNOWLEDGED}', '{UNPROVEN}')"
_ROW_BYTES = 300  # a delivery with its index entries, roughly
_BATCH_ROWS = 1000
_JOINED = "holdfast_deliveries d JOIN holdfast_jobs j ON j.id = d.job"
_COLUMNS = (
    "d.job, j.jid, j.fun, j.publisher, j.published, j.deadline,"
    " d.minion, d.place, d.fingerprint, d.mac, d.state, d.updated, d.detail, d.attempts, d.sent_at"
)


@dataclass(frozen=True)
class Job:
    id: int  # not the jid, which Salt reuses for the batches of one command
    load: dict[str, Any]
    published: float
    deadline: float

    @property
    def functions(self) -> list[str]:
        return functions_of(self.load)


def functions_of(load: dict[str, Any]) -> list[str]:
    fun = load.get("fun", "")
    return [str(name) for name in fun] if isinstance(fun, list | tuple) else [str(fun)]


@dataclass(frozen=True)
class Delivery:
    job: int
    jid: str
    fun: str
    user: str
    published: float
    deadline: float
    minion: str
    place: int
    fingerprint: str
    mac: str
    state: str
    updated: float
    detail: str | None
    attempts: int
    sent_at: float | None

    @property
    def shown_state(self) -> str:
        return _SHOWN_AS.get(self.state, self.state)


@dataclass(frozen=True)
class Filter:
    jid: str | None = None
    minion: str | None = None
    user: str | None = None

    def where(self, states: Sequence[str]) -> tuple[str, list[str]]:
        named = {"j.jid": self.jid, "d.minion": self.minion, "j.publisher": self.user}
        given = {column: value for column, value in named.items() if value is not None}
        terms = [f"{column} = ?" for column in given]
        if states:
            terms.append(f"d.state IN ({','.join('?' * len(states))})")
        return " AND ".join(terms) or "1 = 1", [*given.values(), *states]


class Deliveries:
    def __init__(self, db: Database, cipher: Cipher) -> None:
        self.db = db
        self._cipher = cipher

    def check_key(self) -> None:
        if self.db.settle_fact("key", self._cipher.key_id) != self._cipher.key_id:
            raise StoreError(
                f"{self.db.label} was written with another {KEY_FILE}: copy that file from the"
                " pki_dir of a master that works"
            )

    @property
    def paused(self) -> bool:
        return self.db.fact("paused") == "True"

    def set_paused(self, paused: bool) -> None:
        self.db.set_fact("paused", paused)

    def has(self, job_id: int) -> bool:
        return self.db.row("SELECT 1 FROM holdfast_jobs WHERE id = ?", job_id) is not None

    def add(self, job: Job, place: int, fingerprints: dict[str, str], label: Row) -> None:
        """`label` is the function and the user, as they are to be shown."""
        sealed = self._cipher.seal([job.load, job.published, job.deadline], f"job {job.id}")
        size = len(sealed) + _ROW_BYTES * (len(fingerprints) + 1)
        rows = [
            (job.id, minion, place, key, self._mac(job.id, minion, key), WAITING, job.published)
            for minion, key in sorted(fingerprints.items())
        ]
        with self.db.transaction():
            self.db.insert_new(
                "holdfast_jobs",
                [(job.id, job.load["jid"], *label, job.published, job.deadline, size, sealed)],
            )
            self.db.insert_new(
                "holdfast_deliveries (job, minion, place, fingerprint, mac, state, updated)", rows
            )
            self._resize(size)

    def job_of(self, delivery: Delivery) -> Job:
        """The job to send, once the row has proved to be one that a master wrote."""
        expected = self._mac(delivery.job, delivery.minion, delivery.fingerprint)
        if not hmac.compare_digest(delivery.mac.encode(), expected.encode()):
            raise SealError("the record was altered")
        sealed = self.db.value("SELECT sealed FROM holdfast_jobs WHERE id = ?", delivery.job)
        return Job(delivery.job, *self._cipher.open(sealed or b"", f"job {delivery.job}"))

    def find(self, which: Filter, states: Sequence[str], limit: int) -> list[Delivery]:
        where, values = which.where(states)
        order = "d.place" if which.minion else "j.published, d.job"
        rows = self.db.rows(
            f"SELECT {_COLUMNS} FROM {_JOINED} WHERE {where} ORDER BY {order} LIMIT ?",
            *(*values, limit),
        )
        return [Delivery(*row) for row in rows]

    def next_for(self, minion: str, state: str, after_place: int, now: float) -> Delivery | None:
        """The minion's first unexpired delivery in that state."""
        row = self.db.row(
            f"SELECT {_COLUMNS} FROM {_JOINED} WHERE d.minion = ? AND d.state = ? AND d.place > ?"
            " AND j.deadline > ? ORDER BY d.place LIMIT 1",
            *(minion, state, after_place, now),
        )
        return Delivery(*row) if row else None

    def mark_sent(self, delivery: Delivery, now: float) -> None:
        self.db.run(
            "UPDATE holdfast_deliveries SET attempts = attempts + 1, sent_at = ?"
            " WHERE job = ? AND minion = ?",
            *(now, delivery.job, delivery.minion),
        )

    def move(self, delivery: Delivery, state: str, detail: str | None, now: float) -> None:
        self.db.run(
            "UPDATE holdfast_deliveries SET state = ?, detail = ?, updated = ?"
            " WHERE job = ? AND minion = ?",
            *(state, detail, now, delivery.job, delivery.minion),
        )
        self._erase_if_settled(delivery.job)

    def overdue(self, now: float) -> list[Delivery]:
        """A batch of deliveries to expire. Erases the loads of overdue jobs that have no more."""
        found: list[Delivery] = []
        for (job,) in self.db.rows(
            "SELECT id FROM holdfast_jobs WHERE sealed IS NOT NULL AND deadline <= ? LIMIT 100", now
        ):
            rows = self.db.rows(
                f"SELECT {_COLUMNS} FROM {_JOINED} WHERE d.job = ? AND d.state = ? LIMIT ?",
                *(job, WAITING, _BATCH_ROWS),
            )
            if not rows:
                self.db.run("UPDATE holdfast_jobs SET sealed = NULL WHERE id = ?", job)
            found.extend(Delivery(*row) for row in rows)
            if len(found) >= _BATCH_ROWS:
                break
        return found

    def next_deadline(self) -> float | None:
        deadline: float | None = self.db.value(
            "SELECT MIN(deadline) FROM holdfast_jobs WHERE sealed IS NOT NULL"
        )
        return deadline

    def summary(self, now: float) -> dict[str, Any]:
        counts = dict.fromkeys(
            (WAITING, ACKNOWLEDGED, RETURNED, SKIPPED, REFUSED, EXPIRED, CANCELLED), 0
        )
        oldest = now
        for state, count, published in self.db.rows(
            "SELECT state, SUM(n), MIN(published) FROM (SELECT job, state, COUNT(*) AS n"
            " FROM holdfast_deliveries GROUP BY job, state) d"
            " JOIN holdfast_jobs j ON j.id = d.job GROUP BY state"
        ):
            shown = _SHOWN_AS.get(state, str(state))
            counts[shown] = counts.get(shown, 0) + int(count)
            oldest = min(oldest, published) if state == WAITING else oldest
        return {"paused": self.paused, **counts, "oldest_waiting_seconds": round(now - oldest, 3)}

    def used_bytes(self) -> int:
        return int(self.db.fact("bytes") or 0)

    def prune_one(self, before: float) -> bool:
        """Remove the oldest settled job, if it was published before that time."""
        with self.db.transaction():
            row = self.db.row(
                "SELECT id, size FROM holdfast_jobs WHERE published < ? AND sealed IS NULL"
                " ORDER BY published LIMIT 1",
                before,
            )
            if row is None:
                return False
            self.db.run("DELETE FROM holdfast_deliveries WHERE job = ?", row[0])
            self.db.run("DELETE FROM holdfast_jobs WHERE id = ?", row[0])
            self._resize(-row[1])
        return True

    def _erase_if_settled(self, job: int) -> None:
        self.db.run(
            "UPDATE holdfast_jobs SET sealed = NULL WHERE id = ? AND NOT EXISTS"
            f" (SELECT 1 FROM holdfast_deliveries WHERE job = ? AND state IN {_NEEDS_LOAD})",
            *(job, job),
        )

    def _resize(self, change: int) -> None:
        self.db.set_fact("bytes", self.used_bytes() + change)

    def _mac(self, job: int, minion: str, fingerprint: str) -> str:
        return self._cipher.mac("delivery", job, minion, fingerprint)
