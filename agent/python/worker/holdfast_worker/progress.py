"""Shows the daemon how far a job has come, and follows a state run from inside its process.

agent/jobs/progress.h says how the daemon reads that.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import importlib
import inspect
import itertools
import os
import re
import time
from collections.abc import Container, Iterable
from typing import Any

import msgpack

from holdfast_worker import compat
from holdfast_worker.journal import Entry, Journal
from holdfast_worker.memory_file import memory_file

_LONGEST_NAME = 200
_MOST_RECORD_BYTES = 4096
_PLAIN_NAME = re.compile(r"[\w./@+-]+")
# What stands in for the result of a parallel state until it has ended.
_STAND_INS = ("Started in a separate process", "Waiting to be started in a separate process")

_records: list[tuple[int, os.stat_result]] = []


def _tag_of(low: dict[str, Any]) -> str:
    """A state that `watch` has set off is called again, as mod_watch, and keeps its one result."""
    function = low.get("sfun") if "__reqs__" in low else low.get("fun")
    return "_|-".join(map(str, (low.get("state"), low.get("__id__"), low.get("name"), function)))


def _is_stand_in(result: dict[str, Any], low: dict[str, Any]) -> bool:
    is_masked = low.get("parallel") and low.get("no_log") and "__parallel__" not in result
    says_so = is_masked or str(result.get("comment")).startswith(_STAND_INS)
    return result.get("result") is None and bool(says_so)


def private_ids(chunks: Iterable[dict[str, Any]]) -> set[str]:
    """An ID that serves as a `name` too is an argument, which may hold a password.

    Other states can have the same ID, and Salt makes that of a listener from it.
    """
    arguments = (low for low in chunks if str(low.get("__id__")) == str(low.get("name")))
    return {
        prefix + str(low.get("__id__"))
        for low in arguments
        if low.get("no_log") or not _PLAIN_NAME.fullmatch(str(low.get("__id__")))
        for prefix in ("", "listener_")
    }


def public_id(low: dict[str, Any], private: Container[str] = ()) -> str | None:
    """`private` has the private_ids() of the other states of its run."""
    name = str(low.get("__id__"))
    return None if name in private or private_ids([low]) else name[:_LONGEST_NAME]


@functools.cache
def descriptor() -> int:
    """The daemon looks only at a job's first descriptors, and each job takes two of the server's.

    So the server sets one aside as it starts.
    """
    return os.open(os.devnull, os.O_RDONLY)


def make_record() -> int:
    """In a job's first process. Those that it forks write to the same one."""
    memory = memory_file("holdfast-progress")
    record = os.dup2(memory, descriptor(), inheritable=False)
    os.close(memory)
    _records[:] = [(record, os.fstat(record))]
    return record


def note(field: str, value: Any) -> None:
    """Set a field of the job's record, or with None remove it. Outside a job, nothing happens."""
    for record, identity in _records:
        with contextlib.suppress(OSError, ValueError):
            # A function that turns itself into a daemon may have reused the descriptor.
            if not os.path.samestat(os.fstat(record), identity):
                return
            # The rest of a longer one may follow it.
            unpacker = msgpack.Unpacker(unicode_errors="replace")
            unpacker.feed(os.pread(record, _MOST_RECORD_BYTES, 0))
            before: Any = next(unpacker, None)
            fields = {**(before or {}), field: value}
            if value is None:
                del fields[field]
            os.pwrite(record, msgpack.packb(fields or None), 0)


@dataclasses.dataclass
class _Step:
    low: dict[str, Any]
    number: int
    total: int
    since: float

    def known(self) -> dict[str, Any]:
        """The part of its result that is known before it ends."""
        low = self.low
        name = low["__id__"] if low.get("no_log") else low.get("name")
        return {"__id__": low.get("__id__"), "__sls__": low.get("__sls__"), "name": name}


class Progress:
    def __init__(self) -> None:
        self._fd = make_record()
        self._chunks: Any = None
        self._private_ids: set[str] = set()
        self._journal: Journal | None = None
        self._process = 0
        self._unfinished: dict[str, _Step] = {}
        self._seen: set[str] = set()
        self.current: dict[str, Any] | None = None  # the state that this process is in

    def follow(self, journal: Journal | None) -> None:
        if not compat.find("salt.state:State.reconcile_procs"):
            return
        self._journal, self._process = journal, os.getpid()
        state = importlib.import_module("salt.state").State
        call, reconcile_procs = state.call, state.reconcile_procs

        def followed_call(
            run: Any, low: Any, chunks: Any = None, running: Any = None, *more: Any, **options: Any
        ) -> Any:
            # Retries, and states that a state runs, have no number.
            if self._is_within():
                return call(run, low, chunks, running, *more, **options)
            tag, is_trial = _tag_of(low), low.get("__prereq__")
            self._begin(low, chunks or (), running or {})
            try:
                result = call(run, low, chunks, running, *more, **options)
                if is_trial:
                    del self._unfinished[tag]
                    self._write("dropped")
            finally:
                self._enter(None)
            if not is_trial:
                self._note(tag, result)
            return result

        def followed_reconcile(run: Any, running: Any) -> Any:
            all_ended = reconcile_procs(run, running)
            if self._unfinished and not self._is_within():
                for tag in self._unfinished.keys() & running.keys():
                    self._note(tag, running[tag])
                if self._unfinished:
                    self._show(next(iter(self._unfinished.values())))
            return all_ended

        state.call, state.reconcile_procs = followed_call, followed_reconcile
        if journal:
            self._follow_parallel_states(journal)
            self._follow_rendering(journal)

    def _follow_parallel_states(self, journal: Journal) -> None:
        """Each notes its own result: the job's process does not look while it is in a state."""
        target = compat.find("salt.state:State._call_parallel_target")
        serialize = compat.find("salt.state:msgpack_serialize")
        if not target or not serialize:
            return
        module: Any = importlib.import_module("salt.state")

        def followed_target(*arguments: Any) -> None:
            low = inspect.signature(target).bind(*arguments).arguments.get("low", {})
            step = self._unfinished.get(_tag_of(low)) if os.getppid() == self._process else None
            if not step:
                target(*arguments)
                return
            results = []

            def keep_and_serialize(result: Any) -> Any:
                results.append(result)
                return serialize(result)

            journal.begin()
            self._enter(low)
            module.msgpack_serialize = keep_and_serialize
            target(*arguments)
            for result in results[-1:]:
                hidden = {"comment": "", "changes": {}} if low.get("no_log") else {}
                whole = {**result, **hidden, **step.known(), "__run_num__": step.number - 1}
                journal.write("ended", journal.subject, whole)

        module.State._call_parallel_target = staticmethod(followed_target)

    def _follow_rendering(self, journal: Journal) -> None:
        render = compat.find("salt.state:BaseHighState.render_state")
        if not render:
            return
        places = [""]

        def followed_render(run: Any, sls: Any, *more: Any, **options: Any) -> Any:
            places.append(f"Rendering: {sls}")
            journal.write("place", places[-1])
            try:
                return render(run, sls, *more, **options)
            finally:
                places.pop()
                journal.write("place", places[-1])

        importlib.import_module("salt.state").BaseHighState.render_state = followed_render

    def _is_within(self) -> bool:
        return self.current is not None or os.getpid() != self._process

    def _write(self, entry: Entry, *details: Any) -> None:
        if self._journal:
            self._journal.write(entry, *details)

    def _enter(self, low: dict[str, Any] | None) -> None:
        self.current = low
        if self._journal:
            self._journal.subject = _tag_of(low) if low else ""

    def _begin(self, low: dict[str, Any], chunks: Any, running: dict[str, Any]) -> None:
        # States that a requisite has ruled out get a result without a call.
        for tag in list(itertools.takewhile(lambda tag: tag not in self._seen, reversed(running))):
            self._note(tag, running[tag])
        if chunks is not self._chunks:
            self._chunks = chunks
            self._private_ids |= private_ids(chunks)
        tag = _tag_of(low)
        number = len(running) + (tag not in running)
        step = _Step(low, number, max(len(chunks), number), time.monotonic())
        self._unfinished[tag] = step
        self._enter(low)
        self._show(step)
        self._write("begun", step.known())

    def _note(self, tag: str, result: Any) -> None:
        self._seen.add(tag)
        low = self._unfinished[tag].low if tag in self._unfinished else {}
        if isinstance(result, dict) and not _is_stand_in(result, low):
            self._unfinished.pop(tag, None)
            self._write("ended", tag, result)

    def _show(self, step: _Step) -> None:
        low = step.low
        record = {
            "function": f"{low.get('state')}.{low.get('fun')}"[:_LONGEST_NAME],
            "id": public_id(low, self._private_ids),
            "sls": str(low["__sls__"])[:_LONGEST_NAME] if low.get("__sls__") else None,
            "number": step.number,
            "total": step.total,
            "since": step.since,
        }
        with contextlib.suppress(OSError):
            os.pwrite(self._fd, msgpack.packb(record, unicode_errors="replace"), 0)
