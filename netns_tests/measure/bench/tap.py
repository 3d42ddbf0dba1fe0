"""When a minion does things, read from the packets on its interface."""

import contextlib
import socket
import struct
from collections.abc import Iterator

from netns_tests.harness import PUBLISH_PORT, REQUEST_PORT, Host
from netns_tests.harness.isolation import network_of

_ALL_PROTOCOLS = 0x0003
_SO_TIMESTAMPNS = 35
# A sealed job or return is larger than this, and a probe on the connection is smaller.
_SMALLEST_MESSAGE = 200


class Tap:
    def __init__(self, host: Host) -> None:
        with network_of(host.pid):
            self._socket = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMPNS, 1)
        self._socket.bind(("eth0", _ALL_PROTOCOLS))
        self._socket.setblocking(False)

    def seconds_held(self) -> float:
        """From the arrival of the one job since the last call, until its return left."""
        messages = list(self._messages())
        arrived = next(when for when, source, _ in messages if source == PUBLISH_PORT)
        left = next(when for when, _, to in messages if to == REQUEST_PORT and when > arrived)
        return left - arrived

    def times_sent(self, text: bytes) -> list[float]:
        """When packets with this text in them left, since the last call, by the wall clock."""
        return [when for when, outgoing, packet in self._packets() if outgoing and text in packet]

    def close(self) -> None:
        self._socket.close()

    def _messages(self) -> Iterator[tuple[float, int, int]]:
        """The kernel's time, the source port and the destination port."""
        for when, _, packet in self._packets():
            is_tcp = packet[0] == 0x45 and packet[9] == socket.IPPROTO_TCP
            if is_tcp and len(packet) >= _SMALLEST_MESSAGE:
                source, destination = struct.unpack_from("!HH", packet, 20)
                yield when, source, destination

    def _packets(self) -> Iterator[tuple[float, bool, bytes]]:
        with contextlib.suppress(BlockingIOError):
            while True:
                packet, stamps, _, address = self._socket.recvmsg(2048, 64)
                seconds, nanoseconds = struct.unpack("ll", stamps[0][2])
                yield seconds + nanoseconds / 1e9, address[2] == socket.PACKET_OUTGOING, packet
