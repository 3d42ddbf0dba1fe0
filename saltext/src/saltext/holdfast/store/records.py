"""What the master's workers note about jobs: routes for their returns, and the intake.

A note goes once it is taken in, except that of a return, which holds the result. That stays until
the job cache's own copy is sure to be on disk.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..errors import SealError
from .cipher import Cipher
from .database import Row, Sqlite

PUBLISH = "publish"  # a job, as a worker saw it
JOB = "job"  # the same, with its minions' keys pinned
RETURN = "return"
ACK = "ack"  # these two are noted only if signed
HELLO = "hello"
STOCK_START = "stock start"

_TAKEN = "COALESCE((SELECT CAST(value AS INTEGER) FROM holdfast_facts WHERE name = 'taken'), 0)"
_PRUNE_ROWS = 2000
_REMEMBERED_ROUTES = 1000


@dataclass(frozen=True)
class Route:
    queued: bool  # for offline delivery
    watched: bool  # by an orchestration
    destinations: tuple[str, ...]


@dataclass(frozen=True)
class Note:
    """One row of the intake."""

    seq: int
    time: float
    kind: str
    sealed: bytes


class Records:
    def __init__(self, db: Sqlite, cipher: Cipher) -> None:
        self.db = db
        self._cipher = cipher
        self._routes: dict[str, Route] = {}  # they never change, and each return asks

    def add_route(self, jid: str, route: Route, now: float) -> None:
        row = (jid, now, route.queued, route.watched, ",".join(route.destinations))
        self.db.insert_new("routes", [row])

    def route(self, jid: str) -> Route | None:
        if jid not in self._routes:
            row = self.db.row("SELECT queued, watched, destinations FROM routes WHERE jid = ?", jid)
            if row is None:
                return None
            if len(self._routes) >= _REMEMBERED_ROUTES:
                self._routes.clear()
            names = tuple(filter(None, row[2].split(",")))
            self._routes[jid] = Route(bool(row[0]), bool(row[1]), names)
        return self._routes[jid]

    def note(self, kind: str, content: dict[str, Any], now: float) -> None:
        sealed = self._cipher.seal(content, f"intake {kind}")
        self.db.run("INSERT INTO intake (time, kind, sealed) VALUES (?, ?, ?)", now, kind, sealed)

    def notes(self, limit: int) -> Iterator[Note]:
        """In order. Each is read only when it is reached, as one job can be a megabyte."""
        return self._notes(
            self.db.rows(f"SELECT seq FROM intake WHERE seq > {_TAKEN} ORDER BY seq LIMIT ?", limit)
        )

    def newest_jobs(self) -> Iterator[Note]:
        """Those that are not taken in yet, newest first."""
        before = 2**62
        while row := self.db.row(
            f"SELECT seq, time, kind, sealed FROM intake WHERE seq > {_TAKEN} AND seq < ?"
            f" AND kind IN ('{PUBLISH}', '{JOB}') ORDER BY seq DESC LIMIT 1",
            before,
        ):
            before = row[0]
            yield Note(*row)

    def recent_returns(self) -> Iterator[Note]:
        return self._notes(self.db.rows("SELECT seq FROM intake WHERE kind = ?", RETURN))

    def forget_returns(self, before: float) -> int:
        """Remove a batch of the returns that were taken in."""
        return self.db.run(
            f"DELETE FROM intake WHERE seq IN (SELECT seq FROM intake WHERE seq <= {_TAKEN}"
            " ORDER BY seq LIMIT ?) AND time < ?",
            *(_PRUNE_ROWS, before),
        )

    def publishes(self, limit: int) -> Iterator[Note]:
        return self._notes(
            self.db.rows(
                "SELECT seq FROM intake WHERE kind = 'publish' ORDER BY seq LIMIT ?", limit
            )
        )

    def _notes(self, places: list[Row]) -> Iterator[Note]:
        for (seq,) in places:
            if row := self.db.row("SELECT seq, time, kind, sealed FROM intake WHERE seq = ?", seq):
                yield Note(*row)

    def last_note(self) -> int:
        """Zero if all are taken in."""
        return int(self.db.value(f"SELECT MAX(seq) FROM intake WHERE seq > {_TAKEN}") or 0)

    def has_notes_through(self, seq: int) -> bool:
        sql = f"SELECT 1 FROM intake WHERE seq > {_TAKEN} AND seq <= ? LIMIT 1"
        return self.db.row(sql, seq) is not None

    def read(self, note: Note) -> dict[str, Any]:
        content: dict[str, Any] = self._cipher.open(note.sealed, f"intake {note.kind}")
        return content

    def rewrite(self, note: Note, kind: str, content: dict[str, Any]) -> None:
        sealed = self._cipher.seal(content, f"intake {kind}")
        self.db.run("UPDATE intake SET kind = ?, sealed = ? WHERE seq = ?", kind, sealed, note.seq)

    def discard(self, note: Note) -> None:
        self.db.run("DELETE FROM intake WHERE seq = ?", note.seq)

    def mark_taken_through(self, note: Note) -> None:
        with self.db.transaction():
            self.db.run(
                f"DELETE FROM intake WHERE seq > {_TAKEN} AND seq <= ? AND kind != ?",
                *(note.seq, RETURN),
            )
            self.db.set_fact("taken", note.seq)

    def mark_replayed(self, name: str, now: float) -> bool:
        """False if that overflow file was taken in before."""
        return self.db.run("INSERT OR IGNORE INTO replayed VALUES (?, ?)", name, now) > 0

    def save_tails(self, tails: dict[str, str]) -> None:
        with contextlib.suppress(SealError):
            if tails == self.saved_tails():
                return
        sealed = self._cipher.seal(tails, "tails")
        self.db.run("INSERT OR REPLACE INTO last_tails VALUES (1, ?)", sealed)

    def saved_tails(self) -> dict[str, str]:
        sealed = self.db.value("SELECT sealed FROM last_tails")
        return {} if sealed is None else dict(self._cipher.open(sealed, "tails"))

    def next_place(self, least: int) -> int:
        """A job's place in line, which is never before an earlier job's if the clock jumps."""
        place = max(least, int(self.db.fact("place") or 0) + 1)
        self.db.set_fact("place", place)
        return place

    def intake_size(self) -> int:
        return int(self.db.value(f"SELECT COUNT(*) FROM intake WHERE seq > {_TAKEN}"))

    def oldest(self) -> float | None:
        """The time of the oldest thing that `prune` could remove."""
        times = [
            self.db.value("SELECT MIN(published) FROM routes"),
            self.db.value("SELECT time FROM intake ORDER BY seq LIMIT 1"),
        ]
        return min((time for time in times if time is not None), default=None)

    def prune(self, before: float) -> tuple[int, int]:
        """Remove a batch of old rows. Returns the numbers of routes and of intake notes."""
        routes = self.db.run(
            "DELETE FROM routes WHERE jid IN (SELECT jid FROM routes WHERE published < ? LIMIT ?)",
            before,
            _PRUNE_ROWS,
        )
        self.db.run("DELETE FROM replayed WHERE time < ?", before)
        if self.forget_returns(before):
            return routes, 0
        notes = self.db.run(
            "DELETE FROM intake WHERE time < ?"
            " AND seq IN (SELECT seq FROM intake ORDER BY seq LIMIT ?)",
            before,
            _PRUNE_ROWS,
        )
        return routes, notes
