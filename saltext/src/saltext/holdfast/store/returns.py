"""The log of returns, and each destination's queue of entries in it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from .cipher import Cipher
from .database import Sqlite

_BATCH_ROWS = 1000


@dataclass(frozen=True)
class Entry:
    identity: str  # equal for repeats of one result
    jid: str
    minion: str  # empty for a job's load, which is for `save_load`
    content: dict[str, Any]


@dataclass(frozen=True)
class Item:
    """An entry in one destination's queue."""

    destination: str
    seq: int
    attempts: int
    strikes: int
    failed_at: float | None
    jid: str
    minion: str


class Returns:
    def __init__(self, db: Sqlite, cipher: Cipher) -> None:
        self._db = db
        self._cipher = cipher

    def add(self, entry: Entry, destinations: Sequence[str], watched: bool, now: float) -> None:
        """Does nothing for a repeat."""
        sealed = self._cipher.seal(entry.content, "return") if destinations or watched else None
        with self._db.transaction():
            is_new = self._db.run(
                "INSERT INTO returns (identity, time, jid, minion, watched, sealed)"
                " VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                *(entry.identity, now, entry.jid, entry.minion, watched, sealed),
            )
            for name in destinations if is_new else ():
                self._db.run(
                    "INSERT INTO queue (destination, seq) VALUES (?, last_insert_rowid())", name
                )

    def has(self, identity: str) -> bool:
        return self._db.row("SELECT 1 FROM returns WHERE identity = ?", identity) is not None

    def watched(self, jid: str, after_seq: int) -> Iterator[tuple[int, dict[str, Any]]]:
        """An orchestration's returns, in order of arrival."""
        for (seq,) in self._db.rows(
            "SELECT seq FROM returns WHERE watched = 1 AND jid = ? AND seq > ? ORDER BY seq",
            *(jid, after_seq),
        ):
            if (content := self.content(seq)) is not None:
                yield seq, content

    def content(self, seq: int) -> dict[str, Any] | None:
        sealed = self._db.value("SELECT sealed FROM returns WHERE seq = ?", seq)
        return None if sealed is None else dict(self._cipher.open(sealed, "return"))

    def next_item(self, destination: str, now: float) -> Item | None:
        # A failure in the future means that the clock was set back.
        row = self._db.row(
            "SELECT destination, seq, attempts, strikes, failed_at, jid, minion"
            " FROM queue JOIN returns USING (seq) WHERE destination = ? AND parked = 0"
            " AND (retry_at IS NULL OR retry_at <= ? OR failed_at > ?) ORDER BY seq LIMIT 1",
            *(destination, now, now),
        )
        return Item(*row) if row else None

    def health(self, destination: str) -> tuple[float | None, str | None]:
        """When the destination last took an item, and its error if it has failed since."""
        row = self._db.row("SELECT passed_at, error FROM destinations WHERE name = ?", destination)
        return (row[0], row[1]) if row else (None, None)

    def mark_passed(self, item: Item, now: float) -> None:
        with self._db.transaction():
            self._db.run(
                "INSERT INTO destinations (name, passed, passed_at) VALUES (?, 1, ?) ON CONFLICT"
                " (name) DO UPDATE SET passed = passed + 1, passed_at = ?, error = NULL",
                *(item.destination, now, now),
            )
            self._remove(item.destination, item.seq)

    def mark_failed(self, item: Item, error: str, retry_at: float | None) -> None:
        """Store the item's new counts. Without a time to retry, it is parked."""
        with self._db.transaction():
            self._db.run(
                "UPDATE queue SET attempts = ?, strikes = ?, failed_at = ?, retry_at = ?,"
                " parked = ?, error = ? WHERE seq = ? AND destination = ?",
                *(item.attempts, item.strikes, item.failed_at, retry_at, retry_at is None, error),
                *(item.seq, item.destination),
            )
            if retry_at is not None:
                self._db.run(
                    "INSERT INTO destinations (name, error) VALUES (?, ?)"
                    " ON CONFLICT (name) DO UPDATE SET error = excluded.error",
                    *(item.destination, error),
                )

    def retry(self, destination: str, jid: str | None) -> int:
        """Give parked and failing items a fresh start."""
        return self._db.run(
            "UPDATE queue SET parked = 0, attempts = 0, strikes = 0, failed_at = NULL,"
            " retry_at = NULL, error = NULL WHERE destination = ? AND attempts > 0 AND (? IS NULL"
            " OR EXISTS (SELECT 1 FROM returns WHERE returns.seq = queue.seq AND jid = ?))",
            *(destination, jid, jid),
        )

    def purge(self, destination: str, jid: str | None, queued_too: bool) -> int:
        rows = self._db.rows(
            "SELECT seq FROM queue JOIN returns USING (seq)"
            " WHERE destination = ? AND parked >= ? AND jid = COALESCE(?, jid)",
            *(destination, not queued_too, jid),
        )
        for start in range(0, len(rows), _BATCH_ROWS):
            with self._db.transaction():
                for (seq,) in rows[start : start + _BATCH_ROWS]:
                    self._remove(destination, seq)
        return len(rows)

    def names(self) -> list[str]:
        """Destinations that have a queue, configured or not."""
        return [name for (name,) in self._db.rows("SELECT DISTINCT destination FROM queue")]

    def summary(self, destination: str, now: float) -> dict[str, Any]:
        count = "SELECT COUNT(*) FROM queue WHERE destination = ? AND parked = ?"
        oldest = self._db.value(
            "SELECT time FROM queue JOIN returns USING (seq) WHERE destination = ? AND parked = 0"
            " ORDER BY seq LIMIT 1",
            destination,
        )
        passed, dropped, error = self._db.row(
            "SELECT passed, dropped, error FROM destinations WHERE name = ?", destination
        ) or (0, 0, None)
        return {
            "queued": self._db.value(count, destination, 0),
            "parked": self._db.value(count, destination, 1),
            "lag_seconds": 0 if oldest is None else round(max(now - oldest, 0), 3),
            "passed": passed,
            "dropped": dropped,
            "error": error,
        }

    def parked(self, destination: str, limit: int) -> list[dict[str, Any]]:
        rows = self._db.rows(
            "SELECT jid, minion, attempts, error FROM queue JOIN returns USING (seq)"
            " WHERE destination = ? AND parked = 1 ORDER BY seq LIMIT ?",
            *(destination, limit),
        )
        return [dict(zip(("jid", "minion", "attempts", "error"), row, strict=True)) for row in rows]

    def oldest(self) -> float | None:
        time: float | None = self._db.value("SELECT time FROM returns ORDER BY seq LIMIT 1")
        return time

    def prune(self, before: float) -> int:
        """Remove a batch of old entries, and count those that a destination never got."""
        last = self._db.value(
            "SELECT MAX(seq) FROM (SELECT seq, time FROM returns ORDER BY seq LIMIT ?)"
            " WHERE time < ?",
            *(_BATCH_ROWS, before),
        )
        if last is None:
            return 0
        with self._db.transaction():
            self._db.run(
                "INSERT INTO destinations (name, dropped) SELECT destination, COUNT(*) FROM queue"
                " WHERE seq <= ? GROUP BY +destination"
                " ON CONFLICT (name) DO UPDATE SET dropped = dropped + excluded.dropped",
                last,
            )
            self._db.run("DELETE FROM queue WHERE seq <= ?", last)
            return self._db.run("DELETE FROM returns WHERE seq <= ?", last)

    def _remove(self, destination: str, seq: int) -> None:
        self._db.run("DELETE FROM queue WHERE seq = ? AND destination = ?", seq, destination)
        self._db.run(
            "UPDATE returns SET sealed = NULL WHERE seq = ? AND watched = 0"
            " AND NOT EXISTS (SELECT 1 FROM queue WHERE seq = ?)",
            *(seq, seq),
        )
