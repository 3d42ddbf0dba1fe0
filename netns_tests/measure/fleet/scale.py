"""What a minion costs as the fleet grows, and beside as many salt-minions."""

import time
from collections.abc import Iterator

from netns_tests.harness import DEFAULT_RELEASE, Lab
from netns_tests.harness.minion import Kind
from netns_tests.measure.bench import (
    SALT,
    Row,
    cpu_seconds,
    memory_mib,
    progress,
    quiet_master,
    quiet_minion,
)

from .storms import hear_from_all, ping_all

IDLE_SECONDS = 15
PINGS = 3
# Linear growth keeps the cost of each minion level. The rest is room for noise.
MOST_GROWTH = 2

Costs = dict[tuple[str, str], float]


def costs(kind: Kind, size: int) -> Costs:
    """By name and unit, for each minion of a fleet of this size."""
    progress(f"{size} of {kind}")
    with Lab() as lab:
        master = quiet_master(lab, config={"worker_threads": 5})
        # On one host, so that one reading covers them all.
        host = lab.host("minions")
        release = DEFAULT_RELEASE if kind == "salt" else None
        fleet = [
            quiet_minion(lab, f"minion{n}", host=host, kind=kind, release=release)
            for n in range(size)
        ]
        hear_from_all(master, fleet, "salt/minion/{}/start", 0)
        ping_all(master, fleet)
        time.sleep(5)  # the work of starting

        before = cpu_seconds(host)
        time.sleep(IDLE_SECONDS)
        idle = (cpu_seconds(host) - before) / IDLE_SECONDS
        memory = memory_mib(host)

        before, master_before, began = cpu_seconds(host), cpu_seconds(master.host), time.monotonic()
        for _ in range(PINGS):
            ping_all(master, fleet)
        totals = {
            ("memory", "MiB"): memory,
            ("idle CPU", "%"): idle * 100,
            ("time to ping all", "ms"): (time.monotonic() - began) / PINGS * 1000,
            ("CPU per ping", "ms"): (cpu_seconds(host) - before) / PINGS * 1000,
            ("master's CPU per ping", "ms"): (cpu_seconds(master.host) - master_before)
            / PINGS
            * 1000,
        }
    return {key: total / size for key, total in totals.items()}


def measure(daemons: int, few: int, salt_minions: int) -> Iterator[Row]:
    small, stock = costs("holdfast", few), costs("salt", salt_minions)
    for key, cost in small.items():
        yield Row(f"{key[0]}, for each of {few}", key[1], [cost])
    for size in dict.fromkeys((salt_minions, daemons)):
        for key, cost in costs("holdfast", size).items():
            peers = {f"holdfast, {few}": [small[key]]}
            if size == salt_minions:
                peers[SALT] = [stock[key]]
            yield Row(f"{key[0]}, for each of {size}", key[1], [cost], peers, MOST_GROWTH)
