"""A job starts at most once, and a bad disk costs durability and nothing else."""

import signal
import time
from pathlib import Path

import pytest

from netns_tests.harness import wait_until
from netns_tests.harness.process import process_stat
from netns_tests.scenarios.link.support import Counter
from netns_tests.scenarios.operator.support import add_hook
from netns_tests.scenarios.spool.support import (
    HeldJob,
    connected_minion,
    cut_off,
    spool_of,
    wait_spooled,
)

ACKS = {"job_ack_event": True}


def state_of_repeat(master, minion, job):
    """Publish the job again, and give the state that the acknowledgement names."""
    wait_spooled(minion, 0)
    mark = master.events.mark()
    master.publish(minion, "cmd.run", job.command, jid=job.jid)
    return master.events.wait(f"salt/job/{job.jid}/ack/{minion}", mark).data["data"]["state"]


def start_again(master, minion):
    mark = master.events.mark()
    minion.start()
    master.wait_start(minion, mark)


def test_a_job_starts_once_across_masters_kills_and_a_reboot(shared_lab, master, second_master):
    minion = connected_minion(shared_lab, master, second_master, config=ACKS)
    job = HeldJob(master, minion)
    assert state_of_repeat(second_master, minion, job) == "started"

    minion.kill()
    start_again(master, minion)
    assert state_of_repeat(master, minion, job) == "started"
    job.release()
    assert master.wait_return(job.jid, minion)["return"] == "done"
    doomed = HeldJob(master, minion)

    minion.host.kill_all()
    start_again(second_master, minion)
    assert master.wait_return(doomed.jid, minion)["success"] is False
    assert state_of_repeat(second_master, minion, job) == "finished"
    assert state_of_repeat(second_master, minion, doomed) == "lost"
    assert (job.runs, doomed.runs) == (1, 1)
    assert not second_master.events.matching(f"salt/job/*/ret/{minion}")

    # The same jid with other arguments is another job.
    second_master.publish(minion, "cmd.run", "echo other", jid=job.jid)
    assert second_master.wait_return(job.jid, minion)["return"] == "other"


def test_a_clock_stepped_by_a_year_expires_nothing(shared_lab, master):
    minion = connected_minion(shared_lab, master, config=ACKS)
    job = HeldJob(master, minion)
    wait_spooled(minion, 0)
    with cut_off(shared_lab, master, minion):
        job.release()
        wait_spooled(minion, 1)
        minion.stop()
        minion.set_clock("+1y")
        minion.start()
        wait_spooled(minion, 1)
        mark = master.events.mark()

    hello = master.events.wait(f"holdfast/minion/{minion}/hello", mark).data
    assert hello["holdfast"]["time"] > time.time() + 360 * 86400
    assert master.wait_return(job.jid, minion)["return"] == "done"
    assert state_of_repeat(master, minion, job) == "finished"
    assert spool_of(minion)["dropped"] == {}


def test_a_full_disk_costs_durability_until_a_job_frees_it(shared_lab, master):
    minion = shared_lab.minion(masters=[master], config=ACKS, start=False)
    minion.state_dir.mkdir(parents=True)
    minion.host.run("mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", minion.state_dir)
    start_again(master, minion)
    assert spool_of(minion)["durable"] is True
    ballast = minion.state_dir / "ballast"
    filled = minion.host.run(
        "dd", "if=/dev/zero", f"of={ballast}", "bs=4k", "count=2000", check=False
    )
    assert "No space left" in filled.stderr

    job = HeldJob(master, minion)
    job.release()
    assert master.wait_return(job.jid, minion)["return"] == "done"
    assert state_of_repeat(master, minion, job) == "finished"
    assert "full" in spool_of(minion)["problem"]
    assert "not on disk" in minion.holdfast("status").stdout
    minion.log.wait("the spool is not durable")

    assert master.job(minion, "cmd.run", f"rm {ballast}")["retcode"] == 0
    wait_until(lambda: spool_of(minion)["durable"], "the spool to recover")
    minion.kill()
    start_again(master, minion)
    assert state_of_repeat(master, minion, job) == "finished"
    assert job.runs == 1


@pytest.mark.long
def test_nothing_runs_twice_on_a_read_only_file_system(shared_lab, master):
    config = {**ACKS, "process_count_max": 2}
    minion = shared_lab.minion(masters=[master], config=config, start=False)
    spool, ballast = minion.state_dir / "spool", minion.state_dir / "ballast"
    minion.state_dir.mkdir(parents=True)
    minion.host.run("mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", minion.state_dir)
    start_again(master, minion)
    ahead = [HeldJob(master, minion), HeldJob(master, minion)]
    counter = Counter(minion)
    queued = master.publish(minion, "cmd.run", counter.command)
    minion.log.wait(f"{queued}.*process_count_max")
    wait_spooled(minion, 0)

    # The kernel remounts nothing that has a file open for writing, so those writes find no room.
    minion.host.run("dd", "if=/dev/zero", f"of={ballast}", "bs=4k", "count=2000", check=False)
    minion.host.run("mount", "--bind", "-o", "ro", spool, spool)
    assert "Read-only" in minion.host.run("touch", spool / "file", check=False).stderr
    for job in ahead:
        job.release()
    minion.log.wait(f"job {queued} waits until the spool's disk takes writes")
    repair = HeldJob(master, minion)
    repair.release()
    assert master.wait_return(repair.jid, minion)["return"] == "done"
    assert counter.runs() == 0

    minion.kill()
    minion.host.run("umount", spool)
    minion.host.run("rm", ballast)
    start_again(master, minion)
    assert master.wait_return(queued, minion)["retcode"] == 0
    assert state_of_repeat(master, minion, repair) == "lost"
    assert (counter.runs(), repair.runs) == (1, 1)


@pytest.mark.long
def test_a_result_that_filled_the_disk_leaves_it_once_it_is_sent(shared_lab, master):
    minion = shared_lab.minion(masters=[master], start=False)
    minion.state_dir.mkdir(parents=True)
    minion.host.run("mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", minion.state_dir)
    start_again(master, minion)
    master.job(minion, "cmd.run", "printf %2500000s x")
    minion.log.wait("the spool is not durable")
    results = minion.host.path(minion.state_dir / "results")
    wait_until(lambda: not list(results.iterdir()), "the result's file to go")


def test_a_damaged_database_is_set_aside_and_the_master_is_told(shared_lab, master):
    minion = connected_minion(shared_lab, master)
    minion.stop()
    garbage = b"not a database " * 1000
    (minion.state_dir / "spool/spool.db").write_bytes(garbage)
    start_again(master, minion)

    assert master.call(minion, "cmd.run", "echo alive") == "alive"
    spool = spool_of(minion)
    (aside,) = spool["set_aside"]
    assert minion.host.path(aside).read_bytes() == garbage
    assert spool["durable"] is True
    assert aside in minion.holdfast("status").stdout
    report = master.events.wait(f"holdfast/minion/{minion}/dropped").data["data"]
    assert report["reasons"] == {"damaged": 1}


@pytest.mark.parametrize("trace_that_is_gone", ["var/run/process_*", "etc/salt/minion.d/_sched*"])
def test_the_ledger_does_not_vouch_for_salt_minions_time(shared_lab, master, trace_that_is_gone):
    def complete_since():
        return wait_until(lambda: spool_of(minion).get("complete_since"), "the spool to open")

    minion = connected_minion(shared_lab, master)
    began = complete_since()
    minion.stop()
    minion.kind = "salt"
    start_again(master, minion)
    minion.stop()
    wait_until(lambda: time.time() > began + 1, "a later second")
    stopped = int(time.time())
    (trace,) = minion.root.glob(trace_that_is_gone)
    trace.unlink()

    minion.kind = "holdfast"
    start_again(master, minion)
    since = complete_since()
    assert since >= stopped

    # A crash of holdfast's own costs the ledger nothing.
    wait_until(lambda: time.time() > since + 1, "a later second")
    minion.kill()
    start_again(master, minion)
    assert complete_since() == since


@pytest.mark.parametrize("job", ["backup", "__mine_interval"])
def test_a_schedule_that_is_written_while_the_daemon_is_down(shared_lab, master, job):
    minion = connected_minion(shared_lab, master, config={"process_count_max": 1, **ACKS})
    running = HeldJob(master, minion)
    waiting = master.publish(minion, "cmd.run", "echo waited")
    master.events.wait(f"salt/job/{waiting}/ack/{minion}")
    minion.stop()
    schedule = minion.config_dir / "minion.d/_schedule.conf"
    schedule.parent.mkdir(exist_ok=True)
    schedule.write_text(f"schedule:\n  {job}: {{function: test.true, hours: 1}}\n")

    start_again(master, minion)
    running.release()
    assert master.wait_return(waiting, minion)["return"] == "waited"
    assert bool(minion.log.lines("salt-minion has run")) is (job == "__mine_interval")


@pytest.mark.long
def test_our_own_schedule_is_not_taken_for_salt_minions(shared_lab, master):
    minion = shared_lab.minion(masters=[master], release=master.release)
    master.wait_start(minion)
    assert master.call(minion, "schedule.add", "daily", function="test.true", days=1)["result"]
    minion.stop()
    schedule = minion.config_dir / "minion.d/_schedule.conf"
    assert "__mine_interval" in schedule.read_text()
    schedule.touch()

    start_again(master, minion)
    assert not minion.log.lines("salt-minion has run")


@pytest.mark.long
def test_a_stop_while_the_disk_hangs_runs_the_hooks_and_says_so(shared_lab, master):
    minion = shared_lab.minion(masters=[master], start=False)
    image, disk = minion.root / "image", minion.state_dir / "spool"
    disk.mkdir(parents=True)
    minion.host.run("mkfs.ext4", "-q", image, "8M")
    minion.host.run("mount", "-o", "loop", image, disk)
    notes = minion.host.log("notes")
    add_hook(minion, "on_disconnect/note", f"echo disconnected >> {notes.path}")
    start_again(master, minion)

    minion.host.run("fsfreeze", "--freeze", disk)
    try:
        jid = master.publish(minion, "cmd.run", "echo after the thaw")
        threads = [int(task.name) for task in Path(f"/proc/{minion.pid}/task").iterdir()]
        wait_until(lambda: ["D"] in [process_stat(each)[:1] for each in threads], "a stuck thread")
        assert master.ping(minion)
        minion.process.signal(signal.SIGTERM)
        notes.wait("disconnected")
        minion.log.wait("the spool's disk is slow")
        assert not master.events.matching(f"salt/job/{jid}/ret/*")
    finally:
        minion.host.run("fsfreeze", "--unfreeze", disk)
    assert minion.process.wait() == 0
