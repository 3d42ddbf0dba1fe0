"""What an operator can do to deliveries and to returners' queues."""

import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from .. import wakeup
from ..errors import InputError, StoreError, one_line
from ..extension import Extension
from ..store import states
from ..store.deliveries import Delivery, Filter
from ..store.minions import AT_ONCE, Minion
from . import intake, order, recording, selection

_BATCH_ROWS = 1000
_MAX_ROWS = 100_000


def _require_filter(which: Filter) -> None:
    if which == Filter():
        raise InputError("give at least one of jid, minion and user")


def known(ext: Extension, which: Filter) -> Filter:
    """Refuses a job or a minion that is a slip, for which a count of 0 would look like success."""
    intake.catch_up(ext)
    if which.jid and not ext.deliveries.find(Filter(jid=which.jid), (), 1):
        raise InputError(f"{one_line(which.jid)} is no job that waits: see holdfast.pending")
    is_accepted = not which.minion or ext.master.accepted_key(which.minion)
    if not is_accepted and not ext.deliveries.find(Filter(minion=which.minion), (), 1):
        raise InputError(f"{one_line(which.minion)} is no accepted minion")
    return which


def cancel(ext: Extension, which: Filter, reason: str) -> dict[str, Any]:
    _require_filter(which)
    intake.catch_up(ext)
    cancelled = sent = 0
    taken: list[str] = []
    while True:
        with ext.deliveries.db.transaction():
            # A replaced job ends with its successor, so only one that is named is cancelled itself.
            wanted = (states.HELD, states.WAITING, *([states.REPLACED] if which.jid else []))
            batch = ext.deliveries.find(which, wanted, _BATCH_ROWS)
            for delivery in batch:
                ext.deliveries.move(delivery, states.CANCELLED, reason, time.time())
                # A job behind this one may have been waiting for its answer.
                minion = ext.minions.get(delivery.minion)
                if minion and delivery.attempts and not minion.is_agent:
                    ext.minions.put(replace(minion, due=AT_ONCE))
            if not batch:  # in the same transaction, so that none is handed back in between
                taken = _recall(ext, which, reason)
        if not batch:
            break
        for delivery in batch:
            intake.announce(ext, "cancelled", delivery, reason=reason, attempts=delivery.attempts)
        cancelled += len(batch)
        sent += sum(delivery.attempts > 0 for delivery in batch)
    if which.jid and which.minion:
        cancelled += _write_off(ext, which.jid, which.minion, states.WRITTEN_OFF)
    ext.wakeups.wake(wakeup.SENDER)
    ext.wakeups.wake(wakeup.BATCHES)
    counts = {"cancelled": cancelled, "sent_without_answer": sent}
    return counts | ({"taken_by": taken} if taken else {})


def _recall(ext: Extension, which: Filter, reason: str) -> list[str]:
    """Returns the agents that have the job. The engine tells them not to start it."""
    taken = ext.deliveries.find(which, [states.ACKNOWLEDGED], _MAX_ROWS)
    for delivery in taken:
        if not delivery.recalled:
            ext.deliveries.set_recalled(delivery, reason)
    return sorted({delivery.minion for delivery in taken})


def _write_off(ext: Extension, jid: str, minion: str, detail: str) -> bool:
    """Stop waiting for the result of a job that the minion has taken."""
    with ext.deliveries.db.transaction():
        delivery = ext.deliveries.get(jid, minion)
        if delivery is None or delivery.shown_state != states.ACKNOWLEDGED:
            return False
        ext.deliveries.move(delivery, states.CANCELLED, detail, time.time())
        if known := ext.minions.get(minion):  # jobs may be waiting behind it
            ext.minions.put(replace(known, due=AT_ONCE))
    intake.announce(ext, "cancelled", delivery, reason=detail, attempts=delivery.attempts)
    return True


def write_off_removed(ext: Extension, _now: float) -> None:
    """No result can come from a minion whose key is gone."""
    for delivery in ext.deliveries.find(Filter(), [states.ACKNOWLEDGED], _MAX_ROWS):
        known = ext.minions.get(delivery.minion)
        if known and known.master == ext.id:  # another master may have keys that this one lacks
            key = ext.master.accepted_key(delivery.minion)
            if key is None or key.fingerprint != delivery.fingerprint:
                _write_off(ext, delivery.jid, delivery.minion, intake.KEY_CHANGED)


def redeliver(ext: Extension, which: Filter) -> dict[str, Any]:
    """Try now, from this master, without waiting to hear from the minions."""
    _require_filter(which)
    intake.catch_up(ext)
    with ext.deliveries.db.transaction():
        waiting = ext.deliveries.find(which, [states.WAITING], _MAX_ROWS)
        for delivery in waiting:
            _make_due(ext, delivery)
    ext.wakeups.wake(wakeup.SENDER)
    return {"waiting": len(waiting), "paused": ext.deliveries.paused}


def hold(
    ext: Extension,
    load: dict[str, Any],
    minions: list[str],
    ttl: float,
    unjudged: Iterable[str] = (),
) -> None:
    """Put a job in its minions' lines without publishing it. `release` lets it go to each."""
    asked = selection.options_of(load.get("metadata"))
    record = recording.of_publish(ext, load, minions, asked, ttl, time.time())
    recording.add_unjudged(record, list(unjudged))
    record.content["state"] = states.HELD
    ext.check_stores()
    if ext.settings.database:
        order.announce(ext, record.content)
    try:
        recording.save(ext, record)
    except StoreError:
        if not ext.settings.database:  # which has the job already
            raise
    intake.catch_up(ext)
    if reason := ext.incidents.dropped(load["jid"]):
        raise StoreError(f"the job cannot be recorded: {reason}")


def release(ext: Extension, jid: str, minions: Iterable[str], at_once: bool = False) -> None:
    """`at_once`: it passes the jobs before it, as one that does not wait may."""
    with ext.deliveries.db.transaction():
        for minion in minions:
            delivery = ext.deliveries.get(jid, minion)
            if delivery and delivery.state == states.HELD:
                if at_once:
                    ext.deliveries.lines.put_first(delivery.job, minion)
                ext.deliveries.move(delivery, states.WAITING, None, time.time())
                _make_due(ext, delivery)
    ext.wakeups.wake(wakeup.SENDER)


def _make_due(ext: Extension, delivery: Delivery) -> None:
    # A minion that was never heard is treated as stock, which is the careful guess.
    known = ext.minions.get(delivery.minion)
    is_agent, has_signed = (known.is_agent, known.has_signed) if known else (0, 0)
    ext.minions.put(
        Minion(delivery.minion, is_agent, has_signed, ext.id, time.time(), tries=0, due=AT_ONCE)
    )


def set_paused(ext: Extension, paused: bool) -> dict[str, Any]:
    with ext.deliveries.db.transaction():
        ext.deliveries.set_paused(paused)
    ext.wakeups.wake(wakeup.SENDER)
    return {"paused": paused}


def dismiss(ext: Extension) -> dict[str, Any]:
    ext.check_stores()
    return {"dismissed": ext.incidents.dismiss()}


def _require_destination(ext: Extension, name: str) -> None:
    if name not in ext.settings.destinations and name not in ext.returns.names():
        raise InputError(f"there is no returner {name!r} under holdfast:returners")


def retry_returns(ext: Extension, name: str, jid: str | None) -> dict[str, Any]:
    _require_destination(ext, name)
    count = ext.returns.retry(name, jid)
    ext.wakeups.wake(wakeup.for_destination(name))
    return {"retried": count}


def purge_returns(ext: Extension, name: str, jid: str | None, queued_too: bool) -> dict[str, Any]:
    _require_destination(ext, name)
    return {"purged": ext.returns.purge(name, jid, queued_too)}
