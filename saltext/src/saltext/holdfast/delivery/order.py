"""Keeps a new job from overtaking those that still wait for its minions.

A publish is one broadcast, which the master cannot hold back from some minions. So it carries a
mark that names, for each minion, the job that comes before it. An agent that has not had that one
ignores the publish, and the sender brings it the job in its turn.
"""

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from ..errors import SealError, StoreError
from ..extension import Extension
from ..settings import matches_any
from ..store import states
from ..store.lines import ARRIVALS_LOCK, Ahead

# Jobs that are not taken in yet, each of which must be read. Only a stopped engine leaves so many.
_MAX_READ = 1000
# For these the master knows every minion that will take the job for its own.
_EXACT_TARGETS = ("glob", "list", "pcre")

# By minion, the jid to follow. None if that cannot be known, so that the minion must hold back.
Predecessors = dict[str, str | None]
_Publish = dict[str, Any]


def find_local(ext: Extension, publish: _Publish, shared: Predecessors | None) -> Predecessors:
    """`shared` is what `announce` gave, if there is a shared database and it answered.

    Jobs move from the overflow to the notes to the deliveries, and are looked for in that order.
    """
    # The job itself is among them if it was committed, and only the sync failed.
    newer = (other for other in _local_publishes(ext) if other.get("id") != publish["id"])
    if shared is not None:  # it has all but those that were published while it was away
        newer = (other for other in newer if other.get("is_local", "place" not in other))
    found, rest = _cover(publish["minions"], newer)
    if not rest:
        return found
    try:
        tails = _tails(ext, rest, publish["published"]) if shared is None else shared
    except (SealError, StoreError):
        return found | dict.fromkeys(rest)
    return found | {minion: tails[minion] for minion in rest if minion in tails}


def _tails(ext: Extension, minions: list[str], now: float) -> Predecessors:
    if ext.settings.database:
        return dict(ext.records.saved_tails())
    return dict(ext.deliveries.lines.tails(minions, ext.settings.delivery.serial, now))


def announce(ext: Extension, publish: _Publish) -> Predecessors:
    """Put the job in line in the shared database, and give it the place that it got there."""
    lines, now = ext.deliveries.lines, publish["published"]
    with ext.deliveries.db.transaction(ARRIVALS_LOCK):
        ext.deliveries.check_key()
        ids = lines.arrivals(_MAX_READ + 1, newest_first=True)
        earlier = (lines.arrival(job) for job in ids if job != publish["id"])
        found, rest = _cover(publish["minions"], filter(None, earlier))
        tails = lines.tails(rest, ext.settings.delivery.serial, now) if rest else {}
        place = lines.add_arrival(publish)
    publish["place"] = place
    return tails | found


def blockers(ext: Extension, jid: str, now: float) -> dict[str, Ahead]:
    """By minion, the first job for whose sake the sender would hold this one back."""
    rules = ext.settings.delivery
    found: dict[str, Ahead] = {}
    for ahead in ext.deliveries.lines.ahead_of(jid, now):
        if ahead.is_agent:
            holds = rules.serial or ahead.state != states.ACKNOWLEDGED
        else:  # most jobs that wait for a stock minion are never sent
            is_sent = all(matches_any(fun, rules.stock_minions) for fun in ahead.fun.split(","))
            holds = rules.serial and is_sent and ahead.state == states.WAITING
        if holds or ahead.state == states.HELD:
            found.setdefault(ahead.minion, ahead)
    return found


def save_tails(ext: Extension, now: float) -> None:
    """The workers fall back on this copy while the shared database is away."""
    tails = ext.deliveries.lines.tails(None, ext.settings.delivery.serial, now)
    ext.records.save_tails(tails)


def _local_publishes(ext: Extension) -> Iterator[_Publish]:
    # What cannot be read cannot be delivered either, so it holds nothing back.
    with contextlib.suppress(SealError, StoreError):
        for name in reversed(ext.overflow.names(jobs_only=True)):
            record = ext.overflow.read(name)
            if record and record["content"]["ttl"]:
                yield record["content"]
    with contextlib.suppress(SealError, StoreError):
        yield from map(ext.records.read, ext.records.newest_jobs())


def _cover(minions: list[str], newest_first: Iterable[_Publish]) -> tuple[Predecessors, list[str]]:
    """Also returns the minions that none of those jobs is for."""
    found: Predecessors = {}
    rest = set(minions)
    for count, other in enumerate(itertools.islice(newest_first, _MAX_READ + 1)):
        if count == _MAX_READ:
            return found | dict.fromkeys(rest), []
        met = rest.intersection(other.get("minions") or other.get("fingerprints") or ())
        found |= dict.fromkeys(met, other["load"]["jid"])
        rest -= met
        if not rest:
            break
    return found, list(rest)


def mark(publish: _Publish, predecessors: Predecessors) -> dict[str, Any]:
    load, now = publish["load"], publish["published"]
    after: dict[str | None, Any] = {}
    for minion, jid in predecessors.items():
        after.setdefault(jid, []).append(minion)
    behind = after.pop(None, [])
    after.pop(load["jid"], None)
    for jid, minions in after.items():
        if len(minions) == len(publish["minions"]) and load.get("tgt_type") in _EXACT_TARGETS:
            after[jid] = None  # every minion; a stock one would echo a list in its return
    return {
        "published": now,
        "deadline": now + publish["ttl"],
        "now": now,
        "behind": behind,
        "after": after,
        "ack": True,  # which an agent sends only for a job that does not return at once
    }
