"""Orchestration: how soon a wait ends, what waiting costs, and the journal under load."""

import datetime
import time
from collections.abc import Iterator
from typing import Any

from netns_tests.bench import Row, cpu_seconds, progress
from netns_tests.harness import Lab, Master, salt_program
from netns_tests.saltext.orchestrating import Background, received, returned, sls, started, waits_of
from netns_tests.saltext.support import QUIET, connected_agent, extended_master

WAITS = 100
IDLE_SECONDS = 2.0
EVENTS_A_SECOND = 2000
BURST_SECONDS = 4
JOURNAL_MIB = 2

# Run by the master's Python. Its last event is the one that a wait is waiting for.
_BURST = f"""
import sys, time, salt.config, salt.utils.event
opts = salt.config.master_config(sys.argv[1])
with salt.utils.event.get_master_event(opts, opts["sock_dir"], listen=False) as bus:
    bus.fire_event({{"time": time.time()}}, "burst/begin")
    began = time.monotonic()
    for number in range({EVENTS_A_SECOND * BURST_SECONDS}):
        bus.fire_event({{"text": "x" * 300}}, f"noise/{{number}}")
        time.sleep(max(began + number / {EVENTS_A_SECOND} - time.monotonic(), 0))
    bus.fire_event({{}}, "burst/end")
    time.sleep(0.5)
"""


def measure(repeats: int) -> Iterator[Row]:
    with Lab() as lab:
        journal = {"journal": {"max_bytes": JOURNAL_MIB << 20}}
        master = extended_master(lab, holdfast=journal, config=QUIET)
        connected_agent(lab, master, "web")
        yield Row("event to the end of its wait", "ms", _latencies(master, repeats), limit=100)
        yield _three_steps(master)
        yield from _burst(master)
        yield _many_waits(master)


def _end_of(result: dict[str, Any]) -> float:
    """When a state ended, by Salt's own account of it."""
    now = datetime.datetime.now()
    start = datetime.datetime.combine(now, datetime.time.fromisoformat(result["start_time"]))
    start -= datetime.timedelta(days=start > now)
    assert result["result"], result
    return float(start.timestamp() + result["duration"] / 1000)


def _latencies(master: Master, repeats: int) -> list[float]:
    progress("the end of a wait")
    run = Background(master, sls({f"w{n}": received(f"go/{n}") for n in range(repeats)}))
    fired = []
    for number in range(repeats):
        waits_of(master)
        time.sleep(0.2)
        fired.append(time.time())
        master.fire(f"go/{number}", {})
        time.sleep(0.2)
    results = run.results()
    return [(_end_of(results[f"w{n}"]) - fired[n]) * 1000 for n in range(repeats)]


def _three_steps(master: Master) -> Row:
    progress("three steps of 5 s")
    states = {f"job{n}": started("web", "sleep 5") for n in range(3)}
    states |= {f"wait{n}": returned(f"job{n}") for n in range(3)}
    began = time.monotonic()
    results = Background(master, sls(states)).results()
    seconds = time.monotonic() - began
    assert all(result["result"] for result in results.values()), results
    return Row("an orchestration of three 5 s steps", "s", [seconds], limit=7)


def _burst(master: Master) -> Iterator[Row]:
    progress(f"{EVENTS_A_SECOND} events a second")
    run = Background(master, sls({"w": received("burst/end")}))
    waits_of(master)
    mark = master.events.mark()
    master.host.run(salt_program("python"), "-c", _BURST, master.config_dir / "master")
    seconds = _end_of(run.results()["w"]) - master.events.wait("burst/begin", mark).data["time"]
    yield Row(
        f"the journal's lag after {BURST_SECONDS} s at {EVENTS_A_SECOND:,} events a second",
        "ms",
        [max(seconds - BURST_SECONDS, 0) * 1000],
        limit=250,
        note="includes any lag of the sender and of Salt's bus",
    )
    size = master.runner("holdfast.status")["journal"]["bytes"] / (1 << 20)
    yield Row("the journal's size after that", "MiB", [size], limit=JOURNAL_MIB)


def _many_waits(master: Master) -> Row:
    progress(f"{WAITS} waits at once")

    def cpu_percent() -> float:
        before = cpu_seconds(master.host)
        time.sleep(IDLE_SECONDS)
        return (cpu_seconds(master.host) - before) / IDLE_SECONDS * 100

    idle = cpu_percent()
    run = Background(
        master, sls({f"w{n}": received("all/go", parallel=True) for n in range(WAITS)})
    )
    waits_of(master, WAITS)
    busy = cpu_percent()
    master.fire("all/go", {})
    assert all(result["result"] for result in run.results().values())
    return Row(
        f"the master's CPU with {WAITS} parallel waits",
        "%",
        [busy],
        {"with none": [idle]},
        limit=5,
        note="includes Salt's own polling of its parallel states",
    )
