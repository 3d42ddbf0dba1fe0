"""Asks Salt's scheduler what it would do with one job at any moment, and starts nothing.

Salt's must look at a job every second, and loses it if it misses the right one. Here it is shown
only the seconds at which something can happen, with the same outcome. All times are local.
"""

from __future__ import annotations

import contextlib
import datetime
import functools
import logging
import random
import types
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import salt.utils.schedule

Job = dict[str, Any]
Moment = datetime.datetime
# Marks a job as skipped if too many of it are running.
Check = Callable[[Any, Job, Moment], Job]

SECOND = datetime.timedelta(seconds=1)
SETTINGS = ("enabled", "skip_function", "skip_during_range", "splay")
_INTERVAL_KEYS = ("seconds", "minutes", "hours", "days")
_DAY = datetime.timedelta(days=1)
_PARSER = getattr(salt.utils.schedule, "dateutil_parser", None)


def second_of(time: Moment) -> Moment:
    """Just past the whole second, since Salt's windows of one second include both their ends."""
    return time.replace(microsecond=1000, fold=0)


def is_interval(job: Job) -> bool:
    return any(key in job for key in _INTERVAL_KEYS)


def repeats(job: Job) -> bool:
    """Such a job stays due until the scheduler looks at it. The others have their one second."""
    return is_interval(job) or "cron" in job


def is_same(one: Job, other: Job) -> bool:
    return {**one, "_skipped_time": None} == {**other, "_skipped_time": None}


def explicit_times(job: Job, key: str) -> Iterator[Moment]:
    entries = job.get(key)
    for entry in entries if isinstance(entries, (list, tuple)) else ():
        with contextlib.suppress(KeyError, TypeError, ValueError):
            is_time = isinstance(entry, Moment)
            yield entry if is_time else Moment.strptime(entry["time"], entry["time_fmt"])


@functools.lru_cache(maxsize=1024)
def _parse(text: Any, day: datetime.date) -> Any:
    """What "5pm" or "Monday 5pm" means on that day."""
    if _PARSER is None:
        raise ValueError(text)
    return _PARSER.parse(text, default=Moment.combine(day, datetime.time()))


class Step(NamedTuple):
    moment: Moment
    job: Job  # As the scheduler left it.
    runs: bool
    function: Any


class _Scheduler(salt.utils.schedule.Schedule):  # type: ignore[misc]
    check: Check | None
    started: list[Any]

    def _run_job(self, func: Any, _data: Job, **_more: Any) -> None:
        self.started.append(func)

    def _check_max_running(self, func: Any, data: Job, _opts: Any, now: Moment) -> Job:
        return self.check(func, data, now) if self.check else data


@contextlib.contextmanager
def _pretending(day: datetime.date, seed: str, *, quiet: bool) -> Iterator[None]:
    """The scheduler takes the time as an argument, but the date and the splay from elsewhere."""

    def is_told(record: logging.LogRecord) -> bool:
        return not quiet and record.levelno >= logging.WARNING

    parser = types.SimpleNamespace(parse=lambda text: _parse(text, day))
    state = random.getstate()
    random.seed(seed)
    salt.utils.schedule.log.addFilter(is_told)
    salt.utils.schedule.dateutil_parser = parser
    try:
        yield
    finally:
        salt.utils.schedule.dateutil_parser = _PARSER
        salt.utils.schedule.log.removeFilter(is_told)
        random.setstate(state)


class Rules:
    """`surroundings` has the schedule's `settings`, and the `pillar` and `grains` with `whens`.

    With a `check`, a step is in earnest, and Salt's errors are logged. Without, it is a forecast.
    """

    def __init__(self, surroundings: dict[str, Any], seed: int) -> None:
        self.surroundings = surroundings
        self._seed = seed
        opts = {"loop_interval": 1, **surroundings}
        self._salt = _Scheduler(opts, {}, standalone=True, new_instance=True, utils=object())
        self._salt.standalone = False

    def evaluate(self, name: Any, job: Job, moment: Moment, check: Check | None = None) -> Step:
        job = dict(job)
        if isinstance(job.get("run_explicit"), list):
            job["run_explicit"] = list(job["run_explicit"])
        scheduler = self._salt
        scheduler.opts["schedule"] = {**self.surroundings["settings"], name: job}
        scheduler.check, scheduler.started = check, []
        with _pretending(moment.date(), f"{self._seed} {name} {moment}", quiet=not check):
            try:
                scheduler.eval(now=moment)
            except Exception as error:
                job["_error"] = f"Cannot evaluate the scheduled job {name}: {error!r}"
                salt.utils.schedule.log.error("%s", job["_error"])
        explicit = job.get("run_explicit")
        # With run_after_skip_range, Salt adds the same time again whenever the job is due.
        if isinstance(explicit, list) and explicit and explicit[-1] in explicit[:-1]:
            explicit.pop()
        return Step(moment, job, bool(scheduler.started), next(iter(scheduler.started), None))

    def if_due(self, name: Any, job: Job, moment: Moment, check: Check) -> Step:
        """What its ranges and limits would make of the job, were it due at this moment."""
        limits = {key: job[key] for key in job.keys() - {"when", "once", "cron", "run_explicit"}}
        due = {"seconds": 1, "splay": None, "_next_fire_time": moment, "_run_on_start": False}
        return self.evaluate(name, {**limits, **due}, moment, check)

    def steps(
        self, name: Any, job: Job, after: Moment, until: Moment | None, check: Check | None = None
    ) -> Iterator[Step]:
        """The last is at `until`. Without that, they end when the job can never run again."""
        moment: Moment | None = after + SECOND
        while moment and (until is None or moment <= until):
            step = self.evaluate(name, job, moment, check)
            yield step
            if moment == until:
                return
            settled = is_same(step.job, job)
            moment, job = self._next_moment(step, until, settled=settled), step.job

    def _next_moment(self, step: Step, until: Moment | None, *, settled: bool) -> Moment | None:
        job, now = step.job, step.moment
        held = repeats(job) and not step.runs and ("_skip_reason" in job or "_error" in job)
        if not settled and not held:
            return now + SECOND
        own = [] if held else [job.get("_next_fire_time"), job.get("_splay")]
        # Salt lets go of a time only when its window of one second has passed.
        moments = [
            second_of(time) + later * SECOND
            for time in (*self._named_times(job, now.date()), *own)
            if isinstance(time, Moment) and time.tzinfo is None and time.year < datetime.MAXYEAR
            for later in range(3)
        ]
        edge = min((each for each in (*moments, until) if each and each > now), default=None)
        if not held or edge is None:
            return edge
        # What holds it back stays so until then, so only its last turn before that matters.
        if "_seconds" not in job:
            return max(edge - 2 * SECOND, now + SECOND)
        turn: Moment = second_of(job["_next_fire_time"])
        last = edge - (edge - turn) % (max(job["_seconds"], 1) * SECOND)
        return last if last > now else edge

    def _named_times(self, job: Job, day: datetime.date) -> Iterator[Any]:
        yield from explicit_times(job, "run_explicit")
        yield from explicit_times(job, "skip_explicit")
        for text in self._texts(job):
            if isinstance(text, Moment):
                yield text
            elif isinstance(text, str):
                with contextlib.suppress(ValueError, OverflowError):
                    yield (today := _parse(text, day))
                    if today != _parse(text, day + 400 * _DAY):
                        yield Moment.combine(day + _DAY, datetime.time())

    def _texts(self, job: Job) -> Iterator[Any]:
        when = job.get("when")
        for entry in when if isinstance(when, list) else [when]:
            yield entry
            for source in ("pillar", "grains"):
                with contextlib.suppress(KeyError, TypeError):
                    yield self.surroundings[source]["whens"][entry]
        yield from (job.get("until"), job.get("after"))
        for span in (job.get("range"), job.get("skip_during_range")):
            if isinstance(span, dict):
                yield from (span.get("start"), span.get("end"))
