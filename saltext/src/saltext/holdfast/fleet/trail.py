"""Finds and follows a minion's connection by its count of bytes, which no NAT or TCP proxy changes.

Each stretch of 64 bytes has one mark, which a secret picks. An agent pads what it writes so that
the count comes to rest on a mark, and tells the secret in its signed hello: see agent/wire/trail.h.
Another connection is on a mark once in 64 times, so strangers drop out within a probe or two.

No connection is ever given to one minion alone, so none can take another's.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .kernel import Socket

STRIDE = 64
_SURE_STEPS = 4  # a stranger takes these once in 16 million times
_STRETCHES_IN_FLIGHT = 3


def mark(secret: bytes, stretch: int) -> int:
    return stretch * STRIDE + hashlib.sha256(b"%b%d" % (secret, stretch)).digest()[0] % STRIDE


@dataclass(frozen=True)
class Clue:
    secret: bytes
    sent: int  # the count when it was told
    source: tuple[bytes, int]  # the minion's end, which is the peer unless something is in between


@dataclass
class _Lead:
    socket: Socket
    steps: int = 1
    has_strayed: bool = False
    closed: float | None = None


class Trail:
    """The connections that may be the one. Without any, it is not found."""

    def __init__(self, clue: Clue) -> None:
        self.clue = clue
        self.was_sought = False
        self.heard = 0.0
        self.closed: float | None = None  # when the last of them was
        self.is_left_open = False  # by the publisher, after the minion closed it
        self.socket: Socket | None = None  # the likeliest
        self.peer: bytes | None = None  # once they all come from one address
        self.cookie: int | None = None  # once it is sure
        self._leads: dict[int, _Lead] = {}

    def search(
        self, by_count: Mapping[int, Sequence[tuple[int, Socket]]], stretches: int, now: float
    ) -> None:
        """Among these, no further than that from the count that was told."""
        self.was_sought, told = True, self.clue.sent // STRIDE
        for stretch in range(max(told - _STRETCHES_IN_FLIGHT, 1), told + stretches):
            for cookie, socket in by_count.get(mark(self.clue.secret, stretch), ()):
                is_direct = (socket.peer, socket.port) == self.clue.source
                self._leads[cookie] = _Lead(socket, _SURE_STEPS if is_direct else 1)
        self._settle()
        if self.socket:
            self.heard = now - self.socket.idle

    def follow(self, sockets: Mapping[int, Socket], now: float) -> None:
        has_changed = False
        for cookie, lead in list(self._leads.items()):
            socket = sockets.get(cookie)
            if socket is None or socket.is_closing:
                self.is_left_open = socket is not None
                has_changed |= lead.closed is None
                lead.closed = lead.closed or now
            elif lead.closed or socket.received != lead.socket.received:
                lead.closed, has_changed = None, True  # a listing can miss a socket
                self._step(cookie, lead, socket, now)
        if has_changed:
            self._settle()

    def set_back_to(self, now: float) -> None:
        self.heard = min(self.heard, now)
        for lead in self._leads.values():
            lead.closed = lead.closed and min(lead.closed, now)
        self._settle()

    def _step(self, cookie: int, lead: _Lead, socket: Socket, now: float) -> None:
        if socket.received == lead.socket.received:
            return
        lead.socket = socket
        if socket.received == mark(self.clue.secret, socket.received // STRIDE):
            lead.steps, lead.has_strayed = lead.steps + 1, False
            self.heard = max(self.heard, now - socket.idle)
        elif lead.steps < _SURE_STEPS or lead.has_strayed:
            del self._leads[cookie]
        else:
            lead.has_strayed = True  # a write may arrive in two pieces

    def _settle(self) -> None:
        if not self._leads:
            self.socket = self.peer = self.cookie = self.closed = None
            return
        cookie, best = max(self._leads.items(), key=self._likelihood)
        self.socket = best.socket
        if best.steps >= _SURE_STEPS:
            self.cookie, self._leads = cookie, {cookie: best}
        is_agreed = all(lead.socket.peer == best.socket.peer for lead in self._leads.values())
        self.peer = best.socket.peer if is_agreed else None
        closings = [lead.closed for lead in self._leads.values() if lead.closed]
        self.closed = max(closings) if len(closings) == len(self._leads) else None

    def _likelihood(self, entry: tuple[int, _Lead]) -> tuple[int, int]:
        return entry[1].steps, -abs(entry[1].socket.received - self.clue.sent)
