"""Keeps each minion's outcome of one job up to date, from the best source that there is."""

import contextlib
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..delivery import order, outcomes, selection
from ..engines import supervisor
from ..errors import InputError, StoreError
from ..extension import Extension
from ..orchestration import jobs
from ..orchestration.context import let_journal_catch_up, time_of
from ..store.states import ACKNOWLEDGED, UNJUDGED
from . import start
from .entry import CANCELLED, EXPIRED, FAILED, RUNNING, SKIPPED, SUCCEEDED, WAITING, Entry
from .unrecorded import Feed, Unrecorded

_EVENT_LEAD_SECONDS = 60.0  # covers the difference between two masters' clocks
_RECHECK_SECONDS = 2.0
# A job that is given up just as it arrives is acknowledged within this time.
_LATE_ANSWER_SECONDS = 2.0


class Tracker:
    def __init__(self, ext: Extension, jid: str, load: Mapping[str, Any] | None = None) -> None:
        """`load` is the job as the job cache gives it, if the caller has just published it."""
        self._ext = ext
        self.jid = jid
        self.entries: dict[str, Entry] = {}
        self.open: set[str] = set()
        self.problems: list[str] = []
        self._load = load
        self._unjudged: list[str] = load.get("Unjudged", []) if load else []
        # Without a shared database, a job waits on the peer that published it.
        self._may_be_elsewhere = bool(ext.settings.cluster) and not (ext.settings.database or load)
        self._cursor = 0
        self._unrecorded: Unrecorded | None = None
        self._store_error: StoreError | None = None
        self._is_meant_to_wait = False
        self._next_check = self._linger_until = 0.0

    @property
    def is_over(self) -> bool:
        return not self.open and time.monotonic() >= self._linger_until

    def update(self) -> dict[str, Entry]:
        """Returns what has changed."""
        is_check_due = time.monotonic() >= self._next_check
        changes = {}
        if self._cursor or (is_check_due and (self._is_meant_to_wait or not self._unrecorded)):
            changes = self._read_deliveries()
        if not self._cursor:
            self._unrecorded = self._unrecorded or self._follow_unrecorded()
            changes = self._unrecorded.changes()
            for minion in self._unjudged:
                if minion in changes and changes[minion].outcome == EXPIRED:
                    changes[minion] = replace(changes[minion], outcome=SKIPPED, detail=UNJUDGED)
        if changes and not self.entries:
            changes = self._left_out(changes) | changes
        changes = {m: entry for m, entry in changes.items() if entry != self.entries.get(m)}
        self.entries |= changes
        for minion, entry in changes.items():
            (self.open.add if entry.is_open else self.open.discard)(minion)
        given_up = [e.time for e in changes.values() if e.outcome in (CANCELLED, EXPIRED)]
        if given_up and self._cursor:
            left = min(max(given_up) - time.time(), 0) + _LATE_ANSWER_SECONDS
            self._linger_until = time.monotonic() + left
        if is_check_due:
            self.problems = self._find_problems()
            self._next_check = time.monotonic() + _RECHECK_SECONDS
        return changes

    def _left_out(self, targeted: Mapping[str, Entry]) -> dict[str, Entry]:
        """Salt drops from a list the names that it does not know, and publishes to the rest."""
        load: Mapping[str, Any] = {}
        with contextlib.suppress(Exception):  # the deliveries outlive a job cache that fails
            load = self._load or self._ext.master.cached_job(self.jid)
        if load.get("tgt_type") != "list":
            return {}
        listed = load["tgt"].split(",") if isinstance(load["tgt"], str) else load["tgt"]
        names = set(map(str, listed)) - {"", *targeted, *load.get("Minions", ())}
        entry = Entry(SKIPPED, time_of(self.jid) or time.time(), "it was no accepted minion")
        return dict.fromkeys(sorted(names), entry)

    def with_jobs_ahead(self) -> dict[str, Entry]:
        """The entries, in which a minion that waits for an earlier job names that job."""
        entries = dict(self.entries)
        with contextlib.suppress(StoreError):
            found = order.blockers(self._ext, self.jid, time.time()) if self._cursor else {}
            for minion, ahead in found.items():
                if minion in entries and entries[minion].outcome == WAITING:
                    doing = "runs" if ahead.state == ACKNOWLEDGED else "waits"
                    detail = f"behind job {ahead.jid} ({ahead.fun}), which {doing}"
                    entries[minion] = replace(entries[minion], detail=detail)
        return entries

    def _read_deliveries(self) -> dict[str, Entry]:
        try:
            cursor, found = outcomes.since(self._ext, self.jid, self._cursor)
        except StoreError as error:
            self._store_error = error
            return {}
        self._store_error = None
        self._cursor = cursor if found or self._cursor else 0
        reasons = self._explain({m: one for m, one in found.items() if one.outcome == FAILED})
        return {
            minion: Entry(
                one.outcome,
                one.time,
                None if one.outcome in (SUCCEEDED, RUNNING) else reasons.get(minion, one.detail),
                one.retcode,
                one.replaced_by,
            )
            for minion, one in found.items()
        }

    def _explain(self, failed: Mapping[str, outcomes.Outcome]) -> dict[str, str]:
        """The deliveries hold no output, and in a cluster the result may be in a peer's cache."""
        by_jid: dict[str, list[str]] = {}
        for minion, one in failed.items():
            by_jid.setdefault(one.replaced_by or self.jid, []).append(minion)
        results: dict[str, Mapping[str, Any]] = {}
        for jid, minions in by_jid.items():
            results |= self._ext.master.cached_results(jid, minions)
            missing = set(minions) - set(results)
            if missing and self._ext.settings.cluster:
                since = min(failed[minion].time for minion in missing) - _EVENT_LEAD_SECONDS
                with contextlib.suppress(StoreError):
                    let_journal_catch_up(self._ext)
                    for event in Feed(self._ext, f"salt/job/{jid}/ret/", since).read_new():
                        if (sender := str(event.load.get("id"))) in missing:
                            results.setdefault(sender, event.load)
        codes = {m: f"retcode {one.retcode}" for m, one in failed.items() if one.retcode}
        return codes | {m: jobs.describe_failure(result) for m, result in results.items()}

    def _follow_unrecorded(self) -> Unrecorded:
        load = dict(self._load or self._ext.master.cached_job(self.jid))
        if not load.get("Minions"):
            raise self._store_error or InputError(self._describe_unknown())
        options = load.get("kwargs")
        metadata = (options if isinstance(options, Mapping) else load).get("metadata")
        ttl = 0.0
        with contextlib.suppress(InputError):  # such a job does not wait
            ttl = start.lifetime(self._ext, load, selection.options_of(metadata))
        self._is_meant_to_wait = ttl > 0
        may_wait = (
            self._store_error or self._may_be_elsewhere
        ) and not self._ext.incidents.dropped(self.jid)
        published = time_of(self.jid) or 0.0
        span = (published, published + ttl if ttl and may_wait else 0)
        return Unrecorded(self._ext, self.jid, [*load["Minions"], *self._unjudged], span)

    def _describe_unknown(self) -> str:
        if reason := self._ext.incidents.dropped(self.jid):
            return f"job {self.jid} could not be recorded: {reason}"
        if self._ext.runs.get(self.jid):
            return f"{self.jid} is an orchestration: see holdfast.orchestrations {self.jid}"
        hint = ": ask the node that published it" * self._may_be_elsewhere
        return f"this master knows no job {self.jid} that went to minions{hint}"

    def _find_problems(self) -> list[str]:
        ext, found = self._ext, []
        if reason := ext.incidents.dropped(self.jid):
            found.append(f"The job could not be recorded, so it waits for no minion: {reason}")
        elif self._store_error:
            found.append(f"What waits cannot be seen for now: {self._store_error}")
        elif self._is_meant_to_wait and not self._cursor and not self._may_be_elsewhere:
            found.append("The job is not on record, so it waits for no minion")
        if self._cursor and self.open:
            with contextlib.suppress(StoreError):
                if not supervisor.is_running(ext):
                    found.append("The holdfast engine is not running, so nothing is delivered")
                if ext.deliveries.paused:
                    found.append("Delivery is paused: see holdfast.resume")
        return found
