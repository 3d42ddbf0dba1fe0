"""Carries the local notes of jobs, returns, acks and hellos into the deliveries database, in order.

The notes wait on the local disk for as long as that database is away. Applying one twice is
harmless, so a crash between the two databases' commits loses nothing.
"""

import secrets
import time
from dataclasses import replace
from typing import Any

from .. import files, signatures
from ..errors import HoldfastError, SealError, StoreError
from ..extension import Extension
from ..store import states
from ..store.database import PATIENCE_SECONDS
from ..store.deliveries import Delivery, Filter, Job, Result
from ..store.minions import AT_ONCE, Minion
from ..store.records import ACK, HELLO, JOB, PUBLISH, RETURN, STOCK_START, Note
from . import order, recording, selection
from .verdict import result_of

ANSWER_SECONDS = 5.0  # the time a connected minion gets to answer the original publish
KEY_CHANGED = "the minion's key has changed"
_BATCH_NOTES = 200
_BATCH_ROWS = 5000
_BATCH_BYTES = 400_000  # about one job for ten thousand minions
_MAX_ARRIVALS = 10_000
_LAST_DEFERRAL_SECONDS = 60
_UNCACHED = "the job cache has not taken its result yet"
_EXPIRED_THERE = "on the minion"
_FORGOTTEN = "the agent took it, but no longer knows it: it may have run"
_MAX_REOPENED = 10_000
_ROUNDING_SECONDS = 1
_STATE_OF_ACK = {
    "accepted": states.ACKNOWLEDGED,
    "started": states.ACKNOWLEDGED,
    "parked": states.ACKNOWLEDGED,
    "finished": states.FINISHED,
    "lost": states.FINISHED,
    "skipped": states.SKIPPED,
    "refused": states.REFUSED,
}
# A signed word never moves a delivery down this scale. Unlisted states are at the bottom.
_PROGRESS = {
    states.SKIPPED: 1,
    states.REFUSED: 1,
    states.ACKNOWLEDGED: 2,
    states.FINISHED: 3,
    states.RETURNED: 4,
}


def announce(ext: Extension, what: str, delivery: Delivery, **details: object) -> None:
    data = {"jid": delivery.jid, "id": delivery.minion, "fun": delivery.fun, "user": delivery.user}
    ext.master.fire(f"holdfast/job/{delivery.jid}/{what}/{delivery.minion}", {**data, **details})


def take_in(ext: Extension, seconds: float) -> bool:
    """Apply the notes that are there, for about that long. Returns whether that was enough."""
    deadline = time.monotonic() + seconds
    while not recording.replay(ext):
        if time.monotonic() > deadline:
            return False
    last = ext.records.last_note()
    _take_arrivals(ext)
    while last and ext.records.has_notes_through(last):
        if time.monotonic() > deadline:
            return False
        _take_batch(ext)
    return True


def catch_up(ext: Extension) -> None:
    """For runners, whose answers must cover the job that was published a moment ago."""
    if not take_in(ext, PATIENCE_SECONDS):
        raise StoreError("this master is still catching up on its records: try again")
    ext.deliveries.check_key()


def _take_arrivals(ext: Extension) -> None:
    """Any master's jobs, so that none is held up by the master that published it."""
    lines = ext.deliveries.lines
    for job in lines.arrivals(_MAX_ARRIVALS) if ext.settings.database else ():
        ext.deliveries.check_key()
        with ext.deliveries.db.transaction():
            try:
                if publish := lines.arrival(job):
                    _add_job(ext, _pinned(ext, publish, publish["published"]), publish["published"])
            except SealError as error:
                _report_unreadable(ext, error)
            lines.remove_arrival(job)


def _take_batch(ext: Extension) -> None:
    path = ext.settings.state_dir / "intake.lock"
    with files.Lock(path, PATIENCE_SECONDS, f"{ext.deliveries.db.label} is busy or away"):
        _pin_keys(ext)
        notes, size = [], 0
        for note in ext.records.notes(_BATCH_NOTES):
            if note.kind == PUBLISH or size > _BATCH_BYTES:
                break
            notes.append(note)
            size += len(note.sealed)
        if not notes:
            return
        ext.deliveries.check_key()
        _take_arrivals(ext)  # these notes may answer them
        with ext.deliveries.db.transaction():
            for note in notes:
                _apply(ext, note)
        ext.deliveries.db.flush()  # they may have been applied by a process that could not sync
        if ext.settings.database and any(note.kind == JOB for note in notes):
            order.save_tails(ext, time.time())
        ext.records.mark_taken_through(notes[-1])


def _pin_keys(ext: Extension) -> None:
    pinned, rows = [], 0
    for note in ext.records.publishes(_BATCH_NOTES):
        try:
            job = _pinned(ext, ext.records.read(note), note.time)
        except SealError as error:
            _report_unreadable(ext, error)
            ext.records.discard(note)
            continue
        pinned.append((note, job))
        if (rows := rows + len(job["fingerprints"])) > _BATCH_ROWS:
            break
    if not pinned:
        return
    with ext.records.db.transaction():
        for note, job in pinned:
            place = ext.records.next_place(job.get("place", int(note.time * 1e6)))
            is_local = "place" not in job
            job = {"id": secrets.randbits(63), "place": place, "is_local": is_local, **job}
            ext.records.rewrite(note, JOB, job)


def _report_unreadable(ext: Extension, error: SealError) -> None:
    ext.faults.add("queue a job", error)
    ext.incidents.add_loss("unreadable", f"a job that should wait is lost: {error}")


def _pinned(ext: Extension, publish: dict[str, Any], published: float) -> dict[str, Any]:
    """Reading every key would slow the publish, so it is done here, a moment later.

    That moment is long if the engine was down, hence the check that the key is older than the job.
    """
    fingerprints = {}
    for minion in publish.pop("minions"):
        key = ext.master.accepted_key(minion)
        is_same = key is not None and not published < key.changed <= time.time()
        fingerprints[minion] = key.fingerprint if key and is_same else ""
    return {**publish, "fingerprints": fingerprints}


def _apply(ext: Extension, note: Note) -> None:
    apply = {
        JOB: _add_job,
        RETURN: _hear_return,
        ACK: _hear_ack,
        HELLO: _hear_hello,
        STOCK_START: _hear_stock_start,
    }[note.kind]
    try:
        apply(ext, ext.records.read(note), note.time)
    except StoreError:
        raise
    except (HoldfastError, KeyError, TypeError, ValueError) as error:
        # One bad note must not hold up those behind it.
        ext.faults.add(f"take in a {note.kind}", error)
        if note.kind == JOB and isinstance(error, SealError):
            _report_unreadable(ext, error)


def _add_job(ext: Extension, note: dict[str, Any], published: float) -> None:
    job = Job(note["id"], note["load"], published, published + note["ttl"])
    if ext.deliveries.has(job.id):
        return
    while ext.deliveries.used_bytes() >= ext.settings.storage.max_bytes:
        if not ext.deliveries.prune_one(float("inf")):
            jid, reason = job.load["jid"], "waiting jobs fill holdfast:storage:max_bytes"
            if not ext.incidents.dropped(jid):
                recording.report_dropped(ext, jid, reason)
                ext.faults.add("queue a job", HoldfastError(f"{jid} will not wait: {reason}"))
            return
    state = note.get("state", states.WAITING)
    ext.deliveries.add(
        job,
        note["place"],
        note["fingerprints"],
        state,
        lambda earlier: selection.replaces(job.load, earlier.load),
    )
    for minion in note.get("unjudged", ()):
        delivery, known = ext.deliveries.mark_unjudged(job, minion), ext.minions.get(minion)
        if delivery and not (known and known.is_agent):  # only an agent checks the target again
            ext.deliveries.move(delivery, states.SKIPPED, states.UNJUDGED, published)
    if state == states.WAITING:
        ext.minions.expect_answers(job.id, published + ANSWER_SECONDS)


def _progress(delivery: Delivery) -> int:
    """What a replaced job shows is its successor's, and gives way to any word about itself."""
    is_guess = delivery.successor or delivery.detail == states.UNJUDGED
    return 0 if is_guess else _PROGRESS.get(delivery.state, 0)


def _hear_return(ext: Extension, note: dict[str, Any], now: float) -> None:
    delivery = ext.deliveries.get(note["jid"], note["minion"])
    if delivery is None:
        return
    result = Result(*note["result"]) if "result" in note else None
    is_cached = note.get("is_cached", True)
    key = ext.master.accepted_key(delivery.minion)
    if signatures.vouches(key, note["proof"], "return", delivery.minion, delivery.jid):
        if not _is_pinned(delivery, key):
            return
        if is_cached:
            _advance(ext, delivery, states.RETURNED, None, now, result)
        else:
            _advance(ext, delivery, states.FINISHED, _UNCACHED, now)
        return
    minion = ext.minions.get(delivery.minion)
    if (minion and minion.is_agent) or _progress(delivery) or not is_cached:
        return
    # A stock minion acknowledges nothing. If it was there for both publishes, it runs both jobs.
    for replaced in () if delivery.attempts else ext.deliveries.replaced_by(delivery):
        if minion is None or minion.heard < replaced.published:
            ext.deliveries.move(replaced, states.WAITING, None, now)
    is_surely_stock = minion is not None and not minion.has_signed
    state = states.RETURNED if is_surely_stock else states.UNPROVEN
    ext.deliveries.move(delivery, state, "unsigned", now, result)
    if minion and delivery.attempts:
        ext.minions.put(replace(minion, due=AT_ONCE))


def _is_pinned(delivery: Delivery, key: signatures.AcceptedKey | None) -> bool:
    return key is not None and key.fingerprint == delivery.fingerprint


def _hear_ack(ext: Extension, note: dict[str, Any], now: float) -> None:
    delivery, word = ext.deliveries.get(note["jid"], note["minion"]), note["state"]
    if delivery is None or not _is_pinned(delivery, ext.master.accepted_key(delivery.minion)):
        return
    if word == "deferred":
        _defer(ext, delivery, note["reason"] or word, now)
    elif word in ("expired", "recalled"):
        _expire(ext, delivery, now)
    elif word == "finished" and (result := _result_from_elsewhere(ext, delivery)):
        _advance(ext, delivery, states.RETURNED, None, now, result)
    elif word in ("refused", "skipped") and _was_asked_about(delivery):
        ext.deliveries.move(delivery, states.REFUSED, _FORGOTTEN, now)
        _hear_agent(ext, delivery.minion, now, AT_ONCE)
    elif word == "skipped" and delivery.unjudged:
        _advance(ext, delivery, states.SKIPPED, states.UNTARGETED, now)
    elif word in _STATE_OF_ACK:
        _advance(ext, delivery, _STATE_OF_ACK[word], note["reason"] or word, now)


def _was_asked_about(delivery: Delivery) -> bool:
    """Whether it was running, and has been sent again since the last word of it."""
    return delivery.state == states.ACKNOWLEDGED and (delivery.sent_at or 0) > delivery.updated


def _result_from_elsewhere(ext: Extension, delivery: Delivery) -> Result | None:
    """The return may have landed on another master, at a time when this one could not hear it."""
    if not (ext.settings.cluster or ext.settings.database):
        return None
    found = ext.master.cached_results(delivery.jid, [delivery.minion])
    return result_of(found[delivery.minion]) if found else None


def _advance(
    ext: Extension,
    delivery: Delivery,
    state: str,
    detail: str | None,
    now: float,
    result: Result | None = None,
) -> None:
    is_stale = state == states.ACKNOWLEDGED and delivery.detail == _EXPIRED_THERE
    is_repeat = state == delivery.state == states.RETURNED and not delivery.successor
    if _PROGRESS[state] >= _progress(delivery) and not is_stale and not is_repeat:
        ext.deliveries.move(delivery, state, detail, now, result)
    # An answer to a re-delivery lets the next job go. One to a live job only shows life.
    _hear_agent(ext, delivery.minion, now, AT_ONCE if delivery.attempts else now + ANSWER_SECONDS)


def _expire(ext: Extension, delivery: Delivery, now: float) -> None:
    """The agent has not run it, and never will."""
    is_open = delivery.state in (states.WAITING, states.ACKNOWLEDGED)
    if is_open and delivery.recalled:
        ext.deliveries.move(delivery, states.CANCELLED, delivery.recalled, now)
        announce(ext, "cancelled", delivery, reason=delivery.recalled, attempts=delivery.attempts)
    elif is_open:
        ext.deliveries.move(delivery, states.EXPIRED, _EXPIRED_THERE, now)
        announce(ext, "expired", delivery, attempts=delivery.attempts)
    _hear_agent(ext, delivery.minion, now, AT_ONCE)


def _defer(ext: Extension, delivery: Delivery, reason: str, now: float) -> None:
    """The agent has not run it, and gives it back."""
    if delivery.state not in (states.WAITING, states.ACKNOWLEDGED):
        return
    if delivery.recalled or now >= delivery.deadline:
        _expire(ext, delivery, now)
        return
    ext.deliveries.move(delivery, states.WAITING, reason, now)
    # One that it had accepted was put off by a reboot. Any other, by a disk that is still full.
    pause = min(2 ** min(delivery.attempts, 16), _LAST_DEFERRAL_SECONDS)
    due = AT_ONCE if delivery.state == states.ACKNOWLEDGED else now + pause
    ext.minions.put(Minion(delivery.minion, 1, 1, ext.id, heard=now, tries=0, due=due))


def _hear_agent(ext: Extension, minion: str, now: float, due: float) -> None:
    known = ext.minions.get(minion)
    if known and known.due is not None:
        due = min(due, known.due)
    if known and known.heard > now and known.master != ext.id:  # we are catching up on old news
        ext.minions.put(replace(known, has_signed=1, due=due))
    else:
        ext.minions.put(Minion(minion, 1, 1, ext.id, heard=now, tries=0, due=due))


def _hear_hello(ext: Extension, note: dict[str, Any], now: float) -> None:
    _hear_agent(ext, note["minion"], now, AT_ONCE)
    if note["ledger_age"] is None:
        return
    # An agent's ledger begins anew after salt-minion has run. So an unsigned return for a job that
    # is younger than the ledger was another minion's forgery.
    began = now - note["ledger_age"] + _ROUNDING_SECONDS
    which = Filter(minion=note["minion"])
    for delivery in ext.deliveries.find(which, [states.UNPROVEN], _MAX_REOPENED):
        if delivery.published <= began:
            result = Result(delivery.outcome, delivery.retcode) if delivery.outcome else None
            ext.deliveries.move(delivery, states.RETURNED, delivery.detail, now, result)
        elif delivery.published < now < delivery.deadline:
            ext.deliveries.move(delivery, states.WAITING, None, now)


def _hear_stock_start(ext: Extension, note: dict[str, Any], now: float) -> None:
    known = ext.minions.get(note["minion"])
    if known and known.heard > now and known.master != ext.id:
        return
    has_signed = known.has_signed if known else 0
    ext.minions.put(Minion(note["minion"], 0, has_signed, ext.id, now, tries=0, due=AT_ONCE))
