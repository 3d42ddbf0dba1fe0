"""Chooses what this process is for, and reads the daemon's first message."""

from __future__ import annotations

import contextlib
import importlib
import multiprocessing
import signal
from collections.abc import Callable

from holdfast_worker import own_code
from holdfast_worker.link import DaemonGoneError, Link
from holdfast_worker.memory import Memory
from holdfast_worker.protocol import Start
from holdfast_worker.pulse import Pulse

# Each module has a function serve(link, start).
ROLES = {
    "server": "holdfast_worker.server",
    "engines": "holdfast_worker.engine_host",
    "masters": "holdfast_worker.master_func",
}


def load_role(role: str, start: Start) -> Callable[[Link, Start], None]:
    with contextlib.ExitStack() as stack:
        # A job waits for such a start. Any other has yet to work out where Salt's cache is.
        if role == "server" and start.snapshot:
            cachedir = Memory.unpack(start.snapshot).opts["cachedir"]
            stack.enter_context(own_code.compiled_once(cachedir))
        serve: Callable[[Link, Start], None] = importlib.import_module(ROLES[role]).serve
    return serve


def run(load: Callable[[Start], Callable[[Link, Start], None]], link_fd: int, pulse: Pulse) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    multiprocessing.set_start_method("fork", force=True)
    link = Link(link_fd, pulse)
    try:
        start = link.receive_start()
        load(start)(link, start)
    except DaemonGoneError:
        return
