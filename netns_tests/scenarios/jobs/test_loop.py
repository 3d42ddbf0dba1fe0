"""What a job costs the daemon's loop, as the kernel sees it."""

import contextlib
import re
from pathlib import Path

import pytest

from netns_tests.harness import wait_until
from netns_tests.scenarios.jobs.support import Gate, started
from netns_tests.scenarios.spool.support import wait_spooled

pytestmark = pytest.mark.long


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
    # Without -f, only the first thread is traced, which is the loop's.
    with traced(minion, "-e", "trace=%file,read,write,getdents64,fsync,fdatasync") as trace:
        assert master.call(minion, "cmd.run", "printf %300000s x").endswith("x")
        jid = master.publish(minion, "cmd.run", gate.then())
        gate.wait_arrivals()
        assert master.call(minion, "saltutil.find_job", "1") == {}
        assert len(master.call(minion, "saltutil.kill_all_jobs")) == 1
        master.wait_return(jid, minion)
        assert master.call(minion, "saltutil.refresh_pillar") is True
    calls = trace.read_text().splitlines()
    assert [call for call in calls if "/proc/" in call], "nothing was traced"
    on_files = [call for call in calls if re.search(rf'^\w+\([^"]*[<"]{minion.root}', call)]
    # The thread has just looked that name up, so the kernel has it at hand.
    assert [call for call in on_files if not call.startswith("inotify_add_watch")] == []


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
