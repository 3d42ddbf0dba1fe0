"""Orchestrations: the jobs that each has started, and what it waits for."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass
from typing import Any

from .. import codec
from .cipher import Cipher
from .database import Sqlite

RUNNING = "running"
ENDED = "ended"
INTERRUPTED = "interrupted"
ABORTED = "aborted"

# The outcomes of a turn.
STARTED = "started"
UP = "up"
FAILED = "failed"
ABANDONED = "abandoned"  # its rollout stopped, and its job no longer waits


@dataclass(frozen=True)
class Run:
    id: str  # the orchestration's jid
    process: str
    state: str
    sls: str
    started: float


@dataclass(frozen=True)
class Step:
    step: str  # the state's id
    jid: str
    fun: str
    started: float
    minions: list[str]


@dataclass(frozen=True)
class Turn:
    """One machine's part in a rollout, or in a wait for reboots."""

    run: str
    step: str
    plan: str  # equal for runs of one rollout with the same work
    minion: str
    jid: str
    outcome: str
    started: float
    reboots: bool


@dataclass(frozen=True)
class Wait:
    id: int
    step: str
    what: str
    began: float
    deadline: float
    progress: str | None


class Runs:
    def __init__(self, db: Sqlite, cipher: Cipher) -> None:
        self._db = db
        self._cipher = cipher

    def enter(self, run: Run) -> None:
        self._db.run(
            "INSERT INTO runs VALUES (?, ?, ?, ?, ?)"
            " ON CONFLICT (run) DO UPDATE SET state = excluded.state, process = excluded.process"
            " WHERE state NOT IN (?, ?)",
            *(run.id, run.process, run.state, run.sls, run.started, ABORTED, INTERRUPTED),
        )

    def set_state(self, run: str, state: str) -> None:
        self._db.run("UPDATE runs SET state = ? WHERE run = ?", state, run)

    def get(self, run: str) -> Run | None:
        row = self._db.row("SELECT * FROM runs WHERE run = ?", run)
        return Run(*row) if row else None

    def in_state(self, state: str) -> list[Run]:
        rows = self._db.rows("SELECT * FROM runs WHERE state = ? ORDER BY started", state)
        return [Run(*row) for row in rows]

    def of_job(self, jid: str) -> Run | None:
        return self._last_of("SELECT run FROM steps WHERE jid = ?", jid)

    def last_with_plan(self, plan: str) -> Run | None:
        return self._last_of("SELECT run FROM turns WHERE plan = ?", plan)

    def _last_of(self, query: str, value: str) -> Run | None:
        row = self._db.row(
            f"SELECT * FROM runs WHERE run IN ({query}) ORDER BY started DESC", value
        )
        return Run(*row) if row else None

    def put_turns(self, turns: Iterable[Turn]) -> None:
        with self._db.transaction():
            for turn in turns:
                self._db.run(
                    "INSERT OR REPLACE INTO turns VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *astuple(turn)
                )

    def turns(self, run: str) -> list[Turn]:
        return [Turn(*row) for row in self._db.rows("SELECT * FROM turns WHERE run = ?", run)]

    def abandon(self, turn: Turn) -> None:
        """Unless it has ended since it was read."""
        self._db.run(
            f"UPDATE turns SET outcome = ? WHERE run = ? AND jid = ? AND outcome = '{STARTED}'",
            *(ABANDONED, turn.run, turn.jid),
        )

    def open_turns(self) -> list[Turn]:
        rows = self._db.rows(f"SELECT * FROM turns WHERE outcome = '{STARTED}'")
        return [Turn(*row) for row in rows]

    def add_step(self, run: str, step: Step) -> None:
        self._db.run(
            "INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?)",
            *(run, step.step, step.jid, step.fun, step.started, codec.pack(step.minions)),
        )

    def steps(self, run: str) -> list[Step]:
        rows = self._db.rows(
            "SELECT step, jid, fun, started, minions FROM steps WHERE run = ? ORDER BY rowid", run
        )
        return [Step(step, jid, fun, at, codec.unpack(ids)) for step, jid, fun, at, ids in rows]

    def begin_wait(
        self, run: str, step: str, what: str, topics: list[str], span: tuple[float, float]
    ) -> int:
        """`topics` are the tag patterns that should wake it. `span` is from now to its deadline."""
        self._db.run(
            "INSERT INTO waits (run, step, what, topics, began, deadline)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            *(run, step, what, codec.pack(topics), *span),
        )
        return self._db.last_id()

    def set_progress(self, wait: int, progress: str) -> None:
        self._db.run("UPDATE waits SET progress = ? WHERE id = ?", progress, wait)

    def end_wait(self, wait: int, now: float, value: dict[str, Any] | None) -> None:
        sealed = None if value is None else self._cipher.seal(value, "wait")
        self._db.run("UPDATE waits SET ended = ?, sealed = ? WHERE id = ?", now, sealed, wait)

    def open_waits(self, run: str) -> list[Wait]:
        rows = self._db.rows(
            "SELECT id, step, what, began, deadline, progress FROM waits"
            " WHERE run = ? AND ended IS NULL ORDER BY id",
            run,
        )
        return [Wait(*row) for row in rows]

    def topics(self, wait: int) -> list[str]:
        packed = self._db.value("SELECT topics FROM waits WHERE id = ?", wait)
        return list(codec.unpack(packed)) if packed else []

    def value(self, run: str, step: str) -> dict[str, Any] | None:
        """The event that ended that state's wait."""
        sealed = self._db.value(
            "SELECT sealed FROM waits WHERE run = ? AND step = ? ORDER BY id DESC LIMIT 1",
            run,
            step,
        )
        return dict(self._cipher.open(sealed, "wait")) if sealed else None

    def oldest(self) -> float | None:
        time: float | None = self._db.value(
            "SELECT MIN(started) FROM runs WHERE state != ?", RUNNING
        )
        return time

    def prune(self, before: float) -> int:
        old = "SELECT run FROM runs WHERE started < ? AND state != ?"
        with self._db.transaction():
            for table in ("steps", "waits", "turns"):
                self._db.run(f"DELETE FROM {table} WHERE run IN ({old})", before, RUNNING)
            return self._db.run(f"DELETE FROM runs WHERE run IN ({old})", before, RUNNING)
