"""The whole fleet loses its master at once. Each time it must return, at one sign-in a minion."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from netns_tests.harness import Fault, Lab, Master, Minion, wait_until
from netns_tests.measure.bench import (
    Row,
    cpu_seconds,
    progress,
    quiet_master,
    quiet_minion,
    wait_idle,
)
from netns_tests.scenarios.saltext.support import QUIET, extended_master

NAME = "salt.example.test"
WORKERS = 5
MOST_SIGN_INS_EACH = 1.25
MOST_OF_OWN_WORK = 1.5
# From this size on, the time in which a minion finds out counts against these storms' ratio too.
LARGE = 1000
STRICT = ("restart", "key rotation", "failover")
# The longest that a single minion needs to find a master gone, or back.
SECONDS_TO_NOTICE = 10
# Sign-ins that are still queued, or that come in waves, show in this time.
AFTERMATH_SECONDS = 5
DEADLINE = 900


def hear_from_all(master: Master, minions: Sequence[Minion], tag: str, since: int) -> float:
    """When the last of them was first heard. `{}` in the tag stands for the id."""
    # Each event is looked at once: this shares the processor with what it measures.
    due = {tag.format(minion) for minion in minions}
    last, deadline = 0.0, time.monotonic() + DEADLINE
    while due:
        assert time.monotonic() < deadline, f"{len(due)} were not heard, such as {min(due)}"
        time.sleep(0.05)
        until = master.events.mark()
        for event in master.events.matching(tag.format("*"), since):
            if event.tag in due:
                due.remove(event.tag)
                last = event.time
        since = until
    return last


def ping_all(master: Master, minions: Sequence[Minion]) -> float:
    """One ping for all. Returns when the last answer came."""
    mark = master.events.mark()
    jid = master.publish([minion.id for minion in minions], "test.ping", tgt_type="list")
    return hear_from_all(master, minions, f"salt/job/{jid}/ret/{{}}", mark)


@dataclass(frozen=True)
class Storm:
    name: str
    master: Master  # the one that the fleet ends up on
    cause: Callable[[], object]
    losses: int  # of its connection, that each minion has to suffer
    timed: bool = True
    # Without a new connection there is no start event, and a ping tells who is back.
    reconnects: bool = True


def daemons_cpu(fleet: Sequence[Minion]) -> float:
    # Each process's CPU clock, as clock_getcpuclockid() makes it.
    return sum(time.clock_gettime(~minion.pid << 3 | 2) for minion in fleet if minion.running)


def weather(storm: Storm, fleet: Sequence[Minion]) -> Iterator[Row]:
    name, master = storm.name, storm.master
    progress(name)
    logs = [minion.log.mark() for minion in fleet]
    mark = master.events.mark()
    # A new key is noticed only at the next job, which is when its storm begins.
    if not storm.reconnects:
        storm.cause()
    cpu, ours, began = cpu_seconds(master.host), daemons_cpu(fleet), time.monotonic()
    if storm.reconnects:
        storm.cause()
        # It follows the pillar, so nothing that the storm asks of the master is left out.
        back = hear_from_all(master, fleet, "salt/minion/{}/start", mark)
    else:
        back = ping_all(master, fleet)
    cpu, ours = cpu_seconds(master.host) - cpu, daemons_cpu(fleet) - ours
    cores = len(os.sched_getaffinity(0))
    own_work = cpu / min(WORKERS, cores)
    # No policy can be quicker than this on a machine that the daemons share with their master.
    all_work = max(own_work, (cpu + ours) / cores)

    ping_all(master, fleet)
    time.sleep(AFTERMATH_SECONDS)
    sign_ins = len(master.events.matching("salt/auth", mark))
    alarms = [event.tag for event in master.events.matching("holdfast/minion/*/down", mark)]
    for minion, since in zip(fleet, logs, strict=True):
        alarms += minion.log.lines("Disconnected from master", since)[storm.losses :]
        alarms += minion.log.lines("cannot fetch pillar", since)

    strict = storm.name in STRICT and len(fleet) >= LARGE
    lenient = storm.timed and not strict
    yield Row(
        f"{name}: all are back after",
        "s",
        [back - began],
        {"the master's own work": [own_work], "with the daemons' work": [all_work]},
        max_ratio=MOST_OF_OWN_WORK if strict else None,
        limit=own_work * MOST_OF_OWN_WORK + SECONDS_TO_NOTICE if lenient else None,
    )
    yield Row(f"{name}: sign-ins a minion", "", [sign_ins / len(fleet)], limit=MOST_SIGN_INS_EACH)
    yield Row(f"{name}: false alarms", "", [len(alarms)], limit=0, note="".join(alarms[:1]))


def cut_off_a_tenth(lab: Lab, master: Master, fleet: Sequence[Minion]) -> Iterator[Row]:
    def shown(state: str) -> set[str]:
        time.sleep(1)
        return set(master.runner("holdfast.minions", state=state))

    progress("cutting off a tenth")
    everyone, lost = {minion.id for minion in fleet}, fleet[::10]
    wait_until(lambda: shown("up") == everyone, "the view to show all as up")
    mark = master.events.mark()
    faults = [lab.blackhole(minion) for minion in lost]
    for fault in faults:
        fault.wait_hit()
    hear_from_all(master, lost, "holdfast/minion/{}/down", mark)
    seconds = [
        master.events.wait(f"holdfast/minion/{minion}/down", mark).time - fault.began
        for minion, fault in zip(lost, faults, strict=True)
    ]
    yield Row("a tenth is cut off: each shows as down after", "s", seconds, limit=60)

    time.sleep(AFTERMATH_SECONDS)
    gone = {minion.id for minion in lost}
    wrong = (shown("down") ^ gone) | (shown("up") ^ (everyone - gone))
    note = ", ".join(sorted(wrong)[:5])
    yield Row("a tenth is cut off: minions shown wrongly", "", [len(wrong)], limit=0, note=note)


def measure(size: int, extension: bool) -> Iterator[Row]:
    with Lab() as lab:
        make: Callable[..., Master] = extended_master if extension else quiet_master
        usual = {**QUIET, "worker_threads": WORKERS}
        first = make(lab, "first", config=usual | {"loop_interval": 1})
        second = make(lab, "second", config=usual, start=False)
        dns = lab.dns(ttl=300)
        dns.set(NAME, first.address)
        config = {"master": [NAME, second.address], "master_type": "failover"}
        options = {"config": config | {"master_failback": True}, "release": None, "start": False}
        progress(f"making {size} machines")
        fleet = [quiet_minion(lab, f"minion{n}", **options) for n in range(size)]
        faults: list[Fault] = []

        def start_all() -> None:
            for minion in fleet:
                minion.start()

        def cut_off() -> None:
            faults.append(lab.blackhole(first))
            faults[0].wait_hit()

        wait_idle(first.host)
        # Its time is mostly that of starting so many programs on one machine.
        yield from weather(Storm("start", first, start_all, losses=0, timed=False), fleet)
        logs = [minion.log.mark() for minion in fleet]
        first.stop()
        for minion, since in zip(fleet, logs, strict=True):
            minion.log.wait("Disconnected from master", since)
        for storm in (
            Storm("restart", first, first.start, losses=0),
            Storm("key rotation", first, first.rotate_key, losses=0, reconnects=False),
            Storm("move", first, lambda: dns.set(NAME, first.renumber()), losses=1),
        ):
            yield from weather(storm, fleet)

        second.start()
        wait_idle(second.host)
        yield from weather(Storm("failover", second, cut_off, losses=1), fleet)
        yield from weather(Storm("failback", first, faults[0].heal, losses=0), fleet)
        wait_until(lambda: not second.host.connections(), "the second master to be left alone")
        if extension:
            yield from cut_off_a_tenth(lab, first, fleet)
