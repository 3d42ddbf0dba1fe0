"""Tells the daemon what this process is waiting for, while its main thread cannot.

It starts before Salt is imported, which can be slow too, and so imports none of it.
"""

from __future__ import annotations

import contextlib
import os
import select
import signal
import struct
import sys
import threading
from collections.abc import Iterator
from types import FrameType

import msgpack

from holdfast_worker import protocol

_BEAT_SECONDS = 1.0
_STACK_BYTES = 256 * 1024
# Salt's loader names what it loads "salt.loaded.<int or ext>.<kind>.<name>".
_PLUGIN_PREFIX = "salt.loaded."
_KINDS = {"grains": "grain", "render": "renderer", "pillar": "external pillar"}


def step_of(innermost: FrameType | None) -> tuple[str, FrameType | None]:
    """What a thread is at, in words, and the call whose end would be progress.

    That is the call of a grain, a module or the like, whatever it does or calls meanwhile.
    """
    stack = []
    while innermost:
        stack.append((str(innermost.f_globals.get("__name__")), innermost))
        innermost = innermost.f_back
    for module, frame in reversed(stack):
        if module.startswith(_PLUGIN_PREFIX):
            kind, _, name = module.split(".", 3)[-1].partition(".")
            function = "" if frame.f_code.co_name == "<module>" else f".{frame.f_code.co_name}"
            return f"the {_KINDS.get(kind, kind)} {name}{function}", frame
    for module, frame in stack:
        if frame.f_code.co_name == "<module>" and module != "__main__":
            return f"the import of {module}", frame
    ours = (each for each in stack if each[0].startswith("holdfast_worker."))
    module, call = next(ours, ("", None))
    return (f"{module}.{call.f_code.co_name}" if call else "Python"), call


class Pulse:
    def __init__(self, fd: int) -> None:
        self._fd = fd
        # Held by whoever writes to the daemon.
        self.sending = threading.Lock()
        self._resting = False
        self._rests = 0

    def start(self) -> None:
        # The thread inherits the mask: a signal must interrupt the main thread's wait.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        stack_size = threading.stack_size(_STACK_BYTES)
        try:
            threading.Thread(target=self._run, name="pulse", daemon=True).start()
        finally:
            threading.stack_size(stack_size)
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    @contextlib.contextmanager
    def resting(self) -> Iterator[None]:
        """For the main thread, while it waits for work."""
        self._rests += 1
        self._resting = True
        try:
            yield
        finally:
            self._resting = False

    def _run(self) -> None:
        before: tuple[int, FrameType | None] | None = None
        with contextlib.suppress(OSError):
            while True:
                select.select((), (), (), _BEAT_SECONDS)
                if self._resting:
                    before = None
                    continue
                what, call = step_of(sys._current_frames().get(threading.main_thread().ident or 0))
                self._send(protocol.Busy(what, progress=(self._rests, call) != before))
                before = (self._rests, call)

    def _send(self, message: protocol.Busy) -> None:
        body = msgpack.packb(protocol.encode(message), unicode_errors="replace")
        frame = struct.pack(">I", len(body)) + body
        with self.sending:
            while frame:
                frame = frame[os.write(self._fd, frame) :]
