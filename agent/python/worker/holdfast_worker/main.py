"""Chooses what this process is for, and reads the daemon's first message."""

from __future__ import annotations

import importlib
import multiprocessing
import signal
from collections.abc import Callable

from holdfast_worker.link import DaemonGoneError, Link
from holdfast_worker.protocol import Start
from holdfast_worker.pulse import Pulse

# Each module has a function serve(link, start).
ROLES = {
    "server": "holdfast_worker.server",
    "engines": "holdfast_worker.engine_host",
    "masters": "holdfast_worker.master_func",
}


def load_role(role: str) -> Callable[[Link, Start], None]:
    serve: Callable[[Link, Start], None] = importlib.import_module(ROLES[role]).serve
    return serve


def run(serve: Callable[[Link, Start], None], link_fd: int, pulse: Pulse) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    multiprocessing.set_start_method("fork", force=True)
    link = Link(link_fd, pulse)
    try:
        serve(link, link.receive_start())
    except DaemonGoneError:
        return
