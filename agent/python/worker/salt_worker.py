"""Entry point of holdfast's Python processes. The daemon runs it with the installed Salt's Python.

"salt" is in the name because Salt discards the proc file of a job whose command line lacks it.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import importlib
import logging
import os
import signal
import struct
import sys
import traceback
from collections.abc import Iterator
from types import FrameType

LINK_FD = 3
# Imports and state runs make little garbage, and Python would look for it every 700 objects.
_OBJECTS_BETWEEN_COLLECTIONS = 20_000


def _give_up(reason: str) -> None:
    """Tell the daemon why, as one MessagePack string: packed by hand, as msgpack may be missing."""
    text = reason.encode(errors="replace")[:4096]
    message = b"\xdb" + struct.pack(">I", len(text)) + text
    try:
        os.write(LINK_FD, struct.pack(">I", len(message)) + message)
    finally:
        os._exit(1)


def _log_stack(number: int, frame: FrameType | None) -> None:
    stack = "".join(traceback.format_stack(frame)).rstrip()
    logging.getLogger("holdfast_worker").warning(
        "Process %d got %s here:\n%s", os.getpid(), signal.Signals(number).name, stack
    )


@contextlib.contextmanager
def _no_bytecode() -> Iterator[None]:
    """Caches written beside our modules would be left behind when the package is removed."""
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    yield
    sys.dont_write_bytecode = before


def _run() -> None:
    # Handlers, because the commands that jobs run would inherit an ignored signal.
    signal.signal(signal.SIGHUP, lambda _number, _frame: None)
    for number in (signal.SIGUSR1, signal.SIGUSR2):
        signal.signal(number, _log_stack)
    if sys.argv[1:] == ["server"]:
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        importlib.import_module("msgpack")
        with _no_bytecode():
            pulse = importlib.import_module("holdfast_worker.pulse").Pulse(LINK_FD)
        pulse.start()
        importlib.import_module("salt.minion")
    except Exception as error:
        _give_up(f"{sys.executable} cannot import Salt: {error}")
    try:
        with _no_bytecode():
            main = importlib.import_module("holdfast_worker.main")
        main.run(_no_bytecode()(functools.partial(main.load_role, sys.argv[1])), LINK_FD, pulse)
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        _give_up(f"{type(error).__name__}: {error}")
    # A normal exit would wait for the jobs, which are meant to outlive this process.
    os._exit(0)


if __name__ == "__main__":
    _run()
