"""The rest of a state run, under a guard.

Salt has no hook for the end of a run, nor for giving one up, so two methods of the run's State are
replaced: the one that calls each state, and the one that ends the run with its `listen` states.
"""

from __future__ import annotations

import inspect
import signal
import threading
from collections.abc import Mapping
from types import FrameType
from typing import Any

import salt.state

from holdfast_worker import compat, guarded_states
from holdfast_worker.guard import STOP_SIGNAL, Guard, GuardError
from holdfast_worker.progress import private_ids, public_id

_UNDONE = "the guarded change is undone"


class _Stop(BaseException):
    """No Exception, which states catch and go on."""


class GuardedRun:
    def __init__(self, state: Any) -> None:
        self.state = state
        self._guards: dict[str, Guard] = {}  # by the key of its state's result
        self.stopped_because = ""
        self.in_a_state = False
        self._call, state.call = state.call, self._call_state
        self._listen, state.call_listen = state.call_listen, self._end

    @classmethod
    def around_this_state(cls) -> GuardedRun:
        frame = inspect.currentframe()
        calls = []
        while frame:
            if isinstance(frame.f_locals.get("self"), salt.state.State):
                calls.append((frame.f_locals["self"], frame.f_code.co_name))
            frame = frame.f_back
        # The innermost, since a state can start a run of its own.
        state = calls[0][0] if calls else None
        if (state, "call_chunks") not in calls or not compat.can_guard_state_runs():
            raise GuardError("it guards a whole run, such as state.apply, and not a single state")
        for run in _runs:
            if run.state is state:
                return run
        _runs.append(cls(state))
        return _runs[-1]

    def guard(self, low: Mapping[str, Any], guard: Guard) -> None:
        if threading.current_thread() is not threading.main_thread():
            raise GuardError("it cannot run in a thread")
        key = guarded_states.key_of(low)
        if key in self._guards:
            return
        # For good: the signal may come late, and would else end the process.
        signal.signal(STOP_SIGNAL, _stop_all)
        guard.begin()
        self._guards[key] = guard

    def stop(self, because: str) -> None:
        """No further state is run, since nothing would undo it."""
        self.stopped_because = self.stopped_because or because

    def _call_state(self, low: Any, chunks: Any = None, running: Any = None, **more: Any) -> Any:
        if self.stopped_because:
            return _failure(low, running, f"Not run: {self.stopped_because}")
        if self.in_a_state:
            return self._call(low, chunks, running, **more)
        try:
            try:
                self.in_a_state = True
                return self._call(low, chunks, running, **more)
            finally:
                self.in_a_state = False
        except _Stop:
            return _failure(low, running, f"Stopped: {self.stopped_because}")

    def _end(self, chunks: Any, running: Any) -> Any:
        results = self._listen(chunks, running)
        _runs.remove(self)
        for key, guard in reversed(self._guards.items()):
            failed = guarded_states.first_failure(key, guard.files, list(chunks), results)
            name = (public_id({**failed}, private_ids(chunks)) or "that makes it") if failed else ""
            kept, comment = guard.finish(name and f"the state {name} failed")
            results.setdefault(key, {"changes": {}, "__run_num__": len(results)})
            results[key].update(result=kept, comment=comment)
        del self.state.call, self.state.call_listen
        return results


_runs: list[GuardedRun] = []


def _stop_all(_number: int, _frame: FrameType | None) -> None:
    interrupt = any(run.in_a_state and not run.stopped_because for run in _runs)
    for run in _runs:
        run.stop(_UNDONE)
    if interrupt:
        raise _Stop


def _failure(low: Any, running: Any, comment: str) -> dict[str, Any]:
    return {
        "name": low.get("name"),
        "result": False,
        "changes": {},
        "comment": comment,
        "duration": 0.0,
        "__id__": low.get("__id__"),
        "__sls__": low.get("__sls__"),
        "__run_num__": len(running or ()),
    }
