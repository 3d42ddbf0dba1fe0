"""Sends waiting jobs to minions that are back, and expires those that waited too long.

An agent gets its first open job again and again, with backoff, until it answers; its ledger makes
that safe. A stock minion gets only functions listed as safe to repeat, once for each start event.
"""

import logging
import time
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from .. import wakeup
from ..errors import HoldfastError, InputError, SealError, StoreError
from ..extension import Extension
from ..settings import GRANT, matches_any
from ..store import states
from ..store.deliveries import Delivery, Job
from ..store.lines import OVERRUN_SECONDS
from ..store.minions import MAX_TRIES, Minion
from . import intake, order, selection, withdrawal

log = logging.getLogger(__name__)

_FIRST_RETRY_SECONDS = 2.0
_LAST_RETRY_SECONDS = 300.0
_LAST_CALL_SECONDS = 30.0  # before a job expires, for a minion that came back unheard
_RECHECK_SECONDS = 60.0  # between asking about a job that is running, in case its end was missed
_IDLE_SECONDS = 1.0  # neither the master's workers nor other masters wake us
_INTAKE_SECONDS = 5.0
_GATHER_SECONDS = 0.05  # under load, notes are taken in by the batch
_BATCH_MINIONS = 200


@dataclass
class _Round:
    """What one transaction decided. Nothing leaves the process before it has committed."""

    now: float
    jobs: dict[int, Job] = field(default_factory=dict)
    # By job, by whether it goes to stock minions, and by whether it is cancelled.
    sends: dict[tuple[int, bool, bool], list[Delivery]] = field(
        default_factory=lambda: defaultdict(list)
    )
    cancelled: list[tuple[Delivery, str]] = field(default_factory=list)


class Sender:
    def __init__(self, ext: Extension) -> None:
        self._ext = ext
        self._rules = ext.settings.delivery
        self._allowance = self._rules.rate  # deliveries that may go now
        self._allowance_time = 0.0
        self._has_started = False
        self._eager_until = 0.0
        self._started = 0.0
        self._saved_revision = 0
        self._saved_time = 0.0

    def run(self) -> None:
        waiter = self._ext.wakeups.listen(wakeup.SENDER)
        is_failing = False
        while True:
            began = time.monotonic()
            try:
                pause = self.step()
                if is_failing:
                    log.warning("holdfast: %s is back", self._ext.deliveries.db.label)
                is_failing = False
            except StoreError as error:
                if not is_failing:
                    log.error("holdfast: delivery waits for its database: %s", error)
                is_failing, self._has_started = True, False
                time.sleep(pause := _IDLE_SECONDS)
            if pause > 0:
                self._rest(waiter, pause)
                time.sleep(max(began + _GATHER_SECONDS - time.monotonic(), 0))

    def _rest(self, waiter: wakeup.Waiter, seconds: float) -> None:
        """While jobs that we sent are out, a return is news: it may let the next job go."""
        end = time.monotonic() + seconds
        while (now := time.monotonic()) < end:
            if now > self._eager_until:
                waiter.wait(end - now)
                return
            if waiter.wait(min(_GATHER_SECONDS, end - now)) or self._has_notes():
                return

    def _has_notes(self) -> bool:
        try:
            return self._ext.records.last_note() > 0
        except StoreError:
            return True  # the next step reports it

    def step(self, now: float | None = None) -> float:
        """Do what is due. Returns how long there is nothing more to do."""
        ext = self._ext
        if not intake.take_in(ext, _INTAKE_SECONDS):
            return 0  # what is still to come may settle what looks overdue
        now = time.time() if now is None else now
        if not self._has_started:
            ext.deliveries.check_key()
            withdrawal.cancel_forbidden(ext)
            with ext.deliveries.db.transaction():
                ext.minions.retry_abandoned(ext.id, now)
            self._has_started, self._started = True, now
        if ext.settings.database:
            self._save_tails(now)
        pause = _IDLE_SECONDS
        deadline = ext.deliveries.next_deadline(now)
        if deadline is not None:
            ext.master.prepare_to_publish()
            pause = min(pause, deadline - now)
            if deadline <= now:
                self._expire(now)
        due = ext.minions.next_due(ext.id)
        if due is not None and not ext.deliveries.paused:
            pause = min(pause, due - now if due > now else self._deliver(now))
        return max(pause, 0)

    def _save_tails(self, now: float) -> None:
        revision = self._ext.deliveries.revision
        if revision != self._saved_revision and abs(now - self._saved_time) >= _IDLE_SECONDS / 2:
            order.save_tails(self._ext, now)
            self._saved_revision, self._saved_time = revision, now

    def _expire(self, now: float) -> None:
        with self._ext.deliveries.db.transaction():
            overdue = self._ext.deliveries.overdue(now)
            for delivery in overdue:
                self._ext.deliveries.move(delivery, states.EXPIRED, None, now)
        for delivery in overdue:
            intake.announce(self._ext, "expired", delivery, attempts=delivery.attempts)

    def _deliver(self, now: float) -> float:
        """Returns how long the rate limit holds back the next round."""
        ext, rate = self._ext, self._rules.rate
        self._allowance = min(rate, self._allowance + max(now - self._allowance_time, 0) * rate)
        self._allowance_time = now
        round_ = _Round(now)
        with ext.deliveries.db.transaction():
            if ext.deliveries.paused:
                return 0
            for minion in ext.minions.due(ext.id, now, _BATCH_MINIONS):
                if self._allowance < 1:
                    break
                serve = self._serve_agent if minion.is_agent else self._serve_stock
                ext.minions.put(serve(minion, round_))
        for (job_id, is_stock, is_recalled), batch in round_.sends.items():
            job = round_.jobs[job_id]
            # With no lifetime left it is a mere question, also to an agent that has given it back.
            self._send(replace(job, deadline=0) if is_recalled else job, batch, is_stock)
        for delivery, reason in round_.cancelled:
            intake.announce(ext, "cancelled", delivery, reason=reason, attempts=delivery.attempts)
        return max(1 - self._allowance, 0) / rate

    def _serve_agent(self, minion: Minion, round_: _Round) -> Minion:
        now, store = round_.now, self._ext.deliveries
        head = store.next_for(minion.id, states.WAITING, 0, now)
        held = store.next_for(minion.id, states.HELD, 0, now) if head else None
        running = store.next_for(minion.id, states.ACKNOWLEDGED, 0, now)
        if head is None or (held and held.place < head.place):
            if running is None or not self._may_have_ended(running, minion):
                return replace(minion, due=None)
            if now < running.updated + _RECHECK_SECONDS:
                return replace(minion, due=running.updated + _RECHECK_SECONDS)
            head = running
        elif self._rules.serial and running and running.place < head.place:
            # Marked as sent, so that its return lets the next job go at once.
            if running.attempts and now < running.updated + _RECHECK_SECONDS:
                return replace(minion, due=running.updated + _RECHECK_SECONDS)
            head = running
        if head is running and not store.has_load(head.job):
            # It was given up just as it arrived. It cannot be asked about, but it will return.
            return replace(minion, due=now + _RECHECK_SECONDS)
        # Each new job asks for one more try.
        if minion.tries >= MAX_TRIES and head.sent_at and now < head.sent_at + _LAST_RETRY_SECONDS:
            due = _next_try(head, minion, head.sent_at)
            if due is None or now < due:
                return replace(minion, due=due)
        if not self._take(head, round_):
            return minion
        tries = min(minion.tries + 1, MAX_TRIES)
        minion = replace(minion, tries=tries)
        return replace(minion, due=_next_try(head, minion, now))

    def _may_have_ended(self, running: Delivery, minion: Minion) -> bool:
        """Word of its end may have been missed, if either side has been away since the last."""
        return max(minion.heard, self._started) > max(running.updated, running.sent_at or 0)

    def _serve_stock(self, minion: Minion, round_: _Round) -> Minion:
        place, store = 0, self._ext.deliveries
        held = store.next_for(minion.id, states.HELD, 0, round_.now)
        while head := store.next_for(minion.id, states.WAITING, place, round_.now):
            place = head.place
            if head.published > minion.heard:  # it was there for this publish
                break
            if held and held.place < place:
                break
            if head.unjudged:  # it would run the job without a look at the target
                store.move(head, states.SKIPPED, states.UNJUDGED, round_.now)
                continue
            if self._is_unpublished(head):
                self._take(head, round_, is_stock=True)
                return minion
            if not self._is_safe_to_repeat(head.fun.split(",")):
                continue
            if head.sent_at is None or head.sent_at < minion.heard:
                self._take(head, round_, is_stock=True)
                return minion
            if self._rules.serial:  # its return will make the minion due again
                break
        return replace(minion, due=None)

    def _is_unpublished(self, delivery: Delivery) -> bool:
        """A job that was held has never been sent, so its first sending repeats nothing."""
        if delivery.attempts:
            return False
        try:
            load = self._ext.deliveries.job_of(delivery).load
            return selection.options_of(load.get("metadata")).batch is not None
        except (InputError, SealError):
            return False

    def _is_safe_to_repeat(self, functions: list[str]) -> bool:
        return all(matches_any(fun, self._rules.stock_minions) for fun in functions)

    def _take(self, delivery: Delivery, round_: _Round, is_stock: bool = False) -> bool:
        """Put the delivery into this round, or cancel it if it must never go."""
        ext = self._ext
        try:
            job = ext.deliveries.job_of(delivery)
            # The plain columns chose this delivery, but only what was sealed can be believed.
            is_safe = not is_stock or self._is_safe_to_repeat(job.functions)
            # Past the deadline a copy is a mere question: the agent would not start it.
            end = job.deadline + OVERRUN_SECONDS * (delivery.state == states.ACKNOWLEDGED)
            if end <= round_.now or not (is_safe or self._is_unpublished(delivery)):
                raise SealError("the record was altered")
        except SealError as error:
            ext.faults.add("deliver a job", error)
            self._cancel(delivery, str(error), round_)
            return False
        key = ext.master.accepted_key(delivery.minion)
        if key is None or key.fingerprint != delivery.fingerprint:
            self._cancel(delivery, intake.KEY_CHANGED, round_)
            return False
        ext.deliveries.mark_sent(delivery, round_.now)
        round_.jobs[job.id] = job
        round_.sends[job.id, is_stock, bool(delivery.recalled)].append(delivery)
        self._allowance -= 1
        return True

    def _cancel(self, delivery: Delivery, reason: str, round_: _Round) -> None:
        self._ext.deliveries.move(delivery, states.CANCELLED, reason, round_.now)
        round_.cancelled.append((delivery, reason))

    def _send(self, job: Job, batch: list[Delivery], is_stock: bool) -> None:
        minions = [delivery.minion for delivery in batch]
        try:
            # The job may be older than the cache keeps jobs, or come from another master.
            self._ext.master.restore_in_cache(job.load, minions)
        except Exception as error:
            self._ext.faults.add("restore a job to the job cache", error)
        self._eager_until = time.monotonic() + _RECHECK_SECONDS
        try:
            self._ext.master.republish(redelivery(job, minions, is_stock, time.time()))
        except HoldfastError as error:
            self._ext.faults.add("deliver a job", error)
        for delivery in batch:
            intake.announce(self._ext, "redelivered", delivery, attempt=delivery.attempts + 1)


def _next_try(delivery: Delivery, minion: Minion, sent: float) -> float | None:
    """Ever more seldom, since on ZeroMQ each try goes to the whole fleet."""
    if minion.tries < MAX_TRIES:
        due = sent + _FIRST_RETRY_SECONDS * 2.0 ** (minion.tries - 1)
    elif delivery.state == states.WAITING:
        silence = sent - max(delivery.published, minion.heard)
        due = sent + max(silence / 2, _LAST_RETRY_SECONDS)
    else:  # a job that runs loses nothing if it is not asked about
        return None
    if delivery.state != states.WAITING:
        return due
    last_call = delivery.deadline - _LAST_CALL_SECONDS
    # When this job has expired, it is the turn of the next.
    return min(due, last_call if sent < last_call else delivery.deadline)


def redelivery(job: Job, minions: list[str], is_stock: bool, now: float) -> dict[str, Any]:
    """The original load, aimed at these minions, with what they need to check it again."""
    original = {
        "tgt": job.load["tgt"],
        "tgt_type": job.load.get("tgt_type", "glob"),
        "delimiter": job.load.get("delimiter", ":"),
        "published": int(job.published),
        "deadline": int(job.deadline),
        "now": now,
    }
    load = {**job.load, "tgt": minions, "tgt_type": "list", "holdfast": original}
    load.pop(GRANT, None)
    if not is_stock:
        # salt-minion ignores a job without this key. It may have replaced the agent a moment ago.
        original["fun"] = load.pop("fun")
    return load
