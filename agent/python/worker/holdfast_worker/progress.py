"""Follows a state run from inside its process, and shows the daemon which state it is in.

agent/jobs/progress.h says how the daemon reads that.
"""

from __future__ import annotations

import contextlib
import dataclasses
import importlib
import itertools
import os
import re
import time
from typing import Any

import msgpack

from holdfast_worker import compat
from holdfast_worker.journal import Journal

_LONGEST_NAME = 200
_PLAIN_NAME = re.compile(r"[\w./@+-]+")
# What stands in for the result of a parallel state until it has ended.
_STAND_INS = ("Started in a separate process", "Waiting to be started in a separate process")


def _tag_of(low: dict[str, Any]) -> str:
    return "_|-".join(str(low.get(key)) for key in ("state", "__id__", "name", "fun"))


def _is_stand_in(result: dict[str, Any]) -> bool:
    return result.get("result") is None and str(result.get("comment")).startswith(_STAND_INS)


def public_id(low: dict[str, Any]) -> str | None:
    """An ID that serves as the `name` too is an argument, which may hold a password."""
    text = str(low.get("__id__"))
    is_argument = text == str(low.get("name"))
    if is_argument and (low.get("no_log") or not _PLAIN_NAME.fullmatch(text)):
        return None
    return text[:_LONGEST_NAME]


@dataclasses.dataclass
class _Step:
    low: dict[str, Any]
    number: int
    total: int
    since: float


class Progress:
    def __init__(self) -> None:
        self._fd = os.memfd_create("holdfast-progress")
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
            # Retries, states that a state runs, and the trial runs of `prereq` have no number.
            if self._is_within() or low.get("__prereq__"):
                return call(run, low, chunks, running, *more, **options)
            self._begin(low, len(chunks or ()), running or {})
            try:
                result = call(run, low, chunks, running, *more, **options)
            finally:
                self.current = None
            self._note(_tag_of(low), result)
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

    def _is_within(self) -> bool:
        return self.current is not None or os.getpid() != self._process

    def _begin(self, low: dict[str, Any], total: int, running: dict[str, Any]) -> None:
        # States that a requisite has ruled out get a result without a call.
        for tag in list(itertools.takewhile(lambda tag: tag not in self._seen, reversed(running))):
            self._note(tag, running[tag])
        tag = _tag_of(low)
        number = len(running) + (tag not in running)
        self.current = low
        self._unfinished[tag] = _Step(low, number, max(total, number), time.monotonic())
        self._show(self._unfinished[tag])
        if self._journal:
            known = {key: low.get(key) for key in ("__id__", "__sls__")}
            name = low["__id__"] if low.get("no_log") else low.get("name")
            self._journal.write("begun", tag, {**known, "name": name})

    def _note(self, tag: str, result: Any) -> None:
        self._seen.add(tag)
        if isinstance(result, dict) and not _is_stand_in(result):
            self._unfinished.pop(tag, None)
            if self._journal:
                self._journal.write("ended", tag, result)

    def _show(self, step: _Step) -> None:
        low = step.low
        record = {
            "function": f"{low.get('state')}.{low.get('fun')}"[:_LONGEST_NAME],
            "id": public_id(low),
            "sls": str(low["__sls__"])[:_LONGEST_NAME] if low.get("__sls__") else None,
            "number": step.number,
            "total": step.total,
            "since": step.since,
        }
        with contextlib.suppress(OSError):
            os.pwrite(self._fd, msgpack.packb(record, unicode_errors="replace"), 0)
