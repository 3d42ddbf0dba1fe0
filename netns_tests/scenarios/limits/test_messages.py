"""The largest things that pass between a master and a daemon under its cap."""

import resource
import time
import uuid

import msgpack
import pytest

from netns_tests.harness import wait_until
from netns_tests.scenarios.operator.support import report
from netns_tests.scenarios.spool.support import HeldJob, leave_result, spool_of

from .support import MIB, start_capped

# From 3008.6 on, the master's own limits are below ours.
ROOMY_RELEASE = "3008.4"


@pytest.fixture(scope="module")
def master(module_lab):
    return module_lab.master()


@pytest.fixture(scope="module")
def roomy_master(module_lab):
    return module_lab.master("roomy", release=ROOMY_RELEASE)


def connected(lab, master, **options):
    minion = start_capped(lab.minion(masters=[master], start=False, **options))
    master.wait_start(minion)
    return minion


def leave_packed_result(minion, packed_return):
    """For a master that is not configured, so that it stays in the spool."""
    content = {"version": 1, "job": None, "master": "away", "load": {"jid": "1", "return": None}}
    draft = minion.state_dir / "results" / f"{uuid.uuid4().hex}.tmp"
    draft.write_bytes(msgpack.packb(content)[:-1] + packed_return)
    draft.rename(draft.with_suffix(".result"))


def nested(depth):
    """The file's own two maps count."""
    return b"\x91" * (depth - 2) + b"\xc0"


def values(count):
    """The file has twelve besides those in the list, and the list."""
    return b"\xdd" + (count - 13).to_bytes(4, "big") + b"\xc0" * (count - 13)


def size(count):
    """The file has 50 bytes or so besides."""
    return b"\xc6" + count.to_bytes(4, "big") + bytes(count)


@pytest.mark.parametrize(
    ("make", "most", "too_many", "cause"),
    [
        (nested, 256, [257, 5_000_000], "nested deeper than 256"),
        pytest.param(
            values, 8_000_000, [8_000_001, 200_000_000], "8000000 values", marks=pytest.mark.long
        ),
        pytest.param(
            size, 256 * MIB - 100, [256 * MIB, 600 * MIB], "268435456 bytes", marks=pytest.mark.long
        ),
    ],
)
def test_a_result_file(lab, make, most, too_many, cause):
    # With less memory, the limits are lower.
    minion = start_capped(lab.minion(config={"master": "127.0.0.1"}, start=False), 4096)
    wait_until(minion.status, "the daemon")
    for count, amount in enumerate(too_many, 1):
        leave_packed_result(minion, make(amount))
        minion.log.wait(f"aside: .*{cause}", count=count)
    leave_packed_result(minion, make(most))
    wait_until(lambda: spool_of(minion).get("messages") == 1, "the result to be spooled")
    assert spool_of(minion)["dropped"] == {}


@pytest.mark.long
def test_a_publish_at_the_default_limit(shared_lab, roomy_master):
    master = roomy_master
    # The master is busy for many seconds with each.
    minion = connected(shared_lab, master, toml={"link": {"probe_timeout": 120}})
    jid = master.publish(minion, "test.true", metadata="x" * (255 * MIB), timeout=300)
    assert master.wait_return(jid, minion)["return"] is True
    master.publish(minion, "test.true", metadata="x" * (257 * MIB), timeout=300)
    minion.log.wait("Dropped a publish.*the limit is 268435456")
    master.wait_ping(minion)


@pytest.mark.long
def test_the_output_of_a_command_at_the_default_limit(shared_lab, roomy_master):
    master = roomy_master
    minion = connected(shared_lab, master, toml={"link": {"probe_timeout": 120}})
    jid = master.publish(minion, "cmd.run", f"head -c {64 * MIB} /dev/zero")
    assert master.wait_return(jid, minion)["success"] is True
    for command in (f"head -c {64 * MIB + 1} /dev/zero", "cat /dev/zero"):
        assert "limit of 67108864 bytes" in master.call(minion, "cmd.run", command)


@pytest.mark.long
def test_a_result_at_the_limit_of_the_tcp_transport(lab):
    master = lab.master(release=ROOMY_RELEASE, transport="tcp")
    minion = connected(lab, master, toml={"link": {"probe_timeout": 120}})
    fits, too_large = "20270101000000000001", "20270101000000000002"
    leave_result(minion, master, fits, "x" * (95 * MIB - 4096))
    assert master.wait_return(fits, minion)["success"] is True
    leave_result(minion, master, too_large, "x" * (200 * MIB))
    assert "more than the master's transport" in master.wait_return(too_large, minion)["return"]


@pytest.mark.long
def test_a_result_too_large_for_the_machine_fails_and_the_daemon_lives(shared_lab, master):
    minion = start_capped(shared_lab.minion(masters=[master], start=False), 256)
    master.wait_start(minion)
    failed = master.call(minion, "cmd.run", f"head -c {60 * MIB} /dev/zero")
    assert "that holdfast takes on this machine" in failed
    fits = master.publish(minion, "cmd.run", f"head -c {32 * MIB - 4096} /dev/zero")
    assert master.wait_return(fits, minion)["success"] is True
    assert minion.running


def test_log_lines_about_dropped_publishes(shared_lab, master):
    minion = connected(shared_lab, master, toml={"link": {"max_message_bytes": 65536}})
    began = time.monotonic()
    for _ in range(60):
        master.publish(minion, "test.echo", "x" * 70_000)
    master.wait_ping(minion)
    lines = minion.log.lines("Dropped a publish")
    minutes = 1 + int(time.monotonic() - began) // 60
    assert 20 <= len(lines) <= 20 * minutes


@pytest.mark.parametrize("count", [8, 200])
def test_the_addresses_that_the_doctor_visits(lab, count):
    addresses = [f"127.0.1.{number + 1}" for number in range(count)]
    minion = lab.minion(config={"master": "salt"}, hosts={"salt": addresses}, start=False)
    steps = report(minion, "doctor")[1]["masters"][0]["steps"]
    assert {step["address"] for step in steps} == {None, *addresses[:8]}


def test_a_job_that_ends_while_descriptors_have_run_out_is_not_lost(shared_lab, master):
    minion = connected(shared_lab, master, toml={"link": {"probe_timeout": 120}})
    job = HeldJob(master, minion)
    limits = resource.prlimit(minion.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(minion.pid, resource.RLIMIT_NOFILE, (0, limits[1]))
    job.release()
    wait_until(lambda: minion.host.pids() == [minion.pid], "the job to end")
    master.wait_ping(minion)
    assert len(list(minion.state_dir.glob("results/*.result"))) == 1, "it could not be read"

    resource.prlimit(minion.pid, resource.RLIMIT_NOFILE, limits)
    assert master.wait_return(job.jid, minion)["return"] == "done"
