"""Results that the job cache has yet to take."""

from dataclasses import dataclass
from typing import Any

from .cipher import Cipher
from .database import Sqlite

_SETTLE_SECONDS = 0.5


@dataclass(frozen=True)
class Uncached:
    jid: str
    minion: str
    seq: int


class Results:
    def __init__(self, db: Sqlite, cipher: Cipher) -> None:
        self._db = db
        self._cipher = cipher

    def keep(self, jid: str, minion: str, note: dict[str, Any], now: float) -> None:
        sealed = self._cipher.seal(note, "uncached")
        self._db.run(
            "INSERT INTO uncached (time, jid, minion, sealed) VALUES (?, ?, ?, ?)",
            *(now, jid, minion, sealed),
        )

    def due(self, after_seq: int, now: float, limit: int) -> list[Uncached]:
        """Not the very newest, which another master of a cluster may be writing."""
        rows = self._db.rows(
            "SELECT jid, minion, seq FROM uncached WHERE seq > ? AND time NOT BETWEEN ? AND ?"
            " ORDER BY seq LIMIT ?",
            *(after_seq, now - _SETTLE_SECONDS, now + _SETTLE_SECONDS, limit),
        )
        return [Uncached(*row) for row in rows]

    def error(self) -> str | None:
        """Why the cache last refused one of those that are here."""
        return self._db.fact("cache error") or None

    def set_error(self, error: str) -> None:
        if error != (self.error() or ""):
            self._db.set_fact("cache error", error)

    def read(self, result: Uncached) -> dict[str, Any]:
        sealed = self._db.value("SELECT sealed FROM uncached WHERE seq = ?", result.seq)
        return dict(self._cipher.open(sealed or b"", "uncached"))

    def remove(self, result: Uncached) -> None:
        self._db.run("DELETE FROM uncached WHERE seq = ?", result.seq)
        if self.oldest() is None:
            self.set_error("")

    def count(self) -> int:
        return int(self._db.value("SELECT COUNT(*) FROM uncached"))

    def oldest(self) -> float | None:
        time: float | None = self._db.value("SELECT time FROM uncached ORDER BY seq LIMIT 1")
        return time

    def prune(self, before: float) -> int:
        return self._db.run("DELETE FROM uncached WHERE time < ?", before)
