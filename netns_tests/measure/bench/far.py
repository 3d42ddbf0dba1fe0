"""A highstate at the far end of a slow line: the sections `slow` and `satellite`.

salt-minion spends minutes waiting for the line, which leaves little to chance. So it has one sample
of each run, and makes both at once on two machines while holdfast takes its turns.
"""

import contextlib
import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from netns_tests.harness import Lab, Master, Minion, wait_until
from netns_tests.scenarios.ahead.support import formulas, written
from netns_tests.scenarios.saltext.support import QUIET, extended_master

from .meters import progress, quiet_master, quiet_minion, wait_idle
from .row import SALT, Row

STATES, FILES = 51, 150
LONGEST_SECONDS = 1500
IDLE_SECONDS = 5
SETTLE_SECONDS = 0.5  # the master caches a return after its event


class Sample(NamedTuple):
    seconds: float
    master_ms: float


class Side:
    """A master of its own, so that its CPU is one minion's doing."""

    def __init__(self, lab: Lab, kind: str, extended: bool = False) -> None:
        options = {"files": formulas(), "pillar": {"formula0": {"port": 8080}}}
        self.master: Master = (
            extended_master(lab, config=QUIET, **options)  # type: ignore[arg-type]
            if extended
            else quiet_master(lab, **options)  # type: ignore[arg-type]
        )
        self.minion: Minion = quiet_minion(lab, kind=kind, start=False)
        self.lab = lab
        self.idle_rate = 0.0

    def start(self) -> None:
        mark = self.master.events.mark()
        self.minion.start()
        self.master.wait_start(self.minion, mark)
        self.master.wait_ping(self.minion)

    def master_cpu(self) -> float:
        """Its processes live as long as it does, so their own clocks tell all."""
        seconds = 0.0
        for pid in self.master.pids():
            with contextlib.suppress(OSError):
                seconds += time.clock_gettime(~pid << 3 | 2)
        return seconds

    def highstate(self, *, first: bool) -> Sample:
        """From publishing to the return. What the master spends when idle is taken off."""
        if first:
            cache = self.minion.root / "var/cache/salt/minion"
            for path in (self.minion.root / "out", cache / "files", cache / "holdfast_ahead"):
                shutil.rmtree(path, ignore_errors=True)
        cpu, began = self.master_cpu(), time.monotonic()
        jid = self.master.publish(self.minion, "state.apply")
        tag = f"salt/job/{jid}/ret/{self.minion}"
        returned = self.master.events.wait(tag, timeout=LONGEST_SECONDS)
        time.sleep(SETTLE_SECONDS)
        cpu = self.master_cpu() - cpu - self.idle_rate * (time.monotonic() - began)
        states = returned.data["return"]
        assert returned.data["retcode"] == 0 and len(states) == STATES, returned.data
        assert all(bool(state["changes"]) == first for state in states.values())
        assert len(written(self.minion)) == FILES
        return Sample(returned.time - began, cpu * 1000)

    def cold_highstate(self) -> Sample:
        self.minion.stop()
        self.start()
        alone = [self.minion.pid]
        # Python leaves soon after a start, but only a minute after a job.
        wait_until(lambda: self.minion.host.pids() == alone, "Python to leave")
        return self.highstate(first=False)


def measure_on(round_trip: float, rate: float, repeats: int) -> Iterator[Row]:
    with contextlib.ExitStack() as stack:
        threads = stack.enter_context(ThreadPoolExecutor())
        labs = [stack.enter_context(Lab()) for _ in range(4)]
        fresh, used = Side(labs[0], "salt"), Side(labs[1], "salt")
        plain, extended = Side(labs[2], "holdfast"), Side(labs[3], "holdfast", extended=True)
        sides = (fresh, used, plain, extended)
        used.start()
        used.highstate(first=True)
        used.minion.stop()
        for side in sides:
            side.lab.slow_link(side.minion, round_trip, rate)
        list(threads.map(Side.start, sides))
        for side in sides:
            wait_idle(side.master.host)
        before = [side.master_cpu() for side in sides]
        time.sleep(IDLE_SECONDS)
        for side, cpu in zip(sides, before, strict=True):
            side.idle_rate = (side.master_cpu() - cpu) / IDLE_SECONDS

        progress("highstates")
        their_first = threads.submit(fresh.highstate, first=True)
        their_again = threads.submit(used.highstate, first=False)
        time.sleep(3)  # until they have loaded their modules, and only wait
        samples: dict[tuple[Side, str], list[Sample]] = {}
        for side in (plain, extended) * repeats:
            samples.setdefault((side, "cold"), [])
            samples.setdefault((side, "first"), []).append(side.highstate(first=True))
            samples.setdefault((side, "again"), []).append(side.highstate(first=False))
            samples[side, "cold"].append(side.cold_highstate())
        progress("waiting for salt-minion")
        theirs = {"first": their_first.result(), "again": their_again.result()}

    def seconds(name: str, side: Side, run: str, must: int, aim: int | None) -> Row:
        ours = [sample.seconds for sample in samples[side, run]]
        peers = {SALT: [theirs["first" if run == "first" else "again"].seconds]}
        aim_ratio = 1 / aim if aim else None
        return Row(name, "s", ours, peers, 1 / must, aim_ratio=aim_ratio, chart=bool(aim))

    line = f"{round_trip * 1000:.0f} ms"
    for side, master, musts, aims in (
        (plain, "unmodified master", (5, 3), (10, 5)),
        (extended, "with the extension", (10, 5), (25, 10)),
    ):
        yield seconds(f"unchanged highstate at {line}, {master}", side, "again", musts[0], aims[0])
        yield seconds(f"the same with no Python resident, {master}", side, "cold", musts[0], None)
        yield seconds(f"first highstate at {line}, {master}", side, "first", musts[1], aims[1])
        yield Row(
            f"the master's CPU for an unchanged highstate, {master}",
            "ms",
            [sample.master_ms for sample in samples[side, "again"]],
            {SALT: [theirs["again"].master_ms]},
            max_ratio=1,
            aim_ratio=1 / 10 if side is extended else None,
        )
