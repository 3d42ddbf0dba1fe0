"""What the first release has stored, and the jobs that it has started, are taken up whole."""

import os
import time
from pathlib import Path

import pytest

from netns_tests.harness import wait_until
from netns_tests.harness.installed import cache_directory
from netns_tests.scenarios.spool.support import (
    HeldJob,
    connected_minion,
    cut_off,
    spool_of,
    wait_spooled,
)
from netns_tests.scenarios.worker.support import Gate, assert_succeeded, gated_files

pytestmark = pytest.mark.long


@pytest.fixture
def released():
    path = Path(os.environ.get("HOLDFAST_RELEASED") or cache_directory() / "released/holdfast")
    assert path.exists(), f"{path} is missing: ./dev matrix builds it"
    return path


def test_an_upgrade_under_running_parked_and_waiting_jobs(shared_lab, master, released):
    config = {"process_count_max": 3, "job_ack_event": True, "master_alive_interval": 1}
    minion = shared_lab.minion(masters=[master], release=master.release, config=config, start=False)
    old = minion.host.spawn(released, *minion.command()[1:], log=minion.id)
    master.wait_start(minion)

    gate = Gate(minion)
    master.write_files(gated_files(minion, gate))
    state = master.publish(minion, "state.apply", "gated")
    gate.wait_reached()
    parked = master.publish(minion, "state.single", "cmd.run", "true", kwarg={"queue": True})
    wait_until(lambda: minion.status()["jobs"]["parked"], "the job to be parked")
    spooled, running = HeldJob(master, minion), HeldJob(master, minion)
    # The first takes the slot that `spooled` frees, and ends while no daemon runs.
    unread_gate = Gate(minion, "unread")
    unread = master.publish(minion, "cmd.run", unread_gate.command + "; echo unread")
    waiting = master.publish(minion, "cmd.run", "echo waited")
    master.events.wait(f"salt/job/{waiting}/ack/{minion}")
    wait_spooled(minion, 0)
    with cut_off(shared_lab, master, minion):
        spooled.release()
        wait_spooled(minion, 1)
        unread_gate.wait_reached()
        assert old.stop() == 0
        unread_gate.open()
        wait_until(lambda: list(minion.state_dir.glob("results/*.result")), "the result file")
    assert not (minion.state_dir / "owner").exists(), "it was not the first release that ran"

    minion.start()
    for jid, returned in [(spooled.jid, "done"), (unread, "unread"), (waiting, "waited")]:
        assert master.wait_return(jid, minion)["return"] == returned
    assert master.call(minion, "saltutil.find_job", running.jid)["pid"] > 0
    running.release()
    gate.open()
    assert master.wait_return(running.jid, minion)["return"] == "done"
    assert_succeeded(master.wait_return(state, minion)["return"], count=2)
    assert_succeeded(master.wait_return(parked, minion)["return"], count=1)
    assert (spooled.runs, running.runs, gate.times_reached()) == (1, 1, 1)
    assert (spool_of(minion)["dropped"], minion.status()["jobs"]["lost"]) == ({}, 0)


def test_the_first_release_takes_the_spool_back(shared_lab, master, released):
    minion = connected_minion(shared_lab, master, config={"process_count_max": 1})
    running = HeldJob(master, minion)

    def publish_marked(command, lifetime):
        now = time.time()
        mark = {"published": now, "now": now, "deadline": now + lifetime, "ack": True}
        return master.publish(minion, "cmd.run", command, metadata={"holdfast_delivery": mark})

    expired, waiting = publish_marked("echo expired", 0.1), publish_marked("echo waited", 3600)
    for jid, state in [(expired, "expired"), (waiting, "accepted")]:
        assert master.events.wait(f"salt/job/{jid}/ack/{minion}").data["data"]["state"] == state
    minion.stop()

    mark = master.events.mark()
    old = minion.host.spawn(released, *minion.command()[1:], log=minion.id)
    master.wait_start(minion, mark)
    master.publish(minion, "cmd.run", "echo expired", jid=expired)
    minion.log.wait(f"not running job {expired} again")
    running.release()
    assert master.wait_return(running.jid, minion)["return"] == "done"
    assert master.wait_return(waiting, minion)["return"] == "waited"
    assert (spool_of(minion)["durable"], spool_of(minion)["set_aside"]) == (True, [])
    assert old.stop() == 0
