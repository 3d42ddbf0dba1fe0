"""Decides which scheduled jobs to start now, and when the next is due. The clock is a parameter.

Each job is taken through the time since it was last looked at, so none is lost to a server that
was away or slow. Whatever it was due for in that time, it runs once, or the log says why not.
"""

from __future__ import annotations

import contextlib
import dataclasses
import datetime
import itertools
import logging
import random
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from holdfast_worker.schedule_rules import (
    SECOND,
    Check,
    Job,
    Moment,
    Rules,
    Step,
    explicit_times,
    is_interval,
    is_same,
    repeats,
    second_of,
)

log = logging.getLogger(__name__)

# Past this a set time is given up. Else a clock that is put right would run every old `once`.
LATEST = datetime.timedelta(hours=3)
_NOTABLY_LATE = datetime.timedelta(seconds=60)
# The daemon looks at the clock every 10 s, so it may have been set that long before a wake.
_UNNOTICED = datetime.timedelta(seconds=12)
# Put back by more than this, a cron for every hour or minute goes by the new time, as cron's does.
_SMALL_STEP = datetime.timedelta(minutes=5)
_REMEMBERED_RUNS = 100
# A job that shows no run in so many steps is looked at again when they end.
_FORECAST_STEPS = 500
_CATCH_UP_STEPS = 4 * _FORECAST_STEPS
_TIMING = ("_next_fire_time", "_splay", "_run")


class Clock(NamedTuple):
    unix: float
    utc_offset: int
    uptime: float  # Never steps, and counts a suspend.

    @classmethod
    def read(cls) -> Clock:
        # The C library would otherwise keep the zone that the process began in.
        time.tzset()
        unix, uptime = time.time(), time.clock_gettime(time.CLOCK_BOOTTIME)
        return cls(unix, time.localtime(unix).tm_gmtoff, uptime)

    def local(self, uptime: float | None = None) -> Moment:
        """Now, or what this clock would have shown at an earlier uptime."""
        ago = 0 if uptime is None else max(self.uptime - uptime, 0)
        return second_of(Moment(1970, 1, 1) + (self.unix + self.utc_offset - ago) * SECOND)


class Run(NamedTuple):
    name: Any
    function: Any
    seconds_late: int


@dataclasses.dataclass
class _Track:
    job: Job
    cursor: Moment  # All up to here is dealt with.
    ran: list[Moment] = dataclasses.field(default_factory=list)
    # Runs that lie ahead again, since the clock was put back.
    spent: list[Moment] = dataclasses.field(default_factory=list)
    crowded: bool = False  # Its last turn was lost to maxrunning.
    # The job as it was when last reckoned, and when it is next due.
    forecast: tuple[Job, Moment | None] | None = None


class Planner:
    def __init__(self, saved: dict[str, Any] | None) -> None:
        self._seed: int = saved["seed"] if saved else random.getrandbits(64)
        self._clock = Clock(*saved["clock"]) if saved else None
        self._rules = Rules(saved["surroundings"] if saved else {}, self._seed)
        tracks = saved["tracks"] if saved else {}
        self._tracks = {name: _Track(**fields) for name, fields in tracks.items()}
        self._faulty: set[Any] = set()

    def save(self) -> dict[str, Any] | None:
        if not self._tracks:
            return None
        return {
            "seed": self._seed,
            "clock": self._clock,
            "surroundings": self._rules.surroundings,
            "tracks": {name: vars(track) for name, track in self._tracks.items()},
        }

    def jobs(self) -> dict[Any, Job]:
        """With what the scheduler has written into them. The next advance expects them so."""
        return {name: track.job for name, track in self._tracks.items()}

    def advance(
        self,
        jobs: dict[Any, Job],
        surroundings: dict[str, Any],
        clock: Clock,
        since: float,
        check: Check,
    ) -> list[Run]:
        """What is new or changed in jobs or surroundings counts from the uptime `since`."""
        self._tracks = {name: track for name, track in self._tracks.items() if name in jobs}
        moved = surroundings != self._rules.surroundings
        known = {} if moved else self.jobs()
        changed = {name: job for name, job in jobs.items() if job != known.get(name)}
        self._follow_clock(clock, since)
        for name, job in changed.items():
            with self._apart(name):
                self._take(name, job, clock.local(since) - SECOND, clock.local())
                continue
            self._tracks[name] = _Track(job, clock.local() - SECOND)
        if moved:
            self._rules = Rules(surroundings, self._seed)
        runs = []
        for name, track in self._tracks.items():
            with self._apart(name):
                runs.append(self._catch_up(name, clock.local(), check))
            track.cursor = max(track.cursor, clock.local())
        return [run for run in runs if run]

    def next_due(self) -> float | None:
        """In Unix time, for as long as nobody sets the clock or the zone."""
        times = []
        for name, track in self._tracks.items():
            with self._apart(name):
                job, due = track.forecast = self._forecast(name, track)
                times += [self._unix_time(job, due)] if due else []
        return min(times, default=None)

    @contextlib.contextmanager
    def _apart(self, name: Any) -> Iterator[None]:
        """A job can hold anything, and one that makes no sense must not stop the others."""
        try:
            yield
        except Exception as error:
            if name not in self._faulty:
                self._faulty.add(name)
                log.error("Cannot evaluate the scheduled job %s: %r", name, error)

    def _forecast(self, name: Any, track: _Track) -> tuple[Job, Moment | None]:
        job, due = track.forecast or ({}, track.cursor)
        if is_same(job, track.job) and (due is None or due > track.cursor):
            return job, due
        if not all(each.get("enabled", True) for each in (track.job, self._settings())):
            return track.job, None
        for count, step in enumerate(self._rules.steps(name, track.job, track.cursor, None)):
            if step.runs or count == _FORECAST_STEPS:
                return track.job, step.moment
        return track.job, None

    def _settings(self) -> Job:
        settings: Job = self._rules.surroundings["settings"]
        return settings

    def _unix_time(self, job: Job, due: Moment) -> float:
        assert self._clock
        by_the_zone = due.replace(microsecond=0).timestamp()
        # In the hour that the end of summer time repeats, the zone's rules give the first of two.
        if not is_interval(job) and by_the_zone >= self._clock.unix:
            return by_the_zone
        return self._clock.unix // 1 + (due - self._clock.local()).total_seconds()

    def _take(self, name: Any, job: Job, since: Moment, now: Moment) -> None:
        track = self._tracks.get(name)
        begins = now - SECOND if is_interval(job) and "run_explicit" not in job else since
        if track is None:
            self._tracks[name] = _Track(job, begins)
            return
        # The time until the change passes under the old terms: a job that was off is owed nothing.
        steps = self._rules.steps(name, track.job, track.cursor, since)
        for step in itertools.islice(steps, _CATCH_UP_STEPS):
            if step.runs:
                break
            track.job, track.cursor = step.job, step.moment
        if "_next_fire_time" in job:
            job = {**job, **{key: track.job[key] for key in _TIMING if key in track.job}}
        elif is_interval(job):
            track.cursor = max(track.cursor, begins)
        track.job, track.forecast = job, None

    def _follow_clock(self, clock: Clock, since: float) -> None:
        last, self._clock = self._clock, clock
        if last is None or not self._tracks:
            return
        zone = (clock.utc_offset - last.utc_offset) * SECOND
        stepped = round(clock.unix - last.unix - (clock.uptime - last.uptime)) * SECOND
        if not zone and not stepped:
            return
        log.info("The local time has moved by %d s", (zone + stepped).total_seconds())
        # A step forward counts as time gone by: it is all that shows of a virtual machine's pause.
        shift = zone + min(stepped, 0 * SECOND)
        resumed = clock.local(max(since, last.uptime)) - _UNNOTICED
        for name, track in self._tracks.items():
            track.forecast = None
            with self._apart(name):
                if is_interval(track.job):
                    times = (key for key in ("_next_fire_time", "_splay") if track.job.get(key))
                    track.job = {**track.job, **{key: track.job[key] + shift for key in times}}
                if (zone + stepped).total_seconds() < 0 and resumed < track.cursor:
                    self._put_back(name, track, resumed, by=-(zone + stepped))

    def _put_back(self, name: Any, track: _Track, to: Moment, by: datetime.timedelta) -> None:
        track.cursor = to
        ahead = [moment for moment in track.ran if moment > to]
        track.ran = [moment for moment in track.ran if moment <= to]
        if by <= _SMALL_STEP or not _is_hourly(track.job):
            track.spent = [*track.spent, *ahead][-_REMEMBERED_RUNS:]
        if is_interval(track.job):
            return
        # Otherwise it keeps its time, which may be a splay that is still to be sat out.
        afresh = self._rules.evaluate(name, _untimed(track.job), to)
        sooner, present = afresh.job.get("_next_fire_time"), track.job.get("_next_fire_time")
        if sooner and "_error" not in afresh.job and (not present or sooner < present):
            track.job = afresh.job

    def _catch_up(self, name: Any, now: Moment, check: Check) -> Run | None:
        track = self._tracks[name]
        last_run = track.job.get("_last_run")
        owed, verdict = self._pass_time(name, track, now, check)
        if not owed:
            return None
        due = owed[-1]
        if len(owed) > 1:
            log.warning(
                "The scheduled job %s has missed its runs from %s to %s",
                *(name, _text(owed[0]), _text(owed[-2])),
            )
        if verdict is None and now - due <= LATEST:
            verdict = self._rules.if_due(name, track.job, now, check)
        track.job = {key: value for key, value in track.job.items() if key != "_last_run"}
        if verdict is None or not verdict.runs:
            reason = verdict and verdict.job.get("_skip_reason", "skipped")
            log.warning(
                "The scheduled job %s was due at %s, and is given up: %s",
                *(name, _text(due), reason or f"it is more than {LATEST.seconds // 3600} h late"),
            )
            track.job.update({"_last_run": last_run} if last_run else {})
            return None
        if now - due >= _NOTABLY_LATE:
            log.warning("The scheduled job %s was due at %s, and runs now, once", name, _text(due))
        track.job["_last_run"] = now
        track.ran = [*track.ran, *owed][-_REMEMBERED_RUNS:]
        return Run(name, verdict.function, (now - due) // SECOND)

    def _pass_time(
        self, name: Any, track: _Track, now: Moment, check: Check
    ) -> tuple[list[Moment], Step | None]:
        """The moments at which the job was due, and what Salt says to a run now, if known."""
        owed: list[Moment] = []
        verdict = None
        while track.cursor < now:
            steps = self._rules.steps(name, track.job, track.cursor, now, check)
            for step in itertools.islice(steps, _CATCH_UP_STEPS):
                before, track.job, track.cursor = track.job, step.job, step.moment
                _note_crowding(name, track, step)
                if not step.runs:
                    continue
                at_start = before.get("_run_on_start", before.get("run_on_start"))
                explicit = step.moment in map(second_of, explicit_times(before, "run_explicit"))
                if not at_start and (explicit or not is_interval(before)) and _repeat(track, step):
                    continue
                owed.append(now if at_start else step.moment)
                verdict = step if at_start or step.moment == now else None
                if repeats(before) and not explicit and step.moment < now:
                    verdict = self._rules.evaluate(name, before, now, check)
                    track.job, track.cursor = verdict.job, now
                    break
            if track.cursor < now - LATEST:
                track.cursor = now - LATEST
                track.job = track.job if repeats(track.job) else _untimed(track.job)
        return owed, verdict


def _text(moment: Moment) -> str:
    return moment.isoformat(" ", "seconds")


def _untimed(job: Job) -> Job:
    return {key: value for key, value in job.items() if key not in _TIMING}


def _is_hourly(job: Job) -> bool:
    fields = str(job.get("cron", "")).split()[:2]
    return any(field.startswith(("*", "@hourly")) for field in fields)


def _repeat(track: _Track, step: Step) -> bool:
    """Whether this run was made before the clock was put back. Each answers for one."""
    splay = step.job.get("splay") or 0
    leeway = splay.get("end", 0) if isinstance(splay, dict) else splay
    for moment in track.spent:
        if abs(moment - step.moment) <= leeway * SECOND:
            track.spent.remove(moment)
            track.ran.append(moment)
            log.warning(
                "The scheduled job %s is not run again for %s: the clock was put back",
                *(step.job["name"], _text(moment)),
            )
            return True
    return False


def _note_crowding(name: Any, track: _Track, step: Step) -> None:
    crowded = step.job.get("_skip_reason") == "maxrunning"
    if crowded and not track.crowded:
        log.warning("The scheduled job %s is skipped for as long as maxrunning of it run", name)
    track.crowded = crowded or (track.crowded and not step.runs)
