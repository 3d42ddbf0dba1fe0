"""A job's requests wait while no master is connected, and strand nothing by that."""

import pytest

from netns_tests.harness import wait_until
from netns_tests.scenarios.trial.support import LOAD, OPEN, RULES, assert_put_back, wall

from .support import Gate, assert_succeeded, gated_files, started_minion
from .test_downloads import IMPATIENT, progress_of


def cut_off_at_the_gate(lab, master, minion, **options):
    """Gives the jid of a run that needs a file from a master that is away, and the fault."""
    gate = Gate(minion)
    master.write_files(gated_files(minion, gate))
    jid = master.publish(minion, "state.apply", "gated", **options)
    gate.wait_reached()
    outage = lab.refuse(master, source=minion)
    minion.log.wait(f"Disconnected from master {master.address}")
    gate.open()
    return jid, outage


def wait_no_job(minion):
    wait_until(lambda: "No job" in minion.holdfast("jobs").stdout, "the job to end")


def test_a_state_run_waits_out_an_outage_and_a_restart(lab):
    master = lab.master()
    minion = started_minion(lab, master, config=IMPATIENT)
    jid, outage = cut_off_at_the_gate(lab, master, minion)
    wait_until(lambda: progress_of(minion, jid).get("waits_for_master"), "Salt's patience to end")
    assert "; waiting for a master" in minion.holdfast("jobs").stdout
    assert minion.stop() == 0
    outage.heal()
    minion.start()
    assert_succeeded(master.wait_return(jid, minion)["return"], count=2)


@pytest.mark.long
@pytest.mark.parametrize(
    ("settings", "words"), [({"outage_wait": 10}, "timed out"), ({"timeout": 40}, "its deadline")]
)
def test_the_wait_ends_at_its_limit_or_the_deadline(lab, settings, words):
    master = lab.master()
    minion = started_minion(lab, master, config=IMPATIENT, toml={"jobs": settings})
    jid, outage = cut_off_at_the_gate(lab, master, minion)
    wait_no_job(minion)
    outage.heal()
    assert words in str(master.wait_return(jid, minion)["return"])


@pytest.mark.long
def test_a_run_whose_master_is_gone_does_not_keep_another_masters_waiting(lab):
    east, west = (lab.master(name) for name in ("east", "west"))
    minion = started_minion(lab, east, masters=[east, west], config=IMPATIENT)
    west.wait_start(minion)
    cut_off_at_the_gate(lab, east, minion)
    wait_no_job(minion)
    assert_succeeded(west.call(minion, "state.single", "test.nop", "free"), count=1)


@pytest.mark.long
def test_a_guard_stops_a_run_that_waits_behind_its_own_firewall(lab):
    master = lab.master()
    minion = started_minion(lab, master, config=IMPATIENT)
    minion.host.write(RULES, OPEN)
    minion.host.write("/etc/new.conf", wall("tcp dport { 4505, 4506 }"))
    states = f"""
guard:
  holdfast.guarded: [{{files: [{RULES}]}}, {{undo: {LOAD}}}, {{timeout: 20}}]
cp /etc/new.conf {RULES} && {LOAD}:
  cmd.run
{minion.root}/late:
  file.managed: [{{source: 'salt://late'}}]
"""
    master.write_files({"wall.sls": states, "late": "late"})
    jid = master.publish(minion, "state.apply", "wall")
    wait_until(lambda: progress_of(minion, jid).get("waits_for_master"), "the job to wait")
    assert "Stopped: the guarded change is undone" in str(master.wait_return(jid, minion)["return"])
    assert_put_back(minion)
