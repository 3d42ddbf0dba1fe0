"""Notes jobs and returns as they pass through the job cache, inside the master's workers.

It touches only the local records, and it never raises: a fault is logged and counted.
"""

import contextlib
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from . import bell, selection, signatures
from .errors import InputError, StoreError, one_line
from .faults import Faults
from .intake import PUBLISH, RETURN
from .orchestration import owner
from .site import Master, Site
from .store.deliveries import functions_of
from .store.records import Route
from .store.returns import Entry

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
        self._sites: dict[bool, Site] = {}
        self._is_failing = False

    def job_published(self, jid: str, request: Mapping[str, Any], minions: Iterable[str]) -> None:
        with self._guard("record a job"):
            self._record_job(self._site(), jid, request, list(minions))

    def job_returned(self, load: dict[str, Any]) -> None:
        with self._guard("record a return"):
            self._record_return(self._site(), load)

    def _site(self) -> Site:
        # Once the database has failed, nobody waits for its lock until it has worked again.
        if self._is_failing not in self._sites:
            patience = 0 if self._is_failing else _PATIENCE_SECONDS
            self._sites[self._is_failing] = Site(self._opts, self._master, patience)
        return self._sites[self._is_failing]

    @contextlib.contextmanager
    def _guard(self, action: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._is_failing = isinstance(error, StoreError)
            self._faults.add(action, error)

    def _record_job(
        self, site: Site, jid: str, request: Mapping[str, Any], minions: list[str]
    ) -> None:
        options = request.get("kwargs") or {}
        load = {key: request[key] for key in _JOB_KEYS if key in request}
        load.update({key: options[key] for key in _OPTION_KEYS if key in options}, jid=jid)
        if load["fun"] == "saltutil.find_job":
            return
        wishes = self._wishes(site, load)
        ttl = selection.lifetime(load, wishes, site.settings)
        names = selection.destinations(load, wishes, site.settings)
        if not (ttl or wishes.orchestration or site.settings.destinations):
            return
        now = time.time()
        with site.records.db.transaction():
            site.records.add_route(jid, Route(ttl > 0, bool(wishes.orchestration), names), now)
            if ttl:
                site.records.note(PUBLISH, {"load": load, "minions": minions, "ttl": ttl}, now)
            takers = _queue_load(site, jid, {**load, "minions": minions}, names, now)
        self._is_failing = False
        _ring(site, takers)

    def _wishes(self, site: Site, load: dict[str, Any]) -> selection.Wishes:
        # The publish cannot be refused from here. A job whose wishes are unclear must not wait.
        wishes = selection.Wishes(ttl=0)
        with self._guard("follow a job's metadata"):
            wishes = selection.wishes_of(load.get("metadata"))
            selection.check_returners(wishes.returners, site.settings)
        return wishes

    def _record_return(self, site: Site, load: dict[str, Any]) -> None:
        fun = functions_of(load)[0] if load.get("fun") else ""
        if fun.startswith(_ORCHESTRATING_RUNNERS):
            _end_own_run(site, load)
        jid, minion = one_line(load["jid"]), one_line(load["id"])
        route = site.records.route(jid) or _route_of_stranger(site, load, fun)
        if not (route.queued or route.watched or route.destinations):
            return
        now, proof = time.time(), signatures.proof_of(load)
        # A result that is sent twice keeps its uid, though as a `req` it gets a new jid.
        identity = f"uid {minion} {proof['uid']}" if proof else f"jid {minion} {jid}"
        if route.queued:
            site.records.note(RETURN, {"jid": jid, "minion": minion, "proof": proof}, now)
        if route.watched or route.destinations:
            with site.records.db.transaction():
                # Salt adds a target to the result of a job that no master published.
                if "tgt" in load and not site.returns.has(identity):
                    job = {key: load[key] for key in (*_JOB_KEYS, "jid") if key in load}
                    _queue_load(site, jid, job, route.destinations, now)
                entry = Entry(identity, jid, minion, _cleaned(load))
                site.returns.add(entry, route.destinations, route.watched, now)
        self._is_failing = False
        _ring(site, route.destinations)
        if route.watched:
            for name in site.bells.of_waits(bell.JOB_WAIT):
                site.bells.ring(name)


def _route_of_stranger(site: Site, load: dict[str, Any], fun: str) -> Route:
    """For a job that was not recorded here: a schedule's, a runner's or another master's."""
    try:
        wishes = selection.wishes_of(load.get("metadata"))
    except InputError:
        wishes = selection.Wishes()
    may_be_queued = bool(site.settings.database) and fun not in selection.NEVER_QUEUED
    return Route(may_be_queued, False, selection.destinations(load, wishes, site.settings))


def _queue_load(
    site: Site, jid: str, load: dict[str, Any], names: Iterable[str], now: float
) -> list[str]:
    """Queue a job's load for those destinations that want loads, and return their names."""
    known = site.settings.destinations
    takers = [name for name in names if name in known and known[name].save_load]
    if takers:
        site.returns.add(Entry(f"load {jid}", jid, "", _cleaned(load)), takers, False, now)
    return takers


def _ring(site: Site, destinations: Iterable[str]) -> None:
    """Not the courier, which would compete with the job: it looks for notes by itself."""
    for name in destinations:
        site.bells.ring(bell.for_destination(name))


def _end_own_run(site: Site, load: dict[str, Any]) -> None:
    """A runner files its own result, so an orchestration in this thread has just ended."""
    report = load["return"]
    # Text in place of the states' results is the traceback of a runner that was stopped.
    if isinstance(report, dict) and not isinstance(report.get("return"), str):
        owner.note_result(site)
