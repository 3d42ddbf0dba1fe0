"""What the daemon does by itself, on a machine that has no Salt."""

import os
import re
import signal
from pathlib import Path

import pytest

from netns_tests.harness import REQUEST_PORT, holdfast_binary, wait_until
from netns_tests.harness.process import process_title
from netns_tests.scenarios.jobs.support import Gate, distinct_returns, start_again, started

MIB = 1 << 20


@pytest.fixture
def minion(shared_lab, master):
    return started(shared_lab, master)


# Policy


def test_any_other_call_fails_clearly(master, minion):
    for answer in (master.job(minion, "state.apply"), master.job(minion, "cmd.run", "ls", cwd="/")):
        assert (answer["success"], answer["retcode"]) == (False, 1)
        assert "needs Salt's Python" in answer["return"]
        assert "/nonexistent/python" in answer["return"]


def test_targets_are_matched_on_what_is_known(shared_lab, master):
    master.set_pillar({"tier": "gold"})
    minion = started(shared_lab, master, "web01", config={"grains": {"role": "web"}})
    # Zero minions in the master's own reckoning would stop the publish.
    other = shared_lab.minion("db01", start=False).id
    missed = [
        master.publish(target, "test.ping", tgt_type=kind)
        for kind, target in [
            ("glob", "db*"),
            ("list", [other]),
            ("pcre", "db|01"),
            ("compound", f"{other} or S@192.0.2.0/24"),
            ("compound", f"{other} or not G@virtual:kvm"),
        ]
    ]
    for kind, target in [
        ("glob", "w?b[0-9]*"),
        ("list", [other, minion.id]),
        ("pcre", r"web\d+"),
        ("ipcidr", minion.address),
        ("ipcidr", "10.77.0.0/16"),
        ("compound", "G@role:web and I@tier:gold"),
    ]:
        assert master.wait_return(master.publish(target, "test.ping", tgt_type=kind), minion)
    assert [jid for jid in missed if master.events.matching(f"salt/job/{jid}/ret/*")] == []
    minion.log.wait("only Salt's Python can match its target")


def test_a_blackout_in_pillar_holds_until_pillar_is_refreshed(shared_lab, master):
    master.set_pillar({"minion_blackout": True, "minion_blackout_whitelist": ["test.echo"]})
    minion = started(shared_lab, master)
    witness = minion.root / "ran"
    assert "blackout mode" in master.call(minion, "cmd.run", f"touch {witness}")
    assert "blackout mode" in master.call(minion, "test.ping")
    assert master.call(minion, "test.echo", "allowed") == "allowed"
    assert not witness.exists()

    master.set_pillar({})
    assert master.call(minion, "saltutil.refresh_pillar") is True
    assert master.call(minion, "cmd.run", "echo free") == "free"


def test_command_lists_and_disabled_modules_are_honoured(shared_lab, master):
    master.set_pillar({"cmd_blacklist_glob": ["echo secret*"]})
    config = {"cmd_whitelist_glob": ["echo *"], "disable_modules": ["test.echo"]}
    minion = started(shared_lab, master, config=config)
    assert master.call(minion, "cmd.run", "echo fine") == "fine"
    for command in ("id", "echo secrets"):
        refusal = f'ERROR: The shell command "{command}" is not permitted'
        assert master.call(minion, "cmd.run_all", command) == refusal
    assert "'test.echo' is not available" in master.call(minion, "test.echo", "hello")


# Events


def test_start_events_and_minion_ping(shared_lab, master):
    config = {"grains": {"role": "web"}, "start_event_grains": ["role"], "ping_interval": 0.01}
    minion = started(shared_lab, master, config=config)
    start = master.wait_start(minion).data
    assert re.fullmatch(
        f"Minion {minion} started at " + r"\w{3} \w{3} [ \d]\d [\d:]{8} \d{4}", start["data"]
    )
    assert start["grains"] == {"role": "web"}
    assert master.events.wait("minion_start").data["id"] == minion.id
    assert master.events.wait("minion_ping", count=2).data["data"] == "ping"


@pytest.mark.parametrize("call", [("cmd.run", "true"), ("test.ping",)])
def test_an_ack_and_a_start_event_come_before_the_return(shared_lab, master, call):
    minion = started(shared_lab, master, config={"job_ack_event": True})
    bystander = started(shared_lab, master, "bystander", config={"job_ack_event": True})
    jid = master.publish(minion, *call, start_event=True)
    master.events.wait(f"salt/job/{jid}/*/{minion}", count=3)
    assert master.call(bystander, "test.echo", "later") == "later"
    # The master's bus can reorder what two of its workers took in turn.
    events = sorted(master.events.matching(f"salt/job/{jid}/*/*"), key=lambda e: e.data["_stamp"])
    assert [event.tag.split("/", 3)[3] for event in events] == [
        f"ack/{minion}",
        f"start/{minion}",
        f"ret/{minion}",
    ]
    assert events[0].data["data"] == {
        "jid": jid,
        "id": minion.id,
        "fun": call[0],
        "state": "accepted",
    }


def test_there_is_no_ack_unless_asked_for(master, minion):
    jid = master.job(minion, "cmd.run", "true")["jid"]
    assert [e.tag for e in master.events.matching(f"salt/job/{jid}/*/*")] == [
        f"salt/job/{jid}/ret/{minion}"
    ]


# At most once, and outliving the daemon


def test_a_repeated_job_is_acknowledged_and_not_run(shared_lab, master):
    minion = started(shared_lab, master, config={"job_ack_event": True})
    gate = Gate(minion.root)
    jid = master.publish(minion, "cmd.run", gate.then())

    def state_on_repeat():
        mark = master.events.mark()
        master.publish(minion, "cmd.run", gate.then(), jid=jid)
        ack = master.events.wait(
            f"salt/job/{jid}/ack/*", mark, where=lambda load: load["data"]["state"] != "accepted"
        )
        return ack.data["data"]["state"]

    gate.wait_arrivals()
    assert state_on_repeat() == "started"
    gate.open()
    master.wait_return(jid, minion)
    minion.restart()
    master.wait_ping(minion)
    assert state_on_repeat() == "finished"
    assert gate.arrivals() == 1


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=lambda one: one.name)
def test_a_job_that_ends_the_daemon_returns_its_true_result(master, minion, ending):
    gate = Gate(minion.root)
    command = f"kill -{int(ending)} {minion.pid}; " + gate.then("echo survived; exit 3")
    jid = master.publish(minion, "cmd.run", command)
    minion.process.wait()
    gate.wait_arrivals()
    start_again(master, minion)
    assert master.call(minion, "saltutil.find_job", jid)["fun"] == "cmd.run"
    gate.open()
    master.wait_return(jid, minion)
    assert master.call(minion, "saltutil.find_job", jid) == {}
    [answer] = distinct_returns(master, jid, minion)
    assert (answer["return"], answer["retcode"], gate.arrivals()) == ("survived", 3, 1)


def test_a_job_that_ends_while_no_daemon_runs_is_returned_by_the_next(master, minion):
    gate = Gate(minion.root)
    jid = master.publish(minion, "cmd.run", gate.then("echo alone"))
    gate.wait_arrivals()
    minion.kill()
    gate.open()
    results = minion.state_dir / "results"
    [result] = wait_until(lambda: list(results.glob("*.result")), "the result file")
    assert (results.stat().st_mode & 0o777, result.stat().st_mode & 0o777) == (0o700, 0o600)
    minion.start()
    assert master.wait_return(jid, minion)["return"] == "alone"
    wait_until(lambda: not result.exists(), "the result file to go")


def test_a_new_daemon_lists_and_kills_the_jobs_of_the_old(master, minion):
    gate = Gate(minion.root)
    jid = master.publish(minion, "cmd.run", gate.then())
    gate.wait_arrivals()
    minion.kill()
    start_again(master, minion)
    [job] = master.call(minion, "saltutil.running")
    assert (job["jid"], process_title(job["pid"])) == (jid, f"holdfast-salt-job {jid}")
    said = master.call(minion, "saltutil.kill_job", jid)
    assert said == f"Signal 9 sent to job {jid} at pid {job['pid']}"
    answer = master.wait_return(jid, minion)
    assert not answer["success"]
    assert "killed" in answer["return"]
    wait_until(lambda: minion.host.pids() == [minion.pid], "the job's processes to end")


def test_after_a_power_cut_a_started_job_fails_and_a_queued_one_runs(shared_lab, master):
    minion = started(shared_lab, master, config={"process_count_max": 1, "job_ack_event": True})
    gate = Gate(minion.root)
    running = master.publish(minion, "cmd.run", gate.then())
    gate.wait_arrivals()
    queued = master.publish(minion, "cmd.run", "echo resumed")
    master.events.wait(f"salt/job/{queued}/ack/*")
    minion.host.kill_all()
    minion.start()
    lost = master.wait_return(running, minion)
    assert (lost["success"], lost["fun"]) == (False, "cmd.run")
    assert "will not be run again" in lost["return"]
    assert master.wait_return(queued, minion)["return"] == "resumed"
    assert gate.arrivals() == 1


def test_a_job_inherits_no_descriptor_ignored_signal_or_mask(shared_lab, master):
    minion = shared_lab.minion(start=False)
    minion.env["NOTIFY_SOCKET"] = str(minion.root / "notify")
    careless = ["env", "--ignore-signal=QUIT,USR1,RTMAX", "--block-signal=USR2"]
    start_again(master, minion, *careless, "sh", "-c", 'exec "$@" 9</etc/hosts', "-")
    assert Path(f"/proc/{minion.pid}/fd/9").exists()
    assert not re.search(r"SigIgn:\s0+\n", Path(f"/proc/{minion.pid}/status").read_text())

    assert master.call(minion, "cmd.run", "ls /proc/$$/fd; true").split() == ["0", "1", "2"]
    masks = master.call(minion, "cmd.run", "exec grep -E 'Sig(Ign|Blk)' /proc/self/status")
    assert [int(line.split()[1], 16) for line in masks.splitlines()] == [0, 0]
    assert master.call(minion, "cmd.run", "echo ${NOTIFY_SOCKET-unset}") == "unset"


def test_a_command_still_runs_after_an_upgrade_has_replaced_the_programs(shared_lab, master):
    minion = shared_lab.minion(start=False)
    programs = minion.root / "bin"
    programs.mkdir()
    built = [Path(holdfast_binary()).with_name(name) for name in ("holdfast", "holdfast-salt-job")]
    install = f"install {built[0]} {built[1]} {programs}"
    minion.host.run("sh", "-c", install)
    daemon = minion.host.spawn(programs / "holdfast", *minion.command()[1:], log=minion.id)
    master.wait_start(minion)
    assert master.call(minion, "cmd.retcode", install) == 0
    assert os.readlink(f"/proc/{daemon.pid}/exe").endswith("(deleted)")
    assert master.call(minion, "cmd.run", "echo upgraded") == "upgraded"


# Limits


def test_process_count_max_queues_jobs_but_not_probes(shared_lab, master):
    minion = started(shared_lab, master, config={"process_count_max": 4})
    gate = Gate(minion.root)
    jids = [master.publish(minion, "cmd.run", gate.then(f"echo {n}")) for n in range(30)]
    gate.wait_arrivals(4)
    wait_until(lambda: minion.status()["jobs"]["queued"] == 26, "the rest to queue")
    assert master.ping(minion)
    running = {job["jid"] for job in master.call(minion, "saltutil.running")}
    assert master.call(minion, "saltutil.find_job", max(set(jids) - running))["queued"]
    assert (len(running), gate.arrivals()) == (4, 4)
    gate.open()
    assert [int(master.wait_return(jid, minion)["return"]) for jid in jids] == list(range(30))


def anonymous_memory(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"RssAnon:\s+(\d+) kB", status)[1]) * 1024


def test_a_50_mb_result_arrives_whole_and_its_memory_goes_back(shared_lab, master):
    minion = shared_lab.minion(start=False)
    # A sanitizer would keep what is freed.
    minion.env["ASAN_OPTIONS"] = "quarantine_size_mb=0"
    start_again(master, minion)
    before = anonymous_memory(minion.pid)
    with shared_lab.limit_rate(minion, "8mbit") as slow:
        jid = master.publish(minion, "cmd.run", "head -c 50000000 /dev/zero | tr '\\0' x")
        slow.wait_hit(100)
        assert master.ping(minion)
        assert not master.events.matching(f"salt/job/{jid}/ret/*")
    master.wait_return(jid, minion)
    whole = wait_until(lambda: master.cached_returns(jid), "the job cache")[minion.id]["return"]
    assert (len(whole), set(whole)) == (50_000_000, {"x"})
    wait_until(lambda: anonymous_memory(minion.pid) < before + 25 * MIB, "memory to go back")


def test_output_past_the_limit_fails_the_job(shared_lab, master):
    minion = started(shared_lab, master, toml={"jobs": {"max_output_bytes": 4096}})
    assert len(master.call(minion, "cmd.run", "printf %4096s x")) == 4096
    for command in ("printf %4097s x", "yes", "yes >&2"):
        answer = master.job(minion, "cmd.run_all", command)
        assert (answer["success"], answer["retcode"]) == (False, 1)
        assert "limit of 4096 bytes" in answer["return"]
    assert master.call(minion, "cmd.retcode", "printf %9000s x") == 0


def test_a_full_disk_still_runs_commands_and_returns_their_results(shared_lab, master):
    minion = shared_lab.minion(start=False)
    disk = minion.root / "var"
    disk.mkdir(exist_ok=True)
    minion.host.run("mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk)
    start_again(master, minion)
    filled = master.call(minion, "cmd.run", f"cat /dev/zero > {disk}/ballast")
    assert "No space left on device" in filled
    minion.log.wait("the disk would not take the result")

    gate = Gate(minion.root)
    jid = master.publish(minion, "cmd.run", gate.then("echo full"))
    gate.wait_arrivals()
    assert master.ping(minion)
    assert master.call(minion, "saltutil.find_job", jid)["pid"] > 0
    gate.open()
    assert master.wait_return(jid, minion)["return"] == "full"
    assert master.call(minion, "cmd.run", f"rm {disk}/ballast; echo freed") == "freed"


def test_the_answer_to_a_ping_outlasts_its_connection(shared_lab, master):
    minion = started(shared_lab, master, config={"master_alive_interval": 0})
    assert master.ping(minion)
    # Silence first, and no probes: a reset before the ping has come would end the subscription too.
    silence = shared_lab.blackhole(master, source=minion, port=REQUEST_PORT)
    jid = master.publish(minion, "test.ping")
    minion.log.wait(rf"running test\.ping \(job {jid}\)")
    with shared_lab.refuse(master, source=minion, port=REQUEST_PORT) as fault:
        silence.heal()
        fault.wait_hit()
        assert not master.events.matching(f"salt/job/{jid}/ret/*")
    assert master.wait_return(jid, minion)["return"] is True
