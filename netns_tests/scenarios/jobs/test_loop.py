"""What a job costs the daemon's loop, as the kernel sees it."""

import contextlib
import re
from pathlib import Path

import pytest

from netns_tests.harness import wait_until
from netns_tests.scenarios.jobs.support import Gate, started
from netns_tests.scenarios.spool.support import wait_spooled

pytestmark = pytest.mark.long

# Without -f, only the first thread is traced, which is the loop's.
FILE_CALLS = "trace=%file,read,write,getdents64,fsync,fdatasync"


def calls_on_files(trace):
    on_a_disk = re.compile(r'\w+\((AT_FDCWD<[^>]*>, "|"|\d+<)/(?!proc/|sys/|dev/|memfd:)')
    # Another thread has just looked up the name of a directory that is watched.
    calls = [call for call in trace.read_text().splitlines() if not call.startswith("inotify_add")]
    return list(filter(on_a_disk.match, calls))


@contextlib.contextmanager
def traced(minion, *options):
    """Gives the file in which the daemon's system calls are, once the block has ended."""
    trace = minion.root / "trace"
    tracer = minion.host.spawn("strace", "-y", "-o", trace, *options, "-p", minion.pid, log="trace")
    status = Path(f"/proc/{minion.pid}/status")
    wait_until(lambda: "TracerPid:\t0\n" not in status.read_text(), "strace to attach")
    yield trace
    wait_spooled(minion, 0)
    tracer.stop()


def test_no_job_makes_the_loop_touch_a_file(shared_lab, master):
    minion = started(shared_lab, master)
    gate = Gate(minion.root)
    with traced(minion, "-e", FILE_CALLS) as trace:
        assert master.call(minion, "cmd.run", "printf %300000s x").endswith("x")
        jid = master.publish(minion, "cmd.run", gate.then())
        gate.wait_arrivals()
        assert master.call(minion, "saltutil.find_job", "1") == {}
        assert len(master.call(minion, "saltutil.kill_all_jobs")) == 1
        master.wait_return(jid, minion)
        assert master.call(minion, "saltutil.refresh_pillar") is True
    assert "/proc/" in trace.read_text(), "nothing was traced"
    assert not (calls := calls_on_files(trace)), "\n".join(calls)


def test_no_failover_makes_the_loop_touch_a_file(lab):
    a, b = lab.master("a"), lab.master("b")
    config = {"master_type": "failover", "master_alive_interval": 1}
    toml = {"metrics": {"file": "/holdfast.prom"}}
    minion = lab.minion(masters=[a, b], config=config, toml=toml, release=None)
    a.wait_start(minion)
    assert a.ping(minion)
    with traced(minion, "-e", f"{FILE_CALLS},connect") as trace:
        a.kill()
        b.wait_start(minion)
        assert b.ping(minion)
        assert minion.status()["connected"]
    assert b.address in trace.read_text(), "nothing was traced"
    assert not (calls := calls_on_files(trace)), "\n".join(calls)


def test_killing_all_jobs_lists_the_processes_once(shared_lab, master):
    minion = started(shared_lab, master)
    gate = Gate(minion.root)
    for _ in range(5):
        master.publish(minion, "cmd.run", gate.then())
    gate.wait_arrivals(5)
    with traced(minion, "-f", "-e", "trace=openat") as trace:
        assert len(master.call(minion, "saltutil.kill_all_jobs")) == 5
    assert trace.read_text().count('"/proc",') == 1


def test_a_command_costs_four_syncs_and_a_ping_none(shared_lab, master):
    minion = started(shared_lab, master)
    assert master.call(minion, "cmd.run", "true") == ""
    wait_spooled(minion, 0)
    with traced(minion, "-f", "-e", "trace=fsync,fdatasync") as trace:
        assert master.ping(minion)
        assert master.call(minion, "cmd.run", "true") == ""
    synced = re.findall(r"sync\(\d+<.*/([^/>]+)>", trace.read_text())
    names = sorted(re.sub(r"\w+\.tmp", "result", name) for name in synced)
    assert names == ["result", "results", "spool.db-wal", "spool.db-wal"]
