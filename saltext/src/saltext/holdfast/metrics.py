"""The status report in Prometheus's text format."""

from collections.abc import Iterator
from typing import Any

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from .store import states

_PREFIX = "holdfast_master_"
# The report's section and key, the metric's name, and its help.
_GAUGES = (
    ("delivery", "reachable", "database_up", "1 if the deliveries database answers."),
    ("delivery", "paused", "delivery_paused", "1 while delivery is paused."),
    ("delivery", "intake", "intake_records", "Local records not yet in the deliveries database."),
    ("delivery", "oldest_waiting_seconds", "backlog_age_seconds", "Age of the oldest waiting job."),
    ("job_cache", "uncached", "uncached_results", "Results that the job cache has yet to take."),
    ("journal", "events", "journal_events", "Events in the journal."),
    ("journal", "bytes", "journal_bytes", "Size of the journal."),
)
_PER_RETURNER = (
    (GaugeMetricFamily, "queued", "Items in the returner's queue."),
    (GaugeMetricFamily, "parked", "Items that the returner would not take."),
    (GaugeMetricFamily, "lag_seconds", "Age of the oldest item in the returner's queue."),
    (CounterMetricFamily, "passed", "Items that the returner took."),
    (CounterMetricFamily, "dropped", "Items removed, undelivered, by the limits of age or size."),
)

# The key under the report's `minions`, the metric's name, its label and its help.
_PER_FLEET = (
    ("states", "minions", "state", "Accepted minions."),
    ("kinds", "minions_by_kind", "kind", "Minions that are known to run holdfast or salt-minion."),
    ("down", "minions_down", "reason", "Minions that are down."),
    ("unknown", "minions_unknown", "reason", "Minions that may be up or down."),
    ("problems", "minion_problems", "problem", "Minions that have this problem."),
)


class _Status(Collector):
    def __init__(self, status: dict[str, Any], now: float) -> None:
        self._status = status
        self._now = now

    def collect(self) -> Iterator[Metric]:
        status = self._status
        yield GaugeMetricFamily(_PREFIX + "report_time_seconds", "Time of this report.", self._now)
        yield GaugeMetricFamily(
            _PREFIX + "problems", "Problems in holdfast.status.", len(status["problems"])
        )
        yield CounterMetricFamily(
            _PREFIX + "faults", "Things that could not be recorded.", status["faults"]["count"]
        )
        for section, key, name, text in _GAUGES:
            if key in status[section]:
                yield GaugeMetricFamily(_PREFIX + name, text, float(status[section][key]))
        deliveries = GaugeMetricFamily(
            _PREFIX + "deliveries", "Deliveries on record.", labels=["state"]
        )
        for state in states.SHOWN:
            if state in status["delivery"]:
                deliveries.add_metric([state], status["delivery"][state])
        yield deliveries
        for key, name, label, text in _PER_FLEET:
            counts = GaugeMetricFamily(_PREFIX + name, text, labels=[label])
            for value, count in status["minions"].get(key, {}).items():
                counts.add_metric([value], count)
            yield counts
        for family, key, text in _PER_RETURNER:
            metric = family(f"{_PREFIX}returner_{key}", text, labels=["returner"])
            for name, queue in status["returners"].items():
                metric.add_metric([name], queue[key])
            yield metric


def render(status: dict[str, Any], now: float) -> str:
    registry = CollectorRegistry()
    registry.register(_Status(status, now))
    return generate_latest(registry).decode()
