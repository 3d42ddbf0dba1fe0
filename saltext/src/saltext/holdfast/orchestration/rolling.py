"""A rolling deploy: a window of machines, in which each one that is up makes room for the next.

Each machine passes these stages in order, leaving out those that were not asked for:

    work (its job returns) or reboot -> event -> check (repeated until it succeeds)
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..delivery import control
from ..errors import HoldfastError
from ..fields import Fields
from ..store.deliveries import Filter
from ..store.journal import Event
from ..store.runs import Step
from . import events, jobs
from .context import Context, Outcome, let_journal_catch_up, listing, timeout_of

_CHECK_PATIENCE_SECONDS = 15.0  # a check that gets no answer in this time is sent again
_WORK, _REBOOT, _EVENT, _CHECK = "its job", "a reboot", "its event", "its check"


@dataclass(frozen=True)
class _Plan:
    work: jobs.Work
    stages: list[str]
    event: events.Pattern | None
    check: jobs.Work | None
    check_interval: float
    timeout: float  # for each machine
    unsigned: bool


@dataclass
class _Machine:
    id: str
    job: Step
    returns: jobs.Returns
    stages: list[str]
    deadline: float  # these two are monotonic
    next_check: float = 0.0
    checks: list[jobs.Returns] = field(default_factory=list)
    event: Event | None = None
    note: str = ""  # the last thing that it said, for when it runs out of time
    error: str | None = None


def _read_plan(context: Context, fields: Fields) -> _Plan:
    work = jobs.read_work(context, fields)
    stages = [_REBOOT if fields.flag("up_reboot") else _WORK]
    event = check = None
    interval = 0.0
    if fields.has("up_event"):
        section = _section(fields, "up_event")
        event = events.read_pattern(context.ext, section)
        if event.changes_from:
            raise section.error("changes_from", "has no use: the changes are those of the work")
        section.finish()
        stages.append(_EVENT)
    if fields.has("up_check"):
        section = _section(fields, "up_check")
        interval = section.number("interval", 2, 0.1)
        check = jobs.read_work(context, section, is_check=True)
        section.finish()
        stages.append(_CHECK)
    return _Plan(work, stages, event, check, interval, timeout_of(fields), fields.flag("unsigned"))


def _section(fields: Fields, key: str) -> Fields:
    value = fields.get(key)
    if not isinstance(value, str | Mapping):
        raise fields.error(key, "must be text or a mapping")
    return Fields({"name": value} if isinstance(value, str) else value, key)


class _Rollout:
    def __init__(self, context: Context, plan: _Plan, minions: list[str]) -> None:
        self._context = context
        self._plan = plan
        self.queue = list(minions)
        self.active: dict[str, _Machine] = {}
        self.up: list[str] = []
        self.failed: dict[str, str] = {}
        self.loads: dict[str, Any] = {}
        self._awaited: dict[str, float] = {}
        self._scan = plan.event and events.Scan(context.ext, plan.event, time.time(), plan.unsigned)

    def start_next(self) -> None:
        minion, plan = self.queue.pop(0), self._plan
        try:
            job = jobs.publish(self._context, plan.work, jobs.Target([minion], "list"))
        except HoldfastError as error:
            self.failed[minion] = str(error)
            return
        returns = jobs.Returns(self._context.ext, job, plan.unsigned)
        deadline = time.monotonic() + plan.timeout
        self.active[minion] = _Machine(minion, job, returns, list(plan.stages), deadline)
        self._awaited[minion] = job.started

    def advance(self) -> None:
        now = time.monotonic()
        is_any_overdue = any(now >= machine.deadline for machine in self.active.values())
        if is_any_overdue and {_EVENT, _REBOOT} & set(self._plan.stages):
            let_journal_catch_up(self._context.ext)
        for minion, event in self._scan.read_new(self._awaited) if self._scan else ():
            self.active[minion].event = event
        for machine in list(self.active.values()):
            for _, load in machine.returns.read_new():
                self.loads[machine.id] = load
            while machine.stages and not machine.error and self._has_passed(machine):
                machine.stages.pop(0)
            if machine.stages and not machine.error and now >= machine.deadline:
                machine.error = self._give_up(machine)
            if machine.error:
                self.failed[machine.id] = machine.error
            elif machine.stages:
                continue
            else:
                self.up.append(machine.id)
            del self.active[machine.id]
            self._awaited.pop(machine.id, None)

    def seconds_to_next_duty(self) -> float:
        duties = [m.deadline for m in self.active.values()]
        duties += [m.next_check for m in self.active.values() if m.stages[0] == _CHECK]
        return min(duties) - time.monotonic()

    def progress(self) -> str:
        waits = listing([f"{m.id} for {m.stages[0]}" for m in self.active.values()])
        return f"{len(self.up)} up, {len(self.failed)} failed, {len(self.queue)} to go; {waits}"

    def _has_passed(self, machine: _Machine) -> bool:
        stage, load, pattern = machine.stages[0], self.loads.get(machine.id), self._plan.event
        if stage == _CHECK:
            return self._has_passed_check(machine)
        if stage == _EVENT:
            if machine.event and pattern and not pattern.has_passed(machine.event.load):
                machine.error = pattern.comment(machine.event)
            return machine.event is not None and not machine.error
        failure = jobs.describe_failure(load) if load and not jobs.has_succeeded(load) else None
        if stage == _REBOOT:
            # A job that reboots its machine is often killed by it, so its return proves nothing.
            machine.note = f"Its job gave {failure}." if failure else ""
            return bool(events.new_boot(self._context.ext, machine.id, machine.job.started))
        machine.error = failure
        return load is not None and not failure

    def _has_passed_check(self, machine: _Machine) -> bool:
        for returns in list(machine.checks):
            for _, load in returns.read_new():
                if jobs.has_succeeded(load):
                    return True
                machine.checks.remove(returns)
                machine.note = f"The last check gave {jobs.describe_failure(load)}."
                machine.next_check = time.monotonic() + self._plan.check_interval
        if self._plan.check and time.monotonic() >= machine.next_check:
            pause = max(self._plan.check_interval, _CHECK_PATIENCE_SECONDS)
            machine.next_check = time.monotonic() + pause
            try:
                job = jobs.publish(
                    self._context, self._plan.check, jobs.Target([machine.id], "list")
                )
                machine.checks.append(jobs.Returns(self._context.ext, job, self._plan.unsigned))
            except HoldfastError as error:
                machine.note = str(error)
        return False

    def _give_up(self, machine: _Machine) -> str:
        context, stage = self._context, machine.stages[0]
        parts = [f"timed out after {self._plan.timeout:g} s, waiting for {stage}.", machine.note]
        if stage == _EVENT and self._scan:
            parts.append(self._scan.describe_misses())
        if stage == _REBOOT:
            parts.append(f"It {events.describe_no_boot(context.ext, machine.id)}.")
        if stage in (_EVENT, _REBOOT):
            parts.append(context.describe_holes(machine.job.started))
        if any(returns.refused for returns in (machine.returns, *machine.checks)):
            parts.append(jobs.UNSIGNED_HINT)
        try:
            # Left waiting, the job would run whenever the machine came back, outside any batch.
            control.cancel(context.ext, Filter(jid=machine.job.jid), "its rollout gave up on it")
        except HoldfastError as error:
            parts.append(f"Job {machine.job.jid} may still be waiting for it: {error}")
        return " ".join(filter(None, parts))


def rolled_out(context: Context, fields: Fields) -> Outcome:
    plan, target = _read_plan(context, fields), jobs.read_target(context.ext, fields)
    batch, max_failures = fields.share("batch", 1, 1), fields.share("max_failures", 0, 0)
    fields.finish()
    minions = context.ext.master.resolve(target.tgt, target.tgt_type)
    if not minions:
        raise fields.error("tgt", "matches no minion")
    width, budget = max(batch.at_most(len(minions)), 1), max_failures.at_most(len(minions))
    if context.test:
        comment = f"Would run {plan.work.fun} on {listing(minions)}, {width} at a time"
        return Outcome(None, comment, {"minions": minions})
    topics = [events.HELLOS] * (_REBOOT in plan.stages) + ([plan.event.tag] if plan.event else [])
    # Each machine has its own deadline. This one is only an upper bound, for show.
    longest = (plan.timeout + _CHECK_PATIENCE_SECONDS) * len(minions)
    with context.waiting(f"rollout of {plan.work.fun}", longest, topics, for_jobs=True) as wait:
        rollout = _Rollout(context, plan, minions)
        while True:
            rollout.advance()
            while rollout.queue and len(rollout.active) < width and len(rollout.failed) <= budget:
                rollout.start_next()
            if not rollout.active:
                break
            wait.sleep(rollout.progress(), rollout.seconds_to_next_duty())
    return _outcome(rollout, budget)


def _outcome(rollout: _Rollout, budget: int) -> Outcome:
    lines = [f"Up: {', '.join(rollout.up) or 'none'}."]
    lines += [f"Failed: {minion}: {error}" for minion, error in rollout.failed.items()]
    is_within_budget = len(rollout.failed) <= budget
    if not is_within_budget:
        lines.append(f"Stopped: {len(rollout.failed)} failed, and max_failures allows {budget}.")
    if rollout.queue:
        lines.append(f"Not started: {', '.join(rollout.queue)}.")
    unanswered = {minion: {"return": "up"} for minion in rollout.up}
    return Outcome(is_within_budget, "\n".join(lines), jobs.changes_of(unanswered | rollout.loads))
