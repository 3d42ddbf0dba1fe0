"""A job is followed to its end by the real salt-run."""

import json
import re
import signal

import pytest

from netns_tests.harness import (
    DEFAULT_RELEASE,
    PUBLISH_PORT,
    REQUEST_PORT,
    salt_program,
    wait_until,
)
from netns_tests.harness.terminal import on_terminal
from netns_tests.scenarios.releases import CURRENT, needs_salt
from netns_tests.scenarios.setups.cluster import Cluster

from .orchestrating import app_agent, app_log, orchestrate, sls
from .support import (
    Postgres,
    connected_agent,
    extended_master,
    extension_path,
    start_agent,
    state_dir,
    wait_for_engine,
)


# Each release has its own way to an exit status.
@pytest.fixture(scope="module", params=CURRENT)
def fleet(module_lab, request):
    with module_lab.scope():
        config = {"nodegroups": {"front": "L@web01,web02"}}
        config["publisher_acl_blacklist"] = {"modules": ["system.*"]}
        master = extended_master(module_lab, release=request.param, config=config)
        names = ("web01", "web02", "web03")
        yield master, {name: app_agent(module_lab, master, name) for name in names}


@pytest.fixture
def master(fleet):
    app_log(fleet[0]).write_text("")
    return fleet[0]


@pytest.fixture
def agents(fleet):
    return fleet[1]


def outcomes(report):
    return {minion: entry["outcome"] for minion, entry in report["minions"].items()}


def as_json(master, *arguments):
    done = master.cli("salt-run", "--out=json", *arguments, check=False)
    return done.returncode, json.loads(done.stdout)


def started(master):
    return [line.split()[0] for line in app_log(master).read_text().splitlines()]


def test_a_batch_outlives_ctrl_c_and_is_picked_up_again(master, agents):
    hold = agents["web02"].root / "hold-patch"
    hold.touch()
    agents["web01"].stop()
    arguments = ("web*", "cmd.run", "myapp patch", "ttl=600", "batch=1")
    command = master.start_cli("salt-run", "holdfast.run", *arguments)
    jid = command.log.wait(r"^Job \d+ is for 3 minions").split()[1]
    wait_until(lambda: started(master) == ["web02"], "the absent minion to be passed over")
    command.signal(signal.SIGINT)
    assert command.wait() == 1
    assert f"Follow it again: salt-run holdfast.wait {jid}" in command.log.text()

    start_agent(master, agents["web01"])
    assert started(master) == ["web02"], "there is no room for it yet"
    hold.unlink()
    status, report = as_json(master, "holdfast.wait", jid)
    assert (status, outcomes(report)) == (0, dict.fromkeys(agents, "succeeded"))
    assert sorted(started(master)) == list(agents)
    assert set(master.cached_returns(jid)) == set(agents)


def test_a_terminal_shows_progress_and_then_failures_first(master, agents):
    (agents["web03"].root / "broken").touch()
    arguments = ("holdfast.run", "web*", "cmd.run", "myapp drain-and-reboot", "--no-color")
    salt_run = (salt_program("salt-run", master.release), "-c", master.config_dir)
    shown = on_terminal(
        master.host.command(*salt_run, *arguments), master.host.environment(master.env)
    ).decode()
    assert "web03 failed: retcode 3: cannot drain\r\n" in shown
    assert re.search(r"\[#+\] 3/3 1 failed", shown)
    assert re.search(r"Failed: 1 of 3\s+web03: retcode 3.*\s+Succeeded: 2 of 3\s+web01, ", shown)


@pytest.mark.long
def test_exit_statuses(master, agents):
    agents["web03"].stop()
    status, report = as_json(
        master, "holdfast.run", "web*", "cmd.run", "myapp a", "timeout=3", "ttl=600"
    )
    assert (status, report["counts"]) == (1, {"waiting": 1, "succeeded": 2})
    command = master.start_cli("salt-run", "holdfast.wait", report["jid"])
    command.log.wait("Still to come: web03")
    command.signal(signal.SIGTERM)
    assert command.wait() == 1
    assert as_json(master, "holdfast.abort", report["jid"])[1]["cancelled"] == 1
    status, report = as_json(master, "holdfast.wait", report["jid"])
    assert (status, outcomes(report)["web03"]) == (1, "cancelled")
    status, report = as_json(master, "holdfast.run", "web03", "cmd.run", "myapp a")
    assert (status, outcomes(report)) == (1, {"web03": "expired"})
    start_agent(master, agents["web03"])
    assert as_json(master, "holdfast.run", "web*", "test.ping")[0] == 0
    for slip, words in [
        (["holdfast.wait"], "give one jid"),
        (["holdfast.wait", report["jid"], "timout=1"], "did you mean"),
        (["holdfast.abort", "1"], "no job that waits"),
        (["holdfast.run", "none", "test.ping"], "no minion matches"),
        (["holdfast.run", "web01", "system.halt", "batch=1"], "publisher_acl_blacklist"),
    ]:
        status, report = as_json(master, *slip)
        assert (status, words in report["comment"]) == (1, True), report


@pytest.mark.long
def test_an_orchestration_takes_the_outcome(master):
    def step(*arguments, **options):
        return {"salt.runner": {"name": "holdfast.run", "arg": arguments, **options}}

    good = step("front", "cmd.run", "myapp a", tgt_type="nodegroup", batch=1)
    results = orchestrate(
        master, sls({"good": good, "bad": step("web01", "cmd.run", "/bin/false")})
    )
    assert [results[name]["result"] for name in ("good", "bad")] == [True, False]
    assert started(master) == ["web01", "web02"]


@pytest.mark.long
def test_a_batch_goes_on_after_a_restart_of_the_master(master, agents):
    hold = agents["web01"].root / "hold-patch"
    hold.touch()
    command = master.start_cli(
        "salt-run", "holdfast.run", "web*", "cmd.run", "myapp patch", "batch=1", "ttl=600"
    )
    wait_until(lambda: started(master), "the first minion's turn")
    master.restart()
    wait_for_engine(master)
    hold.unlink()
    assert command.wait() == 0, command.log.text()
    assert sorted(started(master)) == list(agents)


@pytest.mark.long
def test_stock_minions_take_their_turn_once(lab):
    master = extended_master(lab)
    stock = lab.minion("stock", masters=[master], kind="salt")
    master.wait_start(stock)
    diary = stock.root / "diary"
    report = master.runner("holdfast.run", "*", "cmd.run", f"echo ran >> {diary}", batch=1, ttl=600)
    assert (outcomes(report), diary.read_text()) == ({stock.id: "succeeded"}, "ran\n")


@pytest.mark.long
@pytest.mark.parametrize("release", CURRENT)
def test_minions_whose_grains_are_not_cached_judge_the_target_themselves(lab, release):
    master = extended_master(lab, release=release)
    known, away, other = (
        connected_agent(lab, master, name, config={"grains": {"role": role}}, release=release)
        for name, role in (("known", "web"), ("away", "web"), ("other", "db"))
    )
    away.stop()
    for agent in (away, other):
        master.runner("cache.clear_all", agent.id)
    job = ("holdfast.run", "role:web", "cmd.run")
    options = {"tgt_type": "grain", "ttl": 600, "timeout": 0}
    plain = master.runner(*job, "sleep 600", deadline=1, **options)["jid"]
    assert master.runner("jobs.list_job", plain)["Minions"] == [known.id]
    batched = master.runner(*job, "echo ran", batch=1, **options)["jid"]
    start_agent(master, away)
    report = master.runner("holdfast.wait", plain)
    assert outcomes(report) == {known.id: "failed", away.id: "failed"}
    assert "passed its deadline of 1 s" in str(master.cached_returns(plain)[away.id])
    report = master.runner("holdfast.wait", batched)
    assert (set(report["minions"]), report["result"]) == ({known.id, away.id}, True)


@pytest.mark.long
def test_the_sender_hears_of_a_full_disk(lab):
    master = extended_master(lab, start=False)
    state_dir(master).mkdir(parents=True, mode=0o700)
    master.host.run("mount", "-t", "tmpfs", "-o", "size=8m,mode=0700", "none", state_dir(master))
    master.start()
    wait_for_engine(master)
    app_agent(lab, master, "web01").stop()
    filled = master.host.run("cp", "/dev/zero", state_dir(master) / "filler", check=False)
    assert "No space" in filled.stderr
    command = "myapp " + "x" * 100_000
    status, report = as_json(master, "holdfast.run", "web01", "cmd.run", command, "ttl=600")
    assert (status, outcomes(report)) == (1, {"web01": "expired"})
    assert "could not be recorded" in report["problems"][0]


@pytest.mark.long
@pytest.mark.parametrize(("isolated", "database"), [(False, None), (True, None), (True, Postgres)])
@needs_salt("3008.7")
def test_a_job_is_followed_from_any_node_of_a_cluster(lab, isolated, database):
    section = {"database": database(lab).url if database else None}
    cluster = Cluster(lab, DEFAULT_RELEASE, isolated, pythonpath=extension_path())
    for node in cluster.nodes:
        node.config.update(master_job_cache="holdfast", engines=["holdfast"], holdfast=section)
    cluster.start()
    one, two, three = cluster.nodes
    cluster.wait_joined(one, two, three)
    for node in cluster.nodes:
        wait_for_engine(node)
    cluster.steer(PUBLISH_PORT, two)
    cluster.steer(REQUEST_PORT, three)
    agent = cluster.minion()
    one.wait_ping(agent)
    assert one.ping(agent)  # after the others, which a busy cluster passes on seconds late
    pinged = one.runner("holdfast.run", agent.id, "test.ping", timeout=60)
    assert pinged["result"] is True, pinged
    failed = one.runner("holdfast.run", agent.id, "cmd.run", "ls /none", ttl=600, timeout=60)
    assert "No such file" in failed["minions"][agent.id]["detail"]
    agent.stop()
    for options in ({}, {"batch": 1}):
        jid = one.runner(
            "holdfast.run", agent.id, "test.echo", "late", ttl=600, timeout=0, **options
        )["jid"]
        nodes = [one] if isolated and not database else cluster.nodes
        if two not in nodes:
            assert "ask the node that published it" in two.runner("holdfast.wait", jid)["comment"]
        commands = [node.start_cli("salt-run", "holdfast.wait", jid) for node in nodes]
        for command in commands:
            command.log.wait("Still to come")
        start_agent(one, agent)
        assert [command.wait() for command in commands] == [0] * len(nodes)
        agent.stop()
