"""Writes the linker's script from a run of the program, whose map lies beside it.

usage: HOLDFAST_BINARY=PROGRAM python -m netns_tests.measure.order SCRIPT
"""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

from netns_tests.harness import Lab, holdfast_binary, isolate, wait_until
from netns_tests.measure.bench import progress, quiet_master, quiet_minion
from netns_tests.measure.bench.sections.states import FILES, PILLAR

from .script import script_for
from .sections import addresses_in, holding, load_address, sections_in

# Long enough to hold each periodic task at least once.
IDLE_SECONDS = 75
# It logs each piece of code once, when it first runs. Its log must not get one of the low
# descriptors, which the daemon's children are given their channels on.
LOW_DESCRIPTORS = " ".join(f"{number}</dev/null" for number in range(3, 10))
UNDER_QEMU = f'exec qemu-x86_64-static -d in_asm,page -D "$0" "$@" {LOW_DESCRIPTORS}'


def stages() -> Iterator[tuple[str, str]]:
    """What a daemon is put through, each with what qemu has logged of it so far."""
    with Lab() as lab:
        master = quiet_master(lab, files=FILES, pillar=PILLAR)
        minion = quiet_minion(lab, toml={"metrics": {"file": "/holdfast.prom"}}, start=False)
        logs: list[Path] = []

        def start() -> None:
            logs.append(minion.root / f"qemu-{len(logs)}.log")
            mark = master.events.mark()
            minion.start("sh", "-c", UNDER_QEMU, logs[-1])
            master.wait_start(minion, since=mark)
            master.wait_ping(minion)
            wait_until(lambda: len(minion.host.pids()) == 1, "the start-up refresh to end")

        def logged() -> str:
            return "".join(log.read_text(errors="replace") for log in logs)

        start()
        time.sleep(IDLE_SECONDS)
        yield "A first start, a sign-in, a ping and rest", logged()

        minion.stop()
        minion.config["master"] = "salt"
        minion.host.set_hosts({"salt": master.address})
        start()
        echoed = master.call(minion, "cmd.run", "echo hello")
        assert echoed == "hello", echoed
        assert master.job(minion, "state.apply")["retcode"] == 0
        assert minion.status()
        minion.host.set_hosts({"salt": master.renumber()})
        master.wait_ping(minion)
        yield "A restart, a command, a highstate, a status and a master that moves", logged()


def main(script: str) -> None:
    isolate()
    link_map = holdfast_binary().with_suffix(".map").read_text()
    sections = sections_in(link_map)
    used = {}
    for stage, log in stages():
        progress(stage)
        used[stage] = holding(addresses_in(log, load_address(link_map, log)), sections)
    Path(script).write_text(script_for(sections, used))


if __name__ == "__main__":
    main(*sys.argv[1:])
