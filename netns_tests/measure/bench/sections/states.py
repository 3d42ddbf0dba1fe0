"""state.apply on a warm and on a cold worker, how long Python stays, and what it leaves."""

import math
import statistics
import time
from collections.abc import Iterator, Sequence

from netns_tests.harness import Lab, Master, Minion, wait_until
from netns_tests.measure.bench import (
    SALT,
    Row,
    cpu_seconds,
    memory_mib,
    minion_with_everything_on,
    progress,
    quiet_master,
    quiet_minion,
)

JOBS_A_SAMPLE = 3
# A job's process is still ending when its return arrives.
SETTLE_SECONDS = 0.5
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
# The arguments of state.apply for so many states. With none, it is a highstate.
ARGUMENTS: dict[int, list[str]] = {2: ["two"], 50: []}


def measure(repeats: int) -> Iterator[Row]:
    with Lab() as our_lab, Lab() as their_lab:
        master, their_master = (
            quiet_master(lab, files=FILES, pillar={"site": "east"}) for lab in (our_lab, their_lab)
        )
        minion = minion_with_everything_on(our_lab)
        their_minion = quiet_minion(their_lab, kind="salt")
        began = master.wait_start(minion).time
        stayed = python_leaves(minion) - began
        yield Row("Python stays after the start-up refresh", "s", [stayed], limit=5)

        their_master.wait_start(their_minion)
        their_master.wait_ping(their_minion)
        sides = ((master, minion), (their_master, their_minion))
        for side in sides:
            for count in ARGUMENTS:
                apply_states(*side, count)
        time.sleep(3)  # salt-minion's first mine.update

        progress("warm state.apply")
        times, cpu = warm_samples(sides, 2, repeats)
        yield Row("warm state.apply, 2 states", "ms", *times, max_ratio=1)
        yield Row("CPU per state.apply, 2 states", "ms", *cpu, max_ratio=2 / 3)
        times, cpu = warm_samples(sides, 50, repeats)
        name = "warm state.apply, 50 states"
        yield Row(name, "ms", *times, max_ratio=1, aim_ratio=2 / 3, chart=True)
        yield Row("CPU per state.apply, 50 states", "ms", *cpu, chart=True)

        progress("waiting for Python to leave")
        apply_states(master, minion, 50)
        began = time.monotonic()
        stayed = python_leaves(minion) - began
        yield Row("Python stays after the last job", "s", [stayed], limit=90)
        yield Row(
            "idle memory after a highstate (PSS)",
            "MiB",
            [memory_mib(minion.host)],
            {SALT: [memory_mib(their_minion.host)]},
            max_ratio=1 / 10,
            aim_ratio=1 / 15,
        )

        progress("cold state.apply")
        # The same cold start, without a minute's wait for each.
        minion.toml["worker"]["idle_time"] = 0
        mark = master.events.mark()
        minion.restart()
        master.wait_start(minion, since=mark)
        cold, usual = [], []
        for _ in range(repeats):
            assert math.isfinite(python_leaves(minion)), "the worker never became cold"
            cold.append(apply_states(master, minion, 2))
            time.sleep(SETTLE_SECONDS)
            usual.append(apply_states(their_master, their_minion, 2))
        yield Row("cold state.apply, 2 states", "ms", cold, {SALT: usual})
        extra = [sample - statistics.median(usual) for sample in cold]
        yield Row("what a cold start adds to salt-minion's", "ms", extra, limit=1000)


def python_leaves(minion: Minion) -> float:
    """The moment at which the daemon is the machine's only process."""
    try:
        wait_until(lambda: minion.host.pids() == [minion.pid], "Python to leave", timeout=100)
    except TimeoutError:
        return math.inf
    return time.monotonic()


def apply_states(master: Master, minion: Minion, count: int) -> float:
    """Milliseconds from publishing to the return."""
    began = time.monotonic()
    jid = master.publish(minion, "state.apply", *ARGUMENTS[count])
    returned = master.events.wait(f"salt/job/{jid}/ret/{minion}")
    assert returned.data["retcode"] == 0 and len(returned.data["return"]) == count, returned.data
    return (returned.time - began) * 1000


def warm(master: Master, minion: Minion, count: int) -> tuple[float, float]:
    """The median time of a few runs, and the minion's CPU for each, in milliseconds."""
    before = cpu_seconds(minion.host)
    times = []
    for _ in range(JOBS_A_SAMPLE):
        times.append(apply_states(master, minion, count))
        time.sleep(SETTLE_SECONDS)
    return statistics.median(times), (cpu_seconds(minion.host) - before) / JOBS_A_SAMPLE * 1000


def warm_samples(
    sides: Sequence[tuple[Master, Minion]], count: int, repeats: int
) -> list[tuple[list[float], dict[str, list[float]]]]:
    """Our samples and salt-minion's, for the time and then for the CPU."""
    pairs = [[warm(*side, count) for side in sides] for _ in range(repeats)]
    return [
        ([ours[column] for ours, _ in pairs], {SALT: [theirs[column] for _, theirs in pairs]})
        for column in (0, 1)
    ]
