"""Runs a job within its deadline, and returns a failure in its place if it is cut short."""

from __future__ import annotations

import contextlib
import dataclasses
import fnmatch
import logging
import os
import signal
import time
import traceback
from collections.abc import Callable
from typing import Any

from holdfast_worker import commands, compat, stand_in, state_turn, templates
from holdfast_worker.journal import Account, Journal
from holdfast_worker.keeper import Keeper
from holdfast_worker.minion import WorkerMinion
from holdfast_worker.progress import Progress, make_record
from holdfast_worker.stand_in import Ending

log = logging.getLogger(__name__)

_RETURNER_SECONDS = 60


@dataclasses.dataclass
class Job:
    jid: str
    header: dict[str, Any]  # its return, less the outcome
    returners: list[str]
    for_master: dict[str, Any] | None  # what differs in the master's copy; None if it gets none
    in_ledger: bool  # the daemon then notices if it dies

    @property
    def has_several(self) -> bool:
        return isinstance(self.header["fun"], list)

    @property
    def functions(self) -> list[str]:
        named = self.header["fun"]
        return [str(name) for name in (named if self.has_several else [named])]


def _listed(setting: Any) -> list[Any]:
    return list(setting) if isinstance(setting, (list, tuple)) else []


def _names(*settings: Any) -> list[str]:
    lists = (each.split(",") if isinstance(each, str) else _listed(each) for each in settings)
    return list(dict.fromkeys(str(name) for names in lists for name in names if name))


def published(minion: WorkerMinion, load: dict[str, Any]) -> Job:
    kept = ("jid", "fun", "user", "master_id", "metadata", "ret_config", "ret_kwargs")
    header = {key: load[key] for key in kept if key in load} | {"fun_args": load["arg"]}
    if "resource_target" in load:
        header["resource_id"] = load["resource_target"]["id"]
    returners = _names(load.get("ret"), minion.opts.get("return"))
    return Job(str(load["jid"]), header, returners, {}, bool(minion.results.origin.key))


def scheduled(minion: WorkerMinion, jid: str, function: str, entry: dict[str, Any]) -> Job:
    arguments = [*_listed(entry.get("args")), *([entry["kwargs"]] if "kwargs" in entry else ())]
    header = {"jid": jid, "fun": function, "fun_args": arguments, "schedule": entry["name"]}
    renamed = {"metadata": "metadata", "return_config": "ret_config", "return_kwargs": "ret_kwargs"}
    header |= {name: entry[key] for key, name in renamed.items() if key in entry}
    returners = _names(entry.get("returner"), minion.merged_option("schedule_returner", ""))
    wanted = entry.get("return_job", True)
    for_master = {} if returners else {"jid": "nocache" if wanted == "nocache" else "req"}
    return Job(jid, header, returners, for_master if wanted else None, in_ledger=False)


def as_load(job: Job, entry: dict[str, Any]) -> dict[str, Any]:
    """A scheduled job as a master would publish it, which is how Salt's queue keeps one."""
    keywords = entry.get("kwargs")
    last = [{**keywords, "__kwarg__": True}] if isinstance(keywords, dict) else []
    kept = {key: value for key, value in job.header.items() if key not in ("fun_args", "schedule")}
    rest = {"tgt": None, "ret": ",".join(job.returners), "user": "root"}
    return {**kept, **rest, "arg": [*_listed(entry.get("args")), *last]}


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
    if not progress:
        make_record()
    journal = Journal(seconds) if seconds or not job.in_ledger else None

    def follow_and_run() -> None:
        commands.explain_oom_kills()
        if progress:
            progress.follow(journal)
        if journal:
            _follow(minion, job, journal, progress)
        with contextlib.ExitStack() as stack:
            if progress:
                cachedir = minion.opts["cachedir"]
                stack.enter_context(templates.compiled_once(cachedir, minion.installation))
            body()

    if not journal:
        follow_and_run()
        return
    kills = commands.count_oom_kills()
    keeper = Keeper(follow_and_run, keeps_orphans=bool(seconds), pid_file=minion.opts["pidfile"])
    ended = keeper.wait(lambda: journal.deadline)
    # A job whose command ends after the deadline notes its output and leaves by itself.
    if not ended or (time.monotonic() >= journal.deadline and journal.read().gave_up):
        programs, left = keeper.end_all(journal.read().busy)
        headline = f"The job passed its deadline of {seconds:.12g} s and was ended."
        _fail(minion, job, "timed_out", Ending(headline, programs, left), journal.read())
    elif keeper.exit_code == -signal.SIGKILL and commands.count_oom_kills() > kills:
        headline = (
            "The job was lost: its process was killed, most likely by the kernel's "
            "out-of-memory killer."
        )
        _fail(minion, job, "out_of_memory", Ending(headline), journal.read())


def _follow(minion: WorkerMinion, job: Job, journal: Journal, progress: Progress | None) -> None:
    """In the job's process: have all that a stand-in for its return needs go to the journal."""
    journal.begin()
    minion.results.while_storing = journal.storing
    if progress:
        state_turn.report_waits(journal.postpone)
    calls = [] if job.has_several else [(job.functions[0], job.header["fun_args"])]

    def returned() -> commands.Returned | None:
        if progress and progress.current:
            return commands.returned_by_state(progress.current)
        return commands.returned_by_function(*calls[-1]) if calls else None

    commands.follow(journal, returned)
    if not job.has_several or not compat.find("salt.minion:Minion._execute_job_function"):
        return
    execute = minion._execute_job_function

    def execute_in_journal(name: Any, arguments: Any, *more: Any, **options: Any) -> Any:
        journal.write("called", len(calls))
        calls.append((str(name), arguments))
        try:
            value = execute(name, arguments, *more, **options)
        except Exception:
            journal.write("returned", traceback.format_exc(), 1)
            raise
        functions = options.get("functions")
        context = (minion.functions if functions is None else functions).pack["__context__"]
        verdicts = (value.get(key, True) for key in ("result", "success"))
        denies = isinstance(value, dict) and not all(verdicts)
        journal.write("returned", value, context.get("retcode") or int(denies))
        return value

    minion._execute_job_function = execute_in_journal


def _fail(minion: WorkerMinion, job: Job, reason: str, ending: Ending, account: Account) -> None:
    with contextlib.suppress(OSError):
        os.unlink(os.path.join(minion.proc_dir, job.jid))
    log.warning("%s (job %s): %s", ", ".join(job.functions), job.jid, ending.headline)
    if account.stored:
        return
    if job.has_several:
        ordered = bool(minion.opts.get("multifunc_ordered"))
        outcome = stand_in.of_several(ending, account, job.functions, ordered=ordered)
    else:
        outcome = stand_in.of_function(ending, account)
    result = {**job.header, "id": minion.opts["id"], **outcome}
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
