"""Gives the job cache the results that it refused, and those that a power cut took from it."""

import time

from ..delivery import recording
from ..errors import HoldfastError, SealError, StoreError
from ..extension import Extension
from ..store.results import Uncached

# Linux writes a file out within about 35 s.
_COPY_SECONDS = 120.0
_BATCH_RESULTS = 1000
_FAILURES_A_STEP = 3
_SECONDS_A_STEP = 2.0


class CacheRepair:
    def __init__(self) -> None:
        self._has_looked_back = False
        self._cursor = 0  # so that a result which the cache never takes holds up no other

    def step(self, ext: Extension, now: float) -> None:
        if not self._has_looked_back:
            _find_lost(ext)
            self._has_looked_back = True
        while ext.records.forget_returns(now - _COPY_SECONDS):
            pass
        failures, deadline = 0, time.monotonic() + _SECONDS_A_STEP
        for result in ext.results.due(self._cursor, now, _BATCH_RESULTS):
            self._cursor = result.seq
            failures += not _give(ext, result)
            if failures == _FAILURES_A_STEP or time.monotonic() > deadline:
                return
        self._cursor = 0


def _find_lost(ext: Extension) -> None:
    for note in ext.records.recent_returns():
        try:
            found = ext.records.read(note)
        except SealError:  # the intake reports it
            continue
        jid, minion = found["jid"], found["minion"]
        if "load" in found and not ext.master.cached_results(jid, [minion]):
            ext.results.keep(jid, minion, {"note": None, "load": found["load"]}, note.time)


def _give(ext: Extension, result: Uncached) -> bool:
    try:
        kept = ext.results.read(result)
        ext.master.cache_result(kept["load"])
    except SealError as error:
        ext.faults.add("give a result to the job cache", error)
        kept = {"note": None}
    except StoreError:
        raise
    except HoldfastError as error:
        ext.results.set_error(str(error))
        return False
    with ext.records.db.transaction():
        if kept["note"]:
            recording.note_cached(ext, kept["note"], kept["load"], time.time())
        ext.results.remove(result)
    return True
