"""What the kernel knows of each connection to the publisher: sock_diag(7), which needs no rights.

psutil does not give these counters. pyroute2 does, but this runs every second for the whole fleet,
and can afford only the few fields that it needs.
"""

import errno
import os
import socket
import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_NETLINK_SOCK_DIAG = 4
_BY_FAMILY = 20
_DUMP_REQUEST = 0x301
_ERROR, _DONE = 2, 3
_ESTABLISHED, _CLOSE_WAIT = 1, 8
_INFO = 2
_READ_BYTES = 1 << 16
_REQUEST = struct.Struct("=IHHII BBBxI 2s46x")
_HEADER = struct.Struct("=IH10x")
_ERRNO = struct.Struct("=i")
_MESSAGE = struct.Struct("=xB4x2s16s16s4xQ20x")  # state, peer's port, both addresses, cookie
_ATTRIBUTE = struct.Struct("=HH")
_TCP_INFO = struct.Struct("=52xI72xQ")  # last_data_recv, bytes_received


class Socket(NamedTuple):
    peer: bytes  # an IPv4 or IPv6 address, packed
    port: int
    received: int
    idle: float  # seconds since the last data
    is_closing: bool = False  # the peer has closed, and the publisher has not
    is_local: bool = False  # it crosses no network


def sockets(ports: Iterable[int]) -> dict[int, Socket]:
    """By the kernel's cookie, which no later socket gets. Raises OSError."""
    found = {}
    for port in ports:
        for family, width in ((socket.AF_INET, 4), (socket.AF_INET6, 16)):
            for data, start, end in _dump(family, port):
                state, peer_port, own, peer, cookie = _MESSAGE.unpack_from(data, start)
                own, peer = _plain(own[:width]), _plain(peer[:width])
                if info := _find_info(data, start + _MESSAGE.size, end):
                    idle, received = _TCP_INFO.unpack_from(data, info)
                    found[cookie] = Socket(
                        peer,
                        peer_port[0] << 8 | peer_port[1],
                        received,
                        idle / 1000,
                        state == _CLOSE_WAIT,
                        own == peer or (len(peer) == 4 and peer[0] == 127),
                    )
    return found


def _plain(address: bytes) -> bytes:
    return address.removeprefix(b"\0\0\0\0\0\0\0\0\0\0\xff\xff")


def _find_info(data: bytes, at: int, end: int) -> int | None:
    while at + _ATTRIBUTE.size <= end:
        size, kind = _ATTRIBUTE.unpack_from(data, at)
        if kind == _INFO and size >= _ATTRIBUTE.size + _TCP_INFO.size:
            return at + _ATTRIBUTE.size
        at += max(size + 3 & ~3, _ATTRIBUTE.size)
    return None


def _dump(family: int, port: int) -> Iterator[tuple[bytes, int, int]]:
    header = (_REQUEST.size, _BY_FAMILY, _DUMP_REQUEST, 1, 0)
    wanted = (family, socket.IPPROTO_TCP, 1 << _INFO - 1, 1 << _ESTABLISHED | 1 << _CLOSE_WAIT)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(_REQUEST.pack(*header, *wanted, port.to_bytes(2, "big")))
        while True:
            data, at = kernel.recv(_READ_BYTES), 0
            while at < len(data):
                size, kind = _HEADER.unpack_from(data, at)
                if kind in (_DONE, _ERROR):
                    code = -_ERRNO.unpack_from(data, at + _HEADER.size)[0]
                    if code == 0 or (code == errno.ENOENT and family == socket.AF_INET6):
                        return
                    raise OSError(code, f"sock_diag: {os.strerror(code)}")
                yield data, at + _HEADER.size, at + size
                at += size + 3 & ~3
