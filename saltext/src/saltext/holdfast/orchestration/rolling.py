"""A rolling deploy: a window of machines, in which each one that is up makes room for the next.

Each machine's turn is on record before its job is published, so that the job can be cancelled, and
the rollout resumed, however this process ends.
"""

import logging
import math
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .. import codec
from ..delivery.verdict import has_succeeded
from ..errors import HoldfastError
from ..fields import Fields
from ..store import runs
from . import events, jobs, resuming, stopping
from .context import AbortedError, Context, Outcome, let_journal_catch_up, listing, timeout_of
from .machine import CHECK, CHECK_PATIENCE_SECONDS, EVENT, REBOOT, WORK, Machine, Plan
from .presence import Presence

log = logging.getLogger(__name__)

_WAIT, _LAST, _SKIP = "wait", "last", "skip"
_PRESENCE_POLL_SECONDS = 0.5


def _read_plan(context: Context, fields: Fields) -> Plan:
    work = jobs.read_work(context, fields)
    stages = [REBOOT if fields.flag("up_reboot") else WORK]
    event = check = None
    interval = 0.0
    if fields.has("up_event"):
        section = _section(fields, "up_event")
        event = events.read_pattern(context.ext, section)
        if event.changes_from:
            raise section.error("changes_from", "has no use: the changes are those of the work")
        section.finish()
        stages.append(EVENT)
    if fields.has("up_check"):
        section = _section(fields, "up_check")
        interval = section.number("interval", 2, 0.1)
        check = jobs.read_work(context, section, is_check=True)
        section.finish()
        stages.append(CHECK)
    return Plan(work, stages, event, check, interval, timeout_of(fields), fields.flag("unsigned"))


def _section(fields: Fields, key: str) -> Fields:
    value = fields.get(key)
    if not isinstance(value, str | Mapping):
        raise fields.error(key, "must be text or a mapping")
    return Fields({"name": value} if isinstance(value, str) else value, key)


def _name_of(context: Context, work: jobs.Work) -> str:
    """The same for two runs of one state with the same work. It gives no argument away."""
    content = codec.canonical([work.fun, work.arg, work.kwarg]).hex()
    return context.ext.cipher.mac("rollout", context.sls, context.step, content)


class _Rollout:
    def __init__(self, context: Context, plan: Plan, minions: list[str], offline: str) -> None:
        self._context = context
        self._plan = plan
        self._name = _name_of(context, plan.work)
        self._offline = offline
        self._presence = None if offline == _WAIT else Presence(context.ext, context.run)
        self._turns: dict[str, runs.Turn] = {}  # whose jobs may still wait
        self._awaited: dict[str, float] = {}
        self._scan: events.Scan | None = None
        self.queue = dict.fromkeys(minions)
        self.active: dict[str, Machine] = {}
        self.up: list[str] = []
        self.failed: dict[str, str] = {}
        self.skipped: list[str] = []
        self.loads: dict[str, Any] = {}

    def begin(self, earlier: resuming.Earlier) -> None:
        context, plan = self._context, self._plan
        context.ext.runs.put_turns(earlier.done)
        unfinished = [turn for turn in earlier.unfinished if turn.minion in self.queue]
        turns = resuming.under_way(context.ext, unfinished, REBOOT in plan.stages)
        if plan.event:
            since = min((turn.started for turn in turns), default=time.time())
            self._scan = events.Scan(context.ext, plan.event, since, plan.unsigned)
        for turn in turns:
            job = runs.Step(context.step, turn.jid, plan.work.fun, turn.started, [turn.minion])
            self._take(replace(turn, outcome=runs.STARTED))
            context.ext.runs.add_step(context.run, job)
            self._follow(job, None)

    def fill(self, width: int, budget: int) -> None:
        while self.queue and len(self.active) < width and len(self.failed) <= budget:
            chosen = self._choose(width - len(self.active))
            if not chosen:
                return
            for minion in chosen:
                if len(self.failed) <= budget:
                    self._start(minion)

    def _choose(self, room: int) -> list[str]:
        if self._presence:
            try:
                chosen = self._presence.choose(self.queue, room)
            except HoldfastError as error:  # nor could it publish the job, which will say so
                log.warning("holdfast: cannot ask who is online: %s", error)
                return [next(iter(self.queue))]
            if chosen or not self._presence.are_offline(self.queue):
                return chosen
            if self._offline == _SKIP:
                if not self.active:  # until then they may come back
                    self.skipped, self.queue = list(self.queue), {}
                return []
        return [next(iter(self.queue))]

    def _start(self, minion: str) -> None:
        context, ext = self._context, self._context.ext
        context.enter()
        jid, reboots = ext.master.new_jid(), REBOOT in self._plan.stages
        place = (context.run, context.step, self._name, minion)
        self._take(runs.Turn(*place, jid, runs.STARTED, time.time(), reboots))
        try:
            ping = jobs.ask(ext, context.run, "test.ping", [minion]) if reboots else None
            job = jobs.publish(context, self._plan.work, jobs.Target([minion], "list"), jid)
        except AbortedError:
            self.queue = {minion: None, **self.queue}
            raise
        except HoldfastError as error:  # a publish that timed out may have been recorded
            self._fail(minion, f"{error} {self._cancel(minion)}".strip())
        else:
            self._follow(job, ping)

    def _take(self, turn: runs.Turn) -> None:
        self._context.ext.runs.put_turns([turn])
        self._turns[turn.minion] = turn
        del self.queue[turn.minion]

    def _follow(self, job: runs.Step, ping: jobs.Returns | None) -> None:
        machine = Machine(self._context, self._plan, job, ping)
        self.active[machine.id] = machine
        self._awaited[machine.id] = job.started

    def advance(self) -> None:
        now = time.monotonic()
        is_any_overdue = any(now >= machine.deadline for machine in self.active.values())
        if is_any_overdue and {EVENT, REBOOT} & set(self._plan.stages):
            let_journal_catch_up(self._context.ext)
        for minion, event in self._scan.read_new(self._awaited) if self._scan else ():
            self.active[minion].event = event
        for minion, machine in list(self.active.items()):
            machine.advance()
            if machine.load is not None:
                self.loads[minion] = machine.load
            if REBOOT in self._plan.stages and REBOOT not in machine.stages:
                self._forgive_cut_off(minion)
            if machine.error:
                self._context.check_not_stopped()  # or its job was cancelled, which is no failure
                self._fail(minion, machine.error)
            elif not machine.stages:
                self.up.append(minion)
                self._end_turn(minion, runs.UP)
            elif now >= machine.deadline:
                why = machine.describe_timeout(self._scan)
                self._fail(minion, f"{why} {self._cancel(minion)}".strip())

    def _forgive_cut_off(self, minion: str) -> None:
        if minion not in self.loads or not has_succeeded(self.loads[minion]):
            self.loads[minion] = {"return": "rebooted"}

    def _fail(self, minion: str, why: str) -> None:
        self.failed[minion] = why
        self._end_turn(minion, runs.FAILED)

    def _end_turn(self, minion: str, outcome: str) -> None:
        self.active.pop(minion, None)
        self._awaited.pop(minion, None)
        if turn := self._turns.pop(minion, None):
            self._context.ext.runs.put_turns([replace(turn, outcome=outcome)])

    def _cancel(self, minion: str, reason: str = "its rollout gave up on it") -> str:
        """Returns what went wrong, if anything."""
        jid = self._turns[minion].jid
        try:
            stopping.cancel(self._context.ext, [jid], reason)
        except HoldfastError as error:
            del self._turns[minion]  # it stays on record as started, so the engine tries again
            return f"Job {jid} may still be waiting for it: {error}"
        return ""

    def cancel_all(self, reason: str) -> list[str]:
        return [
            problem for minion in list(self._turns) if (problem := self._cancel(minion, reason))
        ]

    def seconds_to_next_duty(self, width: int) -> float:
        duty = min((machine.next_duty() for machine in self.active.values()), default=math.inf)
        is_asking = self._presence and self.queue and len(self.active) < width
        return min(duty - time.monotonic(), _PRESENCE_POLL_SECONDS if is_asking else math.inf)

    def progress(self) -> str:
        waits = listing([f"{m.id} for {m.stages[0]}" for m in self.active.values()])
        counts = f"{len(self.up)} up, {len(self.failed)} failed, {len(self.queue)} to go"
        return f"{counts}; {waits or 'asking who is online'}"


def rolled_out(context: Context, fields: Fields) -> Outcome:
    plan, target = _read_plan(context, fields), jobs.read_target(context.ext, fields)
    batch, max_failures = fields.share("batch", 1, 1), fields.share("max_failures", 0, 0)
    offline = fields.text("offline", _WAIT)
    if offline not in (_WAIT, _LAST, _SKIP):
        raise fields.error("offline", f"must be {_WAIT}, {_LAST} or {_SKIP}")
    earlier = resuming.read_earlier(context, fields, _name_of(context, plan.work))
    fields.finish()
    # Each machine gets its job by its id, and so cannot check the target.
    unjudged = context.ext.master.unjudged(target.tgt, target.tgt_type)
    minions = sorted(set(context.ext.master.resolve(target.tgt, target.tgt_type)) - set(unjudged))
    if not minions:
        why = ["matches no minion", *jobs.describe_unjudged(unjudged)]
        raise fields.error("tgt", ". ".join(why))
    width, budget = max(batch.at_most(len(minions)), 1), max_failures.at_most(len(minions))
    done = {turn.minion for turn in earlier.done} if earlier else set()
    preface = _describe_earlier(earlier, [minion for minion in minions if minion in done])
    minions = [minion for minion in minions if minion not in done]
    left_out = jobs.describe_unjudged([minion for minion in unjudged if minion not in done])
    is_whole = not left_out or offline == _SKIP
    if context.test:
        comment = f"Would run {plan.work.fun} on {listing(minions) or 'none'}, {width} at a time"
        changes = {"minions": minions} if minions else {}
        result = None if minions else is_whole
        return Outcome(result, "\n".join([*preface, comment, *left_out]), changes)
    rollout = _Rollout(context, plan, minions, offline)
    stop: list[str] = []
    try:
        _roll(context, plan, rollout, earlier or resuming.Earlier(), (width, budget))
    except HoldfastError as error:
        stop = [f"Stopped: {error}.", *rollout.cancel_all(str(error))]
    except BaseException:
        problems = rollout.cancel_all("its rollout was interrupted")
        cancelled = " ".join(problems) or "None of its jobs waits any more."
        log.warning(
            "holdfast: rollout %s was interrupted. %s %s", context.step, cancelled, _advice(context)
        )
        raise
    notes = ([*preface, *left_out], stop) if is_whole else (preface, [*stop, *left_out])
    return _outcome(context, rollout, budget, notes)


def _roll(
    context: Context,
    plan: Plan,
    rollout: _Rollout,
    earlier: resuming.Earlier,
    limits: tuple[int, int],
) -> None:
    width, budget = limits
    topics = [events.HELLOS] * (REBOOT in plan.stages) + ([plan.event.tag] if plan.event else [])
    # Each machine has its own deadline. This one is only an upper bound, for show.
    longest = (plan.timeout + CHECK_PATIENCE_SECONDS) * (len(rollout.queue) + 1)
    with context.waiting(f"rollout of {plan.work.fun}", longest, topics, for_jobs=True) as wait:
        rollout.begin(earlier)
        while True:
            rollout.advance()
            rollout.fill(width, budget)
            if not rollout.active and (not rollout.queue or len(rollout.failed) > budget):
                return
            wait.pause(rollout.progress(), rollout.seconds_to_next_duty(width))


def _describe_earlier(earlier: resuming.Earlier | None, done: list[str]) -> list[str]:
    if earlier is None:
        return []
    if not earlier.run:
        return ["No earlier run of this work is on record, so it starts from the first machine."]
    return [f"Done before, as of {earlier.run}: {', '.join(done) or 'none'}."]


def _advice(context: Context) -> str:
    return f"To go on from here, run it again with 'resume: {context.run}'."


def _outcome(
    context: Context, rollout: _Rollout, budget: int, notes: tuple[list[str], list[str]]
) -> Outcome:
    preface, stop = notes
    lines = [*preface, f"Up: {', '.join(rollout.up) or 'none'}."]
    lines += [f"Failed: {minion}: {error}" for minion, error in rollout.failed.items()]
    if len(rollout.failed) > budget:
        stop = [f"Stopped: {len(rollout.failed)} failed, and max_failures allows {budget}.", *stop]
    lines += stop
    left = {
        "Unfinished": list(rollout.active),
        "Skipped, offline": rollout.skipped,
        "Not started": list(rollout.queue),
    }
    lines += [f"{title}: {', '.join(names)}." for title, names in left.items() if names]
    if stop or rollout.failed or any(left.values()):
        lines.append(_advice(context))
    unanswered = {minion: {"return": "up"} for minion in rollout.up}
    return Outcome(not stop, "\n".join(lines), jobs.changes_of(unanswered | rollout.loads))
