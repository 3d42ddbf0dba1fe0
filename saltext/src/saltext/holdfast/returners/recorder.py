"""Notes jobs and returns as they pass through the job cache, inside the master's workers.

It never raises: a fault is logged and counted.
"""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from .. import codec, faults
from ..delivery import order, recording, selection
from ..delivery.recording import Record
from ..errors import HoldfastError, StoreError
from ..extension import Extension, Master
from ..orchestration import owner
from ..settings import GRANT
from ..store.deliveries import functions_of

_PATIENCE_SECONDS = 1.0
_SHARED_RETRY_SECONDS = 10.0
_UNSAVED_RETRY_SECONDS = 1.0
_MAX_UNSAVED_BYTES = 64 << 20
_OPTION_KEYS = (
    *("delimiter", "executor_opts", "id", "master_id", "metadata", "module_executors"),
    *("ret_config", "ret_kwargs", "start_event"),
)
_ORCHESTRATING_RUNNERS = ("runner.state.orch", "runner.state.sls")


class Recorder:
    def __init__(self, opts: Mapping[str, Any], master: Master) -> None:
        self._opts = opts
        self._master = master
        self._faults = faults.Faults(Path(opts["cachedir"]))
        self._exts: dict[bool, Extension] = {}
        self._is_failing = False
        self._has_checked_stores = False
        self._shared_retry_at = 0.0
        self._unsaved = _Unsaved()

    def job_published(
        self, jid: str, request: Mapping[str, Any], minions: Iterable[str]
    ) -> dict[str, Any] | None:
        """Returns the mark that the publish must carry, if it is a job that may wait."""
        with self._guard("record a job"):
            return self._record_job(self._ext(), jid, request, list(minions))
        return None

    def job_returned(self, load: dict[str, Any], is_cached: bool | None = True) -> None:
        """`is_cached` is None if the job cache's answer left that in doubt."""
        with self._guard("record a return"):
            self._record_return(self._ext(), load, is_cached)

    def successors(self, jid: str) -> dict[str, str]:
        """By minion, the job that took this one's place. Empty if that cannot be looked up."""
        with contextlib.suppress(HoldfastError, OSError):
            return self._ext().deliveries.successors(jid)
        return {}

    def _ext(self) -> Extension:
        # Once the database has failed, nobody waits for its lock until it has worked again.
        if self._is_failing not in self._exts:
            patience = 0 if self._is_failing else _PATIENCE_SECONDS
            self._exts[self._is_failing] = Extension(self._opts, self._master, patience)
        return self._exts[self._is_failing]

    @contextlib.contextmanager
    def _guard(self, action: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._faults.add(action, error)

    def _record_job(
        self, ext: Extension, jid: str, request: Mapping[str, Any], minions: list[str]
    ) -> dict[str, Any] | None:
        options = request.get("kwargs") or {}
        load = {key: request[key] for key in recording.JOB_KEYS if key in request}
        load.update({key: options[key] for key in _OPTION_KEYS if key in options}, jid=jid)
        if load["fun"] == "saltutil.find_job":
            return None
        asked = self._job_options(ext, load)
        ttl = selection.lifetime(load, asked, ext.settings)
        if not (ttl or asked.orchestration or ext.settings.destinations):
            return None
        if ttl:
            with self._guard("note a publisher's rights"):
                grant = ext.master.rights.grant(request, minions)
                load[GRANT] = {"master": ext.settings.master_name, **grant}
        record = recording.of_publish(ext, load, minions, asked, ttl, time.time())
        if ttl:
            with self._guard("look for minions without cached data"):
                unjudged = ext.master.unjudged(load["tgt"], load.get("tgt_type", "glob"))
                recording.add_unjudged(record, sorted(set(unjudged) - set(minions)))
            return self._queue(ext, record)
        self._save(ext, record)
        return None

    def _job_options(self, ext: Extension, load: dict[str, Any]) -> selection.JobOptions:
        # The publish cannot be refused from here. A job whose options are unclear must not wait.
        asked = selection.JobOptions(ttl=0)
        with self._guard("follow a job's metadata"):
            asked = selection.options_of(load.get("metadata"))
            selection.check_returners(asked.returners, ext.settings)
        return asked

    def _queue(self, ext: Extension, record: Record) -> dict[str, Any]:
        publish, shared = record.content, None
        predecessors: order.Predecessors = {}
        try:
            if not self._has_checked_stores:
                ext.check_stores(local_only=True)
                self._has_checked_stores = True
            shared = self._announce(ext, publish) if ext.settings.database else None
            try:
                predecessors = recording.write_in_line(ext, record, shared)
                self._is_failing = False
            except StoreError:
                self._is_failing = True
                predecessors = order.find_local(ext, publish, shared)
                recording.overflow(ext, record)
        except Exception as error:
            self._faults.add("record a job", error)
            if shared is None:
                recording.report_dropped(ext, publish["load"]["jid"], faults.describe(error))
                # Nobody would bring it later to a minion that held back on a mere doubt.
                predecessors = {minion: jid for minion, jid in predecessors.items() if jid}
        return order.mark(publish, predecessors)

    def _announce(self, ext: Extension, publish: dict[str, Any]) -> order.Predecessors | None:
        """None if the shared database is away, which the sender reports."""
        while time.monotonic() >= self._shared_retry_at:
            was_connected = ext.deliveries.db.is_connected
            try:
                return order.announce(ext, publish)
            except HoldfastError:
                if not was_connected:  # else the server may merely have restarted
                    self._shared_retry_at = time.monotonic() + _SHARED_RETRY_SECONDS
        return None

    def _record_return(self, ext: Extension, load: dict[str, Any], is_cached: bool | None) -> None:
        fun = functions_of(load)[0] if load.get("fun") else ""
        if fun.startswith(_ORCHESTRATING_RUNNERS):
            with self._guard("record a return"):
                _end_own_run(ext, load)
        if fun == "saltutil.find_job" and not load.get("metadata"):
            return
        if is_cached is None:
            is_cached = bool(ext.master.cached_results(load["jid"], [load["id"]]))
        record = recording.of_return(load, time.time(), is_cached, from_peer=False)
        try:
            self._save(ext, record)
        except StoreError:
            self._unsaved.add(ext, record)
            raise

    def _save(self, ext: Extension, record: Record) -> None:
        try:
            recording.write(ext, record)
            self._is_failing = False
        except StoreError:
            self._is_failing = True
            recording.overflow(ext, record)


class _Unsaved:
    """Returns that no disk took. Salt confirms them to their minions all the same."""

    def __init__(self) -> None:
        self._queue: deque[tuple[Record, int]] = deque()
        self._bytes = 0
        self._lock = threading.Lock()

    def add(self, ext: Extension, record: Record) -> None:
        size = len(codec.pack(record.content))
        with self._lock:
            if self._bytes + size > _MAX_UNSAVED_BYTES:
                return
            if not self._queue:
                threading.Thread(target=self._retry, args=(ext,), daemon=True).start()
            self._queue.append((record, size))
            self._bytes += size

    def _retry(self, ext: Extension) -> None:
        while True:
            time.sleep(_UNSAVED_RETRY_SECONDS)
            with self._lock, contextlib.suppress(StoreError):
                while self._queue:
                    recording.overflow(ext, self._queue[0][0])
                    self._bytes -= self._queue.popleft()[1]
                return


def _end_own_run(ext: Extension, load: dict[str, Any]) -> None:
    """A runner files its own result, so an orchestration in this thread has just ended."""
    report = load["return"]
    # Text in place of the states' results is the traceback of a runner that was stopped.
    if isinstance(report, dict) and not isinstance(report.get("return"), str):
        owner.note_result(ext)
