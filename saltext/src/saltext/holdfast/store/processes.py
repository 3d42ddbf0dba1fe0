"""The engines that the operator wants, and what the supervisor says of its children."""

import secrets
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any

from .cipher import Cipher
from .database import Sqlite

ENGINE = "engine"
RETURNER = "returner"
SERVICE = "service"


@dataclass(frozen=True)
class Status:
    kind: str
    name: str
    revision: str
    state: str
    process: str | None
    since: float
    restarts: int
    error: str | None


class Processes:
    def __init__(self, db: Sqlite, cipher: Cipher) -> None:
        self.db = db
        self._cipher = cipher

    def engines(self) -> dict[str, str]:
        """Each wanted engine's revision. A new revision means a restart."""
        return {row[0]: row[1] for row in self.db.rows("SELECT name, revision FROM engines")}

    def engine_options(self, name: str) -> dict[str, Any] | None:
        sealed = self.db.value("SELECT sealed FROM engines WHERE name = ?", name)
        return None if sealed is None else dict(self._cipher.open(sealed, f"engine {name}"))

    def put_engine(self, name: str, options: dict[str, Any]) -> str:
        revision = secrets.token_hex(8)
        sealed = self._cipher.seal(options, f"engine {name}")
        self.db.run("INSERT OR REPLACE INTO engines VALUES (?, ?, ?)", name, revision, sealed)
        return revision

    def delete_engine(self, name: str) -> None:
        self.db.run("DELETE FROM engines WHERE name = ?", name)

    def report(self, statuses: Sequence[Status]) -> None:
        with self.db.transaction():
            self.db.run("DELETE FROM processes")
            self.db.insert_new("processes", [astuple(status) for status in statuses])

    def statuses(self, kind: str) -> dict[str, Status]:
        rows = self.db.rows("SELECT * FROM processes WHERE kind = ?", kind)
        return {row[1]: Status(*row) for row in rows}
