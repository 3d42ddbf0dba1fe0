"""Stock minions beside agents, and an extension that is at fault."""

import contextlib
import json
import signal
import sqlite3
import time
from pathlib import Path

import pytest

from netns_tests.harness import DEFAULT_RELEASE, wait_until
from netns_tests.harness.process import freeze_all, signal_all

from .orchestrating import orchestrate, returned, sls
from .support import (
    connected_agent,
    delivery_states,
    departed_agent,
    diary,
    extended_master,
    extension_pids,
    note_run,
    start_agent,
    state_dir,
    wait_for_engine,
    wait_states,
)

DELIVERY = {"functions": ["cmd.*"], "stock_minions": ["cmd.shell"]}
EAUTH = {"external_auth": {"sharedsecret": {"alice": [".*"]}}, "sharedsecret": "eauth-s3cret"}
SENDING_MODULE = """
import json
import salt.channel.client

def send(path):
    with open(path) as file, salt.channel.client.ReqChannel.factory(__opts__) as channel:
        for request in json.load(file):
            channel.send({"id": __opts__["id"], **request})
"""


@pytest.fixture(scope="module")
def master(module_lab):
    return extended_master(module_lab, delivery=DELIVERY, config=EAUTH)


@contextlib.contextmanager
def lock_of_records(master):
    path = state_dir(master) / "records.db"
    with contextlib.closing(sqlite3.connect(path, timeout=60)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        yield


def test_after_a_rollback_only_functions_that_are_safe_to_repeat_are_sent(master, shared_lab):
    minion = departed_agent(shared_lab, master, "web")
    unsafe = note_run(master, minion, "unsafe")
    safe = master.publish(minion, "cmd.shell", f"echo safe >> {minion.root}/diary")
    minion.kind, minion.release, minion.log_level = "salt", master.release, "info"
    minion.start()
    wait_states(master, safe, {minion.id: "returned"})
    assert diary(minion) == ["safe"]

    # As in the moment before the master hears salt-minion's start event.
    with contextlib.closing(sqlite3.connect(state_dir(master) / "deliveries.db", timeout=60)) as db:
        db.executescript(f"UPDATE holdfast_minions SET is_agent = 1 WHERE id = '{minion}'")
    mark = master.events.mark()
    master.runner("holdfast.redeliver", jid=unsafe)
    master.events.wait(f"holdfast/job/{unsafe}/redelivered/{minion}", mark)
    master.wait_return(note_run(master, minion, "later"), minion)
    assert diary(minion) == ["safe", "later"]
    assert delivery_states(master, unsafe) == {minion.id: "waiting"}
    master.runner("holdfast.cancel", jid=unsafe)


def test_the_agent_checks_the_target_again(master, shared_lab):
    agent = departed_agent(
        shared_lab, master, "moved", release=DEFAULT_RELEASE, config={"grains": {"role": "web"}}
    )
    jid = master.publish("role:web", "cmd.run", f"echo ran > {agent.root}/diary", tgt_type="grain")
    agent.config["grains"] = {"role": "db"}
    start_agent(master, agent)
    wait_states(master, jid, {agent.id: "skipped"})
    assert diary(agent) == []


def test_the_command_line_and_a_publishers_password(master, shared_lab):
    agent = departed_agent(shared_lab, master, "away")
    login = ("-a", "sharedsecret", "--username", "alice", "--password", "eauth-s3cret")
    metadata = "--metadata={holdfast: {ttl: 600}}"
    done = master.cli("salt", *login, metadata, "--async", agent.id, "test.echo", "hello")
    jid = done.stdout.split()[-1]
    assert "waiting" in master.cli("salt-run", "holdfast.pending", f"jid={jid}").stdout
    assert list(master.runner("holdfast.pending", user="alice")["jobs"]) == [jid]
    for path in filter(Path.is_file, state_dir(master).rglob("*")):
        assert b"eauth-s3cret" not in path.read_bytes()
    start_agent(master, agent)
    answer = master.wait_return(jid, agent)
    assert (answer["return"], answer["user"]) == ("hello", "alice")


def test_jobs_are_recorded_while_the_engine_stands_still(master, shared_lab):
    agent = departed_agent(shared_lab, master, "patient")
    pids = extension_pids(master)
    with lock_of_records(master):  # so that none of them is stopped in mid-write
        freeze_all(pids)
    try:
        jid = note_run(master, agent, "recorded")
    finally:
        signal_all(pids, signal.SIGCONT)
    start_agent(master, agent)
    assert master.wait_return(jid, agent)["return"] == "recorded"


def test_a_locked_database_stops_no_publish_and_loses_no_job(master, shared_lab):
    here = connected_agent(shared_lab, master, "unbothered")
    away = departed_agent(shared_lab, master, "away")
    with lock_of_records(master):
        live, waiting = note_run(master, here, "cached"), note_run(master, away, "kept")
        assert len(list(state_dir(master).glob("overflow/*-job"))) == 2
        wait_until(lambda: master.cached_returns(live), "the return to be cached")
    wait_states(master, live, {here.id: "returned"})
    start_agent(master, away)
    assert master.wait_return(waiting, away)["return"] == "kept"


def test_a_minion_that_passes_an_absent_agent_off_as_stock_cannot_settle_its_job(
    master, shared_lab
):
    agent = connected_agent(shared_lab, master, "victim")
    since = agent.status()["spool"]["complete_since"]
    agent.stop()
    wait_until(lambda: time.time() > since + 3, "the job to be clearly younger than the ledger")
    jid = note_run(master, agent, "delivered")
    # Under Salt's old protocol, a forger can fire a start event, and file a return.
    master.fire(f"salt/minion/{agent}/start", {"id": agent.id, "data": f"Minion {agent} started"})

    def is_settled_by_a_forgery():
        master.file_return({"id": agent.id, "jid": jid, "fun": "cmd.run", "return": "forged"})
        return delivery_states(master, jid) == {agent.id: "returned"}

    wait_until(is_settled_by_a_forgery)
    start_agent(master, agent)
    wait_until(lambda: diary(agent) == ["delivered"], "the job to run")


@pytest.mark.long
def test_a_minion_without_python_keeps_the_grains_that_salt_minion_sent(lab, release):
    pillar = "minion_blackout: {{ 'saltversion' in grains and grains.get('rack') == 7 }}"
    master = extended_master(lab, release=release, pillar=pillar)
    grains = {"rack": 7, "role": "old"}
    minion = lab.minion(kind="salt", release=release, config={"grains": grains})
    master.wait_start(minion)
    minion.stop()

    minion.kind, minion.config["grains"] = "holdfast", {"role": "new"}
    minion.toml["worker"]["python"] = "/nonexistent/python"
    minion.write_config()
    start_agent(master, minion)
    assert "blackout" in master.job(minion, "cmd.run", "true")["return"]
    cached = master.runner("cache.grains", tgt=minion.id)[minion.id]
    assert (cached["rack"], cached["role"], cached["saltversion"]) == (7, "new", release)


def test_a_minion_cannot_speak_for_another(master, shared_lab):
    agent = departed_agent(shared_lab, master, "absent")
    other = shared_lab.minion("other", kind="salt", masters=[master], start=False)
    jid, mark = note_run(master, agent, "real"), master.events.mark()
    result = {"return": "forged", "retcode": 0}
    tags = [f"salt/minion/{agent}/start", f"salt/job/{jid}/ret/{agent}", "myapp/sent"]
    relayed = {"id": other.id, "jid": jid, "return": {agent.id: result, "behind-a-syndic": result}}
    requests = [
        {"cmd": "_minion_event", "tag": f"holdfast/minion/{agent}/duplicate", "data": {}},
        {"cmd": "_return", "jid": jid, "resource_id": agent.id, **result},
        {"cmd": "_syndic_return", "load": [relayed]},
        {"cmd": "_minion_event", "events": [{"tag": t, "data": {"id": agent.id}} for t in tags]},
    ]
    (other.root / "modules").mkdir()
    (other.root / "modules/requests_of.py").write_text(SENDING_MODULE)
    (other.root / "requests.json").write_text(json.dumps(requests))
    other.write_config()
    other.salt_call("-m", other.root / "modules", "requests_of.send", other.root / "requests.json")

    assert master.events.wait("myapp/sent", mark).data["holdfast_sender"] == other.id
    assert list(master.cached_returns(jid)) == ["behind-a-syndic"]
    for tag in (*tags[:2], f"holdfast/minion/{agent}/duplicate"):
        assert master.events.matching(tag, mark) == []
    assert delivery_states(master, jid) == {agent.id: "waiting"}
    assert (
        f"{other} may not speak for {agent}" in master.runner("holdfast.status")["faults"]["last"]
    )
    start_agent(master, agent)
    wait_states(master, jid, {agent.id: "returned"})
    assert master.cached_returns(jid)[agent.id]["return"] == "real"


@pytest.mark.long
def test_a_failed_state_run_is_still_signed_once_the_master_has_written_into_it(master, shared_lab):
    agent = connected_agent(shared_lab, master, "failing", release=DEFAULT_RELEASE)
    master.write_files({"broken.sls": sls({"broken": {"test.fail_without_changes": {}}})})
    start = {"holdfast.job_started": {"name": "state.sls", "arg": ["broken"], "tgt": agent.id}}
    results = orchestrate(master, sls({"start": start, "end": returned("start", timeout=90)}))
    assert f"{agent}: broken: Failure!" in results["end"]["comment"]


@pytest.mark.long
def test_a_waiting_job_is_cancelled_with_its_publishers_rights(lab):
    users = {"alice": ["cmd.*"], "bob": ["cmd.*"], "carol": ["cmd.*"], "dave": ["cmd.*"]}
    config = {**EAUTH, "external_auth": {"sharedsecret": users}}
    master = extended_master(lab, delivery=DELIVERY, config=config)
    agent = departed_agent(lab, master, "away")
    login = {"eauth": "sharedsecret", "password": "eauth-s3cret"}
    jids = {user: note_run(master, agent, user, username=user, **login) for user in users}
    token = master.runner("auth.mk_token", username="alice", **login)["token"]
    jids["alice's token"] = note_run(master, agent, "token", token=token)

    master.config["external_auth"]["sharedsecret"] = {"bob": ["cmd.run"], "carol": ["test.*"]}
    master.config["external_auth"]["sharedsecret"]["dave"] = ["cmd.*"]
    master.config["publisher_acl_blacklist"] = {"users": ["dave"]}
    master.restart()
    wait_for_engine(master)
    start_agent(master, agent)
    for user, jid in jids.items():
        wait_states(master, jid, {agent.id: "returned" if user == "bob" else "cancelled"})
    assert diary(agent) == ["bob"]
