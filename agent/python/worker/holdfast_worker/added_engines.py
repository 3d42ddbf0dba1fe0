"""What the `engines` execution module does: check a change here, then have the daemon make it."""

from __future__ import annotations

import os
import socket
from collections.abc import Callable
from typing import Any

import msgpack
import salt.payload

from holdfast_worker import channel
from holdfast_worker.memory import plain

_CONTROL_VERSION = 1
_ANSWER_SECONDS = 60.0


class RefusedError(Exception):
    """Nothing was changed."""


def _outcome(comment: str, changes: dict[str, Any], *, test: bool) -> dict[str, Any]:
    return {"result": None if test and changes else True, "comment": comment, "changes": changes}


class AddedEngines:
    def __init__(self, run_dir: str, check: Callable[[str, dict[str, Any]], object]) -> None:
        """`check` raises unless an engine of that name can start with those options."""
        self._socket = os.path.join(run_dir, "control.sock")
        self._check = check

    def describe(self) -> dict[str, Any]:
        engines = {row.pop("name"): row for row in self._ask("list")["engines"]}
        for name, row in engines.items():
            # Pillar's may be secrets, which Salt itself masks.
            if row["source"] != "pillar":
                row["options"] = (self._ask("definition", name=name) or {}).get("options")
        return engines

    def add(self, name: str, options: dict[str, Any], *, test: bool) -> dict[str, Any]:
        known = self._ask("definition", name=name)
        if known and known["source"] == "added" and known["options"] == plain(options):
            return _outcome(f"Engine {name} is already there.", {}, test=test)
        if known:
            self._refuse_unless_added(name, known)
            raise RefusedError(f"Engine {name} exists with other options: use engines.modify.")
        return self._put(name, None, plain(options), "added", test=test)

    def modify(self, name: str, changes: dict[str, Any], *, test: bool) -> dict[str, Any]:
        known = self._find(name)
        self._refuse_unless_added(name, known)
        options = {**known["options"], **plain(changes)}
        options = {k: v for k, v in options.items() if v is not None or k not in changes}
        if options == known["options"]:
            return _outcome(f"Engine {name} already has these options.", {}, test=test)
        return self._put(name, known["options"], options, "changed", test=test)

    def delete(self, name: str, *, test: bool) -> dict[str, Any]:
        known = self._find(name)
        if not known["added"]:
            self._refuse_unless_added(name, known)
        # One that was added can have been hidden since by one of the same name in config or pillar.
        old = known["options"] if known["source"] == "added" else {}
        return self._put(name, old, None, "deleted", test=test)

    def restart(self, name: str, *, test: bool) -> dict[str, Any]:
        self._check(name, self._find(name)["options"])
        if not test:
            self._ask("restart", name=name)
        comment = f"Engine {name} {'would be' if test else 'is being'} restarted."
        return _outcome(comment, {"restarted": name}, test=test)

    def _put(self, name: str, old: Any, new: Any, verb: str, *, test: bool) -> dict[str, Any]:
        if new is not None:
            self._check(name, new)
        if not test:
            self._ask("put", name=name, options=new)
        comment = f"Engine {name} {'would be' if test else 'was'} {verb}."
        return _outcome(comment, {"old": old, "new": new}, test=test)

    def _find(self, name: str) -> Any:
        known = self._ask("definition", name=name)
        if not known:
            raise RefusedError(f"There is no engine {name}.")
        return known

    @staticmethod
    def _refuse_unless_added(name: str, known: dict[str, Any]) -> None:
        if known["source"] != "added":
            raise RefusedError(f"Engine {name} is defined in {known['source']}: change it there.")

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
