"""How things are measured, in the same way for both minions."""

import contextlib
import math
import os
import re
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from netns_tests.harness import DEFAULT_RELEASE, Host, Lab, Master, Minion, wait_until
from netns_tests.harness.process import all_pids, process_stat

_TICKS_A_SECOND = os.sysconf("SC_CLK_TCK")


def progress(text: str) -> None:
    print(f"  {text}", file=sys.stderr, flush=True)


def quiet_master(lab: Lab, name: str = "master", **options: Any) -> Master:
    """A master without the logging and the quick housekeeping that scenarios want."""
    config = {"log_level": "warning", "loop_interval": 60, **options.pop("config", {})}
    return lab.master(name, config=config, **options)


def quiet_minion(lab: Lab, name: str = "minion", **options: Any) -> Minion:
    """A started minion of either kind, with Salt's Python, at the default log level."""
    minion = lab.minion(name, **{"release": DEFAULT_RELEASE, **options, "start": False})
    minion.log_level = "warning"
    if options.get("start", True):
        minion.start()
    return minion


def minion_with_everything_on(lab: Lab) -> Minion:
    """holdfast, with the one periodic task that is off by default: the metrics file."""
    minion = quiet_minion(lab, toml={"metrics": {"file": "/holdfast.prom"}})
    wait_until((minion.root / "holdfast.prom").exists, "the metrics file")
    return minion


def cpu_seconds(host: Host) -> float:
    """User and system time of everything that runs or ran on a host. Only differences count.

    A process that ended is counted through whoever reaped it. For an orphan that is the run's
    init, whichever host it came from, so keep other hosts from leaving orphans meanwhile.
    """
    live = host.pids()
    stats = {pid: stat for pid in all_pids() if (stat := process_stat(pid))}
    zombies = [pid for pid, stat in stats.items() if stat[0] == "Z" and int(stat[1]) in live]
    own = 0.0
    for pid in live + zombies:
        # The process's CPU clock, as clock_getcpuclockid() makes it: exact, where stat has ticks.
        with contextlib.suppress(OSError):
            own += time.clock_gettime(~pid << 3 | 2)
    reapers = [stats[pid] for pid in [*live, *zombies, 1] if pid in stats]
    return own + sum(int(stat[13]) + int(stat[14]) for stat in reapers) / _TICKS_A_SECOND


def wait_idle(host: Host) -> None:
    """Until the work of starting is over: a master answers before all its workers are up."""

    def idle() -> bool:
        before = cpu_seconds(host)
        time.sleep(1)
        return cpu_seconds(host) - before < 0.05

    wait_until(idle, f"{host.name} to fall idle")


def memory_mib(host: Host, field: str = "Pss") -> float:
    """The sum of the smaps fields that match, over every process of a host."""
    kibibytes = 0
    for pid in host.pids():
        with contextlib.suppress(OSError):
            text = Path(f"/proc/{pid}/smaps_rollup").read_text()
            kibibytes += sum(map(int, re.findall(rf"^(?:{field}):\s+(\d+)", text, re.MULTILINE)))
    return kibibytes / 1024


def first_answers(
    master: Master,
    minions: Sequence[Minion],
    since: float,
    cap: float,
    on_answer: Callable[[Minion], None] = lambda _: None,
    spare_salt: bool = False,
) -> dict[str, float]:
    """Seconds from `since` until each minion's first answer to a ping that is published from now.

    Pings thin out as time passes: the error stays near 3%, and their cost low. `spare_salt` is
    for when jobs arrive but returns cannot leave. Each ping then leaves a process waiting on a
    salt-minion, so those get far fewer.
    """
    times = dict.fromkeys((minion.id for minion in minions), math.inf)
    waiting = {minion.id: minion for minion in minions}
    jids = set()
    salt_is_due = 0.0
    mark = master.events.mark()
    while waiting and (elapsed := time.monotonic() - since) < cap:
        if elapsed >= salt_is_due:
            targets = list(waiting)
            salt_is_due = elapsed + max(1, elapsed * 0.1) if spare_salt else 0
        else:
            targets = [minion.id for minion in waiting.values() if minion.kind != "salt"]
        if targets:
            jids.add(master.publish(targets, "test.ping", tgt_type="list"))
        time.sleep(min(max(elapsed * 0.03, 0.01), 1.0))
        heard = master.events.mark()
        for event in master.events.matching("salt/job/*/ret/*", mark):
            answer = event.data
            if answer["jid"] in jids and answer["return"] is True and answer["id"] in waiting:
                times[answer["id"]] = event.time - since
                on_answer(waiting.pop(answer["id"]))
        mark = heard
    return times
