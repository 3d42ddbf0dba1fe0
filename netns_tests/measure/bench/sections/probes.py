"""What the probes of 10,000 idle minions cost their master."""

import time
from collections.abc import Iterator

from netns_tests.harness import PUBLISH_PORT, Lab, Master
from netns_tests.measure.bench import (
    Row,
    cpu_seconds,
    progress,
    quiet_master,
    quiet_minion,
    wait_idle,
)

FLEET = 10_000
DAEMONS = 100
# Long enough for each daemon to go through its kinds of probe.
WINDOW_SECONDS = 6

# The defaults, in seconds. A scenario holds them to the program's own.
ALIVE_INTERVAL = 5
LINK_INTERVALS = {"worker_probe_interval": 70, "renew_interval": 300}
# What failover/pace.cpp makes of them for a fleet of this size on TCP.
TCP_STRETCH = {"master_alive_interval": 4, "worker_probe_interval": 4, "renew_interval": 7}
TCP_PROBE_TIMEOUT = 3


def measure(repeats: int) -> Iterator[Row]:
    yield probe_cost("zeromq", {}, repeats)
    yield probe_cost("tcp", TCP_STRETCH, repeats)


def probe_cost(transport: str, stretch: dict[str, int], repeats: int) -> Row:
    progress(transport)
    # Each daemon stands for this many, by doing all that is periodic this many times as often.
    haste = FLEET // DAEMONS
    interval = ALIVE_INTERVAL * stretch.get("master_alive_interval", 1)
    link = {name: usual * stretch.get(name, 1) / haste for name, usual in LINK_INTERVALS.items()}
    window = link["renew_interval"] if transport == "tcp" else WINDOW_SECONDS
    with Lab() as lab:
        master = quiet_master(lab, transport=transport, config={"worker_threads": 5})
        wait_idle(master.host)
        alone = cores(master, WINDOW_SECONDS)

        host = lab.host("minions")
        config = {"master_alive_interval": interval / haste}
        patience = {"probe_timeout": TCP_PROBE_TIMEOUT} if transport == "tcp" else {}
        toml = {"link": link | patience}
        minions = [
            quiet_minion(lab, f"minion{n}", host=host, release=None, config=config, toml=toml)
            for n in range(DAEMONS)
        ]
        for minion in minions:
            master.wait_start(minion)

        probes = lab.count(master, port=PUBLISH_PORT)
        samples = [cores(master, window) - alone for _ in range(repeats)]
        rate = probes.packets() / (time.monotonic() - probes.began)
        losses = [line for minion in minions for line in minion.log.lines("Disconnected")]
        assert not losses, f"{len(losses)} times a minion lost its master: {losses[:3]}"

    # Timers that run late must not make the probes look cheap.
    wanted = FLEET / interval
    return Row(
        f"master's CPU for {FLEET:,} minions, {transport}",
        "cores",
        [sample * max(1, wanted / rate) for sample in samples],
        limit=0.5,
        note=f"{rate:,.0f} probes a second reached the publish port, where {wanted:,.0f} are due",
    )


def cores(master: Master, seconds: float) -> float:
    began, before = time.monotonic(), cpu_seconds(master.host)
    time.sleep(seconds)
    return (cpu_seconds(master.host) - before) / (time.monotonic() - began)
