"""Shows what orchestrations wait for, and reports those whose process has gone."""

import time
from collections.abc import Mapping
from typing import Any

from .. import liveness, signatures, times, wakeup
from ..delivery.verdict import has_succeeded
from ..errors import InputError
from ..extension import Extension
from ..store import runs
from . import events, jobs, stopping

_CUT_OFF = (
    "The orchestration was cut off before its end. Its rollouts' jobs that still waited are"
    " cancelled. Its other jobs go on."
)


def describe(ext: Extension, jid: str | None) -> dict[str, Any]:
    if jid is None:
        shown = ext.runs.in_state(runs.RUNNING) + ext.runs.in_state(runs.INTERRUPTED)
        return {run.id: _describe_run(ext, run, with_returns=False) for run in shown}
    run = ext.runs.get(jid)
    if run is None:
        raise InputError(f"no orchestration with jid {jid} has run a holdfast state")
    return {run.id: _describe_run(ext, run, with_returns=True)}


def _is_cut_off(run: runs.Run) -> bool:
    return run.state == runs.INTERRUPTED or (
        run.state == runs.RUNNING and not liveness.is_alive(run.process)
    )


def _describe_run(ext: Extension, run: runs.Run, with_returns: bool) -> dict[str, Any]:
    now, is_cut_off = time.time(), _is_cut_off(run)
    reboots = {
        (turn.jid, turn.minion): _describe_reboot(ext, turn)
        for turn in ext.runs.turns(run.id)
        if turn.reboots
    }
    found: dict[str, Any] = {
        "state": "failed" if is_cut_off else run.state,
        "sls": run.sls,
        "started": times.utc(run.started),
        "waits": [
            {
                "step": wait.step,
                "for": wait.what,
                "since": times.utc(wait.began),
                "seconds_left": 0 if is_cut_off else max(round(wait.deadline - now), 0),
                "progress": wait.progress,
            }
            for wait in ext.runs.open_waits(run.id)
        ],
        "jobs": [_describe_job(ext, job, reboots, with_returns) for job in ext.runs.steps(run.id)],
    }
    return found | ({"comment": _CUT_OFF} if is_cut_off else {})


def _describe_reboot(ext: Extension, turn: runs.Turn) -> str:
    """The state of a job that was to reboot its machine, if its return says that it was cut off."""
    if turn.outcome == runs.UP or events.new_boot(ext, turn.minion, turn.started):
        return "succeeded"
    return "failed" if turn.outcome == runs.FAILED else "rebooting"


def _describe_job(
    ext: Extension, job: runs.Step, reboots: Mapping[tuple[str, str], str], with_returns: bool
) -> dict[str, Any]:
    minions: dict[str, dict[str, Any]] = {minion: {"state": "silent"} for minion in job.minions}
    for _, load in ext.returns.watched(job.jid, 0):
        minion = str(load["id"])
        if minion in minions and not minions[minion].get("signed"):
            state = "succeeded" if has_succeeded(load) else "failed"
            if (job.jid, minion) in reboots and jobs.was_cut_off(load):
                state = reboots[job.jid, minion]
            minions[minion] = {
                "state": state,
                "signed": signatures.is_signed_return(ext.master.accepted_key(minion), load),
            } | ({"return": load["return"]} if with_returns else {})
    return {"step": job.step, "jid": job.jid, "fun": job.fun, "minions": minions}


def report_interrupted(ext: Extension, _now: float) -> None:
    for listed in ext.runs.in_state(runs.RUNNING):
        if liveness.is_alive(listed.process):
            continue
        run = ext.runs.get(listed.id)  # it may have ended properly since it was listed
        if run is None or run.state != runs.RUNNING:
            continue
        ext.runs.set_state(run.id, runs.INTERRUPTED)
        for wait in ext.runs.open_waits(run.id):
            for kind in (wakeup.EVENT_WAIT, wakeup.JOB_WAIT):
                ext.wakeups.remove(f"{kind}{wait.id}")
        summary = {"jid": run.id, **_describe_run(ext, run, with_returns=False)}
        ext.master.fire(f"holdfast/orchestration/{run.id}/failed", summary)
        # Where the runner's own result would have gone, so `jobs.lookup_jid` has an answer.
        result = {"fun": "runner.state.orchestrate", "jid": run.id, "success": False, "retcode": 1}
        result["return"] = _describe_run(ext, run, with_returns=True)
        ext.master.cache_runner_result(run.id, result)
    stopping.cancel_abandoned(ext)
