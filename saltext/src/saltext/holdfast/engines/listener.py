"""Follows the master's bus: keeps the journal, and hears hellos and acks for the deliveries.

Nothing from the bus is ever run, and nothing counts as a minion's word without its signature.
"""

import contextlib
import datetime
import logging
import re
import time
from collections.abc import Callable, Iterable
from fnmatch import translate
from typing import Any

from .. import signatures, wakeup
from ..delivery import peers, recording
from ..delivery.recording import Record
from ..errors import StoreError, one_line
from ..extension import Extension
from ..store import records
from ..store.journal import HEARTBEAT_SECONDS, Event
from .bus import BusClosedError, Subscription

log = logging.getLogger(__name__)

MAX_TAG_CHARACTERS = 1024
# Whoever fires this learns, from the journal's coverage, when all before it has been written.
MARK = "holdfast/journal/mark"
# A cluster's nodes read each other's commands from the journal, whatever else it is set to keep.
CLUSTER = "holdfast/cluster/"
_GATHER_SECONDS = 0.02
_WARNING_SECONDS = 60.0
_ACK = re.compile(r"salt/job/([^/]+)/ack/(.+)")
_HELLO = re.compile(r"holdfast/minion/(.+)/(hello|present)")
_START = re.compile(r"salt/minion/(.+)/start")


def any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    """One expression for several glob patterns. With none, it matches nothing."""
    return re.compile("|".join(translate(pattern) for pattern in patterns) or "(?!)")


def to_event(tag: str, load: Any, now: float) -> Event | None:
    if not isinstance(load, dict) or len(tag) > MAX_TAG_CHARACTERS or not tag.isprintable():
        return None
    try:
        # The master overwrites this field as it fires, so no sender can choose it.
        stamp = datetime.datetime.fromisoformat(load["_stamp"])
        fired = stamp.replace(tzinfo=datetime.timezone.utc).timestamp()
    except (KeyError, TypeError, ValueError):
        fired = now
    return Event(min(fired, now), tag, load)


def origin_time(event: Event) -> float:
    """When it happened, which is long before it was fired if it sat in an agent's spool."""
    proof, sent = signatures.proof_of(event.load), event.load.get("ts")
    if proof is None or not isinstance(sent, int):
        return event.time
    # Both are whole seconds on the minion's clock, so that clock's error cancels out.
    return float(event.time - max(sent - proof["time"] - 1, 0))


class Listener:
    def __init__(self, ext: Extension) -> None:
        self._ext = ext
        self._since = time.time()
        self._next_warning = 0.0
        self._included = any_of(ext.settings.journal_include)
        self._excluded = any_of(ext.settings.journal_exclude)
        self._topics: dict[str, re.Pattern[str]] = {}

    def run(self, subscribe: Callable[[], Subscription]) -> None:
        loss = None
        while True:
            with contextlib.closing(subscribe()) as bus:
                if loss:  # not sooner, as a master that is stopping closes the bus too
                    log.warning("holdfast: the journal has a hole: %s", loss)
                try:
                    self.follow(bus)
                except BusClosedError as error:
                    loss = error

    def follow(self, bus: Subscription) -> None:
        """Until the bus closes."""
        heard_until = self._since = time.time()
        heartbeat = 0.0
        while True:
            received = bus.receive(heartbeat - time.monotonic())
            now = time.time()
            read = [(tag, to_event(tag, load, now)) for tag, load in received]
            events = [event for _, event in read if event]
            if lost := [tag for tag, event in read if not event and self._is_wanted(tag)]:
                self._leave_hole(lost[0], heard_until, now)
                heartbeat = 0.0
            # Behind a backlog, the journal is complete only as far as it has read.
            heard_until = max([heard_until, *(e.time for e in events)]) if received else now
            wanted = [event for event in events if self._is_wanted(event.tag)]
            if wanted or time.monotonic() >= heartbeat:
                self.write(wanted, min(heard_until, now))
                heartbeat = time.monotonic() + HEARTBEAT_SECONDS
            if received and not bus.has_backlog:
                time.sleep(_GATHER_SECONDS)  # a busy bus is written in batches

    def _leave_hole(self, tag: str, since: float, until: float) -> None:
        self.write([], since)
        self._since = until
        if time.monotonic() >= self._next_warning:
            self._next_warning = time.monotonic() + _WARNING_SECONDS
            log.warning("holdfast: the journal has a hole: cannot read event %s", one_line(tag))

    def _is_wanted(self, tag: str) -> bool:
        return self._is_journalled(tag) or self._is_contact(tag) or tag == MARK

    def _is_journalled(self, tag: str) -> bool:
        if self._ext.settings.cluster and tag.startswith(CLUSTER):
            return True
        return bool(self._included.match(tag)) and not self._excluded.match(tag) and tag != MARK

    def _is_contact(self, tag: str) -> bool:
        if self._ext.settings.cluster and peers.RETURN_TAG.fullmatch(tag):
            return True
        return any(pattern.fullmatch(tag) for pattern in (_ACK, _HELLO, _START))

    def write(self, events: list[Event], heard_until: float) -> None:
        ext = self._ext
        try:
            self._note_contacts(events)
        except StoreError as error:
            ext.faults.add("note a hello or an ack", error)
        try:
            kept = [event for event in events if self._is_journalled(event.tag)]
            ext.journal.append(kept, self._since, heard_until)
            if kept:
                self._wake_waits({event.tag for event in kept})
                ext.journal.prune_to_size(ext.settings.journal.max_bytes)
        except StoreError as error:
            ext.faults.add("journal events", error)
            self._since = time.time()  # leaves a hole where those events belong

    def _note_contacts(self, events: list[Event]) -> None:
        found = [
            Record(note[0], event.time, note[1])
            for event in events
            if (note := self._contact(event))
        ]
        if self._ext.settings.cluster:
            found += peers.returns_among(self._ext, events)
        if found:
            recording.save(self._ext, *sorted(found, key=lambda record: record.time))

    def _contact(self, event: Event) -> tuple[str, dict[str, Any]] | None:
        if match := _ACK.fullmatch(event.tag):
            jid, minion = match.groups()
            if recording.may_be_queued(self._ext, jid) and (
                data := self._signed_data(event, minion)
            ):
                state, reason = one_line(data.get("state")), one_line(data.get("reason") or "")
                return records.ACK, {"jid": jid, "minion": minion, "state": state, "reason": reason}
        elif match := _HELLO.fullmatch(event.tag):
            if data := self._signed_data(event, match[1]):
                return self._hello(event, match[1], data, is_hello=match[2] == "hello")
        elif (match := _START.fullmatch(event.tag)) and event.load.get("id") == match[1]:
            key = self._ext.master.accepted_key(match[1])
            if signatures.is_signed_event(key, event.tag, event.load):
                return records.HELLO, {"minion": match[1], "ledger_age": None}
            if key and "holdfast" not in event.load:
                return records.STOCK_START, {"minion": match[1]}
        return None

    def _hello(
        self, event: Event, minion: str, data: dict[str, Any], is_hello: bool
    ) -> tuple[str, dict[str, Any]]:
        if data.get("boot_id"):
            is_first = is_hello and data.get("outage") is None
            try:
                self._ext.journal.note_boot(
                    minion, one_line(data["boot_id"]), origin_time(event), is_first
                )
            except StoreError as error:
                self._ext.faults.add("journal events", error)
        since = data.get("complete_since")
        # Both are on the minion's clock, so that clock's error cancels out.
        age = event.load["holdfast"]["time"] - since if isinstance(since, int) else None
        return records.HELLO, {"minion": minion, "ledger_age": age}

    def _signed_data(self, event: Event, minion: str) -> dict[str, Any] | None:
        data = event.load.get("data")
        if event.load.get("id") != minion or not isinstance(data, dict):
            return None
        key = self._ext.master.accepted_key(minion)
        return data if signatures.is_signed_event(key, event.tag, event.load) else None

    def _wake_waits(self, tags: set[str]) -> None:
        """Wake only the waits that care, so that a hundred of them sleep through a busy bus."""
        self._topics = {
            name: self._topics.get(name)
            or any_of(self._ext.runs.topics(int(name.removeprefix(wakeup.EVENT_WAIT))))
            for name in self._ext.wakeups.of_waits(wakeup.EVENT_WAIT)
        }
        due = {topics for topics in set(self._topics.values()) if any(map(topics.match, tags))}
        for name, topics in self._topics.items():
            if topics in due:
                self._ext.wakeups.wake(name)
