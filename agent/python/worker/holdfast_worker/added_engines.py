"""The minion as a host of engines: a change is checked here, and then the daemon makes it."""

from __future__ import annotations

import os
import socket
from collections.abc import Callable
from typing import Any

import msgpack
import salt.payload

from holdfast_worker import channel
from holdfast_worker.engine_rules import Definition, RefusedError

_CONTROL_VERSION = 1
_ANSWER_SECONDS = 60.0


class MinionHost:
    def __init__(self, run_dir: str, load: Callable[[str, Any], object]) -> None:
        """`load` raises unless an engine of that name can start with those options."""
        self._socket = os.path.join(run_dir, "control.sock")
        self._load = load

    def statuses(self) -> dict[str, dict[str, Any]]:
        return {row["name"]: row for row in self._ask("list")["engines"]}

    def definition(self, name: str) -> Definition | None:
        known = self._ask("definition", name=name)
        if not known:
            return None
        # Pillar's options may be secrets, which Salt itself masks.
        is_secret = known["source"] == "pillar"
        return Definition(known["source"], known["options"], known["added"], is_secret)

    def check(self, name: str, options: Any) -> None:
        self._load(name, options)

    def put(self, name: str, options: dict[str, Any] | None) -> str:
        self._ask("put", name=name, options=options)
        return ""

    def restart(self, name: str) -> str:
        self._ask("restart", name=name)
        return ""

    def _ask(self, command: str, **arguments: Any) -> Any:
        request = {
            "version": _CONTROL_VERSION,
            "command": f"engines.{command}",
            "arguments": arguments,
        }
        unpacker = msgpack.Unpacker(raw=False, strict_map_key=False)
        try:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.settimeout(_ANSWER_SECONDS)
                channel.connect(connection, self._socket)
                connection.sendall(salt.payload.dumps(request, use_bin_type=True))
                while part := connection.recv(1 << 16):
                    unpacker.feed(part)
                    for reply in unpacker:
                        if "error" in reply:
                            raise RefusedError(reply["error"])
                        return reply["result"]
        except OSError as error:
            raise RefusedError(f"Cannot reach holdfast at {self._socket}: {error}") from error
        raise RefusedError("holdfast closed the connection without an answer.")
