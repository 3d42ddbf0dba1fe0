"""What root writes to the disk, and where."""

import os
import signal
from pathlib import Path

import pytest

from netns_tests.harness import wait_until
from netns_tests.harness.installed import DEFAULT_RELEASE


def test_a_log_that_is_a_link_is_not_written_until_it_is_removed(shared_lab, master):
    minion = shared_lab.minion(
        release=DEFAULT_RELEASE,
        config={"log_level_logfile": "info"},
        toml={"metrics": {"file": "/holdfast.prom", "interval": 1}},
        start=False,
    )
    log, other = minion.root / "var/log/salt/minion", minion.root / "other"
    other.write_text("kept")
    log.parent.mkdir(parents=True)
    log.symlink_to(other)
    minion.start()
    master.wait_start(minion)
    minion.log.wait("cannot open the log file .*: it is a link")
    assert master.call(minion, "log.error", "first from Python")
    minion.log.wait("first from Python")
    assert other.read_text() == "kept"
    assert minion.status()["log"]["dropped_lines"] > 0
    metrics = minion.root / "holdfast.prom"
    wait_until(lambda: metrics.exists() and "log_dropped_lines" in metrics.read_text(), "a count")

    log.unlink()
    assert master.call(minion, "log.error", "second from Python")
    minion.holdfast("reload")
    wait_until(lambda: "Lines dropped" in log.read_text(), "the count in the log")
    assert log.read_text().count("second from Python") == 1


def aborted(process):
    """How the kernel says that it ended."""
    process.signal(signal.SIGABRT)
    return os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT).si_code


def test_the_daemon_leaves_no_core_and_its_jobs_may(shared_lab, master):
    minion = shared_lab.minion(start=False)
    with_cores = ["env", "-C", minion.root, "prlimit", "--core=unlimited"]
    if minion.host.run(*with_cores, "true", check=False).returncode != 0:
        pytest.skip("core dumps are forbidden, as by sudo, and this root may not raise the limit")
    control = minion.host.spawn(*with_cores, "sh", "-c", "echo up; exec sleep 600", log="control")
    control.log.wait("up")
    assert aborted(control) == os.CLD_DUMPED, "this machine dumps no core at all"

    minion.start(*with_cores)
    master.wait_start(minion)
    inherited = master.call(minion, "cmd.run", "ulimit -c; cat /proc/self/coredump_filter")
    assert inherited.split() == [
        "unlimited",
        Path("/proc/self/coredump_filter").read_text().strip(),
    ]
    assert "Pss:" in Path(f"/proc/{minion.pid}/smaps_rollup").read_text()
    assert aborted(minion.process) == os.CLD_KILLED
    assert minion.process.wait() == -signal.SIGABRT
