"""Memory and CPU when idle, the cost and speed of small jobs, and restarting."""

import contextlib
import statistics
import time
from collections.abc import Iterator, Mapping

from netns_tests.harness import wait_until
from netns_tests.measure.bench import Row, cpu_seconds, first_answers, memory_mib, progress
from netns_tests.measure.bench.sides import OURS, Side, compared, in_turns, start_all, three_sides
from netns_tests.measure.bench.tap import Tap

# Long enough to hold each periodic task of either minion at least once.
IDLE_SECONDS = 75
JOBS_A_SAMPLE = 20
# A job's process is still ending when its return arrives.
SETTLE_SECONDS = 0.5


def measure(repeats: int) -> Iterator[Row]:
    with three_sides() as sides:
        start_all(sides)
        wait_until(lambda: len(sides[OURS].minion.host.pids()) == 1, "the start-up refresh to end")
        time.sleep(3)  # salt-minion's first mine.update

        yield from idle(sides, repeats)
        yield from small_jobs(sides, repeats)
        yield from round_trips(sides, repeats)
        yield from restarts(sides, repeats)


def idle(sides: Mapping[str, Side], repeats: int) -> Iterator[Row]:
    progress(f"idle for {IDLE_SECONDS} s")
    hosts = {name: side.minion.host for name, side in sides.items()}
    cpu: dict[str, list[float]] = {name: [] for name in hosts}
    proportional: dict[str, list[float]] = {name: [] for name in hosts}
    private: dict[str, list[float]] = {name: [] for name in hosts}
    window = IDLE_SECONDS / repeats
    for _ in range(repeats):
        before = {name: cpu_seconds(host) for name, host in hosts.items()}
        time.sleep(window)
        for name, host in hosts.items():
            cpu[name].append((cpu_seconds(host) - before[name]) / window * 100)
            proportional[name].append(memory_mib(host))
            private[name].append(memory_mib(host, "Private_Clean|Private_Dirty"))
    portable = "Portable build" in sides[OURS].minion.holdfast("--version").stdout
    must, aim = (1 / 15, 1 / 20) if portable else (1 / 10, 1 / 15)
    yield compared(
        "idle memory (PSS)", "MiB", proportional, max_ratio=must, aim_ratio=aim, chart=True
    )
    yield compared("idle memory (private)", "MiB", private)
    yield compared(
        "idle CPU",
        "%",
        cpu,
        max_ratio=1 / 50,
        aim_ratio=1 / 500,
        chart=True,
        # A median would leave out what happens once a minute.
        typical=statistics.fmean,
    )


def cpu_per_job(side: Side, expected: object, fun: str, *args: str) -> float:
    before = cpu_seconds(side.minion.host)
    for _ in range(JOBS_A_SAMPLE):
        answer = side.master.call(side.minion, fun, *args)
        assert answer == expected, answer
    time.sleep(SETTLE_SECONDS)
    return (cpu_seconds(side.minion.host) - before) / JOBS_A_SAMPLE * 1000


def small_jobs(sides: Mapping[str, Side], repeats: int) -> Iterator[Row]:
    progress("CPU per ping")
    (cpu,) = in_turns(sides, repeats, lambda side: [cpu_per_job(side, True, "test.ping")])
    yield compared("CPU per ping", "ms", cpu, max_ratio=1 / 50, aim_ratio=1 / 200, chart=True)
    progress("CPU per cmd.run")
    command = ("cmd.run", "echo hello")
    (cpu,) = in_turns(sides, repeats, lambda side: [cpu_per_job(side, "hello", *command)])
    yield compared("CPU per cmd.run", "ms", cpu, max_ratio=1 / 10, aim_ratio=1 / 30, chart=True)


def timed_pings(side: Side) -> tuple[float, float, float]:
    """The median round trip, and the medians of the minion's and the master's shares of it."""
    trips = []
    with contextlib.closing(Tap(side.minion.host)) as tap:
        for _ in range(JOBS_A_SAMPLE):
            began = time.monotonic()
            jid = side.master.publish(side.minion, "test.ping")
            whole = side.master.events.wait(f"salt/job/{jid}/ret/*").time - began
            held = tap.seconds_held()
            trips.append((whole, held, whole - held))
            time.sleep(0.05)
    whole, held, rest = (statistics.median(column) * 1000 for column in zip(*trips, strict=True))
    return whole, held, rest


def round_trips(sides: Mapping[str, Side], repeats: int) -> Iterator[Row]:
    progress("ping round trip")
    whole, held, rest = in_turns(sides, repeats, timed_pings)
    yield compared("ping round trip", "ms", whole, max_ratio=1 / 4, chart=True)
    yield compared("the minion's share of it", "ms", held, aim_limit=1)
    yield compared("the master's share of it", "ms", rest)


def timed_restart(side: Side) -> tuple[float, float]:
    """Milliseconds from SIGTERM to the exit, and from the next start to the first answer."""
    began = time.monotonic()
    side.minion.stop()
    stopping = time.monotonic() - began
    mark = side.master.events.mark()
    began = time.monotonic()
    side.minion.start()
    starting = first_answers(side.master, [side.minion], began, cap=60)[side.minion.id]
    side.master.wait_start(side.minion, since=mark)
    time.sleep(SETTLE_SECONDS)
    return stopping * 1000, starting * 1000


def restarts(sides: Mapping[str, Side], repeats: int) -> Iterator[Row]:
    progress("restarts")
    stopping, starting = in_turns(sides, repeats, timed_restart)
    name = "restart to first answer"
    yield compared(name, "ms", starting, max_ratio=1 / 5, aim_ratio=1 / 20, chart=True)
    yield compared("SIGTERM to exit", "ms", stopping, limit=2000)
