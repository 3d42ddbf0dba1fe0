"""Salt's scheduler, made to survive the server's exits and to say when it is next needed."""

from __future__ import annotations

import contextlib
import datetime
import functools
import logging
import os
from collections.abc import Iterator
from typing import Any

import salt.utils.event
import salt.utils.jid
import salt.utils.schedule

from holdfast_worker import deadline, jobs, memory
from holdfast_worker.minion import WorkerMinion
from holdfast_worker.results import Origin

log = logging.getLogger(__name__)

_MINE = "__mine_interval"
# By this the daemon knows that salt-minion, which keeps no comment, has not written the file since.
_OUR_MARK = "# Written by holdfast.\n"
# salt-minion leaves these in _schedule.conf. The daemon watches the masters itself.
_MASTER_CHECKS = ("__master_alive", "__master_failback")
_SETTINGS = ("enabled", "skip_function", "skip_during_range", "splay")
# What the scheduler writes into a job, besides its keys that start with an underscore.
_ADDED_KEYS = ("name", "run", "splay", "jid_include", "maxrunning", "enabled", "skip_during_range")
# A time this recently past has yet to be replaced by the next.
_SETTLING = datetime.timedelta(seconds=3)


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
        deadline.run(minion, deadline.scheduled(minion, jid, func, data), body)


class Timetable:
    def __init__(self, minion: WorkerMinion) -> None:
        self._minion = minion
        self._active = minion.start.first_group
        saved = memory.loads(minion.start.timetable) if minion.start.timetable else {}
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
        self._minion.schedule = self._current_schedule()
        self._minion.manage_schedule(tag, data)

    def fill_mine_soon(self) -> None:
        """A master that this minion has just moved to may have none of its mine."""
        if _MINE in self._minion.opts["schedule"]:
            self._minion.opts["schedule"][_MINE]["_run_on_start"] = True

    def tick(self) -> None:
        if not self._active or not self._jobs():
            return
        schedule = self._current_schedule()
        try:
            schedule.eval()
        except Exception:
            log.exception("Cannot evaluate the schedule")
        schedule.cleanup_subprocesses()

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

    def _jobs(self) -> list[dict[str, Any]]:
        merged = self._merged()
        if not self._minion.merged_option("mine_functions", {}):
            merged.pop(_MINE, None)
        return [
            job for name, job in merged.items() if name not in _SETTINGS and isinstance(job, dict)
        ]

    def pack(self) -> bytes:
        return memory.dumps({**self._parts(), "given": self._given})

    def next_due(self) -> float | None:
        """When the scheduler must next be running, in Unix time. Ask after a tick."""
        if not self._active or not self._merged().get("enabled", True):
            return None
        now = datetime.datetime.now()
        enabled = (job for job in self._jobs() if job.get("enabled", True))
        times = [time.timestamp() for job in enabled for time in due_times(job, now)]
        return min(times, default=None)


def due_times(job: dict[str, Any], now: datetime.datetime) -> Iterator[datetime.datetime]:
    """The moments at which a job, as the scheduler last left it, needs the scheduler."""
    if job.get("_error"):
        return
    upcoming = job.get("_splay") or job.get("_next_fire_time")
    repeats = "_seconds" in job or "cron" in job
    if upcoming and (repeats or upcoming.timestamp() > (now - _SETTLING).timestamp()):
        yield upcoming
    elif "cron" in job and "_last_run" in job:
        yield now
    if "when" in job:
        # A time of day means nothing more today, and something again tomorrow.
        yield datetime.datetime.combine(now.date() + datetime.timedelta(days=1), datetime.time())
    for entry in job.get("run_explicit", ()):
        with contextlib.suppress(KeyError, TypeError, ValueError):
            explicit = entry
            if not isinstance(entry, datetime.datetime):
                explicit = datetime.datetime.strptime(entry["time"], entry["time_fmt"])
            if explicit > now:
                yield explicit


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
