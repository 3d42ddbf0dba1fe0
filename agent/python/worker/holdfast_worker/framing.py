"""Frames on the daemon's sockets: a 4-byte big-endian length, then that many bytes."""

from __future__ import annotations

import socket
import struct
from typing import Any

import salt.payload

# A job speaks to whichever daemon runs by the time it asks, so both sides check this.
PROTOCOL_VERSION = 1
# Of the messages between the daemon and the processes that it starts, which end with it.
LINK_PROTOCOL_VERSION = 2

_LENGTH = struct.Struct(">I")


def pack(message: Any) -> bytes:
    body: bytes = salt.payload.dumps(message, use_bin_type=True)
    return _LENGTH.pack(len(body)) + body


def read(connection: socket.socket) -> bytes:
    """Read one frame and no more, so that polling the socket still tells if another waits."""
    (length,) = _LENGTH.unpack(_read_exactly(connection, _LENGTH.size))
    return _read_exactly(connection, length)


def _read_exactly(connection: socket.socket, length: int) -> bytes:
    parts = []
    while length:
        part = connection.recv(min(length, 1 << 20))
        if not part:
            raise ConnectionResetError("the daemon closed the connection")
        parts.append(part)
        length -= len(part)
    return b"".join(parts)
