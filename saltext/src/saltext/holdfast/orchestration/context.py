"""One state's view of the orchestration that it is part of, and the loop that every wait runs."""

import contextlib
import datetime
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from .. import times, wakeup
from ..engines.listener import MARK
from ..errors import HoldfastError, InputError
from ..extension import Extension
from ..fields import Fields
from ..settings import LONGEST_TTL
from ..store import runs
from . import owner

_DEFAULT_TIMEOUT_SECONDS = 300
_RECHECK_SECONDS = 15.0  # in case a wake-up was lost
_CATCH_UP_POLL_SECONDS = 0.01
_NAMES_SHOWN = 20
_JID_DIGITS = 20


class AbortedError(HoldfastError):
    """The orchestration is to stop."""


@dataclass
class Outcome:
    result: bool | None
    comment: str
    changes: dict[str, Any] = field(default_factory=dict)


def timeout_of(fields: Fields) -> float:
    return fields.number("timeout", _DEFAULT_TIMEOUT_SECONDS, 0, LONGEST_TTL)


def time_of(jid: str) -> float | None:
    """When Salt made that jid."""
    try:
        moment = datetime.datetime.strptime(jid[:_JID_DIGITS], "%Y%m%d%H%M%S%f")
    except ValueError:
        return None
    return moment.replace(tzinfo=datetime.timezone.utc).timestamp()


def listing(names: list[str]) -> str:
    """For a line of progress, where ten thousand names would help nobody."""
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more


def let_journal_catch_up(ext: Extension) -> None:
    """Before a wait gives up: an event that came in time may still be on its way to the journal."""
    now = time.time()
    ext.master.fire(MARK, {})
    while ext.journal.is_about_to_reach(now, time.time()):
        time.sleep(_CATCH_UP_POLL_SECONDS)


class Context:
    def __init__(
        self, ext: Extension, low: Mapping[str, Any], running: Mapping[str, Any], test: bool
    ) -> None:
        self.ext = ext
        self.test = test
        self.step = str(low["__id__"])
        self.run = str(low.get("__orchestration_jid__") or "")
        self.sls = str(low.get("__sls__", ""))
        self._low = low
        self._running = running
        began = time_of(self.run)
        if began is None:
            raise InputError("this state works only in an orchestration: state.orchestrate")
        self.began = began

    def enter(self) -> None:
        """Put the orchestration on record, with the thread whose end is its end."""
        thread = owner.forking_thread() if self._low.get("parallel") else owner.this_thread()
        self.ext.runs.enter(runs.Run(self.run, thread, runs.RUNNING, self.sls, self.began))
        self.check_not_stopped()

    def check_not_stopped(self) -> None:
        """A parallel state can outlive an orchestration that was interrupted."""
        run = self.ext.runs.get(self.run)
        if run and run.state in (runs.ABORTED, runs.INTERRUPTED):
            raise AbortedError(f"the orchestration was {run.state}")

    def results_of(self, argument: str, step: str) -> dict[str, Mapping[str, Any]]:
        """The results of the states with that id, by function."""
        found = {tag: ret for tag, ret in self._running.items() if tag.split("_|-")[1:2] == [step]}
        is_unfinished = any(ret.get("result") is None for ret in found.values())
        if not found or (is_unfinished and not self.test):
            raise InputError(
                f"'{argument}' names {step!r}, which has not run: is it under 'require'?"
            )
        return found

    def jobs_of(self, argument: str, step: str) -> list[runs.Step]:
        """What that `job_started` state published: nothing, if it failed or did not need to run."""
        results = self.results_of(argument, step)
        if not any(tag.endswith("_|-job_started") for tag in results):
            raise InputError(f"'{argument}' names {step!r}, which is no holdfast.job_started state")
        jids = {ret.get("changes", {}).get("jid") for ret in results.values()}
        return [job for job in self.ext.runs.steps(self.run) if job.jid in jids]

    def start_of(self, argument: str, step: str) -> float:
        """When that state began. Salt notes only the local time of day."""
        now = datetime.datetime.now()
        starts = []
        for ret in self.results_of(argument, step).values():
            clock = datetime.time.fromisoformat(ret.get("start_time") or now.time().isoformat())
            start = datetime.datetime.combine(now.date(), clock)
            starts.append(start - datetime.timedelta(days=start > now))
        jobs = [job.started for job in self.ext.runs.steps(self.run) if job.step == step]
        return min(jobs) if jobs else max(min(starts).timestamp(), self.began)

    def describe_holes(self, since: float) -> str:
        holes = self.ext.journal.holes(since, time.time())
        if not holes:
            return "The journal is complete for that time."
        spans = ", ".join(f"{times.utc(start)} to {times.utc(end)}" for start, end in holes)
        return f"The journal has a hole, so events may have been missed: {spans}."

    @contextlib.contextmanager
    def waiting(
        self, what: str, timeout: float, topics: list[str], for_jobs: bool
    ) -> Iterator["Wait"]:
        """Look only inside this block: from its start, every piece of news wakes the wait."""
        self.enter()
        now = time.time()
        wait_id = self.ext.runs.begin_wait(self.run, self.step, what, topics, (now, now + timeout))
        kinds = [wakeup.EVENT_WAIT] * bool(topics) + [wakeup.JOB_WAIT] * for_jobs
        waiter = self.ext.wakeups.listen(*(f"{kind}{wait_id}" for kind in kinds))
        wait = Wait(self, wait_id, waiter, timeout, reads_journal=bool(topics))
        try:
            yield wait
        except AbortedError:
            self.ext.runs.end_wait(wait_id, time.time(), None)
            raise
        except SystemExit as leaving:  # Salt answers Ctrl-C with status 0
            raise SystemExit(leaving.code or 1) from None
        finally:
            waiter.close()
        # Not after any other exception: a wait that was cut off stays on show.
        self.ext.runs.end_wait(wait_id, time.time(), wait.events)


class Wait:
    def __init__(
        self,
        context: Context,
        wait_id: int,
        waiter: wakeup.Waiter,
        timeout: float,
        reads_journal: bool,
    ) -> None:
        self._context = context
        self._ext = context.ext
        self._id = wait_id
        self._waiter = waiter
        self._deadline = time.monotonic() + timeout
        self._is_owed_last_look = reads_journal
        self._progress = ""
        self.events: dict[str, Any] | None = None  # by minion, kept for later steps

    def sleep(self, progress: str) -> bool:
        """Until there may be news. Returns False if the time is up, and all in it has been seen."""
        left = self._deadline - time.monotonic()
        if left <= 0 and self._is_owed_last_look:
            self._is_owed_last_look = False
            let_journal_catch_up(self._ext)
            return True
        if left <= 0:
            return False
        self.pause(progress, left)
        return True

    def pause(self, progress: str, at_most: float) -> None:
        self._context.check_not_stopped()
        if progress != self._progress:
            self._progress = progress
            self._ext.runs.set_progress(self._id, progress)
        self._waiter.wait(min(at_most, _RECHECK_SECONDS))
        self._context.check_not_stopped()


class Tally:
    """Counts minions' answers against the number that must succeed."""

    def __init__(self, minions: list[str], need: int) -> None:
        if need > len(minions):
            raise InputError(f"'need' is {need}, but the wait is for only {len(minions)}")
        self._need = need
        self._silent = dict.fromkeys(minions)
        self._total = len(minions)
        self.passed: list[str] = []
        self.failed: list[str] = []

    def awaits(self, minion: object) -> bool:
        return isinstance(minion, str) and minion in self._silent

    def add(self, minion: str, has_passed: bool) -> None:
        del self._silent[minion]
        (self.passed if has_passed else self.failed).append(minion)

    @property
    def silent(self) -> list[str]:
        return list(self._silent)

    @property
    def is_met(self) -> bool:
        return len(self.passed) >= self._need

    @property
    def is_over(self) -> bool:
        """A failure does not end it early: what follows must not overtake work that still runs."""
        return self.is_met or not self._silent

    def progress(self) -> str:
        return f"{len(self.passed)} of {self._need} succeeded; silent: {listing(self.silent)}"

    def summary(self) -> str:
        lines = [f"{len(self.passed)} of {self._total} succeeded, {self._need} needed."]
        for title, names in (("Failed", sorted(self.failed)), ("Silent", self.silent)):
            if names:
                lines.append(f"{title}: {', '.join(names)}.")
        return " ".join(lines)
