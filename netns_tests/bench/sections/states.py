"""state.apply on a warm and on a cold worker, and how long Python stays resident."""

import math
import statistics
import time
from collections.abc import Iterator

from netns_tests.bench import SALT, Row, cpu_seconds, progress, quiet_master, quiet_minion
from netns_tests.harness import Lab, Master, Minion, wait_until

JOBS_A_SAMPLE = 5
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
}


def measure(repeats: int) -> Iterator[Row]:
    with Lab() as our_lab, Lab() as their_lab:
        master, their_master = (
            quiet_master(lab, files=FILES, pillar={"site": "east"}) for lab in (our_lab, their_lab)
        )
        minion, their_minion = quiet_minion(our_lab), quiet_minion(their_lab, kind="salt")
        began = master.wait_start(minion).time
        stayed = python_leaves(minion) - began
        yield Row("Python stays after the start-up refresh", "s", [stayed], limit=5)

        their_master.wait_start(their_minion)
        their_master.wait_ping(their_minion)
        sides = ((master, minion), (their_master, their_minion))
        for side in sides:
            apply_states(*side)
        time.sleep(3)  # salt-minion's first mine.update

        progress("warm state.apply")
        ours, theirs = zip(*([warm(*side) for side in sides] for _ in range(repeats)), strict=True)
        for column, name, ratio in ((0, "warm state.apply", 1), (1, "CPU per state.apply", 2 / 3)):
            peers = {SALT: [sample[column] for sample in theirs]}
            yield Row(name, "ms", [sample[column] for sample in ours], peers, ratio, chart=True)

        progress("waiting for Python to leave")
        apply_states(master, minion)
        began = time.monotonic()
        stayed = python_leaves(minion) - began
        yield Row("Python stays after the last job", "s", [stayed], limit=90)

        progress("cold state.apply")
        # The same cold start, without a minute's wait for each.
        minion.toml["worker"]["idle_time"] = 0
        mark = master.events.mark()
        minion.restart()
        master.wait_start(minion, since=mark)
        cold, usual = [], []
        for _ in range(repeats):
            assert math.isfinite(python_leaves(minion)), "the worker never became cold"
            cold.append(apply_states(master, minion))
            time.sleep(SETTLE_SECONDS)
            usual.append(apply_states(their_master, their_minion))
        yield Row("cold state.apply", "ms", cold, {SALT: usual})
        extra = [sample - statistics.median(usual) for sample in cold]
        yield Row("what a cold start adds to salt-minion's", "ms", extra, limit=1000)


def python_leaves(minion: Minion) -> float:
    """The moment at which the daemon is the machine's only process."""
    try:
        wait_until(lambda: minion.host.pids() == [minion.pid], "Python to leave", timeout=100)
    except TimeoutError:
        return math.inf
    return time.monotonic()


def apply_states(master: Master, minion: Minion) -> float:
    """Milliseconds from publishing to the return."""
    began = time.monotonic()
    jid = master.publish(minion, "state.apply", "two")
    returned = master.events.wait(f"salt/job/{jid}/ret/{minion}")
    assert returned.data["retcode"] == 0 and len(returned.data["return"]) == 2, returned.data
    return (returned.time - began) * 1000


def warm(master: Master, minion: Minion) -> tuple[float, float]:
    """The median time of a few runs, and the minion's CPU for each, in milliseconds."""
    before = cpu_seconds(minion.host)
    times = []
    for _ in range(JOBS_A_SAMPLE):
        times.append(apply_states(master, minion))
        time.sleep(SETTLE_SECONDS)
    return statistics.median(times), (cpu_seconds(minion.host) - before) / JOBS_A_SAMPLE * 1000
