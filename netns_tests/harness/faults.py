"""Network faults, made on the router so that neither end is told."""

import itertools
import json
import re
import time
from collections.abc import Sequence
from typing import Literal, TypeVar

from .host import Host
from .waiting import DEADLINE, wait_until

F = TypeVar("F", bound="Fault")
Way = Literal["to", "from"]


class Fault:
    """In place from its making until heal(), or the end of a `with` block."""

    def __init__(self) -> None:
        self.began = time.monotonic()
        self._healed = False

    def packets(self) -> int:
        """How many packets the fault has struck."""
        raise NotImplementedError

    def wait_hit(self, packets: int = 1, timeout: float = DEADLINE) -> None:
        """Prove that the fault lies in the way of real traffic."""
        wait_until(lambda: self.packets() >= packets, "the fault to strike a packet", timeout)

    def heal(self) -> None:
        if not self._healed:
            self._healed = True
            self._remove()

    def _remove(self) -> None:
        raise NotImplementedError

    def __enter__(self: F) -> F:
        return self

    def __exit__(self, *_: object) -> None:
        self.heal()


class Filter(Fault):
    """One nftables table. Its rules count what they strike in the counter `hits`."""

    _numbers = itertools.count()

    def __init__(self, target: Host, rules: Sequence[str], sets: str = "") -> None:
        self._router = target.router
        self._table = f"fault{next(self._numbers)}"
        chain = "\n".join(["type filter hook forward priority 0", *rules])
        table = f"counter hits {{}}\n{sets}\nchain forward {{\n{chain}\n}}"
        self._router.run("nft", "-f", "-", input=f"table inet {self._table} {{\n{table}\n}}\n")
        super().__init__()

    def packets(self) -> int:
        listed = self._router.run("nft", "-j", "list", "counter", "inet", self._table, "hits")
        return int(json.loads(listed.stdout)["nftables"][-1]["counter"]["packets"])

    def _remove(self) -> None:
        self._router.run("nft", "delete", "table", "inet", self._table)


class RateLimit(Fault):
    """A token bucket on a host's link, in each direction."""

    def __init__(self, host: Host, rate: str, queue: str) -> None:
        # What the host sends is shaped as it leaves: the router has no queue on the way in.
        self._ends = [(host.router, host.port), (host, "eth0")]
        for namespace, device in self._ends:
            bucket = ["tbf", "rate", rate, "burst", "16kb", "latency", queue]
            namespace.run("tc", "qdisc", "add", "dev", device, "root", *bucket)
        super().__init__()

    def packets(self) -> int:
        shown = "".join(
            namespace.run("tc", "-s", "qdisc", "show", "dev", device).stdout
            for namespace, device in self._ends
        )
        return sum(map(int, re.findall(r"overlimits (\d+)", shown)))

    def _remove(self) -> None:
        for namespace, device in self._ends:
            namespace.run("tc", "qdisc", "del", "dev", device, "root")


def directions(
    target: Host, source: Host | None, port: int | None, address: str | None = None
) -> tuple[str, str]:
    """The nftables matches for packets to the target, and for packets from it."""
    inward, outward = [f'oifname "{target.port}"'], [f'iifname "{target.port}"']
    if source:
        inward.append(f'iifname "{source.port}"')
        outward.append(f'oifname "{source.port}"')
    if address:
        family = "ip6" if ":" in address else "ip"
        inward.append(f"{family} daddr {address}")
        outward.append(f"{family} saddr {address}")
    if port:
        inward.append(f"meta l4proto {{ tcp, udp }} th dport {port}")
        outward.append(f"meta l4proto {{ tcp, udp }} th sport {port}")
    return " ".join(inward), " ".join(outward)


def blackhole(target: Host, matches: tuple[str, str]) -> Fault:
    return Filter(target, [f"{match} counter name hits drop" for match in matches])


def drop_one_way(
    target: Host, matches: tuple[str, str], way: Way, spare_acknowledgements: bool
) -> Fault:
    match = matches[0] if way == "to" else matches[1]
    # TCP's flags SYN and PSH, by offset: nft refuses their names beside a match of UDP ports too.
    only_data = "@th,104,8 & 0x0a != 0" if spare_acknowledgements else ""
    return Filter(target, [f"{match} {only_data} counter name hits drop"])


def refuse(target: Host, matches: tuple[str, str]) -> Fault:
    verdicts = ["meta l4proto tcp counter name hits reject with tcp reset"]
    verdicts.append("counter name hits reject")
    return Filter(target, [f"{match} {verdict}" for match in matches for verdict in verdicts])


def lose(target: Host, matches: tuple[str, str], percent: float) -> Fault:
    chance = f"numgen random mod 1000 >= {1000 - round(percent * 10)}"
    return Filter(target, [f"{match} {chance} counter name hits drop" for match in matches])


def count(target: Host, matches: tuple[str, str], port: int) -> Fault:
    return Filter(
        target, [f"{matches[0]} tcp dport {port} tcp flags & psh == psh counter name hits"]
    )


def drop_flows(target: Host, matches: tuple[str, str], flows: Sequence[tuple[str, int]]) -> Fault:
    """`flows` are the clients' addresses and ports."""
    assert flows, f"{target.name} has no such connection to drop"
    inward, outward = matches
    rules = []
    for address, port in flows:
        family = "ip6" if ":" in address else "ip"
        rules.append(f"{inward} {family} saddr {address} th sport {port} counter name hits drop")
        rules.append(f"{outward} {family} daddr {address} th dport {port} counter name hits drop")
    return Filter(target, rules)


def forget_idle_flows(
    target: Host, matches: tuple[str, str], flows: Sequence[tuple[str, int]], seconds: float
) -> Fault:
    """A flow is known by its client's port, from its SYN until it has been idle too long."""
    inward, outward = matches
    ports = ", ".join({str(port) for _, port in flows})
    known = f"type inet_service; flags dynamic, timeout; timeout {round(seconds * 1000)}ms;"
    if ports:
        known += f" elements = {{ {ports} }};"
    rules = [
        f"{inward} tcp flags == syn update @known {{ tcp sport }} accept",
        f"{inward} tcp sport @known update @known {{ tcp sport }} accept",
        f"{outward} tcp dport @known update @known {{ tcp dport }} accept",
        *(f"{match} meta l4proto tcp counter name hits drop" for match in matches),
    ]
    return Filter(target, rules, f"set known {{ {known} }}")
