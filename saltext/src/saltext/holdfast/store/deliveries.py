"""Who is owed which job. The same code serves one master's SQLite and a shared PostgreSQL.

A job's sealed load is erased once none of its deliveries can need it again.
"""

import contextlib
import hmac
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..errors import SealError, StoreError, one_line
from .cipher import KEY_FILE, Cipher
from .database import Database, Row
from .lines import OVERRUN_SECONDS, Lines
from .states import (
    ACKNOWLEDGED,
    CANCELLED,
    EXPIRED,
    FINISHED,
    HELD,
    REPLACED,
    RETURNED,
    SETTLED,
    SHOWN,
    SHOWN_AS,
    SKIPPED,
    UNPROVEN,
    WAITING,
)
from .verdicts import Verdicts

_NEEDS_LOAD = f"('{HELD}', '{WAITING}', '{REPLACED}', '{ACKNOWLEDGED}', '{UNPROVEN}')"
_OUTCOMES = {HELD: WAITING, REPLACED: WAITING, ACKNOWLEDGED: "running", FINISHED: "running"}
_ROW_BYTES = 300  # a delivery with its index entries, roughly
_BATCH_ROWS = 1000
_JOINED = "holdfast_deliveries d JOIN holdfast_jobs j ON j.id = d.job"
_HAS = "EXISTS (SELECT 1 FROM holdfast_deliveries WHERE job = j.id AND state IN ({}))"
# Not a job that is past its lifetime and only runs on. Takes the time less OVERRUN_SECONDS.
_HAS_TO_END = (
    f"""(deadline <= ? OR {_HAS.format(f"'{WAITING}', '{HELD}'")}"""
    f""" OR NOT {_HAS.format(f"'{ACKNOWLEDGED}'")})"""
)
_COLUMNS = (
    "d.job, j.jid, j.fun, j.publisher, j.published, j.deadline,"
    " d.minion, d.place, d.fingerprint, d.mac, d.state, d.updated, d.detail, d.attempts, d.sent_at,"
    " d.outcome, d.retcode, d.successor, (SELECT jid FROM holdfast_jobs WHERE id = d.successor),"
    " d.recalled, d.unjudged"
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


class Result(NamedTuple):
    outcome: str  # succeeded or failed
    retcode: int | None


class Delivery(NamedTuple):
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
    stored_outcome: str | None
    retcode: int | None
    successor: int | None
    replaced_by: str | None  # the successor's jid
    recalled: str | None  # why it must not start any more
    unjudged: int  # only the minion can tell whether the target names it

    @property
    def shown_state(self) -> str:
        return SHOWN_AS.get(self.state, self.state)

    @property
    def outcome(self) -> str | None:
        """None for a result that came before outcomes were recorded."""
        return self.stored_outcome or _outcome_of(self.state)


def _outcome_of(state: str) -> str | None:
    return None if state in (RETURNED, UNPROVEN) else _OUTCOMES.get(state, state)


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
        self.lines = Lines(db, cipher)
        self.verdicts = Verdicts(db)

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

    def has_load(self, job_id: int) -> bool:
        sql = "SELECT 1 FROM holdfast_jobs WHERE id = ? AND sealed IS NOT NULL"
        return self.db.row(sql, job_id) is not None

    def add(
        self,
        job: Job,
        place: int,
        fingerprints: dict[str, str],
        state: str,
        replaces: Callable[[Job], bool],
    ) -> None:
        """`replaces` is asked about each job that is the last to wait for one of its minions."""
        sealed = self._cipher.seal([job.load, job.published, job.deadline], f"job {job.id}")
        size = len(sealed) + _ROW_BYTES * (len(fingerprints) + 1)
        fun, user = one_line(",".join(job.functions)), one_line(job.load.get("user", ""))
        with self.db.transaction():
            common = (place, state, job.published, revision := self._next_revision())
            self.db.insert_new(
                "holdfast_jobs",
                [(job.id, job.load["jid"], fun, user, job.published, job.deadline, size, sealed)],
            )
            self.db.insert_new(
                "holdfast_deliveries"
                " (job, minion, fingerprint, mac, place, state, updated, revision)",
                [
                    (job.id, minion, key, self._mac(job.id, minion, key), *common)
                    for minion, key in sorted(fingerprints.items())
                ],
            )
            last = self.db.rows(
                "SELECT DISTINCT t.job FROM holdfast_deliveries d"
                " JOIN holdfast_tails t ON t.minion = d.minion JOIN holdfast_jobs j ON j.id = t.job"
                " WHERE d.job = ? AND t.state = ? AND t.place < ? AND j.fun = ?",
                *(job.id, WAITING, place, fun),
            )
            for earlier in filter(replaces, self._readable_jobs(last)):
                if earlier.deadline > job.deadline:
                    self._join(earlier.id, job, revision)
                self._replace(earlier.id, job, revision)
            self.lines.append(job.id)
            self._resize(size)

    def _join(self, earlier: int, job: Job, revision: int) -> None:
        """Of two identical jobs an agent is sent only the one that lives longer.

        Were it sent both in turn, a late answer to the first would make the work run twice.
        """
        self.db.run(
            "UPDATE holdfast_deliveries AS d SET state = ?, successor = ?, revision = ?"
            " WHERE job = ? AND state = ?"
            " AND EXISTS (SELECT 1 FROM holdfast_tails WHERE minion = d.minion AND job = ?)"
            " AND EXISTS (SELECT 1 FROM holdfast_deliveries"
            " WHERE job = ? AND minion = d.minion AND fingerprint = d.fingerprint AND state = ?)"
            " AND NOT EXISTS (SELECT 1 FROM holdfast_minions WHERE id = d.minion AND is_agent = 0)",
            *(REPLACED, earlier, revision, job.id, WAITING, earlier, earlier, WAITING),
        )

    def _replace(self, earlier: int, job: Job, revision: int) -> None:
        self.db.run(
            "UPDATE holdfast_deliveries AS d SET state = ?, successor = ?, revision = ?"
            " WHERE job = ? AND state = ?"
            " AND EXISTS (SELECT 1 FROM holdfast_tails WHERE minion = d.minion AND job = d.job)"
            " AND EXISTS (SELECT 1 FROM holdfast_deliveries"
            " WHERE job = ? AND minion = d.minion AND fingerprint = d.fingerprint AND state = ?)",
            *(REPLACED, job.id, revision, earlier, WAITING, job.id, WAITING),
        )
        self.db.run(
            "UPDATE holdfast_deliveries AS d SET successor = ?, revision = ? WHERE successor = ?"
            " AND EXISTS (SELECT 1 FROM holdfast_deliveries"
            " WHERE job = ? AND minion = d.minion AND successor = ?)",
            *(job.id, revision, earlier, earlier, job.id),
        )

    def job_of(self, delivery: Delivery) -> Job:
        """The job to send, once the row has proved to be one that a master wrote."""
        expected = self._mac(delivery.job, delivery.minion, delivery.fingerprint)
        if not hmac.compare_digest(delivery.mac.encode(), expected.encode()):
            raise SealError("the record was altered")
        return self._job(delivery.job)

    def _job(self, job_id: int) -> Job:
        sealed = self.db.value("SELECT sealed FROM holdfast_jobs WHERE id = ?", job_id)
        return Job(job_id, *self._cipher.open(sealed or b"", f"job {job_id}"))

    def _readable_jobs(self, ids: list[Row]) -> list[Job]:
        """One that was altered is cancelled when its turn comes."""
        jobs = []
        for (job_id,) in ids:
            with contextlib.suppress(SealError):
                jobs.append(self._job(job_id))
        return jobs

    def jobs_with(self, states: Sequence[str]) -> list[Job]:
        """Those that have a delivery in one of these open states."""
        marks = ",".join("?" * len(states))
        return self._readable_jobs(
            self.db.rows(
                "SELECT id FROM holdfast_jobs j WHERE sealed IS NOT NULL AND EXISTS (SELECT 1 FROM"
                f" holdfast_deliveries WHERE job = j.id AND state IN ({marks})) ORDER BY published",
                *states,
            )
        )

    def get(self, jid: str, minion: str) -> Delivery | None:
        row = self.db.row(
            f"SELECT {_COLUMNS} FROM holdfast_jobs j CROSS JOIN holdfast_deliveries d"
            " WHERE j.jid = ? AND d.job = j.id AND d.minion = ? ORDER BY d.place LIMIT 1",
            *(jid, minion),
        )
        return Delivery(*row) if row else None

    @property
    def revision(self) -> int:
        """Grows with every change of a delivery's state."""
        return int(self.db.fact("revision") or 0)

    def changed_since(self, jid: str, revision: int) -> list[Delivery]:
        rows = self.db.rows(
            f"SELECT {_COLUMNS} FROM {_JOINED} WHERE j.jid = ? AND d.revision > ?", jid, revision
        )
        return [Delivery(*row) for row in rows]

    def successors(self, jid: str) -> dict[str, str]:
        """By minion, the jid of the job that took this one's place."""
        return dict(
            self.db.rows(
                f"SELECT d.minion, s.jid FROM {_JOINED} JOIN holdfast_jobs s ON s.id = d.successor"
                " WHERE j.jid = ?",
                jid,
            )
        )

    def find(self, which: Filter, states: Sequence[str], limit: int) -> list[Delivery]:
        where, values = which.where(states)
        order = "d.place" if which.minion else "j.published, d.job"
        rows = self.db.rows(
            f"SELECT {_COLUMNS} FROM {_JOINED} WHERE {where} ORDER BY {order} LIMIT ?",
            *(*values, limit),
        )
        return [Delivery(*row) for row in rows]

    def next_for(self, minion: str, state: str, after_place: int, now: float) -> Delivery | None:
        """The minion's first unexpired delivery in that state. One that runs does not expire."""
        now -= OVERRUN_SECONDS if state == ACKNOWLEDGED else 0
        row = self.db.row(
            f"SELECT {_COLUMNS} FROM {_JOINED} WHERE d.minion = ? AND d.state = ? AND d.place > ?"
            " AND j.deadline > ? ORDER BY d.place LIMIT 1",
            *(minion, state, after_place, now),
        )
        return Delivery(*row) if row else None

    def set_recalled(self, delivery: Delivery, reason: str | None) -> None:
        with self.db.transaction():
            self.db.run(
                "UPDATE holdfast_deliveries SET recalled = ?, revision = ?"
                " WHERE job = ? AND minion = ?",
                *(reason, self._next_revision(), delivery.job, delivery.minion),
            )

    def mark_unjudged(self, job: Job, minion: str) -> Delivery | None:
        where = "WHERE d.job = ? AND d.minion = ?"
        self.db.run(f"UPDATE holdfast_deliveries AS d SET unjudged = 1 {where}", job.id, minion)
        row = self.db.row(f"SELECT {_COLUMNS} FROM {_JOINED} {where}", job.id, minion)
        return Delivery(*row) if row else None

    def mark_sent(self, delivery: Delivery, now: float) -> None:
        self.db.run(
            "UPDATE holdfast_deliveries SET attempts = attempts + 1, sent_at = ?"
            " WHERE job = ? AND minion = ?",
            *(now, delivery.job, delivery.minion),
        )

    def move(
        self,
        delivery: Delivery,
        state: str,
        detail: str | None,
        now: float,
        result: Result | None = None,
    ) -> None:
        """The deliveries that this one replaced move with it. It no longer follows another."""
        outcome, retcode = result or (_outcome_of(state), None)
        with self.db.transaction():
            revision = self._next_revision()

            def put(row: Delivery, new_state: str, successor: int | None) -> None:
                self.db.run(
                    "UPDATE holdfast_deliveries SET state = ?, detail = ?, updated = ?,"
                    " outcome = ?, retcode = ?, successor = ?, revision = ?"
                    " WHERE job = ? AND minion = ?",
                    *(new_state, detail, now, outcome, retcode, successor, revision),
                    *(row.job, row.minion),
                )
                if new_state == CANCELLED and row.state != HELD:  # no minion has seen a held one
                    self.set_recalled(row, detail)
                self._erase_if_settled(row.job)

            put(delivery, state, None)
            self.lines.follow_move(delivery.job, delivery.minion, state)
            replaced = self.replaced_by(delivery)
            if state in (EXPIRED, SKIPPED) and replaced and replaced[0].deadline > now:
                self._reinstate(replaced[0], delivery, now)
                return
            for row in replaced:
                put(row, state if state in SETTLED else REPLACED, delivery.job)
            if delivery.state == HELD:  # jobs may be waiting behind it
                self.db.run(
                    "UPDATE holdfast_minions SET due = ? WHERE id = ? AND due IS NULL",
                    *(now, delivery.minion),
                )

    def replaced_by(self, delivery: Delivery) -> list[Delivery]:
        """The one with the longest life comes first."""
        rows = self.db.rows(
            f"SELECT {_COLUMNS} FROM {_JOINED} WHERE d.successor = ? AND d.minion = ?",
            *(delivery.job, delivery.minion),
        )
        return sorted((Delivery(*row) for row in rows), key=lambda row: -row.deadline)

    def _reinstate(self, survivor: Delivery, unrun: Delivery, now: float) -> None:
        """A job must not be lost to an identical one with a shorter life or another target."""
        self.db.run(
            "UPDATE holdfast_deliveries SET successor = ?"
            " WHERE successor = ? AND minion = ? AND job != ?",
            *(survivor.job, unrun.job, unrun.minion, survivor.job),
        )
        self.move(survivor, WAITING, None, now)

    def overdue(self, now: float) -> list[Delivery]:
        """A batch of deliveries to expire. Erases the loads of overdue jobs that have no more."""
        found: list[Delivery] = []
        for (job,) in self.db.rows(
            "SELECT id FROM holdfast_jobs j WHERE sealed IS NOT NULL AND deadline <= ?"
            f" AND {_HAS_TO_END} LIMIT 100",
            *(now, now - OVERRUN_SECONDS),
        ):
            rows = self.db.rows(
                f"SELECT {_COLUMNS} FROM {_JOINED} WHERE d.job = ? AND d.state IN (?, ?) LIMIT ?",
                *(job, WAITING, HELD, _BATCH_ROWS),
            )
            if not rows:
                self.db.run("UPDATE holdfast_jobs SET sealed = NULL WHERE id = ?", job)
            found.extend(Delivery(*row) for row in rows)
            if len(found) >= _BATCH_ROWS:
                break
        return found

    def next_deadline(self, now: float) -> float | None:
        deadline: float | None = self.db.value(
            "SELECT deadline FROM holdfast_jobs j WHERE sealed IS NOT NULL"
            f" AND (deadline > ? OR {_HAS_TO_END}) ORDER BY deadline LIMIT 1",
            *(now, now - OVERRUN_SECONDS),
        )
        return deadline

    def summary(self, now: float) -> dict[str, Any]:
        counts = dict.fromkeys(SHOWN, 0)
        oldest = now
        for state, count, published in self.db.rows(
            "SELECT state, SUM(n), MIN(published) FROM (SELECT job, state, COUNT(*) AS n"
            " FROM holdfast_deliveries GROUP BY job, state) d"
            " JOIN holdfast_jobs j ON j.id = d.job GROUP BY state"
        ):
            shown = SHOWN_AS.get(state, str(state))
            counts[shown] = counts.get(shown, 0) + int(count)
            oldest = min(oldest, published) if shown == WAITING else oldest
        return {"paused": self.paused, **counts, "oldest_waiting_seconds": round(now - oldest, 3)}

    def waiting_by_minion(self) -> dict[str, int]:
        rows = self.db.rows(
            "SELECT minion, COUNT(*) FROM holdfast_deliveries WHERE state IN (?, ?)"
            " GROUP BY minion",
            *(HELD, WAITING),
        )
        return {minion: int(count) for minion, count in rows}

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

    def _next_revision(self) -> int:
        revision = self.revision + 1
        self.db.set_fact("revision", revision)
        return revision

    def _resize(self, change: int) -> None:
        self.db.set_fact("bytes", self.used_bytes() + change)

    def _mac(self, job: int, minion: str, fingerprint: str) -> str:
        return self._cipher.mac("delivery", job, minion, fingerprint)
