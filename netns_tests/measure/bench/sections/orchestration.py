"""Orchestration: how soon a wait ends, what waiting costs, and the journal under load."""

import datetime
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from netns_tests.harness import Lab, Master, salt_program, wait_until
from netns_tests.harness.process import process_title
from netns_tests.measure.bench import Row, cpu_seconds, progress, wait_idle
from netns_tests.scenarios.saltext.orchestrating import (
    Background,
    received,
    returned,
    sls,
    started,
    waits_of,
)
from netns_tests.scenarios.saltext.support import (
    QUIET,
    connected_agent,
    extended_master,
    extension_pids,
)

STOCK = "stock Salt"
WAITS = 100
IDLE_SECONDS = 15.0  # in this time every wait looks again once, unasked
EVENTS_A_SECOND = 2000
BURST_SECONDS = 4
EVENTS = EVENTS_A_SECOND * BURST_SECONDS
JOURNAL_MIB = 2

# Run by the master's Python. It writes to the bus's socket itself: Salt's client starts a thread
# for each event, and one of them cannot keep up this rate.
_BURST = f"""
import datetime, socket, sys, time, salt.transport.frame, salt.utils.event
bus = socket.socket(socket.AF_UNIX)
bus.connect(sys.argv[1])
def fire(tag, **data):
    data["_stamp"] = datetime.datetime.now(datetime.timezone.utc).isoformat()
    event = salt.utils.event.SaltEvent.pack(tag, data)
    bus.sendall(salt.transport.frame.frame_msg_ipc(event, raw_body=True))
began, clock = time.monotonic(), time.time()
for number in range({EVENTS}):
    fire(f"noise/{{number}}", text="x" * 300)
    if number % 10 == 0:
        time.sleep(max(began + number / {EVENTS_A_SECOND} - time.monotonic(), 0))
fire("burst/end", due=clock + {BURST_SECONDS}, due_monotonic=began + {BURST_SECONDS})
time.sleep(0.5)
"""


def measure(repeats: int) -> Iterator[Row]:
    with Lab() as lab:
        journal = {"journal": {"max_bytes": JOURNAL_MIB << 20}}
        master = extended_master(lab, holdfast=journal, config=QUIET)
        connected_agent(lab, master, "web", exact_id=True)
        wait_idle(master.host)
        yield Row("event to the end of its wait", "ms", _latencies(master, repeats), limit=100)
        yield _three_steps(master, repeats)
        yield from _burst(master)
        yield from _many_waits(master)


def _cpu_of(pids: Sequence[int]) -> float:
    """Seconds, by the clocks that clock_getcpuclockid() would name."""
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def _titled(master: Master, title: str) -> list[int]:
    return [pid for pid in master.host.pids() if title in process_title(pid)]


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


def _three_steps(master: Master, repeats: int) -> Row:
    progress("three steps of 5 s")

    def seconds(states: Mapping[str, Any]) -> float:
        began = time.monotonic()
        results = Background(master, sls(states)).results()
        assert all(result["result"] for result in results.values()), results
        return time.monotonic() - began

    states = {f"job{n}": started("web", "sleep 5") for n in range(3)}
    states |= {f"wait{n}": returned(f"job{n}") for n in range(3)}
    one = {"job": {"salt.function": {"name": "cmd.run", "tgt": "web", "arg": ["sleep 5"]}}}
    return Row(
        "an orchestration of three 5 s steps",
        "s",
        [seconds(states) for _ in range(repeats)],
        {STOCK: [seconds(one) for _ in range(repeats)]},
        limit=7,
        note=f"{STOCK} runs just one such step, as salt.function",
    )


def _burst(master: Master) -> Iterator[Row]:
    progress(f"{EVENTS_A_SECOND} events a second")
    run = Background(master, sls({"w": received("burst/end")}))
    waits_of(master)
    sides = (extension_pids(master), _titled(master, "EventPublisher"))
    before = [_cpu_of(pids) for pids in sides]
    master.host.run(salt_program("python"), "-c", _BURST, master.root / "run/master_event_pull.ipc")
    ended = _end_of(run.results()["w"])
    ours, salts = ((_cpu_of(p) - cpu) / EVENTS * 1e6 for p, cpu in zip(sides, before, strict=True))
    last = master.events.wait("burst/end")
    yield Row(
        f"the journal's lag after {BURST_SECONDS} s at {EVENTS_A_SECOND:,} events a second",
        "ms",
        [max(ended - last.data["due"], 0) * 1000],
        {STOCK: [max(last.time - last.data["due_monotonic"], 0) * 1000]},
        limit=250,
        note=f"includes that of Salt's bus; {STOCK} is a subscriber that stores nothing",
    )
    yield Row(
        "CPU for each of those events",
        "µs",
        [ours],
        {STOCK: [salts]},
        note=f"the extension's processes; {STOCK} is the master's event publisher",
    )
    size = master.runner("holdfast.status")["journal"]["bytes"] / (1 << 20)
    yield Row("the journal's size after that", "MiB", [size], limit=JOURNAL_MIB)


def _many_waits(master: Master) -> Iterator[Row]:
    progress(f"{WAITS} waits at once")

    def percentages(pids: Sequence[int]) -> tuple[float, float]:
        """Of those processes, and of the whole master."""
        some, whole = _cpu_of(pids), cpu_seconds(master.host)
        time.sleep(IDLE_SECONDS)
        scale = 100 / IDLE_SECONDS
        return (_cpu_of(pids) - some) * scale, (cpu_seconds(master.host) - whole) * scale

    def waiting_processes() -> list[int]:
        wait_until(lambda: len(_titled(master, "ParallelState")) == WAITS, "the parallel states")
        wait_until(lambda: _is_quiet(_titled(master, "ParallelState")), "them to settle")
        return _titled(master, "ParallelState")

    engine = extension_pids(master)
    run = Background(
        master, sls({f"w{n}": received("all/go", parallel=True) for n in range(WAITS)})
    )
    waits_of(master, WAITS)
    ours, whole = percentages(engine + waiting_processes())
    master.fire("all/go", {})
    assert all(result["result"] for result in run.results().values())

    # They sleep until the lab is taken down.
    sleep = {"test.sleep": [{"length": 3600}], "parallel": True}
    Background(master, sls({f"s{n}": {"module.run": sleep} for n in range(WAITS)}))
    _, stock = percentages(waiting_processes())
    yield Row(f"CPU of {WAITS} parallel waits and the extension", "%", [ours], limit=1)
    yield Row(
        "the whole master's CPU meanwhile",
        "%",
        [whole],
        {STOCK: [stock]},
        note=f"Salt polls each parallel state every 10 ms; {STOCK} has {WAITS} that only sleep",
    )


def _is_quiet(pids: Sequence[int]) -> bool:
    before = _cpu_of(pids)
    time.sleep(1)
    return _cpu_of(pids) - before < 0.05
