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


def measure(repeats: int) -> Iterator[Row]:
    yield probe_cost("zeromq", FLEET, repeats, limit=0.5)
    # The full load is more than the one process that takes a TCP master's connections can do.
    yield probe_cost("tcp", FLEET // 10, repeats, limit=None)


def probe_cost(transport: str, played: int, repeats: int, limit: float | None) -> Row:
    progress(transport)
    # Each daemon stands for this many, by doing all that is periodic this many times as often.
    haste = played // DAEMONS
    with Lab() as lab:
        master = quiet_master(lab, transport=transport, config={"worker_threads": 5})
        wait_idle(master.host)
        alone = cores(master)

        host = lab.host("minions")
        config = {"master_alive_interval": ALIVE_INTERVAL / haste}
        toml = {"link": {name: seconds / haste for name, seconds in LINK_INTERVALS.items()}}
        minions = [
            quiet_minion(lab, f"minion{n}", host=host, release=None, config=config, toml=toml)
            for n in range(DAEMONS)
        ]
        for minion in minions:
            master.wait_start(minion)

        probes = lab.count(master, port=PUBLISH_PORT)
        samples = [cores(master) - alone for _ in range(repeats)]
        rate = probes.packets() / (time.monotonic() - probes.began)
        losses = [line for minion in minions for line in minion.log.lines("Disconnected")]
        assert not losses, f"{len(losses)} times a minion lost its master: {losses[:3]}"

    # Timers that run late must not make the probes look cheap.
    wanted = FLEET / ALIVE_INTERVAL
    return Row(
        f"master's CPU for {FLEET:,} minions, {transport}",
        "cores",
        [sample * max(1, wanted / rate) for sample in samples],
        limit=limit,
        note=f"{rate:,.0f} probes a second reached the publish port, where {wanted:,.0f} are due",
    )


def cores(master: Master) -> float:
    began, before = time.monotonic(), cpu_seconds(master.host)
    time.sleep(WINDOW_SECONDS)
    return (cpu_seconds(master.host) - before) / (time.monotonic() - began)
