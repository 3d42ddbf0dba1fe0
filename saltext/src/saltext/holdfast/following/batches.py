"""Gives the minions of a batched job their turns. It runs in the engine, so it needs no terminal.

Every delivery of such a job starts as `held`. One is released when its minion has just answered a
ping, no earlier job holds it back, and fewer than the batch's size are in progress. A minion that
falls silent after that keeps its place: the job may be what silenced it.
"""

import logging
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from .. import wakeup
from ..delivery import control, intake, order
from ..errors import HoldfastError, StoreError
from ..extension import Extension
from ..orchestration.presence import Presence
from ..store import states
from ..store.deliveries import Delivery, Job, Result
from .entry import FAILED, NO_RESULT, REFUSED, RUNNING, WAITING
from .recall import Recalls
from .stock import StockWatch

log = logging.getLogger(__name__)

_BUSY_SECONDS = 0.05
_IDLE_SECONDS = 1.0
_ASKING_SECONDS = 5.0  # after a change, for which answers are looked for at the busy pace
_LINES_SHARE = 0.1  # of our time, at most, goes to looking at the minions' lines
_ATTEMPTS = 5  # about 30 s of them
_OFFLINE = "it is offline, and the job does not wait"
_SILENT = "it stopped answering at its turn"


@dataclass(frozen=True)
class Plan:
    size: int
    max_failures: int
    waits: bool  # for absent minions. If not, only `master` gives turns, and skips them at the end
    master: str

    def as_metadata(self) -> dict[str, Any]:
        return asdict(self)


class _Batch:
    def __init__(self, ext: Extension, jid: str, plan: Plan) -> None:
        self._ext = ext
        self._jid = jid
        self._plan = plan
        self._presence = Presence(ext, jid)
        self._stock = StockWatch(ext, jid)
        self._revision = 0
        self._held: dict[str, Delivery] = {}
        self._busy: set[str] = set()
        self._failed: set[str] = set()
        self._blocked: set[str] = set()
        self._next_look = self._next_lines = 0.0
        self.changed = time.monotonic()

    @property
    def is_over(self) -> bool:
        return not self._held and not self._busy

    @property
    def is_busy(self) -> bool:
        is_moving = bool(self._held and self._busy)
        return is_moving or time.monotonic() - self.changed < _ASKING_SECONDS

    def step(self) -> None:
        self._refresh()
        if self._is_spent():
            allowed = self._plan.max_failures
            why = f"{len(self._failed)} failed, and max_failures allows {allowed}"
            self._end(list(self._held), states.CANCELLED, why)
        elif self._held and self._room() > 0 and not self._ext.deliveries.paused:
            self._release(self._presence.choose(self._free(), self._room()))
            if not self._plan.waits and not self._busy and self._presence.are_offline(self._held):
                self._end(list(self._held), states.SKIPPED, _OFFLINE)
        if time.monotonic() >= self._next_look:
            self._next_look = time.monotonic() + _IDLE_SECONDS
            self._give_up_on_lost()

    def _free(self) -> Iterable[str]:
        """Those that would be sent the job now, and so not take a place only to wait in it."""
        began = time.monotonic()
        if self._plan.waits and began >= self._next_lines:
            blocked = set(order.blockers(self._ext, self._jid, time.time()))
            if blocked != self._blocked:
                self._blocked, self.changed = blocked, began
            self._next_lines = began + min((time.monotonic() - began) / _LINES_SHARE, _IDLE_SECONDS)
        return (minion for minion in self._held if minion not in self._blocked)

    def _room(self) -> int:
        return self._plan.size - len(self._busy)

    def _is_spent(self) -> bool:
        return len(self._failed) > self._plan.max_failures

    def _refresh(self) -> None:
        revision = self._ext.deliveries.revision
        if revision == self._revision:
            return
        changed = self._ext.deliveries.changed_since(self._jid, self._revision)
        self._revision = revision
        for delivery in sorted(changed, key=lambda delivery: delivery.minion):
            minion, self.changed = delivery.minion, time.monotonic()
            self._held.pop(minion, None)
            self._busy.discard(minion)
            self._failed.discard(minion)
            if delivery.state == states.HELD:
                self._held[minion] = delivery
            elif delivery.outcome in (WAITING, RUNNING):
                self._busy.add(minion)
            elif delivery.outcome in (FAILED, REFUSED) or delivery.detail == _SILENT:
                self._failed.add(minion)

    def _release(self, minions: list[str]) -> None:
        if not minions:
            return
        with self._ext.deliveries.db.transaction():
            self._refresh()  # another master may have taken the room
            if not self._is_spent():
                chosen = minions[: max(self._room(), 0)]
                control.release(self._ext, self._jid, chosen, at_once=not self._plan.waits)
        self._ext.wakeups.wake(wakeup.SENDER)  # now that it can see them
        self._refresh()

    def _give_up_on_lost(self) -> None:
        found = (self._ext.deliveries.get(self._jid, minion) for minion in self._busy)
        in_turn = [delivery for delivery in found if delivery]
        ended, silent = self._stock.look(in_turn)
        self._end(ended, states.CANCELLED, NO_RESULT, states.WAITING, Result(FAILED, None))
        if not self._plan.waits or self._is_spent():
            silent += [delivery.minion for delivery in in_turn if delivery.attempts >= _ATTEMPTS]
            self._end(silent, states.CANCELLED, _SILENT, states.WAITING)

    def _end(
        self,
        minions: list[str],
        state: str,
        reason: str,
        only: str = states.HELD,
        result: Result | None = None,
    ) -> None:
        if not minions:
            return
        store = self._ext.deliveries
        with store.db.transaction():
            found = (store.get(self._jid, minion) for minion in dict.fromkeys(minions))
            ended = [delivery for delivery in found if delivery and delivery.state == only]
            for delivery in ended:
                store.move(delivery, state, reason, time.time(), result)
        for delivery in ended:
            intake.announce(self._ext, state, delivery, reason=reason, attempts=delivery.attempts)
        self._refresh()


class Batches:
    def __init__(self, ext: Extension) -> None:
        self._ext = ext
        self._batches: dict[str, _Batch] = {}
        self._recalls = Recalls(ext)
        self._revision: int | None = None
        self._next_search = 0.0

    def run(self) -> None:
        waiter = self._ext.wakeups.listen(wakeup.BATCHES)
        while True:
            try:
                pause = self.step()
            except StoreError:  # the sender reports it
                pause = _IDLE_SECONDS
            if waiter.wait(pause):
                self._next_search = 0.0

    def step(self) -> float:
        """Returns how long there is nothing to do."""
        if time.monotonic() >= self._next_search:
            self._search()
        has_failed = False
        for step in (self._recalls.step, *(batch.step for batch in self._batches.values())):
            try:
                step()
            except StoreError:
                raise
            except HoldfastError as error:
                self._ext.faults.add("run a batch or recall a job", error)
                has_failed = True
        self._batches = {jid: batch for jid, batch in self._batches.items() if not batch.is_over}
        is_busy = any(batch.is_busy for batch in self._batches.values())
        return _BUSY_SECONDS if is_busy and not has_failed else _IDLE_SECONDS

    def _search(self) -> None:
        store, revision = self._ext.deliveries, self._ext.deliveries.revision
        if revision != self._revision:
            # At the start, also those whose last minion has had its turn and has yet to answer.
            state = [states.HELD, *[states.WAITING] * (self._revision is None)]
            for job in store.jobs_with(state):
                self._take_up(job)
        if revision != self._revision or self._recalls.has_any:  # lifetimes end unannounced
            self._recalls.search()
        self._revision, self._next_search = revision, time.monotonic() + _IDLE_SECONDS

    def _take_up(self, job: Job) -> None:
        jid = job.load["jid"]
        try:
            plan = Plan(**job.load["metadata"]["holdfast"]["batch"])
        except (KeyError, TypeError):
            return
        is_sound = all(type(number) is int for number in (plan.size, plan.max_failures))
        if is_sound and jid not in self._batches and (plan.waits or plan.master == self._ext.id):
            self._batches[jid] = _Batch(self._ext, jid, plan)
