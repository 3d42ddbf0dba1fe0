"""Downloads resume, leave nothing half done, and hold up nothing else."""

import json
import random
import time

import pytest

from netns_tests.harness import wait_until
from netns_tests.scenarios.link.support import Pings, assert_never_left
from netns_tests.scenarios.releases import CURRENT

from .support import assert_succeeded, started_minion

MIB = 1 << 20
# Salt's patience for a request, which each outage here outlasts.
IMPATIENT = {"request_channel_timeout": 8, "request_channel_tries": 1, "master_alive_interval": 1}


def serve(size, *masters, seed=0):
    data = random.Random(seed).randbytes(size)
    for master in masters:
        (master.file_root / "draft").write_bytes(data)
        (master.file_root / "draft").rename(master.file_root / "big")
    return data


def progress_of(minion, jid):
    jobs = json.loads(minion.holdfast("jobs", "--json").stdout)["jobs"]
    return next((job["progress"] or {} for job in jobs if job["jid"] == jid), {})


def wait_downloaded(minion, jid, size):
    def transfer():
        shown = progress_of(minion, jid).get("transfer")
        return shown if shown and shown["bytes"] >= size and shown["total_bytes"] else None

    return wait_until(transfer, f"{size} bytes of the download")


def kept(minion):
    return list(minion.state_dir.glob("downloads/*/*"))


def cached(minion):
    files = (minion.root / "var/cache/salt/minion/files").rglob("*")
    return sorted(path.name for path in files if path.is_file())


def received(minion):
    return int(minion.host.path("/sys/class/net/eth0/statistics/rx_bytes").read_text())


@pytest.mark.parametrize("release", CURRENT)
def test_a_download_resumes_in_a_later_job_and_starts_over_after_a_change(lab, release):
    master = lab.master(release=release)
    minion = started_minion(lab, master)
    data, dest = serve(24 * MIB, master), minion.root / "dest"
    dest.write_text("old")
    # So slow that no download ends by itself while the test looks.
    with lab.limit_rate(minion, "8mbit", "200ms"):
        jid = master.publish(minion, "cp.get_file", "salt://big", str(dest), kwarg={"gzip": 1})
        assert wait_downloaded(minion, jid, 2 * MIB)["total_bytes"] == len(data)
        assert " MiB of 24 MiB downloaded" in minion.holdfast("jobs").stdout.replace(".0", "")
        master.call(minion, "saltutil.kill_job", jid)
        wait_until(lambda: not progress_of(minion, jid), "the job to end")
        (partial,) = kept(minion)
        size = partial.stat().st_size
        assert (dest.read_text(), cached(minion)) == ("old", [])

        arguments = ("file.managed", str(dest))
        jid = master.publish(minion, "state.single", *arguments, kwarg={"source": "salt://big"})
        minion.log.wait(f"Resuming 'big' after {size} bytes")
        wait_downloaded(minion, jid, size + MIB)
        assert progress_of(minion, jid)["function"] == "file.managed"
        data = serve(30 * MIB, master, seed=1)
    assert_succeeded(master.wait_return(jid, minion)["return"], count=1)
    assert dest.read_bytes() == data
    assert minion.log.lines("'big' has changed; starting over")
    assert (kept(minion), cached(minion)) == ([], ["big"])


@pytest.mark.long
@pytest.mark.parametrize("transport", ["zeromq", "tcp"])
def test_a_download_goes_on_across_an_outage_a_restart_and_a_failover(lab, transport):
    east = lab.master("east", transport=transport)
    west = lab.master("west", transport=transport, config={"file_buffer_size": 300_000})
    config = {**IMPATIENT, "master_type": "failover"}
    options = {"config": config, "toml": {"spool": {"copy_after": 1}}}
    minion = started_minion(lab, east, masters=[east, west], **options)
    data = serve(60 * MIB, east, west)
    with lab.limit_rate(minion, "16mbit", "200ms"):
        jid = east.publish(minion, "cp.cache_file", "salt://big")
        wait_downloaded(minion, jid, 16 * MIB)
        with lab.blackhole(minion) as outage:
            outage.wait_hit()
            wait_until(lambda: progress_of(minion, jid).get("waits_for_master"), "the job to wait")
            size = progress_of(minion, jid)["transfer"]["bytes"]
            before = received(minion)
            minion.restart()
            lab.blackhole(east, source=minion)
        wait_downloaded(minion, jid, size + MIB)
        minion.kill()
        minion.start()
    path = west.wait_return(jid, minion)["return"]
    assert minion.host.path(path).read_bytes() == data
    assert received(minion) - before < len(data) - size / 2
    assert kept(minion) == []


def test_a_full_disk_fails_only_what_does_not_fit_and_keeps_the_old_file(lab):
    master = lab.master()
    minion = started_minion(lab, master)
    data = serve(5 * MIB, master)
    store, small = minion.state_dir / "downloads", minion.root / "small"
    for directory in (store, small):
        directory.mkdir()
        minion.host.run("mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", directory)
    minion.host.run("sh", "-c", f"cd {small}; echo old > plain; echo old > one; ln one other")
    for name in ("plain", "other"):
        assert "No space left" in master.call(
            minion, "cp.get_file", "salt://big", f"{small}/{name}"
        )
    assert minion.host.run("sh", "-c", f"cd {small}; cat $(ls -A)").stdout == "old\n" * 3
    assert minion.host.path(master.call(minion, "cp.cache_file", "salt://big")).read_bytes() == data
    assert minion.host.run("find", store, "-type", "f").stdout == ""


def behind_a_deep_queue(lab, transport, rate):
    """With the usual congestion control, which fills any queue."""
    master = lab.master(transport=transport, new=True)
    minion = lab.minion(release=master.release, start=False)
    for host in (master.host, minion.host):
        for route in host.run("ip", "route").stdout.splitlines():
            host.ip(f"route change {route} congctl cubic")
    line = lab.slow_link(minion, 0.1, rate, queue=30)
    minion.start()
    master.wait_start(minion)
    return master, minion, line


@pytest.mark.long
@pytest.mark.calm
@pytest.mark.parametrize("transport", ["zeromq", "tcp"])
def test_downloads_into_a_deep_queue_hold_up_no_ping_and_raise_no_alarm(lab, transport):
    master, minion, line = behind_a_deep_queue(lab, transport, 2e6)
    names = ["one", "two", "three"]
    for name in names:
        (master.file_root / name).write_bytes(random.Random(name).randbytes(100 * MIB))
    jids = [master.publish(minion, "cp.cache_file", f"salt://{name}") for name in names]
    with Pings(master, minion, pause=1):
        for jid in jids:
            wait_downloaded(minion, jid, 2 * MIB)
    assert master.call(minion, "cmd.run", "echo small") == "small"
    assert line.bytes_received() > 6 * MIB
    assert all("transfer" in progress_of(minion, jid) for jid in jids)
    assert_never_left(master, minion)


@pytest.mark.long
@pytest.mark.calm
def test_a_chunk_may_outlast_the_masters_heartbeat_timeout_between_rare_probes(lab):
    master = lab.master(new=True)
    data = serve(MIB + 100, master)
    toml = {"master_alive_interval": 300, "link": {"profile": "metered"}}
    minion = started_minion(lab, master, toml=toml)
    with lab.limit_rate(minion, "128kbit", "200ms"):
        before, began = received(minion), time.monotonic()
        jid = master.publish(minion, "cp.cache_file", "salt://big")
        path = master.wait_return(jid, minion, timeout=240)["return"]
    assert time.monotonic() - began > 60, "the line was not slow"
    assert minion.host.path(path).read_bytes() == data
    assert received(minion) - before < 1.3 * len(data)


@pytest.mark.long
@pytest.mark.calm
@pytest.mark.parametrize("transport", ["zeromq", "tcp"])
def test_smaller_results_overtake_large_ones(lab, transport):
    master, minion, line = behind_a_deep_queue(lab, transport, 1e6)
    command = "head -c {} /dev/zero | tr '\\0' x"
    large = [master.publish(minion, "cmd.run", command.format(30 * MIB)) for _ in range(2)]
    wait_until(lambda: line.bytes_sent() > 3 * MIB, "the upload")
    for size in (10, 100_000):
        assert master.call(minion, "cmd.run", command.format(size)) == "x" * size
    assert not any(master.events.matching(f"salt/job/{jid}/ret/*") for jid in large)
    assert_never_left(master, minion)
