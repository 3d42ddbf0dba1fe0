"""A log or a disk that takes nothing costs no ping, no failover and no other log."""

import contextlib
import os
import signal
from pathlib import Path

import pytest

from netns_tests.harness import DEFAULT_RELEASE, wait_until
from netns_tests.harness.process import process_stat

CONFIG = {
    "master_type": "failover",
    "auth_timeout": 30,
    "master_alive_interval": 1,
    "log_level_logfile": "debug",
}


@pytest.fixture(scope="module")
def transport():
    return "zeromq"


def fail_over(net, minion, a, b):
    assert a.ping(minion)
    net.blackhole(a, source=minion).wait_hit()
    b.wait_start(minion)
    assert b.call(minion, "cmd.run", "echo here") == "here"


def test_standard_error_that_nobody_reads(net, a, b):
    minion = net.minion(masters=[a, b], config=CONFIG, start=False)
    fifo = minion.root / "stderr"
    os.mkfifo(fifo)
    with open(os.open(fifo, os.O_RDWR | os.O_NONBLOCK), "wb", buffering=0) as pipe:
        while pipe.write(b"x" * 4096):
            pass
        assert pipe.write(b"x") is None
        minion.start("sh", "-c", 'exec "$@" 2>"$0"', fifo)
        a.wait_start(minion)
        assert Path(f"/proc/{minion.pid}/fd/2").readlink() == fifo

        fail_over(net, minion, a, b)
        assert minion.stop() == 0
    logged = (minion.root / "var/log/salt/minion").read_text()
    assert f"Connected to master {b.address}" in logged
    assert "Stopping" in logged


@contextlib.contextmanager
def frozen(minion, disk):
    minion.host.run("fsfreeze", "--freeze", disk)
    try:
        yield
    finally:
        minion.host.run("fsfreeze", "--unfreeze", disk)


def is_stuck_on_a_disk(pid):
    threads = Path(f"/proc/{pid}/task").iterdir()
    return any(process_stat(int(thread.name))[:1] == ["D"] for thread in threads)


@pytest.mark.long
def test_a_frozen_disk(net, a, b):
    minion = net.minion(masters=[a, b], config=CONFIG, start=False)
    image, disk = minion.root / "image", minion.root / "var/log"
    disk.mkdir(parents=True)
    minion.host.run("mkfs.ext4", "-q", image, "8M")
    minion.host.run("mount", "-o", "loop", image, disk)
    minion.start()
    a.wait_start(minion)

    with frozen(minion, disk):
        minion.holdfast("reload")
        wait_until(lambda: is_stuck_on_a_disk(minion.pid), "the log's thread to be stuck")
        fail_over(net, minion, a, b)
        minion.log.wait(f"Connected to master {b.address}")
        assert "is reloaded" not in minion.host.path(disk / "salt/minion").read_text()
        minion.process.signal(signal.SIGTERM)
        # The kernel keeps the stuck thread, and so the exit status, until the thaw.
        wait_until(lambda: process_stat(minion.pid)[:1] == ["Z"], "the daemon to exit")
    assert minion.process.wait() == 0


@pytest.mark.long
@pytest.mark.parametrize("release", [None, DEFAULT_RELEASE])
def test_every_disk_frozen(net, a, b, release):
    toml = {"worker": {"idle_time": 1}, "metrics": {"file": "/holdfast.prom"}}
    minion = net.minion(masters=[a, b], config=CONFIG, toml=toml, release=release, start=False)
    image, disk = minion.host.directory / "image", minion.host.directory / "disk"
    disk.mkdir()
    minion.host.run("mkfs.ext4", "-q", image, "64M")
    minion.host.run("mount", "-o", "loop", image, disk)
    minion.host.run("cp", "-a", f"{minion.root}/.", disk)
    minion.host.run("mount", "--bind", disk, minion.root)
    minion.start()
    a.wait_start(minion)
    assert a.call(minion, "cmd.run", "echo before") == "before"

    with frozen(minion, disk):
        waiting = a.publish(minion, "cmd.run", "echo after")
        wait_until(lambda: is_stuck_on_a_disk(minion.pid), "a thread to be stuck")
        assert a.ping(minion)
        net.blackhole(a, source=minion).wait_hit()
        b.wait_ping(minion)
        assert not a.events.matching(f"salt/job/{waiting}/ret/*")
    assert b.call(minion, "cmd.run", "echo here") == "here"
