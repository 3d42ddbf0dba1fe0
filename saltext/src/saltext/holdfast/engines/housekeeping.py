"""Chores: holds every table to its bounds, writes the metrics, and finds cut-off orchestrations."""

import time
from collections.abc import Callable

from .. import metrics, reports
from ..delivery import control
from ..errors import HoldfastError
from ..extension import Extension
from ..orchestration import overview
from ..returners.cache_repair import CacheRepair
from ..settings import DAY
from ..store.location import DIRECTORY_MODE

_TICK_SECONDS = 2.0
_SLOW_CHORE_SECONDS = 15.0
_MINION_MEMORY_SECONDS = 90 * DAY
_FIRST_SLICE_SECONDS = 0.001
_SLICE_ROWS = 100


def run(ext: Extension) -> None:
    next_slow, repair = 0.0, CacheRepair()
    while True:
        chores: list[tuple[str, Callable[[Extension, float], None]]] = [
            ("repair the job cache", repair.step),
            ("bound the records", bound_records),
            ("look after orchestrations", overview.report_interrupted),
            ("flush the databases", _checkpoint),
        ]
        if time.monotonic() >= next_slow:
            next_slow = time.monotonic() + _SLOW_CHORE_SECONDS
            chores += [
                ("check the stores", _check_stores),
                ("bound the journal", bound_journal),
                ("bound the deliveries", bound_deliveries),
                ("bound the timelines", bound_timelines),
                ("write off removed minions", control.write_off_removed),
                ("write the metrics", write_metrics),
            ]
        for action, chore in chores:
            try:
                chore(ext, time.time())
            except (HoldfastError, OSError) as error:
                # An absent shared database loses nothing, and the sender reports it.
                is_shared = chore in (bound_deliveries, bound_timelines, control.write_off_removed)
                if not (is_shared and ext.settings.database):
                    ext.faults.add(action, error)
        time.sleep(_TICK_SECONDS)


def _check_stores(ext: Extension, _now: float) -> None:
    ext.check_stores(keep_counts=True)
    ext.incidents.reserve()


def _checkpoint(ext: Extension, _now: float) -> None:
    ext.records.db.checkpoint()
    ext.journal.db.checkpoint()


def bound_records(ext: Extension, now: float) -> None:
    """Past the size limit, the oldest rows go first, whatever their table."""
    bounds = ext.settings.storage
    _prune_records(ext, now - max(bounds.keep_seconds, ext.settings.delivery.max_ttl))
    while ext.records.db.used_bytes() > bounds.max_bytes and ext.records.forget_returns(now):
        pass  # mere copies go before anything else
    span = _FIRST_SLICE_SECONDS
    while ext.records.db.used_bytes() > bounds.max_bytes:
        oldest = _oldest(ext)
        if oldest is None:
            return
        removed = _prune_records(ext, oldest + span)
        span = span * 2 if removed < _SLICE_ROWS else span


def _prune_records(ext: Extension, before: float) -> int:
    total = 0
    while (oldest := _oldest(ext)) is not None and oldest < before:
        routes, notes = ext.records.prune(before)
        if notes:
            _report_pruned(ext, "intake", "jobs, or word of them, on their way to the deliveries")
        if results := ext.results.prune(before):
            _report_pruned(ext, "uncached", "results that the job cache had refused")
        total += routes + notes + results + ext.returns.prune(before) + ext.runs.prune(before)
    return total


def _report_pruned(ext: Extension, name: str, what: str) -> None:
    text = f"{what} passed the limits of holdfast:storage, and are lost"
    ext.faults.add("keep the records", HoldfastError(text))
    ext.incidents.add_loss(name, text)


def _oldest(ext: Extension) -> float | None:
    times = (ext.records.oldest(), ext.results.oldest(), ext.returns.oldest(), ext.runs.oldest())
    return min((time for time in times if time is not None), default=None)


def bound_journal(ext: Extension, now: float) -> None:
    ext.journal.prune(now - ext.settings.journal.keep_seconds, ext.settings.journal.max_bytes)
    ext.journal.prune_boots(now - _MINION_MEMORY_SECONDS)


def bound_deliveries(ext: Extension, now: float) -> None:
    """By age only: the intake makes room as it adds jobs."""
    while ext.deliveries.prune_one(now - ext.settings.storage.keep_seconds):
        pass
    with ext.deliveries.db.transaction():
        ext.minions.prune(now - _MINION_MEMORY_SECONDS)
        ext.deliveries.lines.prune()


def bound_timelines(ext: Extension, now: float) -> None:
    ext.fleet.prune(now - ext.settings.fleet.keep_seconds, ext.settings.fleet.max_bytes)


def write_metrics(ext: Extension, now: float) -> None:
    path = ext.settings.metrics_file
    if not ext.settings.chosen_metrics_file and path.parent.stat().st_mode & 0o777 == 0o700:
        for private in path.parent.glob("*.lock"):
            private.chmod(0o600)
        path.parent.chmod(DIRECTORY_MODE)
    draft = path.with_name(path.name + ".new")
    draft.write_text(metrics.render(reports.status(ext), now))
    draft.chmod(0o644)
    draft.replace(path)
