"""The whole fleet loses its master at once. Each time it must return, at one sign-in a minion."""

import time
from collections.abc import Callable, Iterator, Sequence

from netns_tests.harness import Fault, Lab, Master, Minion, wait_until
from netns_tests.measure.bench import (
    Row,
    cpu_seconds,
    progress,
    quiet_master,
    quiet_minion,
    wait_idle,
)

NAME = "salt.example.test"
MOST_SIGN_INS_EACH = 1.25
# Sign-ins that are still queued, or that come in waves, show in this time.
AFTERMATH_SECONDS = 5
DEADLINE = 600


def hear_from_all(master: Master, minions: Sequence[Minion], tag: str, since: int) -> float:
    """When the last of them was first heard. `{}` in the tag stands for the id."""
    heard = [master.events.wait(tag.format(minion), since, timeout=DEADLINE) for minion in minions]
    return max(event.time for event in heard)


def ping_all(master: Master, minions: Sequence[Minion]) -> float:
    """One ping for all. Returns when the last answer came."""
    mark = master.events.mark()
    jid = master.publish([minion.id for minion in minions], "test.ping", tgt_type="list")
    return hear_from_all(master, minions, f"salt/job/{jid}/ret/{{}}", mark)


def storm(
    name: str, master: Master, fleet: Sequence[Minion], cause: Callable[[], object], hello: bool
) -> Iterator[Row]:
    """`master` is the one that the fleet ends up on. Without a gap, minions say no `hello`."""
    progress(name)
    mark, cpu, began = master.events.mark(), cpu_seconds(master.host), time.monotonic()
    cause()
    if hello:
        back = hear_from_all(master, fleet, "holdfast/minion/{}/hello", mark)
    else:
        back = ping_all(master, fleet)
    cpu = cpu_seconds(master.host) - cpu

    ping_all(master, fleet)
    time.sleep(AFTERMATH_SECONDS)
    sign_ins = len(master.events.matching("salt/auth", mark))
    yield Row(f"{name}: all are back after", "s", [back - began])
    yield Row(f"{name}: sign-ins a minion", "", [sign_ins / len(fleet)], limit=MOST_SIGN_INS_EACH)
    yield Row(f"{name}: the master's CPU", "s", [cpu])


def measure(daemons: int) -> Iterator[Row]:
    with Lab() as lab:
        first = quiet_master(lab, "first", config={"worker_threads": 5, "loop_interval": 1})
        second = quiet_master(lab, "second", config={"worker_threads": 5}, start=False)
        dns = lab.dns(ttl=300)
        dns.set(NAME, first.address)
        config = {"master": [NAME, second.address], "master_type": "failover"}
        options = {"config": config | {"master_failback": True}, "release": None, "start": False}
        progress(f"making {daemons} machines")
        fleet = [quiet_minion(lab, f"minion{n}", **options) for n in range(daemons)]

        def start_all() -> None:
            for minion in fleet:
                minion.start()

        wait_idle(first.host)
        yield from storm("start", first, fleet, start_all, hello=True)
        first.stop()
        yield from storm("restart", first, fleet, first.start, hello=True)
        yield from storm("key rotation", first, fleet, first.rotate_key, hello=False)
        yield from storm("move", first, fleet, lambda: dns.set(NAME, first.renumber()), hello=True)

        second.start()
        wait_idle(second.host)
        faults: list[Fault] = []

        def cut_off() -> None:
            faults.append(lab.blackhole(first))
            faults[0].wait_hit()

        yield from storm("failover", second, fleet, cut_off, hello=True)
        yield from storm("failback", first, fleet, faults[0].heal, hello=True)
        wait_until(lambda: not second.host.connections(), "the second master to be left alone")
