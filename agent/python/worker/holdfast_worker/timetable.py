"""The minion's schedule: keeps it across the server's exits, and starts what the planner says."""

from __future__ import annotations

import contextlib
import datetime
import functools
import logging
import os
from collections.abc import Iterator
from typing import Any

import salt.payload
import salt.utils.event
import salt.utils.jid
import salt.utils.schedule

from holdfast_worker import deadline, jobs, memory, protocol, state_queue
from holdfast_worker.minion import WorkerMinion
from holdfast_worker.planner import Clock, Planner, Run
from holdfast_worker.results import Origin
from holdfast_worker.schedule_rules import SETTINGS, Job

log = logging.getLogger(__name__)

_MINE = "__mine_interval"
# By this the daemon knows that salt-minion, which keeps no comment, has not written the file since.
_OUR_MARK = "# Written by holdfast.\n"
# salt-minion leaves these in _schedule.conf. The daemon watches the masters itself.
_MASTER_CHECKS = ("__master_alive", "__master_failback")
# What the scheduler writes into a job, besides its keys that start with an underscore.
_ADDED_KEYS = (*SETTINGS, "name", "run", "jid_include", "maxrunning", "func", "run_explicit")
# A request that comes this soon may have waited for the server's start, or for a job that did.
_FIRST_REQUESTS_SECONDS = 30


class _Schedule(salt.utils.schedule.Schedule):  # type: ignore[misc]
    minion: WorkerMinion

    def _run_job(self, func: str, data: dict[str, Any], jid: str | None = None) -> None:
        if data["name"] != _MINE or self.minion.merged_option("mine_functions", {}):
            super()._run_job(func, data, jid=jid)

    def persist(self) -> None:
        super().persist()
        includes = os.path.dirname(self.opts["default_include"])
        path = os.path.join(os.path.dirname(self.opts["conf_file"]), includes, "_schedule.conf")
        # Salt has logged it, if the file cannot be written.
        with contextlib.suppress(OSError), open(path, "r+", encoding="utf-8") as file:
            file.seek(0, os.SEEK_END)
            file.write(_OUR_MARK)

    def handle_func(self, forked: bool, func: str, data: Any, jid: str | None = None) -> None:
        """Runs in the job's process. The result goes to a file: the bus ends with the daemon."""
        minion = self.minion
        jobs.detach(minion, Origin(), None)
        fire_event = salt.utils.event.SaltEvent.fire_event

        def divert(bus: Any, data: Any, tag: str, *rest: Any, **options: Any) -> Any:
            if tag == "__schedule_return":
                return minion._return_pub(data)
            return fire_event(bus, data, tag, *rest, **options)

        salt.utils.event.SaltEvent.fire_event = divert
        jid = jid or salt.utils.jid.gen_jid(minion.opts)
        body = functools.partial(super().handle_func, forked, func, data, jid)
        job = deadline.scheduled(minion, jid, func, data)
        state_queue.watch_for_parking(minion, deadline.as_load(job, data), Origin())
        with contextlib.ExitStack() as listed:
            if not data.get("jid_include", True):
                record = {"jid": jid, "fun": func, "schedule": data["name"], "pid": os.getpid()}
                listed.enter_context(_shown_to_daemon(minion.opts["cachedir"], record))
            deadline.run(minion, job, body)


@contextlib.contextmanager
def _shown_to_daemon(cachedir: str, job: dict[str, Any]) -> Iterator[None]:
    """For a job that Salt does not list: the daemon must know that its edits are a job's."""
    path = os.path.join(cachedir, "holdfast_unlisted", "proc", job["jid"])
    with contextlib.suppress(OSError), open(path, "wb") as file:
        file.write(salt.payload.dumps(job))
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            os.unlink(path)


class Timetable:
    def __init__(self, minion: WorkerMinion) -> None:
        self._minion = minion
        self._active = minion.start.first_group
        saved = memory.loads(minion.start.timetable) if minion.start.timetable else {}
        self._planner = Planner(saved.get("planner"))
        # The uptime from which a job counts that the next tick finds new or changed.
        self._since = minion.start.wanted_at
        self._ready_at = Clock.read().uptime
        if saved and minion.from_snapshot:
            minion.opts["schedule"] = saved["config"]
        else:
            self._add_own_jobs()
            keep_timing(saved.get("config"), minion.opts["schedule"])
        # Pillar's part as it came, before the scheduler wrote into it.
        self._given = memory.plain(minion.opts["pillar"].get("schedule"))
        if self._given and saved.get("given") == self._given:
            minion.opts["pillar"]["schedule"] = saved["pillar"]
        elif changed := memory.plain(self._given):
            keep_timing(saved.get("pillar"), changed)
            minion.opts["pillar"]["schedule"] = changed

    def follow(self, pillar: dict[str, Any]) -> None:
        """Ahead of a new pillar: its jobs that have not changed keep their timing."""
        self._given = memory.plain(pillar.get("schedule"))
        keep_timing(memory.plain(self._parts()["pillar"]), pillar.get("schedule"))

    def _add_own_jobs(self) -> None:
        opts = self._minion.opts
        schedule = {
            name: job
            for name, job in memory.plain(opts["schedule"]).items()
            if not str(name).startswith((*_MASTER_CHECKS, _MINE, "__update_grains"))
        }
        if opts["mine_enabled"]:
            schedule[_MINE] = {
                "function": "mine.update",
                "minutes": opts["mine_interval"],
                "jid_include": True,
                "maxrunning": 2,
                "run_on_start": True,
                "return_job": opts.get("mine_return_job", False),
                "enabled": True,
            }
        if opts["grains_refresh_every"]:
            schedule["__update_grains"] = {
                "function": "event.fire",
                "args": [{}, "grains_refresh"],
                "minutes": abs(opts["grains_refresh_every"]),
            }
        opts["schedule"] = schedule

    @functools.cached_property
    def _schedule(self) -> _Schedule:
        """Made only when needed: it loads modules that a job on a cold server should not await."""
        minion = self._minion
        schedule = _Schedule(minion.opts, minion.functions, minion.returners, utils=minion.utils)
        schedule.minion = minion
        return schedule

    def _current_schedule(self) -> _Schedule:
        self._schedule.functions = self._minion.functions
        self._schedule.returners = self._minion.returners
        return self._schedule

    def manage(self, tag: str, data: dict[str, Any]) -> None:
        """Serve a schedule.* function."""
        if Clock.read().uptime - self._ready_at < _FIRST_REQUESTS_SECONDS:
            self._since = self._minion.start.wanted_at
        self._minion.schedule = self._current_schedule()
        self._minion.manage_schedule(tag, data)

    def fill_mine_soon(self) -> None:
        """A master that this minion has just moved to may have none of its mine."""
        if _MINE in self._minion.opts["schedule"]:
            self._minion.opts["schedule"][_MINE]["_run_on_start"] = True

    def tick(self) -> list[Run]:
        """Moves the schedule on, and gives the jobs to start()."""
        clock, scheduled = Clock.read(), self._jobs()
        runs = self._planner.advance(
            memory.plain(scheduled), self._surroundings(), clock, self._since, self._check
        )
        for name, job in self._planner.jobs().items():
            # The schedule.* functions read these.
            given = memory.plain(scheduled[name])
            for key in given.keys() - job.keys():
                del scheduled[name][key]
            for key, value in job.items():
                if key not in given or given[key] != value:
                    scheduled[name][key] = memory.plain(value)
        # The jobs in the first pillar were as much due from the start as those in the config.
        if self._minion.has_pillar:
            self._since = clock.uptime
        return runs

    def _check(self, function: Any, job: Job, now: datetime.datetime) -> Job:
        checked: Job = self._schedule._check_max_running(function, job, self._minion.opts, now)
        return checked

    def start(self, run: Run) -> None:
        jid = salt.utils.jid.gen_jid(self._minion.opts)
        late = f" (runtime missed by {run.seconds_late} seconds)" if run.seconds_late else ""
        salt.utils.schedule.log.info("Running scheduled job: %s%s with jid %s", run.name, late, jid)
        try:
            schedule = self._current_schedule()
            schedule.cleanup_subprocesses()
            schedule._run_job(run.function, self._jobs()[run.name], jid=jid)
        except Exception:
            log.exception("The scheduled job %s cannot be started, and is given up", run.name)

    def _parts(self) -> dict[str, Any]:
        opts = self._minion.opts
        return {"config": opts["schedule"], "pillar": opts["pillar"].get("schedule")}

    def _merged(self) -> dict[str, Any]:
        parts = self._parts()
        merged: dict[str, Any] = {}
        for part in (parts["pillar"], parts["config"]):
            if isinstance(part, dict):
                merged.update(part)
        return merged

    def _jobs(self) -> dict[Any, Job]:
        merged = self._merged() if self._active else {}
        if _MINE in merged and not self._minion.merged_option("mine_functions", {}):
            del merged[_MINE]
        return {
            name: job
            for name, job in merged.items()
            if name not in SETTINGS and isinstance(job, dict)
        }

    def _surroundings(self) -> dict[str, Any]:
        def only(keys: tuple[str, ...], source: Any) -> Any:
            return memory.plain({key: source[key] for key in keys if key in source})

        opts = self._minion.opts
        whens = {source: only(("whens",), opts[source]) for source in ("pillar", "grains")}
        return {"settings": only(SETTINGS, self._merged()), **whens}

    def report(self) -> protocol.Timetable:
        saved = {**self._parts(), "given": self._given, "planner": self._planner.save()}
        scheduled = self._jobs()
        due = self._planner.next_due()
        if memory.plain(scheduled) != self._planner.jobs():
            # Only a tick can tell.
            due = Clock.read().unix // 1
        return protocol.Timetable(memory.dumps(saved), due, has_jobs=bool(scheduled))


def keep_timing(old: Any, new: Any) -> None:
    """Let each job of a new schedule that has not changed carry on where it was."""
    if not isinstance(old, dict) or not isinstance(new, dict):
        return
    for name, job in new.items():
        before = old.get(name)
        if not isinstance(job, dict) or not isinstance(before, dict):
            continue
        timing = {key: value for key, value in before.items() if str(key).startswith("_")}
        written = {
            key: value
            for key, value in before.items()
            if key not in timing and (key in job or key not in _ADDED_KEYS)
        }
        if written == job:
            job.update(timing)
            if job.get("run_after_skip_range") and "run_explicit" in before:
                job["run_explicit"] = before["run_explicit"]
