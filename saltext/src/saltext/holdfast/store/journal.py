"""Recent events, the times for which they are complete, and each agent's last boot."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .cipher import Cipher
from .database import Sqlite

HEARTBEAT_SECONDS = 2.0
_SILENCE_SECONDS = 3 * HEARTBEAT_SECONDS
_BATCH_ROWS = 5000
_PRUNE_ROWS = 500


@dataclass(frozen=True)
class Event:
    time: float  # the master's stamp, so the journal's own lag does not blur it
    tag: str
    load: dict[str, Any]


class Journal:
    def __init__(self, db: Sqlite, cipher: Cipher) -> None:
        self.db = db
        self._cipher = cipher

    def append(self, events: Sequence[Event], listening_since: float, heard_until: float) -> None:
        rows = [(e.time, e.tag, self._cipher.seal(e.load, f"event {e.tag}")) for e in events]
        with self.db.transaction():
            self.db.insert_new("events (time, tag, sealed)", rows)
            self.db.run(
                "INSERT OR REPLACE INTO coverage VALUES (?, ?)", listening_since, heard_until
            )

    def cursor_at(self, time: float) -> int:
        """A position that lies before every event from that time on."""
        return int(
            self.db.value(
                "SELECT COALESCE("
                "(SELECT MIN(seq) - 1 FROM events INDEXED BY events_by_time WHERE time >= ?),"
                " (SELECT MAX(seq) FROM events), 0)",
                time,
            )
        )

    def tags_after(self, cursor: int, pattern: str) -> tuple[list[tuple[int, str]], int]:
        """A batch of positions and tags that may match, and the position that it reaches."""
        last = max(self._last(), cursor)
        rows = self.db.rows(
            "SELECT seq, tag FROM events WHERE seq > ? AND seq <= ? AND tag GLOB ?"
            " ORDER BY seq LIMIT ?",
            # SQLite reads brackets in its own way.
            *(cursor, last, pattern.partition("[")[0] + "*", _BATCH_ROWS),
        )
        return [(seq, tag) for seq, tag in rows], rows[-1][0] if len(rows) == _BATCH_ROWS else last

    def event(self, seq: int) -> Event | None:
        row = self.db.row("SELECT time, tag, sealed FROM events WHERE seq = ?", seq)
        return Event(row[0], row[1], self._cipher.open(row[2], f"event {row[1]}")) if row else None

    def holes(self, since: float, now: float) -> list[tuple[float, float]]:
        """The spans after `since` from which events may be missing."""
        holes = []
        pruned = float(self.db.fact("pruned") or 0)
        if pruned > since:
            holes.append((since, pruned))
        covered = max(since, pruned)
        for start, end in self.db.rows(
            "SELECT since, until FROM coverage WHERE until >= ? ORDER BY since",
            covered - _SILENCE_SECONDS,
        ):
            if start > covered:
                holes.append((covered, start))
            covered = max(covered, end)
        if now - self._heard_until() > _SILENCE_SECONDS:
            holes.append((covered, now))
        return holes

    def is_about_to_reach(self, time: float, now: float) -> bool:
        """False once it has reached that time, or is so far behind that it counts as a hole."""
        return now - _SILENCE_SECONDS <= self._heard_until() < time

    def note_boot(self, minion: str, boot_id: str, time: float, is_first_hello: bool) -> None:
        """A new id has a known time only if it came in the agent's first hello since it started."""
        self.db.run(
            "INSERT INTO boots VALUES (?, ?, NULL, ?) ON CONFLICT (minion) DO UPDATE SET changed ="
            " CASE WHEN boot_id = excluded.boot_id THEN changed WHEN ? THEN ? ELSE heard END,"
            " boot_id = excluded.boot_id, heard = excluded.heard",
            *(minion, boot_id, time, is_first_hello, time),
        )

    def boot(self, minion: str) -> tuple[str, float | None] | None:
        """The minion's boot id, and when it replaced another."""
        row = self.db.row("SELECT boot_id, changed FROM boots WHERE minion = ?", minion)
        return (row[0], row[1]) if row else None

    def summary(self) -> dict[str, Any]:
        first = self.db.value("SELECT MIN(seq) FROM events")
        return {
            "events": 0 if first is None else self._last() - first + 1,
            "bytes": self.db.used_bytes(),
        }

    def prune(self, before: float, max_bytes: int) -> None:
        """Whatever goes for want of room counts as a hole."""
        while True:
            limit = float("inf") if self.db.used_bytes() > max_bytes else before
            last, time = self.db.rows(
                "SELECT MAX(seq), MAX(time) FROM (SELECT seq, time FROM events ORDER BY seq"
                " LIMIT ?) WHERE time < ?",
                *(_PRUNE_ROWS, limit),
            )[0]
            if last is None:
                break
            with self.db.transaction():
                self.db.run("DELETE FROM events WHERE seq <= ?", last)
                self.db.set_fact("pruned", time)
        self.db.run("DELETE FROM coverage WHERE until < ?", before)

    def prune_to_size(self, max_bytes: int) -> None:
        if self.db.used_bytes() > max_bytes:
            self.prune(0, max_bytes)

    def prune_boots(self, before: float) -> None:
        self.db.run("DELETE FROM boots WHERE heard < ?", before)

    def _heard_until(self) -> float:
        return float(self.db.value("SELECT MAX(until) FROM coverage") or 0)

    def _last(self) -> int:
        return int(self.db.value("SELECT MAX(seq) FROM events") or 0)
