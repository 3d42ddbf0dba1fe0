"""The extension on one master: its settings, stores and wake-ups, handed to every other part.

    master's workers -- recorder --> records --+-- intake --> deliveries -- sender --> minions
    event bus -------- listener --> journal    +-- forwarder, one for each --> returners
                                       \\       +-- orchestration's waits
                                        +----------/

    loader/         the thin files that Salt loads
    delivery/       jobs that wait for minions
    returners/      the recorder, and the returners that run on the master
    fleet/          who is up and who is down
    following/      holdfast.run and holdfast.wait
    engines/        our own processes, and the operator's engines
    orchestration/  the states
    store/          the databases
    cluster.py      commands that span a cluster's nodes

The supervisor runs the listener, the sender, the fleet's watcher, the forwarders, housekeeping
(bounds and metrics) and the operator's engines, each in a process of its own. All that touches Salt
is in `compat`, `job_cache` and `rights`. Minions' requests pass `gate` before the workers see them.
"""

import contextlib
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from . import settings
from .errors import StoreError
from .faults import Faults
from .incidents import Incidents
from .signatures import AcceptedKey
from .store import location, schema
from .store.cipher import Cipher
from .store.database import PATIENCE_SECONDS, Database, Postgres, Sqlite
from .store.deliveries import Deliveries
from .store.fleet import Fleet
from .store.identity import Identities
from .store.journal import Journal
from .store.minions import Minions
from .store.overflow import Overflow
from .store.processes import Processes
from .store.records import Records
from .store.results import Results
from .store.returns import Returns
from .store.runs import Runs
from .wakeup import Wakeups

_FLEET_BYTES = 1 << 30


class Rights(Protocol):
    """What the master's config allows its users."""

    def digest(self) -> str:
        """Changes whenever that does."""

    def grant(self, request: Mapping[str, Any], minions: list[str]) -> dict[str, Any]:
        """What `objection` must know of how this publish was allowed. It holds no credentials."""

    def objection(self, load: Mapping[str, Any], minions: list[str]) -> str | None:
        """Why the job could no longer be published to these minions."""


class Master(Protocol):
    """What the extension needs from Salt."""

    @property
    def rights(self) -> Rights: ...

    def problems(self) -> list[str]:
        """The features that the installed Salt has lost."""

    def warnings(self) -> list[str]:
        """Whether the installed Salt is newer than any that was tested."""

    def accepted_key(self, minion: str) -> AcceptedKey | None: ...

    def accepted(self) -> list[str]:
        """The ids of all accepted keys."""

    def cached_grains(self, minion: str) -> tuple[dict[str, Any], float] | None:
        """Those that it last sent for its pillar, and when. No other minion can set them."""

    def workers_answer(self) -> bool:
        """Whether a request to this master is answered within a few seconds."""

    def fire(self, tag: str, data: dict[str, Any]) -> None: ...

    def prepare_to_publish(self) -> None:
        """Do the slow part of the first `republish` now."""

    def republish(self, load: dict[str, Any]) -> None:
        """Send a job to minions, with no event and no entry in the job cache."""

    def restore_in_cache(self, load: dict[str, Any], minions: list[str]) -> None:
        """Give the job cache this job, unless it has it."""

    def cached_results(self, jid: str, minions: Iterable[str]) -> dict[str, dict[str, Any]]:
        """Those of these minions' results that the job cache has."""

    def cache_result(self, load: dict[str, Any]) -> None:
        """Give the job cache this return, unless it has it. Raises HoldfastError if it refuses."""

    def cache_runner_result(self, jid: str, result: dict[str, Any]) -> None: ...

    def resolve(self, tgt: object, tgt_type: str) -> list[str]: ...

    def unjudged(self, tgt: Any, tgt_type: str) -> list[str]:
        """Accepted minions that the target may or may not name, for want of cached data."""

    def cached_job(self, jid: str) -> dict[str, Any]:
        """With its `Minions`. Empty if the job cache does not have it."""

    def authorise(self, request: dict[str, Any], user: str) -> dict[str, Any]:
        """The load that `publish` would send. Raises HoldfastError if the master forbids it."""

    def new_jid(self) -> str: ...

    def publish(self, request: dict[str, Any]) -> tuple[str, list[str]]:
        """Start a new job. Returns its jid and its minions."""


class Extension:
    """Opens each store when it is first used."""

    def __init__(
        self, opts: Mapping[str, Any], master: Master, patience: float = PATIENCE_SECONDS
    ) -> None:
        self.settings = settings.parse(opts)
        self.location_problem = None
        if self.settings.former_state_dir:
            chosen = location.choose(
                self.settings.state_dir, self.settings.former_state_dir, opts.get("user")
            )
            self.settings = replace(self.settings, state_dir=chosen.directory)
            self.location_problem = chosen.problem
        self.master = master
        self.wakeups = Wakeups(Path(opts["sock_dir"]) / "holdfast")
        self.faults = Faults(Path(opts["cachedir"]))
        self.incidents = Incidents(self.settings.state_dir, Path(opts["sock_dir"]) / "holdfast")
        self._pki_dir = Path(opts["pki_dir"])
        self._shared_secret = self._pki_dir / "master.pem"
        if self.settings.cluster:
            self._shared_secret = Path(opts["cluster_pki_dir"], "cluster.pem")
        self._identities = Identities(self.incidents, self._pki_dir, Path(opts["cachedir"]))
        self._patience = patience
        self._db = Sqlite(
            self.settings.state_dir, schema.RECORDS, self.settings.storage.max_bytes, patience
        )

    def check_stores(self, local_only: bool = False, keep_counts: bool = False) -> None:
        """Make an incident of each database that is not the one that was here before."""
        with contextlib.suppress(StoreError):  # without the key nothing works, and says so
            databases: dict[str, Database] = {"records": self._db}
            if not (local_only and self.settings.database):
                databases["deliveries"] = self.deliveries.db
            databases["journal"] = self.journal.db
            self._identities.check(databases, keep_counts)

    @cached_property
    def cipher(self) -> Cipher:
        return Cipher.load(self._pki_dir, self._shared_secret)

    @cached_property
    def id(self) -> str:
        """Tells this master from the others that share a database. A cluster's count as one."""
        if self.settings.cluster and self.settings.database:
            return f"cluster {self.settings.cluster}"
        return self.node_id

    @cached_property
    def node_id(self) -> str:
        """Tells this master from every other, also in a cluster."""
        return self._db.settle_fact("master", secrets.token_hex(8))

    @cached_property
    def records(self) -> Records:
        return Records(self._db, self.cipher)

    @cached_property
    def overflow(self) -> Overflow:
        return Overflow(self.settings.state_dir, self.cipher, self.settings.storage.max_bytes)

    @cached_property
    def results(self) -> Results:
        return Results(self._db, self.cipher)

    @cached_property
    def returns(self) -> Returns:
        return Returns(self._db, self.cipher)

    @cached_property
    def runs(self) -> Runs:
        return Runs(self._db, self.cipher)

    @cached_property
    def processes(self) -> Processes:
        return Processes(self._db, self.cipher)

    @cached_property
    def journal(self) -> Journal:
        db = Sqlite(
            self.settings.state_dir, schema.JOURNAL, self.settings.journal.max_bytes, self._patience
        )
        return Journal(db, self.cipher)

    @cached_property
    def deliveries(self) -> Deliveries:
        if self.settings.database:
            is_urgent = self._patience < PATIENCE_SECONDS
            db: Database = Postgres(self.settings.database, schema.DELIVERIES, is_urgent)
        else:
            max_bytes = self.settings.storage.max_bytes
            db = Sqlite(self.settings.state_dir, schema.DELIVERIES, max_bytes, self._patience)
        return Deliveries(db, self.cipher)

    @cached_property
    def minions(self) -> Minions:
        return Minions(self.deliveries.db)

    @cached_property
    def fleet(self) -> Fleet:
        if self.settings.database:
            return Fleet(Postgres(self.settings.database, schema.FLEET))
        # The limit is the timelines'. The rest grows with the fleet alone.
        max_bytes = self.settings.fleet.max_bytes + _FLEET_BYTES
        return Fleet(Sqlite(self.settings.state_dir, schema.FLEET, max_bytes, self._patience))
