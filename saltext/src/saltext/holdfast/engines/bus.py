"""A subscription to the master's event bus that loses nothing without saying so.

Salt's own client will not do. From 3007 it starts a thread for every event and reconnects out of
sight, and on 3007 it also drops its connection, with whatever is on the way, at every timeout.
"""

import select
import socket
import time
from collections.abc import Callable, Mapping
from typing import Any

import msgpack

from .. import codec
from ..errors import HoldfastError, one_line

_CONNECT_SECONDS = 30.0
_RETRY_SECONDS = 0.05
_READ_BYTES = 256 << 10
_LENGTH_BYTES = 4
_FIRST_MAP_BYTE = 0x80


class BusClosedError(HoldfastError):
    """The master is stopping, or has dropped a subscriber that fell too far behind."""


def subscribe(opts: Mapping[str, Any]) -> "Subscription":
    places: list[tuple[socket.AddressFamily, Any]] = [
        (socket.AF_UNIX, f"{opts['sock_dir']}/master_event_pub.ipc")
    ]
    if opts.get("ipc_mode") == "tcp":
        port = int(opts["tcp_master_pub_port"])
        places = [(socket.AF_INET6, ("::1", port))] * bool(opts.get("ipv6"))
        places.append((socket.AF_INET, ("127.0.0.1", port)))  # 3006 ignores `ipv6` here
    deadline = time.monotonic() + _CONNECT_SECONDS
    while True:
        for family, address in places:
            connection = socket.socket(family)
            try:
                connection.connect(address)
                return Subscription(connection)
            except OSError as error:
                connection.close()
                reason = one_line(error)
        if time.monotonic() > deadline:
            raise HoldfastError(f"cannot connect to the master's event bus: {reason}")
        time.sleep(_RETRY_SECONDS)


class Subscription:
    """Frames are MessagePack maps, back to back. Late 3006 releases put a length before each."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._poller = select.poll()
        self._poller.register(connection, select.POLLIN)
        self._frames = msgpack.Unpacker(raw=True, max_buffer_size=0)
        self._has_lengths: bool | None = None
        self._unframed = bytearray()
        self.has_backlog = False

    def close(self) -> None:
        self._connection.close()

    def receive(
        self, seconds: float, is_wanted: Callable[[str], object] | None = None
    ) -> list[tuple[str, Any]]:
        """The tags and loads that have arrived. None at all means that the bus was silent.

        An event that cannot be decoded has None for its load, and so has one that is not wanted.
        """
        deadline = time.monotonic() + seconds
        while self._poller.poll(max(deadline - time.monotonic(), 0) * 1000):
            try:
                self._feed(self._connection.recv(_READ_BYTES))
                bodies = [frame[b"body"] for frame in self._frames]
            except (OSError, ValueError, TypeError, KeyError) as error:
                raise BusClosedError(f"cannot read the event bus: {one_line(error)}") from None
            if bodies:
                self.has_backlog = bool(self._poller.poll(0))
                return [_decode(body, is_wanted) for body in bodies]
        self.has_backlog = False
        return []

    def _feed(self, data: bytes) -> None:
        if not data:
            raise BusClosedError("the master closed the event bus")
        if self._has_lengths is None:
            self._has_lengths = data[0] < _FIRST_MAP_BYTE
        if not self._has_lengths:
            self._frames.feed(data)
            return
        unframed = self._unframed
        unframed += data
        while True:
            end = _LENGTH_BYTES + int.from_bytes(unframed[:_LENGTH_BYTES], "big")
            if end > len(unframed):
                return
            self._frames.feed(unframed[_LENGTH_BYTES:end])
            del unframed[:end]


def _decode(body: object, is_wanted: Callable[[str], object] | None) -> tuple[str, Any]:
    tag, _, packed = body.partition(b"\n\n") if isinstance(body, bytes) else (b"", b"", b"")
    try:
        text = tag.decode()
        return text, codec.unpack(packed) if not is_wanted or is_wanted(text) else None
    except (ValueError, TypeError, OverflowError):
        return tag.decode(errors="replace"), None
