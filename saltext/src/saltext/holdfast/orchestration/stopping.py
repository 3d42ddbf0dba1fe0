"""Aborts orchestrations, and cancels the jobs that a stopped rollout has left waiting.

Such a job would run whenever its machine came back, outside any batch or check.
"""

from typing import Any

from .. import liveness, wakeup
from ..delivery import control
from ..errors import InputError
from ..extension import Extension
from ..store import runs
from ..store.deliveries import Filter
from ..store.states import CANCELLED

_MAX_COUNTED = 1_000_000


def cancel(ext: Extension, jids: list[str], reason: str) -> dict[str, Any]:
    """Counts all that is cancelled of these jobs, as a rollout that stops may be quicker."""
    cancelled, taken = [], set()
    for jid in jids:
        taken.update(control.cancel(ext, Filter(jid=jid), reason).get("taken_by", ()))
        cancelled += ext.deliveries.find(Filter(jid=jid), [CANCELLED], _MAX_COUNTED)
    sent = sum(delivery.attempts > 0 for delivery in cancelled)
    counts = {"cancelled": len(cancelled), "sent_without_answer": sent}
    return counts | ({"taken_by": sorted(taken)} if taken else {})


def abort(ext: Extension, jid: str) -> dict[str, Any]:
    """`jid` is that of an orchestration, of one of its jobs, or of a job that waits."""
    run = ext.runs.get(jid) or ext.runs.of_job(jid)
    if run is None:
        counts = cancel(ext, [jid], "it was aborted")
        if not ext.deliveries.find(Filter(jid=jid), (), 1):
            is_local = bool(ext.settings.cluster and ext.settings.database)
            hint = ", or ask the node that started it" * is_local
            raise InputError(
                f"{jid} is no job that waits, and no orchestration of this master:"
                f" see holdfast.pending and holdfast.orchestrations{hint}"
            )
        return {"aborted": jid, **counts}
    if run.state == runs.RUNNING:
        ext.runs.set_state(run.id, runs.ABORTED)
        for wait in ext.runs.open_waits(run.id):
            for kind in (wakeup.EVENT_WAIT, wakeup.JOB_WAIT):
                ext.wakeups.wake(f"{kind}{wait.id}")
        ext.master.fire(f"holdfast/orchestration/{run.id}/aborted", {"jid": run.id})
    over = {turn.jid for turn in ext.runs.turns(run.id) if turn.outcome != runs.STARTED}
    jids = [step.jid for step in ext.runs.steps(run.id) if step.jid not in over]
    return {"aborted": run.id, **cancel(ext, jids, "its orchestration was aborted")}


def cancel_abandoned(ext: Extension) -> None:
    """For rollouts that could not do it themselves, as when they were killed."""
    turns = ext.runs.open_turns()
    alive = {run.id for run in ext.runs.in_state(runs.RUNNING) if liveness.is_alive(run.process)}
    for turn in turns:
        if turn.run not in alive:
            cancel(ext, [turn.jid], "its rollout was interrupted")
            ext.runs.abandon(turn)
