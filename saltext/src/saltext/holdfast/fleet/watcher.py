"""The process that feeds the watch: from the bus, the kernel and the grains that Salt caches."""

import contextlib
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from .. import signatures
from ..delivery.peers import FORWARDED_BY
from ..engines.bus import BusClosedError, Subscription
from ..engines.listener import to_event
from ..errors import HoldfastError, one_line
from ..extension import Extension
from . import kernel, peers, word
from .answer import Answers
from .kernel import Socket
from .scribe import Scribe
from .sighting import Sighting
from .watch import Watch

STEP_SECONDS = 1.0
_BEAT_SECONDS = 3.0
_KEYS_SECONDS = 10.0
_GRAINS_A_STEP = 100
_START_SECONDS = 120.0  # from salt-minion's pillar to its start event, at most
_LONGEST_VERSION = 64
_WORD = re.compile(r"holdfast/minion/(.+)/(hello|present|goodbye)")
_START = re.compile(r"salt/minion/(.+)/start")
_PILLAR = re.compile(r"minion/refresh/(.+)")
_WANTED = re.compile("|".join([_WORD.pattern, _START.pattern, _PILLAR.pattern, peers.TAG]))


class Watcher:
    def __init__(
        self, ext: Extension, sockets: Callable[[], Mapping[int, Socket]] | None = None
    ) -> None:
        settings = ext.settings
        self._ext = ext
        self._sockets = sockets or (lambda: kernel.sockets(settings.publish_ports))
        self._name = settings.master_name
        is_sent = bool(settings.cluster and not settings.database)
        self._peers = peers.Peers(ext, self._name) if is_sent else None
        self._scribe = Scribe(ext, speaks_for_all=not is_sent)
        self._answers = Answers(settings.workers)
        self._watch: Watch | None = None
        self._accepted: set[str] = set()
        # Whose grains to read, and when salt-minion is said to have started there.
        self._unread: dict[str, float | None] = {}
        self._next_beat = self._next_keys = 0.0

    def run(self, subscribe: Callable[[], Subscription]) -> None:
        while True:
            # Not before the database answers: the roll call then makes up for what was missed.
            while not self._attempt("read the fleet's record", self.begin):
                time.sleep(_BEAT_SECONDS)
            with contextlib.closing(subscribe()) as bus, contextlib.suppress(BusClosedError):
                self._answers.begin_listening(time.monotonic())
                while True:
                    end = time.monotonic() + STEP_SECONDS
                    while (left := end - time.monotonic()) > 0:
                        for tag, load in bus.receive(left, _WANTED.fullmatch):
                            self.hear(tag, load, time.time())
                    self.step(time.time())

    def _attempt(self, action: str, work: Callable[[float], None], now: float = 0) -> bool:
        try:
            work(now or time.time())
        except (HoldfastError, OSError) as error:
            # An absent shared database loses nothing, and the sender reports it.
            if not (self._ext.settings.database and work in (self.begin, self._scribe.write)):
                self._ext.faults.add(action, error)
            return False
        return True

    def begin(self, now: float) -> None:
        if self._watch is None:
            settings = self._ext.settings
            earlier = self._ext.fleet.sightings_of(self._ext.node_id)
            myself = self._ext.fleet.witnesses().get(self._ext.node_id)
            is_shared = bool(settings.cluster or settings.database)
            self._watch = Watch(earlier, myself.heard if myself else 0, now, is_shared)
            self._read_keys(now)

    @property
    def watch(self) -> Watch:
        assert self._watch is not None
        return self._watch

    def hear(self, tag: str, load: Any, now: float) -> None:
        if event := to_event(tag, load, now):
            self._attempt("hear a minion", lambda fired: self._hear(tag, load, fired), event.time)

    def _hear(self, tag: str, load: dict[str, Any], fired: float) -> None:
        if match := _WORD.fullmatch(tag):
            minion, data = match[1], load.get("data")
            key = self._ext.master.accepted_key(minion) if load.get("id") == minion else None
            if isinstance(data, dict) and signatures.is_signed_event(key, tag, load):
                heard = word.parse(minion, match[2], data, fired, load["holdfast"]["time"])
                self._admit(minion)
                self.watch.hear(replace(heard, is_forwarded=FORWARDED_BY in load))
                if heard.kind != word.GOODBYE:
                    self._answers.hear(heard)
        elif tag == peers.TAG:
            if self._peers and (news := self._peers.receive(load)):
                self._scribe.beat(news.master, news.name)
                self._scribe.add(news.master, news.changes)
                if news.wants_all:
                    self._peers.send(dict(self.watch.sightings()))
        # Anyone can fire these two, so they only say whose grains to look at.
        elif (match := _START.fullmatch(tag)) and "holdfast" not in load:
            if self._admit(match[1]):
                self._unread[match[1]] = fired
        elif (match := _PILLAR.fullmatch(tag)) and self._admit(match[1]):
            self._unread.setdefault(match[1], None)

    def _admit(self, minion: str) -> bool:
        if minion not in self._accepted and self._ext.master.accepted_key(minion):
            self._accepted.add(minion)
            self._answers.fleet_size = len(self._accepted)
        return minion in self._accepted

    def step(self, now: float) -> None:
        if time.monotonic() >= self._next_keys:
            self._attempt("list the accepted keys", self._read_keys, now)
        self._attempt("read a minion's grains", self._read_grains, now)
        sockets: Mapping[int, Socket] = {}
        try:
            sockets = self._sockets()
        except OSError as error:  # minions are then known by their words alone
            self._ext.faults.add("list the publisher's connections", HoldfastError(str(error)))
        self.watch.grace = self._answers.grace
        self._pass_on(self.watch.look(sockets, now))
        if time.monotonic() >= self._next_beat:
            self._next_beat = time.monotonic() + _BEAT_SECONDS
            self._scribe.beat(self._ext.node_id, self._name)
            if self._peers:
                self._peers.send({})
        self._attempt("write the fleet's record", self._scribe.write, now)
        if load := self._answers.due(time.monotonic(), lambda: self.watch.misses_anyone(sockets)):
            self._attempt("answer hellos", lambda _: self._publish(load))
        if self.watch.wants_check:
            self.watch.checked(self._ext.master.workers_answer(), now)

    def _pass_on(self, changes: Mapping[str, Sighting | None]) -> None:
        self._scribe.add(self._ext.node_id, changes)
        if self._peers and changes:
            self._peers.send(changes)

    def _publish(self, load: dict[str, Any]) -> None:
        try:
            self._ext.master.republish({**load, "jid": self._ext.master.new_jid()})
        except Exception as error:  # whatever Salt's publisher raises
            raise HoldfastError(one_line(error)) from None

    def _read_keys(self, _now: float) -> None:
        self._next_keys = time.monotonic() + _KEYS_SECONDS
        accepted = {minion for minion in self._ext.master.accepted() if minion.isprintable()}
        for minion in accepted - self._accepted:
            if minion not in self.watch:
                self._unread.setdefault(minion, None)
        self._accepted = accepted
        self._answers.fleet_size = len(accepted)
        self._pass_on(dict.fromkeys(self.watch.keep_only(accepted)))

    def _read_grains(self, _now: float) -> None:
        for _ in range(min(len(self._unread), _GRAINS_A_STEP)):
            minion, started = self._unread.popitem()
            grains, sent = self._ext.master.cached_grains(minion) or ({}, 0)
            if started and not self._ext.settings.caches_grains:
                sent = started  # nothing better is to be had
            if sent and minion in self._accepted:
                own = grains.get("holdfast")
                facts = {
                    "version": _version(own.get("version") if isinstance(own, dict) else None),
                    "salt_version": _version(grains.get("saltversion")),
                }
                began = started is not None and sent > started - _START_SECONDS
                self.watch.learn_grains(
                    minion, facts, started if began and started else sent, began
                )


def _version(value: object) -> str | None:
    return one_line(value)[:_LONGEST_VERSION] if isinstance(value, str) else None
