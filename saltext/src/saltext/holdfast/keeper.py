"""Chores: holds every table to its bounds, writes the metrics, and finds cut-off orchestrations."""

import time
from collections.abc import Callable

from . import metrics, reports
from .errors import HoldfastError
from .orchestration import overview
from .settings import DAY
from .site import Site

_TICK_SECONDS = 2.0
_SLOW_CHORE_SECONDS = 15.0
_MINION_MEMORY_SECONDS = 90 * DAY
_FIRST_SLICE_SECONDS = 0.001
_SLICE_ROWS = 100


def run(site: Site) -> None:
    next_slow = 0.0
    while True:
        time.sleep(_TICK_SECONDS)
        chores: list[tuple[str, Callable[[Site, float], None]]] = [
            ("bound the records", bound_records),
            ("look after orchestrations", overview.report_interrupted),
            ("flush the databases", _checkpoint),
        ]
        if time.monotonic() >= next_slow:
            next_slow = time.monotonic() + _SLOW_CHORE_SECONDS
            chores += [
                ("bound the journal", bound_journal),
                ("bound the deliveries", bound_deliveries),
                ("write the metrics", write_metrics),
            ]
        for action, chore in chores:
            try:
                chore(site, time.time())
            except (HoldfastError, OSError) as error:
                # An absent shared database loses nothing, and the courier reports it.
                if chore is not bound_deliveries or not site.settings.database:
                    site.faults.add(action, error)


def _checkpoint(site: Site, _now: float) -> None:
    site.records.db.checkpoint()
    site.journal.db.checkpoint()


def bound_records(site: Site, now: float) -> None:
    """Past the size limit, the oldest rows go first, whatever their table."""
    bounds = site.settings.storage
    _prune_records(site, now - max(bounds.keep_seconds, site.settings.delivery.max_ttl))
    span = _FIRST_SLICE_SECONDS
    while site.records.db.used_bytes() > bounds.max_bytes:
        oldest = _oldest(site)
        if oldest is None:
            return
        removed = _prune_records(site, oldest + span)
        span = span * 2 if removed < _SLICE_ROWS else span


def _prune_records(site: Site, before: float) -> int:
    total = 0
    while (oldest := _oldest(site)) is not None and oldest < before:
        routes, notes = site.records.prune(before)
        if notes:
            site.faults.add("keep the intake", HoldfastError(f"{notes} records passed its bounds"))
        total += routes + notes + site.returns.prune(before) + site.runs.prune(before)
    return total


def _oldest(site: Site) -> float | None:
    times = (site.records.oldest(), site.returns.oldest(), site.runs.oldest())
    return min((time for time in times if time is not None), default=None)


def bound_journal(site: Site, now: float) -> None:
    site.journal.prune(now - site.settings.journal.keep_seconds, site.settings.journal.max_bytes)
    site.journal.prune_boots(now - _MINION_MEMORY_SECONDS)


def bound_deliveries(site: Site, now: float) -> None:
    """By age only: the intake makes room as it adds jobs."""
    while site.deliveries.prune_one(now - site.settings.storage.keep_seconds):
        pass
    with site.deliveries.db.transaction():
        site.minions.prune(now - _MINION_MEMORY_SECONDS)


def write_metrics(site: Site, now: float) -> None:
    path = site.settings.metrics_file
    draft = path.with_name(path.name + ".new")
    draft.write_text(metrics.render(reports.status(site), now))
    draft.chmod(0o644)
    draft.replace(path)
