"""A job's process does nothing until the daemon has recorded it and given it leave to run."""

from __future__ import annotations

import contextlib
import os

from salt.exceptions import SaltException

from holdfast_worker.channel import Daemon, Patience
from holdfast_worker.disk import sync_directory
from holdfast_worker.protocol import Leave, LeaveWanted
from holdfast_worker.results import Results

# The daemon answers as soon as its disk does, and its end closes the connection.
_PATIENCE = Patience(24 * 3600)


def obtain(daemon: Daemon, results: Results, queue_file: str | None = None) -> bool:
    """Whether this process is to run the job. `queue_file` is where Salt has parked it."""
    origin = results.origin
    request = LeaveWanted(origin.key or "", origin.attempt, os.getpid())
    try:
        answer: Leave = daemon.ask_once("leave", request, _PATIENCE)
    except (OSError, SaltException):
        answer = "withheld"
    if answer == "withheld":
        results.report_state("unbegun")
    elif queue_file and answer in ("given", "never"):
        _remove_for_good(queue_file)
    return answer == "given"


def _remove_for_good(path: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(path)
        sync_directory(os.path.dirname(path))
