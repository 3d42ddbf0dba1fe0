"""Memory and CPU when idle, the cost and speed of small jobs, and restarting."""

import contextlib
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from netns_tests.harness import Lab, Master, Minion, wait_until
from netns_tests.measure.bench import (
    SALT,
    Row,
    cpu_seconds,
    first_answers,
    memory_mib,
    minion_with_everything_on,
    progress,
    quiet_master,
    quiet_minion,
)
from netns_tests.measure.bench.tap import Tap

# Long enough to hold each periodic task of either minion at least once.
IDLE_SECONDS = 75
JOBS_A_SAMPLE = 20
# A job's process is still ending when its return arrives.
SETTLE_SECONDS = 0.5

# Our figures and theirs from one repeat.
Pair = tuple[Sequence[float], Sequence[float]]


@dataclass
class Side:
    """Each minion has a master of its own, so that neither is sent the other's jobs."""

    master: Master
    minion: Minion


def measure(repeats: int) -> Iterator[Row]:
    with Lab() as our_lab, Lab() as their_lab:
        ours = Side(quiet_master(our_lab), minion_with_everything_on(our_lab))
        theirs = Side(quiet_master(their_lab), quiet_minion(their_lab, kind="salt"))
        for side in (ours, theirs):
            side.master.wait_start(side.minion)
            side.master.wait_ping(side.minion)
        wait_until(lambda: len(ours.minion.host.pids()) == 1, "the start-up refresh to end")
        time.sleep(3)  # salt-minion's first mine.update

        yield from idle(ours, theirs, repeats)

        def compare(name: str, sample: Callable[[Side], float], must: float, aim: float) -> Row:
            progress(name)
            pairs = [(sample(ours), sample(theirs)) for _ in range(repeats)]
            our_samples, their_samples = zip(*pairs, strict=True)
            peers = {SALT: their_samples}
            return Row(name, "ms", our_samples, peers, must, aim_ratio=aim, chart=True)

        yield compare("CPU per ping", cpu_per_ping, 1 / 50, 1 / 200)
        yield compare("CPU per cmd.run", cpu_per_command, 1 / 10, 1 / 30)
        yield from round_trips(ours, theirs, repeats)
        yield from restarts(ours, theirs, repeats)


def idle(ours: Side, theirs: Side, repeats: int) -> Iterator[Row]:
    progress(f"idle for {IDLE_SECONDS} s")
    hosts = (ours.minion.host, theirs.minion.host)
    cpu: list[list[float]] = [[], []]
    proportional: list[list[float]] = [[], []]
    private: list[list[float]] = [[], []]
    window = IDLE_SECONDS / repeats
    for _ in range(repeats):
        before = [cpu_seconds(host) for host in hosts]
        time.sleep(window)
        for index, host in enumerate(hosts):
            cpu[index].append((cpu_seconds(host) - before[index]) / window * 100)
            proportional[index].append(memory_mib(host))
            private[index].append(memory_mib(host, "Private_Clean|Private_Dirty"))
    yield Row(
        "idle memory (PSS)",
        "MiB",
        proportional[0],
        {SALT: proportional[1]},
        max_ratio=1 / 10,
        aim_ratio=1 / 15,
        chart=True,
    )
    yield Row("idle memory (private)", "MiB", private[0], {SALT: private[1]})
    yield Row(
        "idle CPU",
        "%",
        cpu[0],
        {SALT: cpu[1]},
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


def cpu_per_ping(side: Side) -> float:
    return cpu_per_job(side, True, "test.ping")


def cpu_per_command(side: Side) -> float:
    return cpu_per_job(side, "hello", "cmd.run", "echo hello")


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


def column_row(name: str, pairs: Sequence[Pair], column: int, **options: Any) -> Row:
    ours, theirs = ([pair[side][column] for pair in pairs] for side in (0, 1))
    return Row(name, "ms", ours, {SALT: theirs}, **options)


def round_trips(ours: Side, theirs: Side, repeats: int) -> Iterator[Row]:
    progress("ping round trip")
    pairs = [(timed_pings(ours), timed_pings(theirs)) for _ in range(repeats)]
    yield column_row("ping round trip", pairs, 0, max_ratio=1 / 4, chart=True)
    yield column_row("the minion's share of it", pairs, 1, aim_limit=1)
    yield column_row("the master's share of it", pairs, 2)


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


def restarts(ours: Side, theirs: Side, repeats: int) -> Iterator[Row]:
    progress("restarts")
    pairs = [(timed_restart(ours), timed_restart(theirs)) for _ in range(repeats)]
    name = "restart to first answer"
    yield column_row(name, pairs, 1, max_ratio=1 / 5, aim_ratio=1 / 20, chart=True)
    yield column_row("SIGTERM to exit", pairs, 0, limit=2000)
