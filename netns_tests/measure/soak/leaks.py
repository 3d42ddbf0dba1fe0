"""Descriptors and memory stay flat, however many connections fail and however many jobs run."""

import re
import time
from dataclasses import dataclass
from pathlib import Path

from netns_tests.harness import Lab, Minion, wait_until

# SQLite's page cache and the heap's free lists fill up to about this much, and no further.
_ALLOWED_GROWTH_KIB = 1024
_ALLOWED_DESCRIPTORS = 2


@dataclass(frozen=True)
class Usage:
    descriptors: int
    kibibytes: int

    @classmethod
    def of(cls, minion: Minion) -> "Usage":
        """The least over three seconds, which leaves out what is only in flight."""
        process = Path(f"/proc/{minion.pid}")
        samples = []
        for _ in range(60):
            memory = re.findall(r"RssAnon:\s+(\d+)", (process / "status").read_text())
            samples.append((len(list((process / "fd").iterdir())), int(memory[0])))
            time.sleep(0.05)
        return cls(*map(min, zip(*samples, strict=True)))


def _compare(what: str, minion: Minion, before: Usage) -> str:
    after = Usage.of(minion)
    report = (
        f"{what}: {before.descriptors} -> {after.descriptors} descriptors, "
        f"{before.kibibytes} -> {after.kibibytes} KiB"
    )
    assert after.descriptors <= before.descriptors + _ALLOWED_DESCRIPTORS, report
    if "libasan" in Path(f"/proc/{minion.pid}/maps").read_text():
        return f"{report} (memory is not judged: the sanitizer keeps what is freed)"
    assert after.kibibytes <= before.kibibytes + _ALLOWED_GROWTH_KIB, report
    return report


def many_failed_connections(lab: Lab, count: int, transport: str) -> str:
    """Refused, unroutable, hung up on, unknown by name, and pending: all at once."""
    master = lab.master(transport=transport)
    refusing, hanging_up = lab.host("refusing"), lab.relay(master)
    hanging_up.routes = dict.fromkeys(hanging_up.routes, refusing.address)
    hosts = {f"refusing{n}.example": refusing.address for n in range(6)}
    hosts |= {f"hanging-up{n}.example": hanging_up.address for n in range(3)}
    hosts |= {f"unroutable{n}.example": lab.unused_address(ipv6=True) for n in range(3)}
    masters = [master.address, "unknown.example", *hosts]
    config = {"master": masters, "recon_max": 100, "acceptance_wait_time": 0.2}
    minion = lab.minion(config=config, hosts=hosts, accepted=False, start=False)
    minion.log_level = "warning"
    minion.start("prlimit", "--nofile=128")

    def wait_for_failures(failures: int) -> None:
        while sum(row["failed_attempts"] for row in minion.status().get("masters", [])) < failures:
            assert minion.running, "the daemon has ended by itself"
            time.sleep(1)

    wait_for_failures(count // 10)
    before = Usage.of(minion)
    wait_for_failures(count + count // 10)
    report = _compare(f"{count:,} failed connections", minion, before)
    master.accept_key(minion)
    master.wait_ping(minion)
    return report


def many_jobs(lab: Lab, count: int, transport: str) -> str:
    config = {"log_level": "warning", "loop_interval": 60, "job_cache": False}
    master = lab.master(transport=transport, config=config)
    minion = lab.minion(start=False)
    minion.log_level = "warning"
    minion.start()
    master.wait_start(minion)

    def run_jobs(jobs: int) -> None:
        for _ in range(0, jobs, 50):
            mark = master.events.mark()
            master.broadcast(minion, [("cmd.run", "true"), ("test.ping",)] * 25)
            master.events.wait(f"salt/job/*/ret/{minion}", mark, count=50)
        wait_until(lambda: not minion.status()["spool"]["messages"], "the spool to drain")

    run_jobs(count // 10)
    before = Usage.of(minion)
    run_jobs(count)
    return _compare(f"{count:,} jobs", minion, before)
