"""state.apply on a warm and on a cold worker, how long Python stays, and what it leaves."""

import math
import statistics
import time
from collections.abc import Iterator, Mapping

from netns_tests.harness import Minion, wait_until
from netns_tests.measure.bench import SALT, Row, cpu_seconds, memory_mib, progress
from netns_tests.measure.bench.sides import (
    OURS,
    Samples,
    Side,
    compared,
    in_turns,
    start_all,
    three_sides,
)
from netns_tests.scenarios.ahead.support import formulas

JOBS_A_SAMPLE = 2
# A job's process is still ending when its return arrives.
SETTLE_SECONDS = 0.5
# Python outstays the run, as it does by default, but there is no minute to wait for each sample.
SHORT_IDLE_SECONDS = 2
FILES = {
    "motd.jinja": "{{ grains['id'] }} is in {{ pillar['site'] }}\n",
    "two.sls": """
motd:
  file.managed:
    - name: {{ opts['root_dir'] }}/motd
    - source: salt://motd.jinja
    - template: jinja
check:
  cmd.run:
    - name: test -s {{ opts['root_dir'] }}/motd
    - require: [motd]
""",
    "top.sls": "base: {'*': [fifty]}",
    "fifty.sls": """
{% for n in range(10) %}
{% set home = opts['root_dir'] ~ '/site' ~ n %}
{{ home }}:
  file.directory: [{mode: '0755'}]
{{ home }}/motd:
  file.managed: [{source: 'salt://motd.jinja'}, {template: jinja}]
{{ home }}/site:
  file.managed: [{contents_pillar: site}]
{{ home }}/current:
  file.symlink: [{target: {{ home }}/site}]
test -s {{ home }}/motd:
  cmd.run: [{require: [{{ home }}/motd]}]
{% endfor %}
""",
}
PILLAR = {"site": "east", "formula0": {"port": 8080}}
FORMULAS = 51  # the states that make their 150 files
# The arguments of state.apply for so many states. With none, it is a highstate.
ARGUMENTS: dict[int, list[str]] = {2: ["two"], 50: [], FORMULAS: []}


def measure(repeats: int) -> Iterator[Row]:
    with three_sides(files=formulas() | FILES, pillar=PILLAR) as sides:
        ours = sides[OURS]
        began = ours.master.wait_start(ours.minion).time
        stayed = python_leaves(ours.minion) - began
        yield Row("Python stays after the start-up refresh", "s", [stayed], limit=5)

        start_all(sides)
        for count in (2, 50):
            apply_everywhere(sides, count)
        time.sleep(3)  # salt-minion's first mine.update

        progress("warm state.apply")
        small_times, cpu = warm(sides, 2, repeats)
        yield compared("warm state.apply, 2 states", "ms", small_times, max_ratio=1)
        yield compared("CPU per state.apply, 2 states", "ms", cpu, max_ratio=2 / 3)
        times, cpu = warm(sides, 50, repeats)
        yield compared("warm state.apply, 50 states", "ms", times, max_ratio=1, aim_ratio=2 / 3)
        yield compared("CPU per state.apply, 50 states", "ms", cpu)

        progress("a highstate of 150 files")
        for side in sides.values():
            side.master.write_files({"top.sls": formulas()["top.sls"]})
        apply_everywhere(sides, FORMULAS)
        times, cpu = warm(sides, FORMULAS, repeats)
        targets = {"max_ratio": 1 / 2.5, "aim_ratio": 1 / 5, "chart": True}
        yield compared("warm highstate, 150 files", "ms", times, **targets)
        yield compared("CPU per warm highstate, 150 files", "ms", cpu, **targets)

        yield from leaving(sides)

        progress("cold state.apply")
        ours.minion.toml["worker"]["idle_time"] = SHORT_IDLE_SECONDS
        mark = ours.master.events.mark()
        ours.minion.restart()
        ours.master.wait_start(ours.minion, since=mark)
        # salt-minion is always resident, so its samples are the warm ones.
        cold_times, _ = cold(ours, 2, repeats)
        yield compared("cold state.apply, 2 states", "ms", {**small_times, OURS: cold_times})
        extra = [sample - statistics.median(small_times[SALT]) for sample in cold_times]
        yield Row("what a cold start adds to salt-minion's", "ms", extra, limit=1000)
        cold_times, cold_cpu = cold(ours, FORMULAS, repeats)
        targets = {"max_ratio": 1, "aim_ratio": 1 / 2}
        yield compared("cold highstate, 150 files", "ms", {**times, OURS: cold_times}, **targets)
        yield compared(
            "CPU per cold highstate, 150 files", "ms", {**cpu, OURS: cold_cpu}, **targets
        )


def leaving(sides: Mapping[str, Side]) -> Iterator[Row]:
    progress("waiting for Python to leave")
    apply_states(sides[OURS], FORMULAS)
    began = time.monotonic()
    stayed = python_leaves(sides[OURS].minion) - began
    yield Row("Python stays after the last job", "s", [stayed], limit=90)
    memory = {name: [memory_mib(side.minion.host)] for name, side in sides.items()}
    name = "idle memory after a highstate (PSS)"
    yield compared(name, "MiB", memory, max_ratio=1 / 10, aim_ratio=1 / 15)


def python_leaves(minion: Minion) -> float:
    """The moment at which the daemon is the machine's only process."""
    try:
        wait_until(lambda: minion.host.pids() == [minion.pid], "Python to leave", timeout=100)
    except TimeoutError:
        return math.inf
    return time.monotonic()


def returned_at(side: Side, jid: str, count: int) -> float:
    returned = side.master.events.wait(f"salt/job/{jid}/ret/{side.minion}")
    assert returned.data["retcode"] == 0 and len(returned.data["return"]) == count, returned.data
    return returned.time


def apply_everywhere(sides: Mapping[str, Side], count: int) -> None:
    """The first run, which makes the changes, and is not timed."""
    jids = [s.master.publish(s.minion, "state.apply", *ARGUMENTS[count]) for s in sides.values()]
    for side, jid in zip(sides.values(), jids, strict=True):
        returned_at(side, jid, count)
    time.sleep(SETTLE_SECONDS)


def apply_states(side: Side, count: int) -> float:
    """Milliseconds from publishing to the return."""
    began = time.monotonic()
    jid = side.master.publish(side.minion, "state.apply", *ARGUMENTS[count])
    return (returned_at(side, jid, count) - began) * 1000


def warm(sides: Mapping[str, Side], count: int, repeats: int) -> list[Samples]:
    """The time of a run and the minion's CPU for it, in milliseconds."""

    def sample(side: Side) -> tuple[float, float]:
        before = cpu_seconds(side.minion.host)
        times = []
        for _ in range(JOBS_A_SAMPLE):
            times.append(apply_states(side, count))
            time.sleep(SETTLE_SECONDS)
        cpu = cpu_seconds(side.minion.host) - before
        return statistics.median(times), cpu / JOBS_A_SAMPLE * 1000

    return in_turns(sides, repeats, sample)


def cold(side: Side, count: int, repeats: int) -> tuple[list[float], list[float]]:
    """The same from no Python to no Python: its start and its end are in the CPU."""
    times, cpu = [], []
    assert math.isfinite(python_leaves(side.minion)), "the worker never became cold"
    for _ in range(repeats):
        before = cpu_seconds(side.minion.host)
        times.append(apply_states(side, count))
        assert math.isfinite(python_leaves(side.minion)), "the worker never became cold"
        cpu.append((cpu_seconds(side.minion.host) - before) * 1000)
    return times, cpu
