"""What the other connections say of one that has fallen silent or closed, at one moment."""

import bisect
import enum
import itertools
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from .kernel import Socket
from .link import Link
from .sighting import CLOSED


class Way(enum.Enum):
    """From the network to this master."""

    OPEN = enum.auto()  # or there is nobody else to tell by
    IN_DOUBT = enum.auto()  # nobody else has been due since
    CUT_OFF = enum.auto()
    REOPENED = enum.auto()  # new connections work, and none has lasted: the master may have moved


class _Evidence(NamedTuple):
    # In step: when each connection was first seen, and the last data of it or of an older one.
    born: list[float]
    last_data: list[float]
    expected: set[str]
    late: set[str]

    def last_data_of_those_from(self, time: float) -> float:
        count = bisect.bisect_right(self.born, time)
        return self.last_data[count - 1] if count else -math.inf


class Network:
    """Nothing is worked out until it is asked for, which is seldom."""

    def __init__(
        self,
        links: Sequence[Link],
        sockets: Mapping[int, Socket],
        born: Mapping[int, float],
        now: float,
    ) -> None:
        self.now = now
        self._born = born
        self._links = links
        self._sockets = sockets
        self._evidence: dict[bool, _Evidence] = {}

    def way_to(self, link: Link) -> Way:
        if not (link.trail and link.trail.socket):
            return Way.OPEN
        is_local = link.trail.socket.is_local
        if is_local not in self._evidence:
            self._evidence[is_local] = self._gather(is_local)
        evidence, due = self._evidence[is_local], link.heard + link.gap
        itself = {link.word.minion}
        if evidence.last_data_of_those_from(link.heard) > due or evidence.expected <= itself:
            return Way.OPEN
        if evidence.last_data_of_those_from(math.inf) > due:
            return Way.OPEN if evidence.late <= itself else Way.REOPENED
        return Way.IN_DOUBT if evidence.late <= itself else Way.CUT_OFF

    def _gather(self, with_local: bool) -> _Evidence:
        """A minion on this machine shows nothing of the network. A balancer there may bring all."""

        def counts(socket: Socket) -> bool:
            return socket.received > 0 and (with_local or not socket.is_local)

        by_age = sorted(
            (self._born[cookie], self.now - one.idle)
            for cookie, one in self._sockets.items()
            if counts(one)
        )
        last_data = list(itertools.accumulate((data for _, data in by_age), max))
        expected, late = set(), set()
        for link in self._links:
            is_probed = link.word.probe_interval and not (link.is_blamed or link.goodbye)
            is_followed = link.trail and link.trail.socket and counts(link.trail.socket)
            if is_probed and is_followed and link.standing(self.now).reason != CLOSED:
                expected.add(link.word.minion)
                if self.now > link.heard + link.gap:
                    late.add(link.word.minion)
        return _Evidence([born for born, _ in by_age], last_data, expected, late)

    def has_newcomer_at(self, link: Link) -> bool:
        """Whether its address has a connection that nobody has claimed, and that is in use."""
        socket = link.trail.socket if link.trail else None
        return socket is not None and self._least_idle.get(socket.peer, math.inf) < link.gap

    @cached_property
    def _least_idle(self) -> dict[bytes, float]:
        claimed = {
            link.trail.socket[:2] for link in self._links if link.trail and link.trail.socket
        }
        found: dict[bytes, float] = {}
        for socket in self._sockets.values():
            if socket.received and socket[:2] not in claimed:
                found[socket.peer] = min(socket.idle, found.get(socket.peer, math.inf))
        return found
