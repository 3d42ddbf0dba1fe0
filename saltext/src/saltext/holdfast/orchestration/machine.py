"""One machine's turn in a rollout. It passes these stages in order, as far as they were asked for:

work (its job returns) or reboot -> event -> check (repeated until it succeeds)
"""

import contextlib
import math
import time
from dataclasses import dataclass
from typing import Any

from ..delivery.verdict import has_succeeded
from ..errors import HoldfastError, StoreError
from ..store import states
from ..store.deliveries import Delivery
from ..store.journal import Event
from ..store.runs import Step
from . import events, jobs
from .context import Context

CHECK_PATIENCE_SECONDS = 15.0  # a check that gets no answer in this time is sent again
WORK, REBOOT, EVENT, CHECK = "its job", "a reboot", "its event", "its check"
_DELIVERY_POLL_SECONDS = 1.0
_NEVER_RUNS = (states.EXPIRED, states.CANCELLED, states.SKIPPED, states.REFUSED)


@dataclass(frozen=True)
class Plan:
    work: jobs.Work
    stages: list[str]
    event: events.Pattern | None
    check: jobs.Work | None
    check_interval: float
    timeout: float  # for each machine
    unsigned: bool


class Machine:
    def __init__(self, context: Context, plan: Plan, job: Step, ping: jobs.Returns | None) -> None:
        """`ping` was sent just before the job. Without one, the job is taken to have arrived."""
        self._context = context
        self._plan = plan
        (self.id,) = job.minions
        self.job = job
        self.stages = list(plan.stages)
        self.deadline = time.monotonic() + plan.timeout
        self.load: dict[str, Any] | None = None
        self.event: Event | None = None
        self.error: str | None = None
        self._returns = jobs.Returns(context.ext, job, plan.unsigned)
        self._checks: list[jobs.Returns] = []
        self._next_check = self._next_poll = 0.0
        self._note = ""  # the last thing that it said, for when it runs out of time
        self._ping = ping
        self._boots: set[str] = set()
        self._delivery: Delivery | None = None
        # Only a boot after this counts: a machine that was off boots before it has the job.
        self._reached = None if ping else job.started

    def advance(self) -> None:
        for _, load in self._returns.read_new():
            self.load, self._next_poll = load, 0.0  # for a last look
        if time.monotonic() >= self._next_poll:
            self._next_poll = math.inf if self.load else time.monotonic() + _DELIVERY_POLL_SECONDS
            with contextlib.suppress(StoreError):  # its return needs no shared database
                self._delivery = self._context.ext.deliveries.get(self.job.jid, self.id)
        has_passed = {
            WORK: self._has_worked,
            REBOOT: self._has_rebooted,
            EVENT: self._has_sent_event,
            CHECK: self._has_passed_check,
        }
        while self.stages and not self.error and has_passed[self.stages[0]]():
            self.stages.pop(0)

    def next_duty(self) -> float:
        return min(self.deadline, self._next_check if self.stages[0] == CHECK else self._next_poll)

    def describe_timeout(self, scan: events.Scan | None) -> str:
        context, stage = self._context, self.stages[0]
        parts = [f"timed out after {self._plan.timeout:g} s, waiting for {stage}.", self._note]
        if stage == EVENT and scan:
            parts.append(scan.describe_misses())
        if stage == REBOOT and self._reached is None:
            parts.append("Its job is not known to have reached it.")
        elif stage == REBOOT:
            parts.append(f"It {events.describe_no_boot(context.ext, self.id)}.")
        if stage in (EVENT, REBOOT):
            parts.append(context.describe_holes(self.job.started))
        if any(returns.refused for returns in (self._returns, *self._checks)):
            parts.append(jobs.UNSIGNED_HINT)
        return " ".join(filter(None, parts))

    def _has_worked(self) -> bool:
        if self.load is not None and not has_succeeded(self.load):
            self.error = jobs.describe_failure(self.load)
        elif self.load is None and self._delivery and self._delivery.state in _NEVER_RUNS:
            detail = f": {self._delivery.detail}" if self._delivery.detail else ""
            self.error = f"job {self.job.jid} was {self._delivery.state}{detail}"
        return self.load is not None and not self.error

    def _has_rebooted(self) -> bool:
        if self._reached is None:
            if self._ping and any(self._ping.read_new()):
                self._reached = self.job.started
            elif self._delivery and self._delivery.shown_state == states.ACKNOWLEDGED:
                self._reached = self._delivery.updated
            elif self.load is not None:
                sent = self._delivery.sent_at if self._delivery else None
                self._reached = sent or self.job.started
        if boot := events.new_boot(self._context.ext, self.id, self.job.started):
            self._boots.add(boot)
        # Word of the job may come only after the reboot that it caused.
        is_second = len(self._boots) > 1
        if self._reached and (
            is_second or events.new_boot(self._context.ext, self.id, self._reached)
        ):
            return True
        if self.load is not None and jobs.was_cut_off(self.load):
            self._note = f"Its job gave {jobs.describe_failure(self.load)}."
        else:
            self._has_worked()
        return False

    def _has_sent_event(self) -> bool:
        pattern = self._plan.event
        if self.event and pattern and not pattern.has_passed(self.event.load):
            self.error = pattern.comment(self.event)
        return self.event is not None and not self.error

    def _has_passed_check(self) -> bool:
        plan = self._plan
        for returns in list(self._checks):
            for _, load in returns.read_new():
                if has_succeeded(load):
                    return True
                self._checks.remove(returns)
                self._note = f"The last check gave {jobs.describe_failure(load)}."
                self._next_check = time.monotonic() + plan.check_interval
        if plan.check and time.monotonic() >= self._next_check:
            self._next_check = time.monotonic() + max(plan.check_interval, CHECK_PATIENCE_SECONDS)
            try:
                job = jobs.publish(self._context, plan.check, jobs.Target([self.id], "list"))
                self._checks.append(jobs.Returns(self._context.ext, job, plan.unsigned))
            except HoldfastError as error:
                self._note = str(error)
        return False
