"""Calls the daemon's control socket, as the `holdfast` commands do."""

from __future__ import annotations

import os
import socket
from typing import Any

import msgpack
import salt.payload

from holdfast_worker import channel

_CONTROL_VERSION = 1
_ANSWER_SECONDS = 60.0


class ControlError(Exception):
    """The daemon has refused, or cannot be reached."""


def call(
    run_dir: str,
    command: str,
    arguments: Any = None,
    *,
    name: str = "control.sock",
    seconds: float | None = _ANSWER_SECONDS,
) -> Any:
    path = os.path.join(run_dir, name)
    request = {"version": _CONTROL_VERSION, "command": command, "arguments": arguments}
    unpacker = msgpack.Unpacker(raw=False, strict_map_key=False)
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(seconds)
            channel.connect(connection, path)
            connection.sendall(salt.payload.dumps(request, use_bin_type=True))
            while part := connection.recv(1 << 16):
                unpacker.feed(part)
                for reply in unpacker:
                    if "error" in reply:
                        raise ControlError(reply["error"])
                    return reply["result"]
    except OSError as error:
        raise ControlError(f"Cannot reach holdfast at {path}: {error}") from error
    raise ControlError("holdfast closed the connection without an answer.")
