"""Notices a database that went missing, was replaced, or was put back to an earlier copy.

Each has a random id and a count that only grows. A file away from the databases remembers both.
"""

import contextlib
import json
import secrets
from collections.abc import Mapping
from pathlib import Path

from .. import files
from ..errors import StoreError
from ..incidents import Incidents
from .database import Database

FILE = "holdfast.stores"
_COUNTS = {"records": "place", "deliveries": "revision"}  # the facts that only grow
_LOSSES = {
    "records": "Returners' queues, live engines and the newest jobs that it held are lost",
    "deliveries": "The jobs that waited in it are lost",
    "journal": "The events that it held are lost",
}


class Identities:
    def __init__(self, incidents: Incidents, *directories: Path) -> None:
        """The file goes to the first directory that can be written."""
        self._incidents = incidents
        self._paths = [directory / FILE for directory in dict.fromkeys(directories)]

    def check(self, databases: Mapping[str, Database], keep_counts: bool = False) -> None:
        """One that cannot be read now is passed over. That is a problem of its own."""
        known = self._read()  # first, so that no count in it is newer than the database's
        found = dict(known)
        for name, db in databases.items():
            try:
                identity = db.settle_fact("id", secrets.token_hex(8))
                count = int(db.fact(_COUNTS.get(name, "")) or 0)
                if known.get(name) != (identity, count):
                    db.flush()  # or a power cut could leave the file ahead of the database
            except StoreError:
                continue
            old_identity, old_count = known.get(name, (identity, 0))
            if identity != old_identity or count < old_count:
                how = "was put back to an earlier copy"
                how = how if identity == old_identity else "went missing or was replaced"
                self._incidents.add_loss(name, f"{db.label} {how}. {_LOSSES[name]}")
            elif name in known and not keep_counts:
                continue
            found[name] = (identity, count)
        if found != known:
            self._write(found)

    def _read(self) -> dict[str, tuple[str, int]]:
        for path in reversed(self._paths):
            with contextlib.suppress(OSError, AttributeError, TypeError, ValueError):
                entries = json.loads(path.read_bytes()).items()
                return {name: (str(identity), int(count)) for name, (identity, count) in entries}
        return {}

    def _write(self, entries: dict[str, tuple[str, int]]) -> None:
        for index, path in enumerate(self._paths):
            with contextlib.suppress(OSError):  # the next check tries again
                files.write(path, json.dumps(entries).encode())
                for other in self._paths[index + 1 :]:
                    other.unlink(missing_ok=True)
                return
