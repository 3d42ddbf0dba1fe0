"""Results and events reach the right master, whatever happens in between."""

import json

import pytest

from netns_tests.harness import RELEASES, wait_until
from netns_tests.scenarios.spool.support import (
    HeldJob,
    bytes_taken_by,
    connected_minion,
    cut_off,
    files_under,
    leave_result,
    spool_of,
    verify_signature,
    wait_spooled,
    waiting,
)


def result_outlasts_everything(lab, master):
    minion = connected_minion(lab, master, config={"job_ack_event": True})
    job = HeldJob(master, minion, "echo hunter$((1 + 1))")
    master.events.wait(f"salt/job/{job.jid}/ack/{minion}")
    wait_spooled(minion, 0)
    master.kill()
    job.release()
    wait_spooled(minion, 1)

    (row,) = waiting(minion)
    assert (row["kind"], row["jid"], row["master"]) == ("result", job.jid, master.address)
    assert (
        json.loads(minion.holdfast("spool", "show", row["id"], "--json").stdout)["load"]["return"]
        == "hunter2"
    )
    wait_until(lambda: not files_under(minion.state_dir / "results"), "the result file to go")
    for path in files_under(minion.state_dir / "spool"):
        assert b"hunter" not in path.read_bytes()
        assert path.stat().st_mode & 0o077 == 0

    minion.host.kill_all()
    # With its sessions gone, the master cannot open anything that was sealed for it before.
    sessions = files_under(master.cache_dir / "sessions")
    assert sessions
    for session in sessions:
        session.unlink()
    minion.start()
    master.start()
    verify_signature(minion, master.wait_return(job.jid, minion))
    wait_spooled(minion, 0)
    assert master.cached_returns(job.jid)[minion.id]["return"] == "hunter2"
    assert job.runs == 1


def test_a_result_outlasts_its_master_the_daemon_and_the_session_key(shared_lab, master):
    result_outlasts_everything(shared_lab, master)


@pytest.mark.long
@pytest.mark.parametrize(("release", "transport"), [(RELEASES[1], "zeromq"), (RELEASES[2], "tcp")])
def test_the_same_on_older_releases_and_tcp(lab, release, transport):
    result_outlasts_everything(lab, lab.master(release=release, transport=transport))


def test_a_result_whose_confirmation_is_lost_is_sent_again_unchanged(shared_lab, master):
    size = 50_000
    minion = connected_minion(shared_lab, master)
    job = HeldJob(master, minion, f"head -c {size} /dev/zero | tr '\\0' x")
    master.freeze("workers")
    try:
        job.release()
        wait_until(lambda: bytes_taken_by(master, minion) > size, "the result to leave")
        minion.freeze()
    finally:
        master.thaw()
    first = master.wait_return(job.jid, minion)
    minion.kill()
    minion.start()

    tag = f"salt/job/{job.jid}/ret/{minion}"
    second = master.events.wait(tag, count=2).data
    assert (second["return"], second["holdfast"]) == (first["return"], first["holdfast"])
    wait_spooled(minion, 0)
    assert job.runs == 1


def test_a_result_is_copied_inside_its_group_and_still_owed(
    shared_lab, master, second_master, third_master
):
    groups = [
        {"name": "site", "masters": [master.address, second_master.address], "failback": True},
        {"name": "other", "masters": [third_master.address]},
    ]
    minion = shared_lab.minion(
        toml={"group": groups, "spool": {"copy_after": 1}, "master_failback_interval": 1},
        config={"master_alive_interval": 1},
    )
    master.wait_start(minion)
    third_master.wait_start(minion)
    job = HeldJob(master, minion)
    with cut_off(shared_lab, master, minion):
        job.release()
        copy = second_master.wait_return(job.jid, minion)
        wait_until(lambda: waiting(minion)[0]["copied"], "the copy to be noted")
        assert not master.cached_returns(job.jid)

    assert master.wait_return(job.jid, minion)["holdfast"] == copy["holdfast"]
    wait_spooled(minion, 0)
    assert len(second_master.events.matching(f"salt/job/{job.jid}/*")) == 1
    assert not third_master.events.matching(f"salt/job/{job.jid}/*")


def test_a_live_job_does_not_wait_behind_the_backlog(shared_lab, master):
    minion = connected_minion(shared_lab, master, toml={"spool": {"drain_rate": 1}})
    jids = [f"2020010100000000{number:04}" for number in range(300)]
    with cut_off(shared_lab, master, minion):
        for jid in jids:
            leave_result(minion, master, jid)
        wait_spooled(minion, len(jids))
    master.events.wait(f"salt/job/2020*/ret/{minion}")

    assert master.call(minion, "cmd.run", "echo live") == "live"
    assert spool_of(minion)["messages"] > 100

    minion.toml["spool"]["drain_rate"] = 0
    minion.write_config()
    minion.holdfast("reload")
    wait_spooled(minion, 0)
    master.events.wait(f"salt/job/2020*/ret/{minion}", count=len(jids))
    heard = master.events.matching(f"salt/job/2020*/ret/{minion}")
    assert sorted(event.data["jid"] for event in heard) == jids


def test_a_result_that_the_master_never_takes_blocks_nothing(shared_lab, master):
    minion = connected_minion(shared_lab, master)
    with cut_off(shared_lab, master, minion):
        # With no `fun`, the master looks for one inside the return, and raises on a number.
        leave_result(minion, master, "20210101000000000666", returned=7, fun=None)
        wait_spooled(minion, 1)
        leave_result(minion, master, "20210101000000000000")
        wait_spooled(minion, 2)
    master.wait_return("20210101000000000000", minion)
    minion.log.wait("refused .* stays in the spool")
    wait_spooled(minion, 1)
    (stuck,) = waiting(minion)
    assert stuck["refusals"] >= 1
    assert "refused" in minion.holdfast("spool", "list").stdout

    assert minion.holdfast("spool", "drop", stuck["id"], 999, check=False).returncode == 1
    assert minion.holdfast("spool", "drop", check=False).returncode == 2
    assert minion.holdfast("spool", "drop", stuck["id"]).stdout == "Dropped 1 message.\n"
    report = master.events.wait(f"holdfast/minion/{minion}/dropped").data["data"]
    assert report["reasons"] == {"operator": 1}


def test_what_passes_a_limit_is_logged_counted_and_reported(shared_lab, master):
    minion = connected_minion(shared_lab, master, toml={"spool": {"max_messages": 2}})
    jids = [f"2022010100000000000{number}" for number in range(3)]
    with cut_off(shared_lab, master, minion):
        for jid in jids:
            leave_result(minion, master, jid)
            wait_until(lambda jid=jid: jid in [row["jid"] for row in waiting(minion)], "a result")
        minion.log.wait(f"dropped the result of job {jids[0]} .*: full")
        assert spool_of(minion)["dropped"] == {"full": 1}
        minion.restart()

    report = master.events.wait(f"holdfast/minion/{minion}/dropped").data
    verify_signature(minion, report)
    assert (report["data"]["reasons"], report["data"]["jids"]) == ({"full": 1}, jids[:1])
    for jid in jids[1:]:
        master.wait_return(jid, minion)


def test_events_reach_every_group_in_order_online_or_not(shared_lab, master, second_master):
    minion = connected_minion(shared_lab, master, second_master)

    def send(number):
        sent = minion.holdfast("event", "app/step", json.dumps({"n": number}), "--json")
        return json.loads(sent.stdout)["stored"]

    def heard_by(listener, count):
        listener.events.wait("app/step", count=count)
        return [event.data["data"]["n"] for event in listener.events.matching("app/step")]

    with cut_off(shared_lab, second_master, minion):
        assert [send(1), send(2)] == ["spool", "spool"]
        assert heard_by(master, 2) == [1, 2]
        wait_spooled(minion, 2)
        minion.stop()
        assert minion.holdfast("spool", "list", check=False).returncode == 3
        assert [send(3), send(4)] == ["inbox", "inbox"]
        minion.start()
        assert heard_by(master, 4) == [1, 2, 3, 4]
    assert heard_by(second_master, 4) == [1, 2, 3, 4]
    verify_signature(minion, master.events.wait("app/step").data)

    for bad in (["app/step", "{"], ["app/step", "[1]"], [""]):
        assert minion.holdfast("event", *bad, check=False).returncode == 2


def test_the_hello_says_who_is_back_after_how_long_and_why(shared_lab, master):
    minion = connected_minion(shared_lab, master, toml={"spool": {"present_interval": 1}})
    tag = f"holdfast/minion/{minion}/hello"
    first = master.events.wait(tag).data
    verify_signature(minion, first)
    boot_id = minion.host.run("cat", "/proc/sys/kernel/random/boot_id").stdout.strip()
    expected = {"id": minion.id, "address": master.address, "boot_id": boot_id}
    assert first["data"].items() >= (expected | {"reason": "startup", "outage": None}).items()
    verify_signature(minion, master.events.wait(f"holdfast/minion/{minion}/present").data)

    mark = master.events.mark()
    cut_off(shared_lab, master, minion).heal()
    again = master.events.wait(tag, mark).data["data"]
    assert again.items() >= (expected | {"reason": "reconnect"}).items()
    assert again["outage"] > 0
    assert again["complete_since"] == minion.status()["spool"]["complete_since"]


def test_an_event_left_by_root_reaches_a_daemon_that_runs_as_another_user(shared_lab, master):
    minion = connected_minion(shared_lab, master, config={"user": "nobody"})
    minion.stop()
    minion.holdfast("event", "app/left")
    minion.start()
    master.events.wait("app/left")
    assert 0 not in {path.stat().st_uid for path in (minion.state_dir / "spool").rglob("*")}
