"""Follows a job that has no deliveries here, by the journal, the job cache and asking its minions.

Such a job does not wait for absent minions, could not be recorded, or waits on a peer of the
cluster that keeps its own database.
"""

import contextlib
import re
import time
from collections.abc import Iterator, Mapping
from typing import Any

from .. import signatures
from ..delivery import verdict
from ..errors import HoldfastError, StoreError, one_line
from ..extension import Extension
from ..orchestration import jobs
from ..store.journal import Event
from .entry import CANCELLED, EXPIRED, FAILED, NO_RESULT, REFUSED, RUNNING, SKIPPED, WAITING, Entry

_FIRST_ASK_SECONDS = 1.0  # most jobs are over by then
_ASK_SECONDS = 5.0
_LAST_ASK_SECONDS = 60.0
_STRIKES = 2  # questions in a row without a sign of the job, since its result may be on the way
_CACHE_SHARE = 0.25  # of our time, at most


class Feed:
    """The journal's events since a time whose tags start alike, each once."""

    def __init__(self, ext: Extension, prefix: str, since: float) -> None:
        self._ext = ext
        self._prefix = prefix
        self._since = since
        self._cursor: int | None = None

    def read_new(self) -> Iterator[Event]:
        journal = self._ext.journal
        if self._cursor is None:
            self._cursor = journal.cursor_at(self._since)
        while True:
            batch, self._cursor = journal.tags_after(self._cursor, self._prefix)
            if not batch:
                return
            yield from filter(None, (journal.event(seq) for seq, _ in batch))


class Unrecorded:
    def __init__(
        self, ext: Extension, jid: str, minions: list[str], span: tuple[float, float]
    ) -> None:
        """`span` is from the publish to the end of its lifetime, which is 0 if it has none."""
        self._ext = ext
        self._jid = jid
        self._published, self._deadline = span
        self._open = dict.fromkeys(minions, Entry(WAITING, self._published))
        self._changes = dict(self._open)
        self._tags = re.compile(rf"(salt|holdfast)/job/{re.escape(jid)}/(\w+)/(.+)")
        self._feeds = [Feed(ext, f"{top}/job/{jid}/", span[0]) for top in ("salt", "holdfast")]
        self._vouched: set[str] = set()  # signed a return that the bus then trimmed
        self._answers: jobs.Returns | None = None
        self._answered: set[str] = set()
        self._strikes = dict.fromkeys(minions, 0)
        self._next_read = 0.0
        self._next_ask = time.monotonic() + _FIRST_ASK_SECONDS

    def changes(self) -> dict[str, Entry]:
        with contextlib.suppress(StoreError):  # the job cache remains
            for event in (event for feed in self._feeds for event in feed.read_new()):
                self._hear(event)
        now = time.monotonic()
        if now >= min(self._next_read, self._next_ask):
            self._read_cache()
            self._next_read = now + (time.monotonic() - now) / _CACHE_SHARE
        with contextlib.suppress(StoreError):
            self._read_answers()
        if self._open and now >= self._next_ask:
            self._ask()
        changes, self._changes = self._changes, {}
        return changes

    def _put(self, minion: str, entry: Entry) -> None:
        self._changes[minion] = self._open[minion] = entry
        if not entry.is_open:
            del self._open[minion]

    def _put_result(self, minion: str, load: Mapping[str, Any], when: float) -> None:
        outcome, retcode = verdict.result_of(load)
        detail = jobs.describe_failure(load) if outcome == FAILED else None
        self._put(minion, Entry(outcome, when, detail, retcode))

    def _hear(self, event: Event) -> None:
        match = self._tags.fullmatch(event.tag)
        if not match or match[3] not in self._open or event.load.get("id") != match[3]:
            return
        kind, minion, load = match[2], match[3], event.load
        key = self._ext.master.accepted_key(minion)
        if kind == "ret":
            if signatures.is_signed_return(key, load) and load.get("jid") == self._jid:
                self._put_result(minion, load, event.time)
            elif signatures.vouches(key, signatures.proof_of(load), "return", minion, self._jid):
                self._vouched.add(minion)
            elif not self._is_agent(minion):
                self._put_result(minion, load, event.time)
        elif kind == "ack" and signatures.is_signed_event(key, event.tag, load):
            said = load["data"] if isinstance(load["data"], Mapping) else {}
            if said.get("state") in (SKIPPED, REFUSED, EXPIRED):
                self._put(minion, Entry(said["state"], event.time, one_line(said.get("reason"))))
        elif kind in (CANCELLED, EXPIRED, SKIPPED) and self._deadline:
            self._put(minion, Entry(kind, event.time, one_line(load.get("reason", "")) or None))

    def _is_agent(self, minion: str) -> bool:
        try:
            known = self._ext.minions.get(minion)
        except StoreError:
            return False
        return bool(known and known.is_agent)

    def _read_cache(self) -> None:
        """The cache keeps no signature. So it speaks for an agent only if the journal cannot."""
        results = self._ext.master.cached_results(self._jid, list(self._open))
        has_journal = bool(results) and self._is_journal_complete()
        for minion, result in results.items():
            if not has_journal or minion in self._vouched or not self._is_agent(minion):
                self._put_result(minion, result, time.time())

    def _is_journal_complete(self) -> bool:
        settings, tag = self._ext.settings, f"salt/job/{self._jid}/ret/"
        if not settings.journals(tag):
            return False
        try:
            return not self._ext.journal.holes(self._published, time.time())
        except StoreError:
            return False

    def _read_answers(self) -> None:
        for minion, load in self._answers.read_new() if self._answers else ():
            self._answered.add(minion)
            if minion in self._open and self._jid in jobs.listed_jids(load):
                self._strikes[minion] = -1
                if self._open[minion].outcome != RUNNING:
                    self._put(minion, Entry(RUNNING, time.time()))

    def _ask(self) -> None:
        if self._answers:
            self._judge_answers()
        age = time.time() - self._published
        is_patient = time.time() < self._deadline or all(
            entry.outcome == RUNNING for entry in self._open.values()
        )
        pause = min(max(age / 10, _ASK_SECONDS), _LAST_ASK_SECONDS) if is_patient else _ASK_SECONDS
        self._next_ask, self._answers, self._answered = time.monotonic() + pause, None, set()
        if self._open:
            # While the master is away nobody can answer, which says nothing about the job.
            with contextlib.suppress(HoldfastError):
                self._answers = jobs.ask(self._ext, self._jid, "saltutil.running", list(self._open))

    def _judge_answers(self) -> None:
        now = time.time()
        for minion, entry in list(self._open.items()):
            has_answered = minion in self._answered
            # One that fell silent with the job running may be rebooting, and will then report.
            if not has_answered if entry.outcome == RUNNING else now < self._deadline:
                continue
            self._strikes[minion] += 1
            if self._strikes[minion] < _STRIKES:
                continue
            if entry.outcome == RUNNING:
                self._put(minion, Entry(FAILED, now, NO_RESULT))
            else:
                why = "does not have the job" if has_answered else "does not answer"
                self._put(minion, Entry(EXPIRED, now, f"it {why}, and the job does not wait"))
