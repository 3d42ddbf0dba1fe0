"""What an operator can do to deliveries and to returners' queues."""

import time
from dataclasses import replace
from typing import Any

from . import bell, intake
from .errors import InputError
from .site import Site
from .store import deliveries as states
from .store.deliveries import Delivery, Filter
from .store.minions import AT_ONCE, Minion

_BATCH_ROWS = 1000
_MAX_REDELIVERED = 100_000


def _require_filter(which: Filter) -> None:
    if which == Filter():
        raise InputError("give at least one of jid, minion and user")


def cancel(site: Site, which: Filter, reason: str) -> dict[str, Any]:
    _require_filter(which)
    intake.catch_up(site)
    cancelled = sent = 0
    while True:
        with site.deliveries.db.transaction():
            batch = site.deliveries.find(which, [states.WAITING], _BATCH_ROWS)
            for delivery in batch:
                site.deliveries.move(delivery, states.CANCELLED, reason, time.time())
                # A job behind this one may have been waiting for its answer.
                minion = site.minions.get(delivery.minion)
                if minion and delivery.attempts and not minion.is_agent:
                    site.minions.put(replace(minion, due=AT_ONCE))
        if not batch:
            site.bells.ring(bell.COURIER)
            return {"cancelled": cancelled, "sent_without_answer": sent}
        for delivery in batch:
            intake.announce(site, "cancelled", delivery, reason=reason, attempts=delivery.attempts)
        cancelled += len(batch)
        sent += sum(delivery.attempts > 0 for delivery in batch)


def redeliver(site: Site, which: Filter) -> dict[str, Any]:
    """Try now, from this master, without waiting to hear from the minions."""
    _require_filter(which)
    intake.catch_up(site)
    with site.deliveries.db.transaction():
        waiting = site.deliveries.find(which, [states.WAITING], _MAX_REDELIVERED)
        for delivery in waiting:
            _make_due(site, delivery)
    site.bells.ring(bell.COURIER)
    return {"waiting": len(waiting), "paused": site.deliveries.paused}


def _make_due(site: Site, delivery: Delivery) -> None:
    # A minion that was never heard is treated as stock, which is the careful guess.
    known = site.minions.get(delivery.minion)
    is_agent, has_signed = (known.is_agent, known.has_signed) if known else (0, 0)
    site.minions.put(
        Minion(delivery.minion, is_agent, has_signed, site.id, time.time(), tries=0, due=AT_ONCE)
    )


def set_paused(site: Site, paused: bool) -> dict[str, Any]:
    with site.deliveries.db.transaction():
        site.deliveries.set_paused(paused)
    site.bells.ring(bell.COURIER)
    return {"paused": paused}


def _require_destination(site: Site, name: str) -> None:
    if name not in site.settings.destinations and name not in site.returns.names():
        raise InputError(f"there is no returner {name!r} under holdfast:returners")


def retry_returns(site: Site, name: str, jid: str | None) -> dict[str, Any]:
    _require_destination(site, name)
    count = site.returns.retry(name, jid)
    site.bells.ring(bell.for_destination(name))
    return {"retried": count}


def purge_returns(site: Site, name: str, jid: str | None, queued_too: bool) -> dict[str, Any]:
    _require_destination(site, name)
    return {"purged": site.returns.purge(name, jid, queued_too)}
