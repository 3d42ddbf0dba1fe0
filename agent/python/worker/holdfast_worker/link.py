"""The socket between a Python process and the daemon that started it."""

from __future__ import annotations

import contextlib
import os
import select
import socket
from typing import Any

import salt.payload

from holdfast_worker import framing, protocol
from holdfast_worker.pulse import Pulse


class DaemonGoneError(Exception):
    """The daemon has closed its end."""


class Link:
    """Closed in every forked child, so that the daemon sees its end when this process ends."""

    def __init__(self, fd: int, pulse: Pulse) -> None:
        self.pulse = pulse
        self._socket = socket.socket(fileno=fd)
        self._socket.set_inheritable(False)
        self._socket.setblocking(True)
        os.register_at_fork(after_in_child=self._socket.close)

    def fileno(self) -> int:
        return self._socket.fileno()

    def send(self, message: protocol.Message) -> None:
        frame = framing.pack(message)
        try:
            with self.pulse.sending:
                self._socket.sendall(frame)
        except OSError as error:
            raise DaemonGoneError from error

    def receive_start(self) -> protocol.Start:
        fields = self._receive_fields()
        if fields.get("version") != protocol.LINK_VERSION:
            raise RuntimeError(
                f"the daemon speaks version {fields.get('version')} of the worker's protocol and "
                f"the installed worker version {protocol.LINK_VERSION}: restart holdfast"
            )
        return protocol.decode(fields, protocol.Start)

    def receive(self) -> protocol.Message:
        return protocol.decode_any(self._receive_fields())

    def _receive_fields(self) -> dict[str, Any]:
        """Wait for a message. One left by a dead daemon is not acted on: its successor decides."""
        try:
            frame = framing.read(self._socket)
        except OSError as error:
            raise DaemonGoneError from error
        hang_up = select.poll()
        hang_up.register(self._socket, select.POLLRDHUP)
        if hang_up.poll(0):
            raise DaemonGoneError
        message: dict[str, Any] = salt.payload.loads(frame)
        return message

    def wait_for_close(self) -> None:
        """Discard what arrives until the daemon closes its end, so that its writes never fail."""
        with contextlib.suppress(OSError):
            while self._socket.recv(1 << 16):
                pass
