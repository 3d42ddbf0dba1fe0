"""How a job went on each of its minions."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..extension import Extension
from ..store import states
from ..store.deliveries import Delivery
from . import intake
from .verdict import FAILED, has_succeeded, result_of, state_results

__all__ = ["OPEN", "Changes", "Outcome", "has_succeeded", "of", "since", "state_results"]

OPEN = frozenset({"waiting", "running"})
_INTAKE_SECONDS = 0.25


class Outcome(NamedTuple):
    outcome: str  # succeeded, failed, waiting, running, expired, cancelled, skipped or refused
    time: float
    state: str  # the delivery's, as it is shown
    detail: str | None
    retcode: int | None
    replaced_by: str | None  # the jid whose outcome this is
    deadline: float


class Changes(NamedTuple):
    cursor: int
    minions: dict[str, Outcome]


def since(ext: Extension, jid: str, cursor: int = 0) -> Changes:
    """What has changed after `cursor`. From 0 that is every minion, if the job is on record."""
    if cursor:
        intake.take_in(ext, _INTAKE_SECONDS)
    else:
        intake.catch_up(ext)
    revision = ext.deliveries.revision  # first: a change in between is given twice, not missed
    if revision == cursor:
        return Changes(cursor, {})
    changed = ext.deliveries.changed_since(jid, cursor if cursor < revision else 0)
    return Changes(revision, {d.minion: o for d, o in zip(changed, of(ext, changed), strict=True)})


def of(ext: Extension, deliveries: Sequence[Delivery]) -> list[Outcome]:
    unknown: dict[str, list[str]] = {}
    for delivery in deliveries:
        if delivery.outcome is None:
            unknown.setdefault(delivery.jid, []).append(delivery.minion)
    cached = {jid: ext.master.cached_results(jid, minions) for jid, minions in unknown.items()}
    return [_outcome(delivery, cached.get(delivery.jid, {})) for delivery in deliveries]


def _outcome(delivery: Delivery, cached: Mapping[str, Mapping[str, Any]]) -> Outcome:
    outcome, retcode, detail = delivery.outcome, delivery.retcode, delivery.detail
    if outcome is None and delivery.minion in cached:
        outcome, retcode = result_of(cached[delivery.minion])
    elif outcome is None:  # success is never claimed without a result
        outcome, detail = FAILED, "it returned, but the job cache no longer has the result"
    elif delivery.state == states.HELD:
        detail = "for its turn in the batch"
    state, replaced_by = delivery.shown_state, delivery.replaced_by
    return Outcome(
        outcome, delivery.updated, state, detail, retcode, replaced_by, delivery.deadline
    )
