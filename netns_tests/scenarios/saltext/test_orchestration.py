"""Orchestrations that start work without blocking, and wait on events without races."""

import datetime
import json
import os
import signal

import pytest

from netns_tests.harness import salt_program, wait_until
from netns_tests.harness.process import process_title, signal_all
from netns_tests.scenarios.releases import CURRENT

from .orchestrating import (
    EXAMPLES,
    Background,
    app_agent,
    app_log,
    by_id,
    orchestrate,
    received,
    returned,
    sls,
    started,
    waits_of,
)
from .support import extended_master, reboot, start_agent, wait_for_engine

GREETING = "greet: {cmd.run: [name: 'echo {{ pillar.to }}']}"


# Salt's state compiler differs in every release.
@pytest.fixture(
    scope="module",
    params=CURRENT,
)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def fleet(module_lab, release):
    with module_lab.scope():
        master = extended_master(module_lab, release=release)
        names = ("db01", "web01", "web02", "web03")
        yield master, {name: app_agent(module_lab, master, name) for name in names}


@pytest.fixture
def master(fleet):
    app_log(fleet[0]).write_text("")
    yield fleet[0]
    for agent in fleet[1].values():
        for flag in (*agent.root.glob("hold-*"), *agent.root.glob("broken")):
            flag.unlink()


@pytest.fixture
def agents(fleet):
    return fleet[1]


def example(name):
    return (EXAMPLES / f"{name}.sls").read_text()


def did(master, word):
    """The machines that were asked to do this, in order."""
    lines = [line.split() for line in app_log(master).read_text().splitlines()]
    return [line[0] for line in lines if line[1] == word]


def running_orchestration(master):
    runs = master.runner("holdfast.orchestrations")
    (jid,) = (jid for jid, run in runs.items() if run["state"] == "running")
    return jid


def assert_all_passed(results):
    assert {step: r["comment"] for step, r in results.items() if r["result"] is not True} == {}


@pytest.fixture
def with_python(master, agents):
    """For jobs that an agent does not run natively."""
    webs = [agents[name] for name in ("web01", "web02", "web03")]

    def restart_with(python):
        mark = master.events.mark()
        for agent in webs:
            agent.toml["worker"]["python"] = str(python)
            agent.restart()
        for agent in webs:
            master.wait_start(agent, mark)

    without = webs[0].toml["worker"]["python"]
    restart_with(salt_program("python"))
    yield
    restart_with(without)


@pytest.mark.usefixtures("with_python")
def test_the_two_tier_example_rolls_past_a_slow_machine_and_a_state_run_follows(master, agents):
    (agents["web01"].root / "hold-deploy").touch()
    run = Background(master, example("two_tier"))
    wait_until(lambda: "web03" in did(master, "health"), "web03 to take the place of web02")
    wait_until(lambda: "web01 for its job" in waits_of(master)[0]["progress"], "it to be shown")
    (agents["web01"].root / "hold-deploy").unlink()

    results = run.results()
    assert_all_passed(results)
    assert results["web"]["comment"].startswith("Up: web02, ")
    lines = app_log(master).read_text().splitlines()
    assert lines[0] == "db01 migrate"
    assert "web03 deploy 7; $(echo injected) {{ 1 }}" in lines, "the value stayed data"
    assert lines.index("web02 health") < lines.index("web03 deploy 7; $(echo injected) {{ 1 }}")
    assert master.runner("holdfast.orchestrations") == {}

    master.write_files({"greeting.sls": GREETING})
    apply = {"holdfast.job_started": {"sls": "greeting", "tgt": "web01", "pillar": {"to": "you"}}}
    changes = orchestrate(master, sls({"apply": apply, "w": returned("apply")}))["w"]["changes"]
    assert by_id(changes["ret"]["web01"])["greet"]["changes"]["stdout"] == "you"


def test_a_rollout_stops_when_its_budget_is_spent(master, agents):
    (agents["web01"].root / "broken").touch()
    rollout = {"name": "cmd.run", "tgt": "web*", "arg": ["myapp deploy"]}
    rollout["up_event"] = {"name": "myapp/up", "result_from": "data:ok"}
    results = orchestrate(master, sls({"web": {"holdfast.rolled_out": rollout}}))
    assert results["web"]["result"] is False
    assert "Not started: web02, web03." in results["web"]["comment"]
    assert did(master, "deploy") == ["web01"]


def test_the_rolling_reboot_example_takes_no_reconnect_for_a_boot(master, agents):
    run = Background(master, example("rolling_reboot"))
    for count, name in enumerate(("web01", "web02", "web03")):
        wait_until(lambda name=name: name in did(master, "drain-and-reboot"), f"{name}'s turn")
        if name == "web01":
            agents[name].stop()
            start_agent(master, agents[name])
            wait_for_engine(master)
            assert "web01 for a reboot" in waits_of(master)[0]["progress"]
        assert len(did(master, "drain-and-reboot")) == count + 1
        reboot(master, agents[name])
    assert_all_passed(run.results())
    assert did(master, "health") == ["web01", "web02", "web03"]


def test_the_rolling_reboot_example_fails_with_its_drain_and_is_resumed(master, agents):
    for name in ("web01", "web03"):
        (agents[name].root / "hold-drain-and-reboot").touch()
    (agents["web02"].root / "broken").touch()
    run = Background(master, example("rolling_reboot"))
    wait_until(lambda: did(master, "drain-and-reboot"), "the first machine's turn")
    jid = running_orchestration(master)
    reboot(master, agents["web01"])
    comment = run.results()["reboot"]["comment"]
    assert comment.startswith("Up: web01.\nFailed: web02: retcode 3: cannot drain\n"), comment

    def shown():
        jobs = master.runner("holdfast.orchestrations", jid)[jid]["jobs"]
        return [entry["state"] for job in jobs for entry in job["minions"].values()]

    wait_until(lambda: shown() == ["succeeded", "succeeded", "failed"], "the lost job's return")
    text = example("rolling_reboot")
    planned = orchestrate(master, text, test=True, pillar={"resume": jid})
    assert planned["reboot"]["changes"] == {"minions": ["web02", "web03"]}


@pytest.mark.parametrize(
    "ending",
    ["SIGINT", *(pytest.param(way, marks=pytest.mark.long) for way in ("SIGKILL", "abort"))],
)
def test_a_rollout_that_is_stopped_leaves_no_job_waiting(master, agents, ending):
    rollout = {"name": "cmd.run", "tgt": "web*", "arg": ["myapp deploy"], "ttl": 600}
    master.write_files({"stopped.sls": sls({"web": {"holdfast.rolled_out": rollout}})})
    agents["web02"].stop()
    mark = master.events.mark()
    command = master.start_cli("salt-run", "state.orchestrate", "stopped")
    wait_until(lambda: master.runner("holdfast.pending", minion="web02")["jobs"], "a job to wait")
    jid = running_orchestration(master)
    if ending == "abort":
        assert master.runner("holdfast.abort", jid)["cancelled"] == 1
    else:
        command.signal(getattr(signal, ending))
    assert command.wait() != 0
    assert ending == "SIGKILL" or f"resume: {jid}" in command.log.text()
    master.events.wait("holdfast/job/*/cancelled/web02", mark)
    start_agent(master, agents["web02"])
    resumed = sls({"web": {"holdfast.rolled_out": rollout | {"resume": jid}}})
    assert_all_passed(orchestrate(master, resumed))
    assert did(master, "deploy") == ["web01", "web02", "web03"]


@pytest.mark.long
def test_a_rollout_skips_and_names_a_machine_that_is_offline(master, agents):
    rollout = {"name": "cmd.run", "tgt": "web*", "arg": ["myapp deploy"], "offline": "skip"}
    agents["web01"].stop()
    result = orchestrate(master, sls({"web": {"holdfast.rolled_out": rollout}}))["web"]
    start_agent(master, agents["web01"])
    assert result["result"] is True
    assert "Up: web02, web03.\nSkipped, offline: web01." in result["comment"]


@pytest.mark.long
def test_a_command_that_a_shutdown_ends_is_no_failed_job(master, agents):
    rollout = {"name": "cmd.run", "tgt": "web01", "arg": ["myapp terminated"], "up_reboot": True}
    mark = master.events.mark()
    run = Background(master, sls({"web": {"holdfast.rolled_out": rollout}}))
    ended = master.events.wait(
        "salt/job/*/ret/web01", mark, where=lambda data: data["retcode"] != 0
    )
    assert ended.data["retcode"] in (-signal.SIGTERM, 128 + signal.SIGTERM), ended.data
    jid = running_orchestration(master)
    (job,) = master.runner("holdfast.orchestrations", jid)[jid]["jobs"]
    assert job["minions"]["web01"]["state"] == "rebooting"
    reboot(master, agents["web01"])
    assert run.results()["web"]["changes"] == {"ret": {"web01": "rebooted"}}


def test_minion_rebooted(master, agents):
    wait = {"holdfast.minion_rebooted": {"job": "go", "require": ["go"]}}
    run = Background(master, sls({"go": started("db01", "myapp reboot"), "back": wait}))
    assert waits_of(master)[0]["for"] == "reboot of db01"
    reboot(master, agents["db01"])
    boot_id = (agents["db01"].host.directory / "boot_id").read_text().strip()
    assert run.results()["back"]["changes"] == {"db01": {"boot_id": boot_id}}


def test_the_fan_out_example_starts_everything_before_it_waits(master, agents):
    (agents["db01"].root / "hold-build").touch()
    run = Background(master, example("fan_out"))
    wait_until(lambda: len(did(master, "build")) == len(did(master, "warm")) == 3, "all to run")
    (agents["db01"].root / "hold-build").unlink()
    results = run.results()
    assert_all_passed(results)
    assert results["caches-warm"]["comment"].startswith("3 of 3 succeeded")


def test_the_wait_for_example(master):
    results = orchestrate(master, example("wait_for"))
    assert_all_passed(results)
    order = sorted(results, key=lambda step: results[step]["__run_num__"])
    assert order == ["migrate", "announce-wait-1", "announce"]


def test_wait_for_sees_the_other_files_of_the_run(master):
    master.write_files({"later.sls": sls({"announce": {"test.nop": {}}})})
    states = {
        "extend": {"announce": {"test": [{"wait_for": [{"event": "never/sent", "timeout": 0}]}]}},
        "include": ["later"],
        "prepare": {"test.fail_without_changes": [{"require_in": ["announce"]}]},
    }
    results = orchestrate(master, "#!yaml\n" + json.dumps(states))
    assert "requisite failed: orchestration.prepare" in results["announce-wait-1"]["comment"]
    del states["prepare"]
    results = orchestrate(master, "#!yaml|holdfast\n" + json.dumps(states))
    assert "Timed out after 0 s" in results["announce-wait-1"]["comment"]
    assert "requisite failed: later.announce-wait-1" in results["announce"]["comment"]


def test_a_state_that_has_its_own_wait_for_keeps_it(master):
    skipped = {"http.wait_for_successful_query": {"wait_for": "60", "onchanges": ["same"]}}
    results = orchestrate(master, sls({"same": {"test.nop": {}}, "query": skipped}))
    assert set(results) == {"same", "query"}


def test_a_test_run_sends_nothing(master):
    mark = master.events.mark()
    for name in ("two_tier", "fan_out"):
        results = orchestrate(master, example(name), test=True)
        assert {results[step]["result"] for step in results if step != "announce"} == {None}
    wait_for_engine(master)
    assert master.events.matching("salt/job/*/new", mark) == []


def test_the_early_event_is_caught_100_times_of_100_and_a_stale_one_never(master):
    # Each wait comes after the return of the job that fired its event.
    command = "for n in $(seq 100); do myapp send early/$n {}; done"
    fire = {"fire": started("web01", command), "fired": returned("fire", failhard=True)}

    def waits(**more):
        return {f"w{n}": received(f"early/{n}", minions=["web01"], **more) for n in range(1, 101)}

    results = orchestrate(master, sls(fire | waits(timeout=120, failhard=True)))
    assert_all_passed(results)
    assert len(results) == 102

    stale = orchestrate(master, sls(waits(timeout=0))).values()
    assert [(r["result"], r["comment"][:9]) for r in stale] == [(False, "Timed out")] * 100


def test_events_drive_onchanges_onfail_and_later_steps(master):
    data = '{"new": "v2", "text": "{{ 6 * 7 }}"}'
    slot = "__slot__:salt:holdfast.value(up, data:text)"
    states = {
        "fire": started("web01", f"myapp send app/up '{data}'"),
        "up": received("app/*", minions=["web01"], changes_from="data:new", after="fire"),
        "imposter": received("app/*", minions=["web02"], timeout=0),
        "changed": {"test.succeed_with_changes": {"onchanges": ["up"]}},
        "rescued": {"test.succeed_with_changes": {"onfail": ["imposter"]}},
        "slot": {"test.configurable_test_state": {"comment": slot, "require": ["up"]}},
        "slip": started("web01", "myapp slip", tgt_typ="glob"),
    }
    results = orchestrate(master, sls(states))
    assert results["up"]["changes"] == {"new": "v2"}
    assert "1 from other minions" in results["imposter"]["comment"]
    assert results["changed"]["changes"]
    assert results["rescued"]["changes"]
    assert results["slot"]["comment"] == "{{ 6 * 7 }}"
    assert results["slip"]["comment"] == "'tgt_typ' is not known; did you mean 'tgt_type'?"
    assert did(master, "slip") == []


def test_two_orchestrations_keep_their_own_results(master, agents):
    (agents["web01"].root / "hold-work").touch()
    runs = {
        word: Background(
            master, sls({"job": started("web01", f"myapp work; echo {word}"), "w": returned("job")})
        )
        for word in ("left", "right")
    }
    waits_of(master, count=2)
    (agents["web01"].root / "hold-work").unlink()
    for word, run in runs.items():
        assert run.results()["w"]["changes"] == {"ret": {"web01": word}}


def test_a_job_wait_names_the_silent_and_waits_for_a_minion_that_is_away(master, agents):
    agents["web03"].stop()
    states = {
        "job": started("web*", "myapp work", ttl=600),
        "most": returned("job", need="60%"),
        "impatient": returned("job", timeout=0),
        "all": returned("job"),
    }
    run = Background(master, sls(states))
    wait_until(lambda: waits_of(master)[0]["step"] == "all", "the last wait")
    assert waits_of(master)[0]["progress"] == "2 of 3 succeeded; silent: web03"
    start_agent(master, agents["web03"])
    results = run.results()
    assert [results[step]["result"] for step in ("most", "impatient", "all")] == [True, False, True]
    assert "Silent: web03." in results["impatient"]["comment"]


def test_parallel_branches(master, agents):
    """From 3008 a quick branch runs to its end beside a slow one. Before, its dependants wait."""
    (agents["web01"].root / "hold-slow").touch()
    states = {
        "slow": started("web01", "myapp slow", order=1),
        "quick": started("web02", "myapp send quick/up {}", order=2),
        "slow-done": returned("slow", parallel=True),
        "quick-up": received("quick/up", job="quick", require=["quick"], parallel=True),
        "after-slow": started("web01", "myapp after", require=["slow-done"], parallel=True),
        "after-quick": started("web02", "myapp after", require=["quick-up"], parallel=True),
    }
    run = Background(master, sls(states))
    overtakes = master.release >= "3008"
    master.events.wait("quick/up")
    if overtakes:
        wait_until(lambda: did(master, "after") == ["web02"], "the quick branch to end")
    else:
        wait_until(lambda: [w["step"] for w in waits_of(master)] == ["slow-done"], "one wait")
        assert did(master, "after") == []
    (agents["web01"].root / "hold-slow").unlink()
    assert_all_passed(run.results())
    wait_until(lambda: len(did(master, "after")) == 2, "the last jobs")


def test_failhard_on_a_parallel_wait_stops_nothing(master):
    def ran_after(**more):
        states = {
            "w": received("never", timeout=0, failhard=True, order=1, **more),
            "dependant": {"test.nop": {"require": ["w"], "order": 2}},
            "next": {"test.nop": {"order": 3}},
        }
        results = orchestrate(master, sls(states))
        assert results["w"]["comment"].startswith("Timed out")
        return [step for step, result in results.items() if result["result"]]

    assert ran_after(parallel=True) == ["next"]
    assert ran_after() == []


def test_a_parallel_state_with_require_and_onchanges_starts_early_on_3008(master):
    """Beside it are the two forms that wait: a state that is not parallel, and `wait_for`."""
    both = {"require": ["gate"], "onchanges": ["changed"]}
    own_wait = {"onchanges": ["changed"], "wait_for": ["gate/second"], "parallel": True}
    states = {
        "changed": {"test.succeed_with_changes": {"order": 1}},
        "gate": received("gate/first", parallel=True, order=2),
        "trap": started("web01", "myapp trap", parallel=True, order=3, **both),
        "plain": started("web01", "myapp plain", order=4, **both),
        "rendered": started("web01", "myapp rendered", order=5, **own_wait),
    }
    run = Background(master, sls(states))
    is_early = master.release >= "3008"
    waits_of(master)
    if is_early:
        wait_until(lambda: did(master, "trap"), "it to start before its requisite has ended")
    master.fire("gate/first", {})
    wait_until(lambda: waits_of(master)[0]["step"] == "rendered-wait-1", "the second wait")
    master.fire("gate/second", {})
    results = run.results()
    assert_all_passed(results)

    def started_before(step, tag):
        fired = datetime.datetime.fromisoformat(master.events.wait(tag).data["_stamp"])
        return results[step]["changes"]["jid"] < fired.strftime("%Y%m%d%H%M%S%f")

    assert started_before("trap", "gate/first") is is_early
    assert not started_before("plain", "gate/first")
    assert not started_before("rendered", "gate/second")


def test_order_orders_the_start_of_a_parallel_wait_and_not_its_end(master):
    states = {
        "last": started("web01", "myapp send order/last {}", order=3),
        "wait": received("order/last", job="first", parallel=True, order=2, timeout=120),
        "first": started("web01", "myapp first", order=1),
    }
    assert_all_passed(orchestrate(master, sls(states)))


def test_a_timeout_tells_of_a_hole_in_the_journal(master, agents):
    (agents["web01"].root / "hold-work").touch()
    states = {
        "job": started("web01", "myapp work"),
        "done": returned("job"),
        "never": received("never", timeout=0),
    }
    run = Background(master, sls(states))
    waits_of(master)
    os.kill(master.runner("holdfast.status")["processes"]["listener"]["pid"], signal.SIGKILL)
    wait_for_engine(master)
    (agents["web01"].root / "hold-work").unlink()
    assert "The journal has a hole" in run.results()["never"]["comment"]


def test_one_that_a_master_restart_cuts_off_is_reported_as_failed(master, agents):
    states = {"job": started("web01", "echo done"), "w": returned("job"), "x": received("never")}
    Background(master, sls(states))
    wait_until(lambda: waits_of(master)[0]["step"] == "x", "the second wait")
    jid = running_orchestration(master)
    mark = master.events.mark()
    # A service manager ends the daemonised runners too.
    runners = [pid for pid in master.host.pids() if "ProcessFunc" in process_title(pid)]
    assert signal_all(runners, signal.SIGTERM) == 1
    master.restart()

    master.events.wait(f"holdfast/orchestration/{jid}/failed", mark)
    report = master.runner("holdfast.orchestrations", jid)[jid]
    assert (report["state"], report["waits"][0]["for"]) == ("failed", "event never")
    assert report["jobs"][0]["minions"]["web01"]["return"] == "done"
    cached = wait_until(lambda: master.cached_returns(jid), "the job cache to have it")
    assert [entry["return"]["success"] for entry in cached.values()] == [False]


def test_the_only_when_needed_example(shared_lab, release):
    """In ordinary states, on a machine without the extension."""
    machine = shared_lab.minion("plain", masters=[], kind="salt", release=release, start=False)
    app = machine.root / "app"
    (app / "build").mkdir(parents=True)
    options = ("--local", f"--file-root={EXAMPLES}", "--out=json", "--log-level=quiet")
    for expected in (["config", "unlock", "rebuild", "lock"], []):
        done = machine.salt_call(
            *options, "state.apply", "only_when_needed", f"pillar={{app: {app}}}"
        )
        results = sorted(json.loads(done.stdout)["local"].values(), key=lambda r: r["__run_num__"])
        assert [result["__id__"] for result in results if result["changes"]] == expected
