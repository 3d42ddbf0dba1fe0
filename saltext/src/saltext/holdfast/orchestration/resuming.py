"""What an earlier run of a rollout has done, and what it has left in progress."""

import time
from dataclasses import dataclass, field, replace

from .. import liveness
from ..delivery.verdict import has_succeeded
from ..extension import Extension
from ..fields import Fields
from ..store import runs, states
from . import jobs, stopping
from .context import Context

_ANSWER_SECONDS = 5.0
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Earlier:
    run: str = ""
    done: list[runs.Turn] = field(default_factory=list)
    unfinished: list[runs.Turn] = field(default_factory=list)


def read_earlier(context: Context, fields: Fields, plan: str) -> Earlier | None:
    """None unless it is to resume. `True` means the last run of the same state and work."""
    ext, wanted = context.ext, fields.get("resume", False)
    if wanted is False:
        return None
    if not isinstance(wanted, str | int):
        raise fields.error("resume", "must be true, false or the jid of an orchestration")
    run = ext.runs.last_with_plan(plan) if wanted is True else ext.runs.get(str(wanted))
    turns = [turn for turn in ext.runs.turns(run.id) if turn.step == context.step] if run else []
    if run is None:
        if wanted is True:
            return Earlier()
        raise fields.error("resume", f"names {wanted}, which is no orchestration on record")
    if run.id != context.run and run.state == runs.RUNNING and liveness.is_alive(run.process):
        raise fields.error(
            "resume", f"cannot go on from {run.id}, which still runs: see holdfast.abort"
        )
    turns = [turn for turn in turns if turn.plan == plan] or turns  # a jid may name other work
    turns = [replace(turn, run=context.run, plan=plan) for turn in turns]
    return Earlier(
        run.id,
        [turn for turn in turns if turn.outcome == runs.UP],
        [turn for turn in turns if turn.outcome in (runs.STARTED, runs.ABANDONED)],
    )


def under_way(ext: Extension, turns: list[runs.Turn], reboots: bool) -> list[runs.Turn]:
    """Those whose job has run well, or still runs, and so must not be sent a second time."""
    arrived = [turn for turn in turns if _take_over(ext, turn)]
    rest = [turn.jid for turn in turns if turn not in arrived]
    stopping.cancel(ext, rest, "its rollout was interrupted")
    found, unknown = [], {}
    for turn in turns:
        if _has_gone_well(ext, turn, reboots) or _take_over(ext, turn):
            found.append(turn)
        else:
            unknown[turn.minion] = turn
    running = _running_jobs(ext, turns[0].run, list(unknown)) if unknown else set()
    # Once more, as a job may have ended in the meantime.
    return found + [
        turn
        for turn in unknown.values()
        if turn.jid in running or _has_gone_well(ext, turn, reboots)
    ]


def _take_over(ext: Extension, turn: runs.Turn) -> bool:
    """Whether the minion has the job, and its return is still to come. It is then wanted again."""
    delivery = ext.deliveries.get(turn.jid, turn.minion)
    if delivery is None or delivery.shown_state != states.ACKNOWLEDGED:
        return False
    ext.deliveries.set_recalled(delivery, None)
    return True


def _has_gone_well(ext: Extension, turn: runs.Turn, reboots: bool) -> bool:
    return any(
        load["id"] == turn.minion and (has_succeeded(load) or (reboots and jobs.was_cut_off(load)))
        for _, load in ext.returns.watched(turn.jid, 0)
    )


def _running_jobs(ext: Extension, run: str, minions: list[str]) -> set[str]:
    answers, silent = jobs.ask(ext, run, "saltutil.running", minions), set(minions)
    deadline, jids = time.monotonic() + _ANSWER_SECONDS, set[str]()
    while silent and time.monotonic() < deadline:
        for minion, load in answers.read_new():
            silent.remove(minion)
            jids |= jobs.listed_jids(load)
        time.sleep(_POLL_SECONDS)
    return jids
