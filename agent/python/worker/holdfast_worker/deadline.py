"""Runs a job within its deadline, and returns a failure in its place if it is cut short."""

from __future__ import annotations

import contextlib
import dataclasses
import fnmatch
import logging
import os
import signal
import time
from collections.abc import Callable
from typing import Any

from holdfast_worker import commands
from holdfast_worker.journal import Account, Journal
from holdfast_worker.keeper import Keeper
from holdfast_worker.minion import WorkerMinion
from holdfast_worker.progress import Progress

log = logging.getLogger(__name__)

_MOST_PROGRAMS = 10
_RETURNER_SECONDS = 60
_STATES_FAILED = 2  # Salt's return code


@dataclasses.dataclass
class Job:
    jid: str
    header: dict[str, Any]  # its return, less the outcome
    returners: list[str]
    for_master: dict[str, Any] | None  # what differs in the master's copy; None if it gets none
    in_ledger: bool  # the daemon then notices if it dies

    @property
    def functions(self) -> list[str]:
        named = self.header["fun"]
        return [str(name) for name in (named if isinstance(named, list) else [named])]


def _names(*settings: Any) -> list[str]:
    lists = (each.split(",") if isinstance(each, str) else each or () for each in settings)
    return list(dict.fromkeys(str(name) for names in lists for name in names if name))


def published(minion: WorkerMinion, load: dict[str, Any]) -> Job:
    kept = ("jid", "fun", "user", "master_id", "metadata", "ret_config", "ret_kwargs")
    header = {key: load[key] for key in kept if key in load} | {"fun_args": load["arg"]}
    if "resource_target" in load:
        header["resource_id"] = load["resource_target"]["id"]
    returners = _names(load.get("ret"), minion.opts.get("return"))
    return Job(str(load["jid"]), header, returners, {}, bool(minion.results.origin.key))


def scheduled(minion: WorkerMinion, jid: str, function: str, entry: dict[str, Any]) -> Job:
    arguments = [*entry.get("args", ()), *([entry["kwargs"]] if "kwargs" in entry else ())]
    header = {"jid": jid, "fun": function, "fun_args": arguments, "schedule": entry["name"]}
    renamed = {"metadata": "metadata", "return_config": "ret_config", "return_kwargs": "ret_kwargs"}
    header |= {name: entry[key] for key, name in renamed.items() if key in entry}
    returners = _names(entry.get("returner"), minion.merged_option("schedule_returner", ""))
    wanted = entry.get("return_job", True)
    for_master = {} if returners else {"jid": "nocache" if wanted == "nocache" else "req"}
    return Job(jid, header, returners, for_master if wanted else None, in_ledger=False)


def timeout_of(job: Job, timeouts: dict[str, float]) -> float:
    """Seconds, or 0 for no deadline. agent/jobs/timeout.h has the same rule for native commands."""
    asked: Any = job.header
    for key in ("metadata", "holdfast", "timeout"):
        asked = asked.get(key) if isinstance(asked, dict) else None
    if type(asked) in (int, float) and asked >= 0:
        return float(asked)
    # The daemon refuses a master's job for this. A schedule is better run than never run.
    if asked is not None:
        log.error("Ignoring the timeout of job %s: %.40r is no number of seconds", job.jid, asked)
    limits = [
        next((limit for pattern, limit in timeouts.items() if fnmatch.fnmatch(name, pattern)), 0)
        for name in job.functions
    ]
    return sum(limits) if all(limits) else 0


def run(minion: WorkerMinion, job: Job, body: Callable[[], None]) -> None:
    seconds = timeout_of(job, minion.start.timeouts)
    progress = Progress() if any(name.startswith("state.") for name in job.functions) else None
    journal = Journal(seconds) if seconds or not job.in_ledger else None

    def follow_and_run() -> None:
        if journal:
            journal.begin()
            minion.results.while_storing = journal.storing
        if progress:
            progress.follow(journal)
        commands.follow(journal, lambda: _returns_command(job, progress))
        body()

    if not journal:
        follow_and_run()
        return
    kills = commands.count_oom_kills()
    keeper = Keeper(follow_and_run, keeps_orphans=bool(seconds), pid_file=minion.opts["pidfile"])
    ended = keeper.wait(journal.deadline)
    # A job whose command ends after the deadline notes its output and leaves by itself.
    if not ended or (time.monotonic() >= journal.deadline and journal.read().output):
        programs, left = keeper.end_all(job_is_busy=journal.read().busy)
        account = journal.read()
        lines = [f"The job passed its deadline of {seconds:.12g} s and was ended."]
        if programs and not account.command:
            lines.append(f"Programs: {', '.join(programs[:_MOST_PROGRAMS])}")
        if left:
            lines.append(f"Processes that could not be ended: {left}")
        _fail(minion, job, "timed_out", lines, account)
    elif keeper.exit_code == -signal.SIGKILL and commands.count_oom_kills() > kills:
        lines = ["The job was lost: the kernel's out-of-memory killer ended its process."]
        _fail(minion, job, "out_of_memory", lines, journal.read())


def _returns_command(job: Job, progress: Progress | None) -> bool:
    if progress:
        low = progress.current or {}
        return low.get("state") == "cmd" and not (low.get("hide_output") or low.get("no_log"))
    hidden = any("hide_output" in str(argument) for argument in job.header["fun_args"])
    return all(name.startswith("cmd.") for name in job.functions) and not hidden


def _fail(minion: WorkerMinion, job: Job, reason: str, lines: list[str], account: Account) -> None:
    with contextlib.suppress(OSError):
        os.unlink(os.path.join(minion.proc_dir, job.jid))
    log.warning("%s (job %s): %s", ", ".join(job.functions), job.jid, lines[0])
    if account.stored:
        return
    result = {**job.header, "id": minion.opts["id"], "success": False, **outcome(lines, account)}
    minion.results.reason = reason
    if job.for_master is None:
        minion.results.report_state("silent")
    else:
        own = {key: value for key, value in result.items() if not key.startswith("ret_")}
        minion._return_pub(own | job.for_master)
    # A returner may be what hung.
    signal.alarm(_RETURNER_SECONDS)
    for name in job.returners:
        try:
            minion.returners[f"{name}.returner"](result)
        except Exception:
            log.exception("The returner %s failed for job %s", name, job.jid)


def outcome(lines: list[str], account: Account) -> dict[str, Any]:
    """A state run keeps its form, with a failure for each state that had not ended."""
    if account.command:
        lines = [lines[0], f"Command: {account.command}", *lines[1:]]
    if not account.results and not account.unfinished:
        if output := list(filter(None, account.output.values())):
            lines = [*lines, "Output so far:", *output]
        return {"retcode": 1, "return": "ERROR: " + "\n".join(lines), "out": "nested"}
    states = dict(account.results)
    between = {"no_|-job_|-between states_|-None": {"__id__": "job", "name": "between states"}}
    unfinished = account.unfinished or between
    last = list(unfinished)[-1]
    for tag, known in unfinished.items():
        states[tag] = {
            **known,
            "result": False,
            "comment": "\n".join(lines if tag == last else lines[:1]),
            "changes": account.output if tag == last else {},
            "__run_num__": len(states),
        }
    return {"retcode": _STATES_FAILED, "return": states, "out": "highstate"}
