"""Feeds one destination's queue to its returner, at least once and mostly in order."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .. import faults, wakeup
from ..errors import HoldfastError
from ..extension import Extension
from ..settings import Destination
from ..store.returns import Item
from . import complaints

log = logging.getLogger(__name__)

# An item is parked when it has failed this often, and so many of those failures came after the
# returner had taken something else. A returner that is simply down therefore parks nothing.
PARK_ATTEMPTS = 5
PARK_STRIKES = 3
_FIRST_RETRY_SECONDS = 0.25
_LAST_RETRY_SECONDS = 30.0
_LONGEST_REST_SECONDS = 10.0
_IDLE_SECONDS = 1.0
_GATHER_SECONDS = 0.05

# Finds `returner` or `save_load` of the destination's module.
Lookup = Callable[[str], Callable[..., Any]]


class HungError(HoldfastError):
    """A call is still running. Only the end of the process can stop it."""


def _call(function: Callable[..., Any], arguments: tuple[Any, ...], timeout: float) -> str | None:
    """Returns what went wrong, if anything did."""

    def attempt() -> None:
        try:
            function(*arguments)
        except BaseException as error:  # some returners call sys.exit
            heard.first = faults.describe(error)

    # A thread, because no signal interrupts a database driver that waits in C.
    thread = threading.Thread(target=attempt, daemon=True)
    with complaints.of_module(function.__module__) as heard:
        thread.start()
        thread.join(timeout)
    if thread.is_alive():
        raise HungError(f"no answer in {timeout:g} s")
    return heard.first


def _backoff(failures: int, longest: float) -> float:
    return float(min(_FIRST_RETRY_SECONDS * 2 ** min(failures - 1, 16), longest))


class Forwarder:
    def __init__(self, ext: Extension, destination: Destination, lookup: Lookup) -> None:
        self._ext = ext
        self._destination = destination
        self._lookup = lookup
        self._failed_seq = 0
        self._failures = 0  # of different items, in a row

    def run(self) -> None:
        """Returns when the returner hangs, for the supervisor to start a new process."""
        waiter = self._ext.wakeups.listen(wakeup.for_destination(self._destination.name))
        while True:
            try:
                rest = self.step(time.time)
            except HungError:
                return
            if rest is None:
                waiter.wait(_IDLE_SECONDS)
                rest = _GATHER_SECONDS
            time.sleep(rest)

    def step(self, clock: Callable[[], float]) -> float | None:
        """Pass on one item. Returns how long to rest then, or None if no item is due."""
        item = self._ext.returns.next_item(self._destination.name, clock())
        if item is None:
            return None
        try:
            error = self._pass_on(item)
        except HungError as hung:
            self._note_failure(item, str(hung), clock())
            raise
        if error is None:
            self._note_success(item, clock())
            return 0
        self._note_failure(item, error, clock())
        if item.seq == self._failed_seq:  # one bad item must not slow the good ones
            return 0
        self._failed_seq = item.seq
        self._failures += 1
        return _backoff(self._failures, _LONGEST_REST_SECONDS)

    def _pass_on(self, item: Item) -> str | None:
        try:
            content = self._ext.returns.content(item.seq)
            function = self._lookup("returner" if item.minion else "save_load")
        except HoldfastError as error:
            return str(error)
        if content is None:  # purged a moment ago
            return None
        arguments = (content,) if item.minion else (item.jid, content)
        return _call(function, arguments, self._destination.timeout)

    def _note_success(self, item: Item, now: float) -> None:
        _, old_error = self._ext.returns.health(item.destination)
        self._ext.returns.mark_passed(item, now)
        self._failed_seq = self._failures = 0
        if old_error is not None:
            self._announce("recovered", {})

    def _note_failure(self, item: Item, error: str, now: float) -> None:
        passed_at, old_error = self._ext.returns.health(item.destination)
        others_passed = item.failed_at is not None and (passed_at or 0) > item.failed_at
        item = replace(
            item, attempts=item.attempts + 1, strikes=item.strikes + others_passed, failed_at=now
        )
        if item.attempts >= PARK_ATTEMPTS and item.strikes >= PARK_STRIKES:
            self._ext.returns.mark_failed(item, error, None)
            self._announce("parked", {"jid": item.jid, "id": item.minion, "error": error})
            return
        retry_at = now + _backoff(item.attempts, _LAST_RETRY_SECONDS)
        self._ext.returns.mark_failed(item, error, retry_at)
        if old_error is None:
            self._announce("failing", {"error": error})

    def _announce(self, what: str, data: dict[str, Any]) -> None:
        name = self._destination.name
        log.warning("holdfast: returner %s: %s %s", name, what, data or "")
        self._ext.master.fire(f"holdfast/returner/{name}/{what}", {"name": name, **data})
