"""Writes jobs, returns, acks and hellos to the local records, or else to the overflow.

Either way they are on disk when the call returns. What is in the overflow goes to the records
before anything newer does, so the order holds.
"""

import secrets
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from .. import signatures, wakeup
from ..errors import InputError, SealError, StoreError, one_line
from ..extension import Extension
from ..settings import GRANT
from ..store import states
from ..store.deliveries import functions_of
from ..store.records import PUBLISH, RETURN, Route
from ..store.returns import Entry
from . import order, selection
from .verdict import result_of

# Only listed keys are copied: the load that Salt hands over holds the publisher's password.
JOB_KEYS = ("fun", "arg", "tgt", "tgt_type", "ret", "user")
# Returners let the first two override their connection settings, so with them a minion could have
# the master's password sent to a server of its choice. The others are credentials.
_NOT_FOR_RETURNERS = frozenset({"ret_config", "ret_kwargs", "tok", "nonce", "sig", GRANT})
_REPLAY_FILES = 200


class Record(NamedTuple):
    kind: str
    time: float
    content: dict[str, Any]


def of_publish(
    ext: Extension,
    load: dict[str, Any],
    minions: list[str],
    asked: selection.JobOptions,
    ttl: float,
    now: float,
) -> Record:
    content = {"id": secrets.randbits(63), "load": load, "minions": minions, "published": now}
    content |= {"ttl": ttl, "state": states.WAITING, "watched": bool(asked.orchestration)}
    content["destinations"] = selection.destinations(load, asked, ext.settings)
    return Record(PUBLISH, now, content)


def add_unjudged(publish: Record, minions: list[str]) -> None:
    """It is to wait for these too, and each of them decides whether the target names it."""
    if minions:
        publish.content["minions"] = sorted({*publish.content["minions"], *minions})
        publish.content["unjudged"] = minions


def of_return(load: Mapping[str, Any], now: float, is_cached: bool, from_peer: bool) -> Record:
    """`from_peer`: it landed on another master of the cluster, which feeds the returners."""
    content = {"load": _cleaned(load), "is_cached": is_cached, "from_peer": from_peer}
    return Record(RETURN, now, content)


def save(ext: Extension, *records: Record) -> None:
    """Raises StoreError only if the overflow fails too."""
    try:
        write(ext, *records)
    except StoreError:
        for record in records:
            overflow(ext, record)


def overflow(ext: Extension, record: Record) -> None:
    ext.overflow.add(
        {"kind": record.kind, "time": record.time, "content": record.content},
        is_job=record.kind == PUBLISH,
    )


def write(ext: Extension, *records: Record) -> None:
    _make_way(ext)
    if len(records) == 1:  # most need one statement, and no transaction
        _wake(ext, _apply(ext, records[0]))
    elif records:
        with ext.records.db.transaction():
            names = {name for record in records for name in _apply(ext, record)}
        _wake(ext, names)


def write_in_line(
    ext: Extension, publish: Record, shared: order.Predecessors | None
) -> order.Predecessors:
    """Write a job that may wait. One transaction, so that no other job comes between."""
    _make_way(ext)
    with ext.records.db.transaction():
        predecessors = order.find_local(ext, publish.content, shared)
        names = _apply(ext, publish)
    _wake(ext, names)
    return predecessors


def may_be_queued(ext: Extension, jid: str) -> bool:
    """False only if the job is known not to wait."""
    try:
        is_unsure = bool(ext.settings.database or ext.overflow.names(jobs_only=True))
        route = ext.records.route(jid)
    except StoreError:
        return True
    return route.queued if route else is_unsure


def report_dropped(ext: Extension, jid: str, reason: str) -> None:
    ext.incidents.add_dropped(jid, reason)
    ext.master.fire(f"holdfast/job/{jid}/dropped", {"jid": jid, "reason": reason})


def _make_way(ext: Extension) -> None:
    if not replay(ext):
        raise StoreError("earlier records are still in the overflow")


def replay(ext: Extension) -> bool:
    """Take a batch of the overflow into the records. Returns whether that was all of it."""
    names = ext.overflow.names()
    if not names:
        return True
    batch, to_wake = names[:_REPLAY_FILES], set()
    with ext.records.db.transaction():
        for name in batch:
            try:
                found = ext.overflow.read(name)
                if found and ext.records.mark_replayed(name, found["time"]):
                    to_wake.update(_apply(ext, Record(**found)))
            except (SealError, KeyError, TypeError, ValueError) as error:
                # One bad file must not hold up those behind it.
                ext.faults.add("read the overflow", error)
                ext.incidents.add_loss(
                    "overflow", "a job or a result in the overflow is unreadable"
                )
    ext.records.db.flush()  # another process may have taken them in, and not synced yet
    for name in batch:
        ext.overflow.remove(name)
    _wake(ext, to_wake)
    return batch == names


def _apply(ext: Extension, record: Record) -> list[str]:
    """Returns whom to wake once it is committed."""
    if record.kind == PUBLISH:
        return _apply_publish(ext, record.content, record.time)
    if record.kind == RETURN:
        return _apply_return(ext, record.time, **record.content)
    ext.records.note(record.kind, record.content, record.time)
    return [wakeup.SENDER]


def _apply_publish(ext: Extension, publish: dict[str, Any], now: float) -> list[str]:
    load, names = publish["load"], tuple(publish["destinations"])
    with ext.records.db.transaction():
        ext.records.add_route(
            load["jid"], Route(publish["ttl"] > 0, publish["watched"], names), now
        )
        if publish["ttl"]:
            ext.records.note(PUBLISH, publish, now)
        takers = _queue_load(ext, load["jid"], {**load, "minions": publish["minions"]}, names, now)
    # Not the sender, which would compete with the job: it looks for notes by itself.
    return [wakeup.for_destination(name) for name in takers]


def _apply_return(
    ext: Extension, now: float, load: dict[str, Any], is_cached: bool, from_peer: bool
) -> list[str]:
    jid, minion, proof = one_line(load["jid"]), one_line(load["id"]), signatures.proof_of(load)
    route = ext.records.route(jid) or _route_of_unrecorded(ext, load)
    note = None
    if route.queued and not (from_peer and ext.settings.database):
        note = {"jid": jid, "minion": minion, "proof": proof, "result": result_of(load)}
    if is_cached and not (route.watched or route.destinations):
        if note:
            note_cached(ext, note, load, now)
        return []
    destinations = () if from_peer else route.destinations
    # A result that is sent twice keeps its uid, though as a `req` it gets a new jid.
    identity = f"uid {minion} {proof['uid']}" if proof else f"jid {minion} {jid}"
    with ext.records.db.transaction():
        if not is_cached:
            ext.results.keep(jid, minion, {"note": note, "load": load}, now)
        if note and is_cached:
            note_cached(ext, note, load, now)
        elif note:
            ext.records.note(RETURN, {**note, "is_cached": False}, now)
        # Salt adds a target to the result of a job that no master published.
        if "tgt" in load and destinations and not ext.returns.has(identity):
            job = {key: load[key] for key in (*JOB_KEYS, "jid") if key in load}
            _queue_load(ext, jid, job, destinations, now)
        if route.watched or route.destinations:
            ext.returns.add(Entry(identity, jid, minion, load), destinations, route.watched, now)
    waits = ext.wakeups.of_waits(wakeup.JOB_WAIT) if route.watched else ()
    return [*map(wakeup.for_destination, destinations), *waits]


def note_cached(ext: Extension, note: dict[str, Any], load: dict[str, Any], now: float) -> None:
    """A power cut can undo what local_cache wrote, so the note has a copy of the result."""
    copy = {"load": load} if ext.settings.job_cache == "local_cache" else {}
    ext.records.note(RETURN, note | copy, now)


def _route_of_unrecorded(ext: Extension, load: dict[str, Any]) -> Route:
    """For a job that was not recorded here: a schedule's, a runner's or another master's."""
    try:
        asked = selection.options_of(load.get("metadata"))
    except InputError:
        asked = selection.JobOptions()
    is_never_queued = not selection.NEVER_QUEUED.isdisjoint(functions_of(load))
    is_queued = bool(ext.settings.database) and not is_never_queued
    return Route(is_queued, False, selection.destinations(load, asked, ext.settings))


def _queue_load(
    ext: Extension, jid: str, load: dict[str, Any], names: Iterable[str], now: float
) -> list[str]:
    """Queue a job's load for those destinations that want loads, and return their names."""
    known = ext.settings.destinations
    takers = [name for name in names if name in known and known[name].save_load]
    if takers:
        ext.returns.add(Entry(f"load {jid}", jid, "", _cleaned(load)), takers, False, now)
    return takers


def _cleaned(load: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in load.items() if key not in _NOT_FOR_RETURNERS}


def _wake(ext: Extension, names: Iterable[str]) -> None:
    for name in names:
        ext.wakeups.wake(name)
