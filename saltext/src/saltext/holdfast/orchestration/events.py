"""Waiting for events and for reboots, by reading the journal from a time in the past."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .. import gate, signatures, times
from ..delivery.verdict import has_succeeded
from ..engines.listener import MAX_TAG_CHARACTERS, any_of, origin_time
from ..errors import InputError, one_line
from ..extension import Extension
from ..fields import Fields
from ..settings import matches_any
from ..store import runs
from ..store.journal import Event
from .context import Context, Outcome, Tally, listing, timeout_of
from .jobs import UNSIGNED_HINT, Returns, describe_failure, no_job, was_cut_off
from .values import MISSING, at_path

HELLOS = "holdfast/minion/*/hello"
_GLOB_MARKS = frozenset("*?[")
_ANYONE = ""
_UNSIGNED = "without the minion's signature"


@dataclass(frozen=True)
class Pattern:
    """Which events count, and what they say."""

    tag: str
    match: dict[str, Any]
    result_from: str
    comment_from: str
    changes_from: str

    def has_passed(self, load: Mapping[str, Any]) -> bool:
        return not self.result_from or at_path(load, self.result_from) is True

    def comment(self, event: Event) -> str:
        text = at_path(event.load, self.comment_from) if self.comment_from else MISSING
        comment = f"Received {event.tag}" if text is MISSING else str(text)
        result = at_path(event.load, self.result_from) if self.result_from else True
        if not isinstance(result, bool):
            return f"{comment} (it has neither true nor false at {self.result_from})"
        if result or text is not MISSING:
            return comment
        said = at_path(event.load, self.result_from.rpartition(":")[0])  # what stands beside it
        beside = said.items() if isinstance(said, Mapping) else ()
        others = [f"{k}={v}" for k, v in beside if not str(k).startswith("__pub_")]
        more = f" ({one_line(', '.join(others))})" if len(others) > 1 else ""
        return f"{event.tag} reported a failure: {self.result_from} is false{more}"

    def changes(self, load: Mapping[str, Any]) -> dict[str, Any]:
        value = at_path(load, self.changes_from) if self.changes_from else MISSING
        if value is MISSING or not value:
            return {}
        # Under a key of ours: Salt's outputter takes orders from `out` and `ret` at the top.
        return {self.changes_from.rpartition(":")[2]: value}


def read_pattern(ext: Extension, fields: Fields) -> Pattern:
    tag = fields.text("name")
    if len(tag) > MAX_TAG_CHARACTERS:
        raise fields.error("name", f"is longer than {MAX_TAG_CHARACTERS} characters")
    if not tag.isprintable():
        raise fields.error("name", "must be printable text")
    is_excluded = matches_any(tag, ext.settings.journal_exclude)
    if is_excluded or not (_GLOB_MARKS & set(tag) or ext.settings.journals(tag)):
        raise fields.error("name", "is a tag that holdfast:journal leaves out")
    paths = (fields.text(key, "") for key in ("result_from", "comment_from", "changes_from"))
    return Pattern(tag, fields.mapping("match"), *paths)


class Scan:
    """Reads the journal onwards from a time, and keeps count of the near misses."""

    def __init__(
        self, ext: Extension, pattern: Pattern, since: float, accept_unsigned: bool | None
    ) -> None:
        """With None, an event that may come from anyone needs only to be true about its sender."""
        self._ext = ext
        self._pattern = pattern
        self._tags = any_of([pattern.tag])
        self._accept_unsigned = accept_unsigned
        self._cursor = ext.journal.cursor_at(since)
        self._misses: Counter[str] = Counter()

    def read_new(self, awaited: dict[str, float]) -> Iterator[tuple[str, Event]]:
        """Events that count. `awaited` gives each minion's time, and loses those that are found."""
        journal = self._ext.journal
        while awaited:
            batch, self._cursor = journal.tags_after(self._cursor, self._pattern.tag)
            if not batch:
                return
            for seq, tag in batch:
                event = journal.event(seq) if awaited and self._tags.match(tag) else None
                if event is None:
                    continue
                minion = _ANYONE if _ANYONE in awaited else str(event.load.get("id"))
                if miss := self._why_not(event, minion, awaited):
                    self._misses[miss] += 1
                else:
                    del awaited[minion]
                    yield minion, event

    def _why_not(self, event: Event, minion: str, awaited: dict[str, float]) -> str | None:
        if minion not in awaited:
            return "from other minions, or repeated"
        if origin_time(event) < awaited[minion]:
            return "from before that time"
        for path, wanted in self._pattern.match.items():
            found = at_path(event.load, path)
            if found != wanted or isinstance(found, bool) != isinstance(wanted, bool):
                return f"with another value at {path}"
        if self._accept_unsigned:
            return None
        if minion == _ANYONE:
            if not gate.is_from_a_minion(event.tag, event.load):
                return None
            minion = str(event.load.get("id"))
            if self._accept_unsigned is None:
                is_own = event.load.get(gate.SENDER, minion) == minion
                if is_own or self._ext.master.accepted_key(minion) is None:
                    return None
        key = self._ext.master.accepted_key(minion)
        if event.tag == f"salt/job/{event.load.get('jid')}/ret/{minion}":
            return None if signatures.is_signed_return(key, event.load) else _UNSIGNED
        return None if signatures.is_signed_event(key, event.tag, event.load) else _UNSIGNED

    def describe_misses(self) -> str:
        if not self._misses:
            return "No other event had that tag."
        seen = "; ".join(f"{count} {why}" for why, count in self._misses.items())
        hint = f" {UNSIGNED_HINT}" if _UNSIGNED in self._misses else ""
        return f"Seen, but not counted: {seen}.{hint}"


@dataclass(frozen=True)
class _Scope:
    minions: list[str]
    since: float
    idle_step: str | None  # the `job` state, if it started nothing


def _read_scope(context: Context, fields: Fields) -> _Scope:
    minions, since, idle_step = list(dict.fromkeys(fields.texts("minions"))), context.began, None
    if fields.has("minions") and not minions:
        raise fields.error("minions", "must not be empty")
    if any(_GLOB_MARKS & set(minion) for minion in minions):
        raise fields.error("minions", "takes ids, not patterns: for a job's minions, give 'job'")
    if fields.has("job"):
        jobs = context.jobs_of("job", fields.text("job"))
        minions = minions or sorted({minion for job in jobs for minion in job.minions})
        since = min((job.started for job in jobs), default=since)
        idle_step = None if jobs else fields.text("job")
    if fields.has("after"):
        since = context.start_of("after", fields.text("after"))
    return _Scope(minions, since, idle_step)


def event_received(context: Context, fields: Fields) -> Outcome:
    pattern, scope = read_pattern(context.ext, fields), _read_scope(context, fields)
    need, timeout = fields.share("need", "all", 1), timeout_of(fields)
    unsigned = fields.flag("unsigned") if fields.has("unsigned") else None
    fields.finish()
    planned = Outcome(None, f"Would wait up to {timeout:g} s for {pattern.tag}")
    if scope.idle_step:
        return planned if context.test else no_job(context, scope.idle_step)
    senders = scope.minions or [_ANYONE]
    tally = Tally(senders, need.at_least(len(senders)))
    if context.test:
        return planned
    awaited, events = dict.fromkeys(senders, scope.since), {}
    with context.waiting(f"event {pattern.tag}", timeout, [pattern.tag], for_jobs=False) as wait:
        scan = Scan(context.ext, pattern, scope.since, unsigned)
        while True:
            for minion, event in scan.read_new(awaited):
                events[minion] = event
                tally.add(minion, pattern.has_passed(event.load))
            if tally.is_over or not wait.sleep(tally.progress() if scope.minions else "none yet"):
                break
        wait.events = {minion: event.load for minion, event in events.items()}
    outcome = _outcome_of_events(pattern, tally, events, is_single=len(senders) == 1)
    if not tally.is_over:
        lines = [
            f"Timed out after {timeout:g} s, waiting for {pattern.tag}"
            f" since {times.utc(scope.since)}.",
            outcome.comment if scope.minions else "",
            _describe_strangers(context.ext, tally.silent) if scope.minions else "",
            scan.describe_misses(),
            context.describe_holes(scope.since),
        ]
        outcome.comment = "\n".join(filter(None, lines))
    return outcome


def _describe_strangers(ext: Extension, minions: list[str]) -> str:
    """No reason to refuse a wait, which may be for a machine that is still being made."""
    strangers = [minion for minion in minions if ext.master.accepted_key(minion) is None]
    return f"Without an accepted key: {listing(strangers)}." if strangers else ""


def _outcome_of_events(
    pattern: Pattern, tally: Tally, events: dict[str, Event], is_single: bool
) -> Outcome:
    if is_single and events:
        (event,) = events.values()
        return Outcome(tally.is_met, pattern.comment(event), pattern.changes(event.load))
    lines = [tally.summary(), *(f"{m}: {pattern.comment(e)}" for m, e in sorted(events.items()))]
    changes = {m: found for m, event in events.items() if (found := pattern.changes(event.load))}
    return Outcome(tally.is_met, "\n".join(lines), changes)


def new_boot(ext: Extension, minion: str, since: float) -> str | None:
    """The minion's boot id, if it took the place of another since that time."""
    boot_id, changed = ext.journal.boot(minion) or ("", None)
    return boot_id if changed is not None and changed >= since else None


def describe_no_boot(ext: Extension, minion: str) -> str:
    known = ext.journal.boot(minion)
    if known is None:
        return "has never sent a signed hello, so its boots cannot be told apart"
    return f"has boot id {one_line(known[0])}, which is not known to be new"


def minion_rebooted(context: Context, fields: Fields) -> Outcome:
    name, scope = fields.texts("name"), _read_scope(context, fields)
    need, timeout = fields.share("need", "all", 1), timeout_of(fields)
    fields.finish()
    planned = Outcome(None, f"Would wait up to {timeout:g} s for a reboot")
    if scope.idle_step:
        return planned if context.test else no_job(context, scope.idle_step)
    minions = scope.minions or list(name)
    for minion in minions:
        if context.ext.master.accepted_key(minion) is None:
            argument = "minions" if scope.minions else "name"
            raise InputError(f"'{argument}' names {minion!r}, which is no accepted minion")
    tally, changes = Tally(minions, need.at_least(len(minions))), {}
    if context.test:
        return planned
    jobs = context.jobs_of("job", fields.text("job")) if fields.has("job") else []
    returns, failures = [Returns(context.ext, job, accept_unsigned=False) for job in jobs], {}
    with context.waiting(f"reboot of {listing(minions)}", timeout, [HELLOS], bool(jobs)) as wait:
        while True:
            for minion in tally.silent:
                if boot_id := new_boot(context.ext, minion, scope.since):
                    changes[minion] = {"boot_id": boot_id}
                    tally.add(minion, True)
            for minion, load in (pair for job in returns for pair in job.read_new()):
                if tally.awaits(minion) and not (has_succeeded(load) or was_cut_off(load)):
                    failures[minion] = describe_failure(load)
                    tally.add(minion, False)
            if tally.is_over or not wait.sleep(tally.progress()):
                break
    context.ext.runs.put_turns(
        runs.Turn(
            context.run, context.step, "", minion, job.jid, runs.UP, job.started, reboots=True
        )
        for job in jobs
        for minion in changes.keys() & job.minions
    )
    if tally.is_met:
        return Outcome(True, f"Rebooted: {', '.join(sorted(changes))}", changes)
    lines = [tally.summary(), *(f"{m}: {why}" for m, why in sorted(failures.items()))]
    if not tally.is_over:
        lines[0] = f"Timed out after {timeout:g} s. {lines[0]}"
        lines += [f"{m} {describe_no_boot(context.ext, m)}." for m in tally.silent]
        lines.append(context.describe_holes(scope.since))
    return Outcome(False, "\n".join(lines), changes)
