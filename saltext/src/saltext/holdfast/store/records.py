"""What the master's workers note about jobs: routes for their returns, and the intake."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .cipher import Cipher
from .database import Row, Sqlite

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
        return self._notes(self.db.rows("SELECT seq FROM intake ORDER BY seq LIMIT ?", limit))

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
        return int(self.db.value("SELECT MAX(seq) FROM intake") or 0)

    def has_notes_through(self, seq: int) -> bool:
        return self.db.row("SELECT 1 FROM intake WHERE seq <= ? LIMIT 1", seq) is not None

    def read(self, note: Note) -> dict[str, Any]:
        content: dict[str, Any] = self._cipher.open(note.sealed, f"intake {note.kind}")
        return content

    def rewrite(self, note: Note, kind: str, content: dict[str, Any]) -> None:
        sealed = self._cipher.seal(content, f"intake {kind}")
        self.db.run("UPDATE intake SET kind = ?, sealed = ? WHERE seq = ?", kind, sealed, note.seq)

    def discard(self, note: Note) -> None:
        self.db.run("DELETE FROM intake WHERE seq = ?", note.seq)

    def discard_through(self, note: Note) -> None:
        self.db.run("DELETE FROM intake WHERE seq <= ?", note.seq)

    def next_place(self, published: float) -> int:
        """A job's place in line: its time, but never before an earlier job if the clock jumps."""
        place = max(int(published * 1e6), int(self.db.fact("place") or 0) + 1)
        self.db.set_fact("place", place)
        return place

    def intake_size(self) -> int:
        return int(self.db.value("SELECT COUNT(*) FROM intake"))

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
        notes = self.db.run(
            "DELETE FROM intake WHERE time < ?"
            " AND seq IN (SELECT seq FROM intake ORDER BY seq LIMIT ?)",
            before,
            _PRUNE_ROWS,
        )
        return routes, notes
