"""Questions that are under way side by side. The daemon carries them while the run goes on."""

from __future__ import annotations

import select
import socket
import time
from collections.abc import Iterator
from typing import NamedTuple

from salt.exceptions import SaltClientError, SaltReqTimeoutError

from holdfast_worker.ahead.pace import Pace
from holdfast_worker.ahead.questions import Question
from holdfast_worker.channel import Daemon, Patience

_PATIENCE = Patience(30.0, 30.0)
_DAEMON_SECONDS = 40.0


class Flight(NamedTuple):
    question: Question
    epoch: int
    size: int  # that is expected of the answer
    connection: socket.socket
    since: float


class Flights:
    """At most one for a file: gitfs writes its cache in place, and two questions can spoil it."""

    def __init__(self, daemon: Daemon, pace: Pace) -> None:
        self._daemon = daemon
        self._pace = pace
        self._by_file: dict[Question, Flight] = {}

    def __contains__(self, question: Question) -> bool:
        return question.file in self._by_file

    @property
    def has_room(self) -> bool:
        return len(self._by_file) < self._pace.width

    @property
    def bytes_expected(self) -> int:
        return sum(flight.size for flight in self._by_file.values())

    def start(self, question: Question, epoch: int, size: int = 0) -> None:
        load, any_group = question.load(), self._daemon.master is None
        try:
            connection = self._daemon.begin("ahead", load, _PATIENCE, any_group)
        except OSError:
            self._pace.failed()
            return
        self._by_file[question.file] = Flight(question, epoch, size, connection, time.monotonic())

    def land(self, *, wait: bool) -> Iterator[tuple[Flight, bytes]]:
        """Those that are answered. One that has failed just ends: the run can ask for itself."""
        if not self._by_file:
            return
        poller = select.poll()
        flights = {flight.connection.fileno(): flight for flight in self._by_file.values()}
        for descriptor in flights:
            poller.register(descriptor, select.POLLIN)
        ready = poller.poll(0)
        were_waiting = bool(ready)
        if wait and not ready and not (ready := poller.poll(_DAEMON_SECONDS * 1000)):
            self._pace.failed()
            self.close()
        now = time.monotonic()
        for descriptor, _ in ready:
            flight = self._by_file.pop(flights[descriptor].question.file)
            try:
                packed = self._daemon.finish(flight.connection)
            except (OSError, SaltClientError, SaltReqTimeoutError):
                self._pace.failed()
                continue
            self._pace.answered(now - flight.since, at_most=were_waiting)
            yield flight, packed

    def close(self) -> None:
        for flight in self._by_file.values():
            flight.connection.close()
        self._by_file.clear()
