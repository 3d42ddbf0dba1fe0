"""Our end of resident_client.py."""

import os
import subprocess
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgpack

from .host import Host


class Client:
    def __init__(self, host: Host, python: Path, config: Path, env: Mapping[str, str]) -> None:
        server = Path(__file__).with_name("resident_client.py")
        with host.log("client").path.open("ab") as log:
            self._child = subprocess.Popen(
                # -P keeps the harness's modules, such as dns.py, from hiding Salt's libraries.
                host.command(python, "-P", server, config),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=host.environment(env),
                start_new_session=True,
            )
        self._lock = threading.Lock()
        self._answers = msgpack.Unpacker(
            strict_map_key=False, unicode_errors="surrogateescape", max_buffer_size=0
        )

    @property
    def running(self) -> bool:
        return self._child.poll() is None

    def ask(self, method: str, **arguments: Any) -> Any:
        assert self._child.stdin and self._child.stdout
        with self._lock:
            self._child.stdin.write(msgpack.packb([method, arguments]))
            self._child.stdin.flush()
            while (answer := next(self._answers, None)) is None:
                received = os.read(self._child.stdout.fileno(), 1 << 20)
                if not received:
                    raise RuntimeError("the master's client has ended: see client.log")
                self._answers.feed(received)
        error, result = answer
        if error:
            raise RuntimeError(f"the master's client failed:\n{error}")
        return result

    def close(self) -> None:
        self._child.kill()
        self._child.communicate()
