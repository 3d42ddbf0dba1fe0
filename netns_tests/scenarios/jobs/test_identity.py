"""What one minion has stored is never run or sent by another."""

import json

from netns_tests.harness import wait_until
from netns_tests.scenarios.jobs.support import Gate, start_again, started


def stopped_with_work_left(lab, master):
    """A minion with a job that waits and a result that it has not sent."""
    minion = started(lab, master, config={"process_count_max": 1, "job_ack_event": True})
    gate = Gate(minion.root)
    unsent = master.publish(minion, "cmd.run", gate.then())
    gate.wait_arrivals()
    waiting = master.publish(minion, "cmd.run", f"touch {minion.root}/ran")
    master.events.wait(f"salt/job/{waiting}/ack/{minion}")
    rows = json.loads(minion.holdfast("jobs", "--json").stdout)["jobs"]
    assert [(row["jid"], row["reason"]) for row in rows] == [
        (unsent, "running"),
        (waiting, "process_limit"),
    ]
    assert "process_limit: process_count_max is reached" in minion.holdfast("jobs").stdout
    assert "stop the minion first" in minion.holdfast("reset", check=False).stderr
    minion.stop()
    assert f"job {unsent} " in minion.holdfast("reset", check=False).stderr
    gate.open()
    wait_until(lambda: list(minion.state_dir.glob("results/*.result")), "the result file")
    wait_until(lambda: not list(minion.root.glob("var/cache/**/proc/*")), "the job to end")
    return minion, (unsent, waiting)


def test_a_copy_with_a_new_id_sets_the_originals_work_aside(shared_lab, master):
    original, jids = stopped_with_work_left(shared_lab, master)
    copy = shared_lab.minion("copy", masters=[master], start=False)
    copy.state_dir.parent.mkdir(parents=True)
    copy.host.run("cp", "-a", original.state_dir, copy.state_dir)
    start_again(master, copy)
    copy.log.wait(f"This machine was minion {original}")
    assert master.call(copy, "cmd.run", "echo mine") == "mine"
    assert not (original.root / "ran").exists()

    start_again(master, original)
    assert [master.wait_return(jid, original)["success"] for jid in jids] == [True, True]
    assert not [jid for jid in jids if master.events.matching(f"salt/job/{jid}/ret/{copy}")]


def test_reset_leaves_nothing_of_the_minion(shared_lab, master):
    minion, _ = stopped_with_work_left(shared_lab, master)
    (minion.state_dir / "not-ours").touch()
    assert "would remove" in minion.holdfast("reset", "--dry-run").stdout
    assert (minion.pki_dir / "minion.pem").exists()

    assert f"sets the id {minion}" in minion.holdfast("reset").stdout
    assert [path.name for path in minion.state_dir.iterdir()] == ["not-ours"]
    assert [path.name for path in minion.pki_dir.iterdir()] == ["minion_master.pub"]
