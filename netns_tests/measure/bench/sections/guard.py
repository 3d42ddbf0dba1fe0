"""What a guard adds to a harmless change, and how soon a machine that was cut off is back."""

import time
from collections.abc import Iterator

from netns_tests.harness import Lab, wait_until
from netns_tests.measure.bench import Row, progress, quiet_master, quiet_minion
from netns_tests.scenarios.trial.support import (
    OPEN,
    RULES,
    guard_command,
    install,
    start_guard,
    wall,
)

TIMEOUT = 10


def measure(repeats: int) -> Iterator[Row]:
    with Lab() as lab:
        master = quiet_master(lab)
        minion = quiet_minion(lab, release=None)
        minion.host.write(RULES, OPEN)
        master.wait_start(minion)

        def seconds(*command: object) -> float:
            began = time.monotonic()
            minion.host.run(*map(str, command))
            return time.monotonic() - began

        progress("a harmless change")
        added = []
        for _ in range(repeats):
            wait_until(lambda: not (minion.root / "run/holdfast/guard.sock").exists(), "no watcher")
            guarded = seconds(*guard_command(minion, "--file", RULES, "--", "true"))
            added.append((guarded - seconds("true")) * 1000)
        yield Row("a guard on a harmless change adds", "ms", added, limit=1000)

        progress("a firewall that drops everything")
        late = []
        for _ in range(repeats):
            script = install(minion, wall("tcp dport { 4505, 4506 }")) + " && echo walled"
            guard = start_guard(minion, script, timeout=TIMEOUT)
            guard.log.wait("walled")
            cut = time.monotonic()
            # Pings from before the undo would only wait in the master's socket.
            wait_until(lambda: minion.host.path(RULES).read_text() == OPEN, "the undo")
            late.append(master.wait_ping(minion).time - cut - TIMEOUT)
            assert guard.wait() == 4, guard.log.text()
        note = f"from the cut to an answered ping, less the timeout of {TIMEOUT} s"
        yield Row("a guarded machine is back, past its timeout", "s", late, limit=5, note=note)
