"""Which thread runs an orchestration, and when it has ended. Salt has no hook for either.

A thread, not a process: the reactor runs several orchestrations side by side. One whose thread is
gone, and that was never marked as ended, was cut off.
"""

import contextlib
import multiprocessing.util
import os
import sys
import threading
import traceback
from collections.abc import Callable

from .. import liveness
from ..errors import HoldfastError
from ..extension import Extension
from ..store import runs

_RUNNER_CLIENT = ("salt.client.mixins", "low")
_STATE_RUN = ("salt.state", "call_high")

OpenSite = Callable[[], contextlib.AbstractContextManager[Extension]]

_hooked: set[str] = set()  # Salt loads the states again and again
# A child inherits the forking thread's locals.
_thread = threading.local()
os.register_at_fork(before=lambda: setattr(_thread, "forker", threading.get_native_id()))


def this_thread() -> str:
    return liveness.identify(threading.get_native_id()) or "0"


def forking_thread() -> str:
    """For a parallel state, which is a child process."""
    return liveness.identify(getattr(_thread, "forker", os.getppid())) or "0"


def runs_of(ext: Extension, thread: str) -> list[runs.Run]:
    return [run for run in ext.runs.in_state(runs.RUNNING) if run.process == thread]


def note_result(ext: Extension) -> None:
    """A runner in this thread has filed an orchestration's result."""
    if not _is_inside(_STATE_RUN):  # or it was only a step of another
        for run in runs_of(ext, this_thread()):
            ext.runs.set_state(run.id, runs.ENDED)


def expect_end(runners_file_results: bool, open_extension: OpenSite) -> None:
    """Where no result will be filed, as under the master's schedule, go by an orderly exit."""
    if runners_file_results and _is_inside(_RUNNER_CLIENT):
        return
    thread = this_thread()
    if thread in _hooked:
        return
    _hooked.add(thread)

    def end_runs() -> None:
        with contextlib.suppress(HoldfastError), open_extension() as ext:
            for run in runs_of(ext, thread):
                if not ext.runs.open_waits(run.id):
                    ext.runs.set_state(run.id, runs.ENDED)

    # Unlike atexit, this also runs in the processes that Salt forks.
    multiprocessing.util.Finalize(None, end_runs, exitpriority=0)


def _is_inside(function: tuple[str, str]) -> bool:
    return any(
        (frame.f_globals.get("__name__"), frame.f_code.co_name) == function
        for frame, _ in traceback.walk_stack(sys._getframe())
    )
