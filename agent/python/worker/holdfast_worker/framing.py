"""Frames on the daemon's sockets: a 4-byte big-endian length, then that many bytes."""

from __future__ import annotations

import socket
import struct

import salt.payload

from holdfast_worker import protocol

_LENGTH = struct.Struct(">I")


def pack(message: protocol.Message) -> bytes:
    body: bytes = salt.payload.dumps(protocol.encode(message), use_bin_type=True)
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
