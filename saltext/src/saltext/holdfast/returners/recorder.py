"""Notes jobs and returns as they pass through the job cache, inside the master's workers.

It touches only the local records, and it never raises: a fault is logged and counted.
"""

import contextlib
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from .. import signatures, wakeup
from ..delivery import selection
from ..delivery.intake import PUBLISH, RETURN
from ..errors import InputError, StoreError, one_line
from ..extension import Extension, Master
from ..faults import Faults
from ..orchestration import owner
from ..store.deliveries import functions_of
from ..store.records import Route
from ..store.returns import Entry

_PATIENCE_SECONDS = 2.0
# Only listed keys are copied: the load that Salt hands over holds the publisher's password.
_JOB_KEYS = ("fun", "arg", "tgt", "tgt_type", "ret", "user")
_OPTION_KEYS = (
    *("delimiter", "executor_opts", "id", "master_id", "metadata", "module_executors"),
    *("ret_config", "ret_kwargs", "start_event"),
)
# Returners let the first two override their connection settings, so with them a minion could have
# the master's password sent to a server of its choice. The others are credentials.
_NOT_FOR_RETURNERS = frozenset({"ret_config", "ret_kwargs", "tok", "nonce", "sig"})
_ORCHESTRATING_RUNNERS = ("runner.state.orch", "runner.state.sls")


def _cleaned(load: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in load.items() if key not in _NOT_FOR_RETURNERS}


class Recorder:
    def __init__(self, opts: Mapping[str, Any], master: Master) -> None:
        self._opts = opts
        self._master = master
        self._faults = Faults(Path(opts["cachedir"]))
        self._exts: dict[bool, Extension] = {}
        self._is_failing = False

    def job_published(self, jid: str, request: Mapping[str, Any], minions: Iterable[str]) -> None:
        with self._guard("record a job"):
            self._record_job(self._ext(), jid, request, list(minions))

    def job_returned(self, load: dict[str, Any]) -> None:
        with self._guard("record a return"):
            self._record_return(self._ext(), load)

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
            self._is_failing = isinstance(error, StoreError)
            self._faults.add(action, error)

    def _record_job(
        self, ext: Extension, jid: str, request: Mapping[str, Any], minions: list[str]
    ) -> None:
        options = request.get("kwargs") or {}
        load = {key: request[key] for key in _JOB_KEYS if key in request}
        load.update({key: options[key] for key in _OPTION_KEYS if key in options}, jid=jid)
        if load["fun"] == "saltutil.find_job":
            return
        asked = self._job_options(ext, load)
        ttl = selection.lifetime(load, asked, ext.settings)
        names = selection.destinations(load, asked, ext.settings)
        if not (ttl or asked.orchestration or ext.settings.destinations):
            return
        now = time.time()
        with ext.records.db.transaction():
            ext.records.add_route(jid, Route(ttl > 0, bool(asked.orchestration), names), now)
            if ttl:
                ext.records.note(PUBLISH, {"load": load, "minions": minions, "ttl": ttl}, now)
            takers = _queue_load(ext, jid, {**load, "minions": minions}, names, now)
        self._is_failing = False
        _wake(ext, takers)

    def _job_options(self, ext: Extension, load: dict[str, Any]) -> selection.JobOptions:
        # The publish cannot be refused from here. A job whose options are unclear must not wait.
        asked = selection.JobOptions(ttl=0)
        with self._guard("follow a job's metadata"):
            asked = selection.options_of(load.get("metadata"))
            selection.check_returners(asked.returners, ext.settings)
        return asked

    def _record_return(self, ext: Extension, load: dict[str, Any]) -> None:
        fun = functions_of(load)[0] if load.get("fun") else ""
        if fun.startswith(_ORCHESTRATING_RUNNERS):
            _end_own_run(ext, load)
        jid, minion = one_line(load["jid"]), one_line(load["id"])
        route = ext.records.route(jid) or _route_of_unrecorded(ext, load, fun)
        if not (route.queued or route.watched or route.destinations):
            return
        now, proof = time.time(), signatures.proof_of(load)
        # A result that is sent twice keeps its uid, though as a `req` it gets a new jid.
        identity = f"uid {minion} {proof['uid']}" if proof else f"jid {minion} {jid}"
        if route.queued:
            ext.records.note(RETURN, {"jid": jid, "minion": minion, "proof": proof}, now)
        if route.watched or route.destinations:
            with ext.records.db.transaction():
                # Salt adds a target to the result of a job that no master published.
                if "tgt" in load and not ext.returns.has(identity):
                    job = {key: load[key] for key in (*_JOB_KEYS, "jid") if key in load}
                    _queue_load(ext, jid, job, route.destinations, now)
                entry = Entry(identity, jid, minion, _cleaned(load))
                ext.returns.add(entry, route.destinations, route.watched, now)
        self._is_failing = False
        _wake(ext, route.destinations)
        if route.watched:
            for name in ext.wakeups.of_waits(wakeup.JOB_WAIT):
                ext.wakeups.wake(name)


def _route_of_unrecorded(ext: Extension, load: dict[str, Any], fun: str) -> Route:
    """For a job that was not recorded here: a schedule's, a runner's or another master's."""
    try:
        asked = selection.options_of(load.get("metadata"))
    except InputError:
        asked = selection.JobOptions()
    may_be_queued = bool(ext.settings.database) and fun not in selection.NEVER_QUEUED
    return Route(may_be_queued, False, selection.destinations(load, asked, ext.settings))


def _queue_load(
    ext: Extension, jid: str, load: dict[str, Any], names: Iterable[str], now: float
) -> list[str]:
    """Queue a job's load for those destinations that want loads, and return their names."""
    known = ext.settings.destinations
    takers = [name for name in names if name in known and known[name].save_load]
    if takers:
        ext.returns.add(Entry(f"load {jid}", jid, "", _cleaned(load)), takers, False, now)
    return takers


def _wake(ext: Extension, destinations: Iterable[str]) -> None:
    """Not the sender, which would compete with the job: it looks for notes by itself."""
    for name in destinations:
        ext.wakeups.wake(wakeup.for_destination(name))


def _end_own_run(ext: Extension, load: dict[str, Any]) -> None:
    """A runner files its own result, so an orchestration in this thread has just ended."""
    report = load["return"]
    # Text in place of the states' results is the traceback of a runner that was stopped.
    if isinstance(report, dict) and not isinstance(report.get("return"), str):
        owner.note_result(ext)
