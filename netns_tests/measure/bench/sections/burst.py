"""The CPU time of a burst of 1,000 commands."""

import time
from collections.abc import Iterator

from netns_tests.harness import Lab
from netns_tests.measure.bench import SALT, Row, cpu_seconds, progress, quiet_master, quiet_minion

BURST = 1_000
# salt-minion forks for each job without limit, and a whole burst would exhaust a small machine.
SALT_WAVE = 25


def measure(_repeats: int) -> Iterator[Row]:
    """One sample: it is a sum over a thousand jobs already."""
    yield Row(
        "CPU for a burst of 1,000 cmd.run",
        "s",
        [burst("holdfast", BURST)],
        {SALT: [burst("salt", SALT_WAVE)]},
        max_ratio=1 / 10,
        note=f"salt-minion gets them {SALT_WAVE} at a time",
    )


def burst(kind: str, wave: int) -> float:
    progress(f"a burst of {BURST:,} commands to {kind}")
    with Lab() as lab:
        master = quiet_master(lab)
        minion = quiet_minion(lab, kind=kind)
        master.wait_start(minion)
        assert master.call(minion, "cmd.run", "echo hello") == "hello"
        time.sleep(2)  # What either does once after its start.
        before = cpu_seconds(minion.host)
        for _ in range(BURST // wave):
            mark = master.events.mark()
            for _ in range(wave):
                master.publish(minion, "cmd.run", "echo hello")
            master.events.wait(
                "salt/job/*/ret/*", mark, lambda data: data["return"] == "hello", wave, timeout=600
            )
        time.sleep(0.5)  # A job's process is still ending when its return arrives.
        return cpu_seconds(minion.host) - before
