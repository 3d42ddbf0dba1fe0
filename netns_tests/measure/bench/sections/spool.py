"""Draining 10,000 and 100,000 spooled results."""

import itertools
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from netns_tests.harness import Lab, Master, Minion
from netns_tests.measure.bench import (
    Row,
    cpu_seconds,
    memory_mib,
    progress,
    quiet_master,
    quiet_minion,
)
from netns_tests.scenarios.spool.support import cut_off, leave_result, wait_spooled

SMALL_BACKLOG = 10_000
LARGE_BACKLOG = 100_000
# The large backlog is timed while it is at its largest, and not drained to its end.
TIMED_OF_LARGE = 4_000
FILES_AT_ONCE = 5_000
# What "no more" allows for the noise between two runs of the same work.
NOISE = 1.25


@dataclass
class Drain:
    """Milliseconds a result, and MiB, for each slice of a drain."""

    wall: list[float] = field(default_factory=list)
    our_cpu: list[float] = field(default_factory=list)
    master_cpu: list[float] = field(default_factory=list)
    memory: list[float] = field(default_factory=list)


def measure(repeats: int) -> Iterator[Row]:
    small = drain(SMALL_BACKLOG, SMALL_BACKLOG, repeats)
    large = drain(LARGE_BACKLOG, TIMED_OF_LARGE, repeats)
    workers = min(2, len(os.sched_getaffinity(0)))
    yield Row(
        "time per result, backlog of 10,000",
        "ms",
        small.wall,
        {"the master's own work": [cpu / workers for cpu in small.master_cpu]},
        note=f"the master's CPU time, spread over its {workers} workers",
    )
    for name, unit, ours, theirs in (
        ("time per result", "ms", large.wall, small.wall),
        ("CPU per result", "ms", large.our_cpu, small.our_cpu),
        ("memory while draining", "MiB", large.memory, small.memory),
    ):
        yield Row(f"{name}, backlog of 100,000", unit, ours, {"backlog of 10,000": theirs}, NOISE)


def fill(master: Master, minion: Minion, backlog: int) -> None:
    for number in range(1, backlog + 1):
        leave_result(minion, master, f"2020{number:016}", "x" * 200)
        if number % FILES_AT_ONCE == 0 or number == backlog:
            wait_spooled(minion, number)


def drain(backlog: int, timed: int, slices: int) -> Drain:
    progress(f"a backlog of {backlog:,}")
    with Lab() as lab:
        master = quiet_master(lab)
        # With no Python, the memory and the CPU time are the spool's.
        minion = quiet_minion(lab, release=None)
        master.wait_start(minion)
        with cut_off(lab, master, minion):
            fill(master, minion, backlog)
        figures = Drain()

        def reading(count: int) -> tuple[float, float, float]:
            master.events.wait("salt/job/2020*/ret/*", count=count, timeout=600)
            figures.memory.append(memory_mib(minion.host))
            return time.monotonic(), cpu_seconds(minion.host), cpu_seconds(master.host)

        step = (timed - 1) // slices
        readings = [reading(1 + step * index) for index in range(slices + 1)]
        for before, after in itertools.pairwise(readings):
            columns = (figures.wall, figures.our_cpu, figures.master_cpu)
            for column, first, last in zip(columns, before, after, strict=True):
                column.append((last - first) / step * 1000)
        return figures
