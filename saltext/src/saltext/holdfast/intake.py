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

from . import signatures
from .errors import HoldfastError, SealError, StoreError, one_line
from .site import Site
from .store import deliveries as states
from .store.database import PATIENCE_SECONDS
from .store.deliveries import Delivery, Filter, Job
from .store.minions import AT_ONCE, Minion
from .store.records import Note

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


def announce(site: Site, what: str, delivery: Delivery, **details: object) -> None:
    data = {"jid": delivery.jid, "id": delivery.minion, "fun": delivery.fun, "user": delivery.user}
    site.master.fire(f"holdfast/job/{delivery.jid}/{what}/{delivery.minion}", {**data, **details})


def take_in(site: Site, seconds: float) -> bool:
    """Apply the notes that are there, for about that long. Returns whether that was enough."""
    deadline, last = time.monotonic() + seconds, site.records.last_note()
    while site.records.has_notes_through(last):
        if time.monotonic() > deadline:
            return False
        _take_batch(site)
    return True


def _take_batch(site: Site) -> None:
    with _turn(site):
        _pin_keys(site)
        notes = []
        for note in site.records.notes(_BATCH_NOTES):
            if note.kind == PUBLISH:
                break
            notes.append(note)
            if note.kind == JOB:  # it can be ten thousand rows, which is enough for one batch
                break
        if notes:
            site.deliveries.check_key()
            with site.deliveries.db.transaction():
                for note in notes:
                    _apply(site, note)
            site.records.discard_through(notes[-1])


def catch_up(site: Site) -> None:
    """For runners, whose answers must cover the job that was published a moment ago."""
    if not take_in(site, PATIENCE_SECONDS):
        raise StoreError("this master is still catching up on its records: try again")
    site.deliveries.check_key()


@contextlib.contextmanager
def _turn(site: Site) -> Iterator[None]:
    deadline = time.monotonic() + PATIENCE_SECONDS
    with (site.settings.state_dir / "intake.lock").open("a") as file:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise StoreError(f"{site.deliveries.db.label} is busy or away") from None
                time.sleep(0.002)
        yield


def _pin_keys(site: Site) -> None:
    """Reading every key would slow the publish, so it is done here, a moment later.

    That moment is long if the engine was down, hence the check that the key is older than the job.
    """
    for note in site.records.publishes(_BATCH_PINS):
        try:
            job = site.records.read(note)
        except SealError as error:
            site.faults.add("queue a job", error)
            site.records.discard(note)
            continue
        fingerprints = {}
        for minion in job.pop("minions"):
            key = site.master.accepted_key(minion)
            is_same = key is not None and not note.time < key.changed <= time.time()
            fingerprints[minion] = key.fingerprint if key and is_same else ""
        place = site.records.next_place(note.time)
        job.update(id=secrets.randbits(63), place=place, fingerprints=fingerprints)
        site.records.rewrite(note, JOB, job)


def _apply(site: Site, note: Note) -> None:
    apply = {
        JOB: _add_job,
        RETURN: _hear_return,
        ACK: _hear_ack,
        HELLO: _hear_hello,
        STOCK_START: _hear_stock_start,
    }[note.kind]
    try:
        apply(site, site.records.read(note), note.time)
    except StoreError:
        raise
    except (HoldfastError, KeyError, TypeError, ValueError) as error:
        # One bad note must not hold up those behind it.
        site.faults.add(f"take in a {note.kind}", error)


def _add_job(site: Site, note: dict[str, Any], published: float) -> None:
    job = Job(note["id"], note["load"], published, published + note["ttl"])
    if site.deliveries.has(job.id):
        return
    while site.deliveries.used_bytes() >= site.settings.storage.max_bytes:
        if not site.deliveries.prune_one(float("inf")):
            reason = "waiting jobs fill holdfast:storage:max_bytes"
            jid = job.load["jid"]
            site.master.fire(f"holdfast/job/{jid}/dropped", {"jid": jid, "reason": reason})
            raise HoldfastError(f"{jid} will not wait: {reason}")
    label = (one_line(",".join(job.functions)), one_line(job.load.get("user", "")))
    site.deliveries.add(job, note["place"], note["fingerprints"], label)
    site.minions.expect_answers(job.id, published + ANSWER_SECONDS)


def _delivery_of(site: Site, note: dict[str, Any]) -> Delivery | None:
    found = site.deliveries.find(Filter(jid=note["jid"], minion=note["minion"]), (), 1)
    return found[0] if found else None


def _hear_return(site: Site, note: dict[str, Any], now: float) -> None:
    delivery = _delivery_of(site, note)
    if delivery is None:
        return
    key = site.master.accepted_key(delivery.minion)
    if signatures.vouches(key, note["proof"], "return", delivery.minion, delivery.jid):
        _advance(site, delivery, states.RETURNED, None, now)
        return
    minion = site.minions.get(delivery.minion)
    if (minion and minion.is_agent) or delivery.state in _PROGRESS:
        return
    is_surely_stock = minion is not None and not minion.has_signed
    state = states.RETURNED if is_surely_stock else states.UNPROVEN
    site.deliveries.move(delivery, state, "unsigned", now)
    if minion and delivery.attempts:
        site.minions.put(replace(minion, due=AT_ONCE))


def _hear_ack(site: Site, note: dict[str, Any], now: float) -> None:
    delivery = _delivery_of(site, note)
    if delivery and note["state"] in _STATE_OF_ACK:
        _advance(site, delivery, _STATE_OF_ACK[note["state"]], note["reason"] or note["state"], now)


def _advance(site: Site, delivery: Delivery, state: str, detail: str | None, now: float) -> None:
    key = site.master.accepted_key(delivery.minion)
    if key is None or key.fingerprint != delivery.fingerprint:
        return
    if _PROGRESS[state] >= _PROGRESS.get(delivery.state, 0):
        site.deliveries.move(delivery, state, detail, now)
    # An answer to a re-delivery lets the next job go. One to a live job only shows life.
    _hear_agent(site, delivery.minion, now, AT_ONCE if delivery.attempts else now + ANSWER_SECONDS)


def _hear_agent(site: Site, minion: str, now: float, due: float) -> None:
    known = site.minions.get(minion)
    if known and known.due is not None:
        due = min(due, known.due)
    if known and known.heard > now and known.master != site.id:  # we are catching up on old news
        site.minions.put(replace(known, has_signed=1, due=due))
    else:
        site.minions.put(Minion(minion, 1, 1, site.id, heard=now, tries=0, due=due))


def _hear_hello(site: Site, note: dict[str, Any], now: float) -> None:
    _hear_agent(site, note["minion"], now, AT_ONCE)
    if note["ledger_age"] is None:
        return
    # An agent's ledger begins anew after salt-minion has run. So an unsigned return for a job that
    # is younger than the ledger was another minion's forgery.
    began = now - note["ledger_age"] + _ROUNDING_SECONDS
    which = Filter(minion=note["minion"])
    for delivery in site.deliveries.find(which, [states.UNPROVEN], _MAX_REOPENED):
        if delivery.published <= began:
            site.deliveries.move(delivery, states.RETURNED, delivery.detail, now)
        elif delivery.published < now < delivery.deadline:
            site.deliveries.move(delivery, states.WAITING, None, now)


def _hear_stock_start(site: Site, note: dict[str, Any], now: float) -> None:
    known = site.minions.get(note["minion"])
    if known and known.heard > now and known.master != site.id:
        return
    has_signed = known.has_signed if known else 0
    site.minions.put(Minion(note["minion"], 0, has_signed, site.id, now, tries=0, due=AT_ONCE))
