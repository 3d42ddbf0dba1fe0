"""No job wedges a minion: deadlines, progress, and jobs that take all the memory."""

import json
from pathlib import Path

import pytest

from netns_tests.harness import holdfast_binary, wait_until
from netns_tests.harness.memory import limited_memory
from netns_tests.harness.process import process_title

from .support import Gate, assert_succeeded, started_minion

# Long enough for a starved machine to reach the state that hangs.
SECONDS = 45
PASSED = f"The job passed its deadline of {SECONDS} s and was ended."


@pytest.fixture(scope="module")
def master(module_lab, release):
    with module_lab.scope():
        yield module_lab.master(release=release)


def within(seconds):
    return {"metadata": {"holdfast": {"timeout": seconds}}}


def sleepers(minion, seconds):
    return [pid for pid in minion.host.pids() if process_title(pid).strip() == f"sleep {seconds}"]


def by_id(states):
    return {state["__id__"]: state for state in states.values()}


def listed(minion):
    return json.loads(minion.holdfast("jobs", "--json").stdout)


def test_hung_jobs_show_where_they_are_and_end_whole_while_the_daemon_is_away(shared_lab, master):
    hang = "(trap '' TERM; setsid sleep 601 >/dev/null 2>&1 &); echo so far; sleep 602 # hunter2"
    states = {
        "first": {"test.succeed_with_changes": []},
        "beside": {"cmd.run": [{"name": "sleep 603"}, {"parallel": True}]},
        "stuck": {"cmd.run": [{"name": hang}]},
        "never": {"test.nop": []},
    }
    master.write_files({"hangs.sls": "#!json\n" + json.dumps(states), "fine.sls": "ok: test.nop"})
    toml = {"jobs": {"timeout": {"state.*": SECONDS}, "long_after": 1}}
    minion = started_minion(shared_lab, master, toml=toml)
    watch = minion.host.spawn(holdfast_binary(), "jobs", "-w", "-c", minion.config_dir, log="watch")
    run = master.publish(minion, "state.apply", "hangs")
    commands = {}
    for function in ("cmd.run", "cmd.shell"):
        init_script = f"(setsid sleep 605 >/dev/null 2>&1 & echo $! > /run/{function}.pid)"
        command = f"{init_script}; echo begun; sleep 604"
        commands[command] = master.publish(minion, function, command, **within(SECONDS))
    asleep = master.publish(minion, "test.sleep", 600, **within(SECONDS))
    wait_until(lambda: all(sleepers(minion, n) for n in range(601, 605)), "every job to hang")
    wait_until(
        lambda: [job["reason"] for job in listed(minion)["jobs"]] == ["running"] * 4,
        "all to have leave",
    )

    found = master.call(minion, "saltutil.find_job", run)
    assert found["progress"].pop("seconds") >= 0
    place = {"function": "cmd.run", "id": "stuck", "sls": "hangs", "number": 3, "total": 4}
    assert found["progress"] == place
    watch.log.wait(r"state 3 of 4, cmd\.run stuck in hangs, for .*; far longer than is usual")
    shown = minion.holdfast("status").stdout
    assert f"state.apply (job {run}) has run for" in shown
    assert "hunter2" not in shown + watch.log.text() + str(listed(minion))
    watch.stop()

    minion.kill()
    wait_until(lambda: not any(sleepers(minion, n) for n in range(601, 605)), "the trees to end")
    minion.start()
    failure = master.wait_return(run, minion)
    assert (failure["success"], failure["retcode"]) == (False, 2)
    results = by_id(failure["return"])
    assert {name: state["result"] for name, state in results.items()} == {
        "first": True,
        "beside": False,
        "stuck": False,
    }
    assert results["stuck"]["comment"] == f"{PASSED}\nCommand: {hang}"
    assert results["stuck"]["changes"]["stdout"] == "so far"
    assert results["beside"]["comment"] == f"{PASSED}\nCommand: sleep 603"
    for command, jid in commands.items():
        assert master.wait_return(jid, minion)["return"] == (
            f"ERROR: {PASSED}\nCommand: {command}\nOutput so far:\nbegun"
        )
    assert len(sleepers(minion, 605)) == 2
    assert master.wait_return(asleep, minion)["return"] == f"ERROR: {PASSED}"
    assert [job["reason"] for job in listed(minion)["ended"]] == ["timed_out"] * 4
    assert_succeeded(
        master.wait_return(master.publish(minion, "state.apply", "fine", **within(0)), minion)[
            "return"
        ]
    )


def test_a_schedule_has_a_deadline_and_shows_among_the_jobs(shared_lab, master):
    minion = shared_lab.minion(release=master.release, start=False)
    gate = Gate(minion)
    once = {"hours": 1, "run_on_start": True}
    minion.config["schedule"] = {
        "limited": {"function": "test.sleep", "args": [600], **once, **within(1)},
        "free": {"function": "state.single", "args": ["cmd.run", gate.command], **once},
    }
    minion.toml["jobs"] = {"long_after": 1}
    minion.start()
    result = master.events.wait(f"salt/job/*/ret/{minion}").data
    assert (result["schedule"], result["success"]) == ("limited", False)
    assert "deadline of 1 s" in result["return"]

    gate.wait_reached()
    minion.log.wait(r"state\.single \(job \d+\) has run for \d+ s, far longer than is usual")
    (job,) = listed(minion)["jobs"]
    assert job["detail"] == "it was started by the schedule free"
    # Its ID is the command, which is an argument.
    assert (job["progress"]["function"], job["progress"]["id"]) == ("cmd.run", None)
    assert minion.status()["jobs"]["running_long"] == 1
    gate.open()
    wait_until(lambda: minion.status()["jobs"]["running_long"] == 0, "the run to end")


def test_a_job_that_takes_all_the_memory_dies_alone_and_says_why(shared_lab, master):
    master.write_files({"_modules/hog.py": "def run():\n    return len(b'x' * 2**31)\n"})
    minion = started_minion(shared_lab, master)
    master.call(minion, "saltutil.sync_modules")
    daemons = int(Path(f"/proc/{minion.pid}/oom_score_adj").read_text())
    for function in ("cmd.run", "cmd.shell"):
        jobs = int(master.call(minion, function, "cat /proc/self/oom_score_adj"))
        assert jobs >= 0
        assert jobs > daemons

    blame = "was killed, most likely by the kernel's out-of-memory killer"
    with limited_memory(minion.host, 300 << 20):
        for function in ("cmd.run", "cmd.shell"):
            result = master.job(minion, function, "echo begun; exec tail /dev/zero")
            assert result["retcode"] != 0
            assert result["return"] == f"begun\nThis command {blame}."
        for options in ({}, within(600)):
            result = master.wait_return(master.publish(minion, "hog.run", **options), minion)
            assert f"its process {blame}" in result["return"]
            assert listed(minion)["ended"][-1]["reason"] == "out_of_memory"
        assert master.ping(minion)
