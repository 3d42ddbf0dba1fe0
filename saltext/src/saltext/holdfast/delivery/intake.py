"""Carries the local notes of jobs, returns, acks and hellos into the deliveries database, in order.

The notes wait on the local disk for as long as that database is away. Applying one twice is
harmless, so a crash between the two databases' commits loses nothing.
"""

import contextlib
import fcntl
import secrets
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from .. import signatures
from ..errors import HoldfastError, SealError, StoreError, one_line
from ..extension import Extension
from ..store import deliveries as states
from ..store.database import PATIENCE_SECONDS
from ..store.deliveries import Delivery, Filter, Job
from ..store.minions import AT_ONCE, Minion
from ..store.records import Note

PUBLISH = "publish"  # a job, as a worker saw it
JOB = "job"  # the same, with its minions' keys pinned
RETURN = "return"
ACK = "ack"  # these two are noted only if signed
HELLO = "hello"
STOCK_START = "stock start"

ANSWER_SECONDS = 5.0  # the time a connected minion gets to answer the original publish
KEY_CHANGED = "the minion's key has changed"
_BATCH_NOTES = 200
_BATCH_PINS = 4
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
    deadline, last = time.monotonic() + seconds, ext.records.last_note()
    while ext.records.has_notes_through(last):
        if time.monotonic() > deadline:
            return False
        _take_batch(ext)
    return True


def _take_batch(ext: Extension) -> None:
    with _locked(ext):
        _pin_keys(ext)
        notes = []
        for note in ext.records.notes(_BATCH_NOTES):
            if note.kind == PUBLISH:
                break
            notes.append(note)
            if note.kind == JOB:  # it can be ten thousand rows, which is enough for one batch
                break
        if notes:
            ext.deliveries.check_key()
            with ext.deliveries.db.transaction():
                for note in notes:
                    _apply(ext, note)
            ext.records.discard_through(notes[-1])


def catch_up(ext: Extension) -> None:
    """For runners, whose answers must cover the job that was published a moment ago."""
    if not take_in(ext, PATIENCE_SECONDS):
        raise StoreError("this master is still catching up on its records: try again")
    ext.deliveries.check_key()


@contextlib.contextmanager
def _locked(ext: Extension) -> Iterator[None]:
    deadline = time.monotonic() + PATIENCE_SECONDS
    with (ext.settings.state_dir / "intake.lock").open("a") as file:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise StoreError(f"{ext.deliveries.db.label} is busy or away") from None
                time.sleep(0.002)
        yield


def _pin_keys(ext: Extension) -> None:
    """Reading every key would slow the publish, so it is done here, a moment later.

    That moment is long if the engine was down, hence the check that the key is older than the job.
    """
    for note in ext.records.publishes(_BATCH_PINS):
        try:
            job = ext.records.read(note)
        except SealError as error:
            ext.faults.add("queue a job", error)
            ext.records.discard(note)
            continue
        fingerprints = {}
        for minion in job.pop("minions"):
            key = ext.master.accepted_key(minion)
            is_same = key is not None and not note.time < key.changed <= time.time()
            fingerprints[minion] = key.fingerprint if key and is_same else ""
        place = ext.records.next_place(note.time)
        job.update(id=secrets.randbits(63), place=place, fingerprints=fingerprints)
        ext.records.rewrite(note, JOB, job)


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


def _add_job(ext: Extension, note: dict[str, Any], published: float) -> None:
    job = Job(note["id"], note["load"], published, published + note["ttl"])
    if ext.deliveries.has(job.id):
        return
    while ext.deliveries.used_bytes() >= ext.settings.storage.max_bytes:
        if not ext.deliveries.prune_one(float("inf")):
            reason = "waiting jobs fill holdfast:storage:max_bytes"
            jid = job.load["jid"]
            ext.master.fire(f"holdfast/job/{jid}/dropped", {"jid": jid, "reason": reason})
            raise HoldfastError(f"{jid} will not wait: {reason}")
    label = (one_line(",".join(job.functions)), one_line(job.load.get("user", "")))
    ext.deliveries.add(job, note["place"], note["fingerprints"], label)
    ext.minions.expect_answers(job.id, published + ANSWER_SECONDS)


def _delivery_of(ext: Extension, note: dict[str, Any]) -> Delivery | None:
    found = ext.deliveries.find(Filter(jid=note["jid"], minion=note["minion"]), (), 1)
    return found[0] if found else None


def _hear_return(ext: Extension, note: dict[str, Any], now: float) -> None:
    delivery = _delivery_of(ext, note)
    if delivery is None:
        return
    key = ext.master.accepted_key(delivery.minion)
    if signatures.vouches(key, note["proof"], "return", delivery.minion, delivery.jid):
        _advance(ext, delivery, states.RETURNED, None, now)
        return
    minion = ext.minions.get(delivery.minion)
    if (minion and minion.is_agent) or delivery.state in _PROGRESS:
        return
    is_surely_stock = minion is not None and not minion.has_signed
    state = states.RETURNED if is_surely_stock else states.UNPROVEN
    ext.deliveries.move(delivery, state, "unsigned", now)
    if minion and delivery.attempts:
        ext.minions.put(replace(minion, due=AT_ONCE))


def _hear_ack(ext: Extension, note: dict[str, Any], now: float) -> None:
    delivery = _delivery_of(ext, note)
    if delivery and note["state"] in _STATE_OF_ACK:
        _advance(ext, delivery, _STATE_OF_ACK[note["state"]], note["reason"] or note["state"], now)


def _advance(
    ext: Extension, delivery: Delivery, state: str, detail: str | None, now: float
) -> None:
    key = ext.master.accepted_key(delivery.minion)
    if key is None or key.fingerprint != delivery.fingerprint:
        return
    if _PROGRESS[state] >= _PROGRESS.get(delivery.state, 0):
        ext.deliveries.move(delivery, state, detail, now)
    # An answer to a re-delivery lets the next job go. One to a live job only shows life.
    _hear_agent(ext, delivery.minion, now, AT_ONCE if delivery.attempts else now + ANSWER_SECONDS)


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
            ext.deliveries.move(delivery, states.RETURNED, delivery.detail, now)
        elif delivery.published < now < delivery.deadline:
            ext.deliveries.move(delivery, states.WAITING, None, now)


def _hear_stock_start(ext: Extension, note: dict[str, Any], now: float) -> None:
    known = ext.minions.get(note["minion"])
    if known and known.heard > now and known.master != ext.id:
        return
    has_signed = known.has_signed if known else 0
    ext.minions.put(Minion(note["minion"], 0, has_signed, ext.id, now, tries=0, due=AT_ONCE))
