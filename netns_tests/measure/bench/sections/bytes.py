"""The bytes that an idle minion's line carries, with each profile and transport.

All stand side by side for one round of a metered minion's probes, and know their master by a name
with a TTL of five minutes. A metered minion also has tasks that come only every few hours, so a
second one does everything 48 times as often. The first shows that nothing else is sent, such as a
master's heartbeats, and the second what a whole day costs. Counts need no repeats.
"""

import contextlib
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from netns_tests.harness import DEFAULT_RELEASE, REPOSITORY, Lab, Minion
from netns_tests.harness.dns import Dns
from netns_tests.harness.traffic import Traffic
from netns_tests.measure.bench import SALT, Row, progress, quiet_master, quiet_minion

WINDOW_SECONDS = 300
# Past a master's first heartbeat, at which a metered minion renews its connections.
SETTLE_SECONDS = 20
HASTE = 48
DAY_SECONDS = 86_400
UNIT = "MB a day"
# Half of what salt-minion takes where the master sends heartbeats. Elsewhere it sends next to
# nothing: it neither keeps a NAT open nor notices a dead link.
METERED_LIMIT = 1.5


@dataclass(frozen=True)
class Kind:
    name: str
    transport: str
    release: str = DEFAULT_RELEASE
    has_heartbeats: bool = False


KINDS = [
    Kind("zeromq", "zeromq", has_heartbeats=True),
    Kind("tcp", "tcp"),
    Kind("ws", "ws"),
    Kind("zeromq-3007", "zeromq", "3007.17"),
]


def measure(_repeats: int) -> Iterator[Row]:
    with Lab() as lab, contextlib.ExitStack() as stack:
        servers = lab.dns(ttl=300), lab.dns("quick-dns", ttl=1)
        minions = {
            (kind, who): minion
            for kind in KINDS
            for who, minion in contenders(lab, kind, *servers).items()
        }
        time.sleep(SETTLE_SECONDS)
        progress(f"idle for {WINDOW_SECONDS} s")
        meters = {key: stack.enter_context(Traffic(one.host)) for key, one in minions.items()}
        daily = {}
        for key, meter in meters.items():
            time.sleep(max(0, meter.began + WINDOW_SECONDS - time.monotonic()))
            daily[key] = meter.bytes() / 1e6 * DAY_SECONDS / (time.monotonic() - meter.began)
        losses = [line for one in minions.values() for line in one.log.lines("Disconnected")]
        assert not losses, f"a minion lost its master: {losses[:3]}"

    for kind in KINDS:
        peers = {SALT: [daily[kind, "salt"]]}
        yield Row(f"default, {kind.name}", UNIT, [daily[kind, "default"]], peers, aim_limit=6)
        for name, figure in (
            ("metered, probes alone", daily[kind, "metered"]),
            ("metered", daily[kind, "hasty"] / HASTE),
        ):
            yield Row(
                f"{name}, {kind.name}",
                UNIT,
                [figure],
                peers,
                max_ratio=1 / 2 if kind.has_heartbeats else None,
                limit=METERED_LIMIT,
                aim_limit=1,
            )


def contenders(lab: Lab, kind: Kind, dns: Dns, quick_dns: Dns) -> dict[str, Minion]:
    progress(kind.name)
    master = quiet_master(lab, kind.name, transport=kind.transport, release=kind.release)
    name = f"{kind.name}.example"
    for server in (dns, quick_dns):
        server.set(name, master.address)
    options: dict[str, dict[str, Any]] = {
        "salt": {"kind": "salt", "release": kind.release},
        "default": {"release": None},
        "metered": {"release": None, "toml": {"link": {"profile": "metered"}}},
        "hasty": {"release": None, "toml": hastened()},
    }
    minions = {
        who: quiet_minion(lab, who, masters=[master], config={"master": name}, start=False, **own)
        for who, own in options.items()
    }
    minions["hasty"].host.set_nameservers(quick_dns.address)
    for minion in minions.values():
        minion.start()
    for minion in minions.values():
        master.wait_start(minion)
    return minions


def hastened() -> dict[str, Any]:
    """The profile, with each of its own intervals divided."""
    table = (REPOSITORY / "agent/config/profile.h").read_text()
    rows = re.findall(r'\{"(?:(\w+)\.)?(\w+_interval)", "(\d+)"\}', table)
    assert rows, "the profile's table is not where it was"
    # A round must be over before the next is due.
    toml: dict[str, Any] = {"link": {"profile": "metered", "probe_timeout": 2}}
    for section, key, seconds in rows:
        (toml.setdefault(section, {}) if section else toml)[key] = int(seconds) / HASTE
    return toml
