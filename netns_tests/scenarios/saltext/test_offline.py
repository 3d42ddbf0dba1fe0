"""A job that is published while a minion is away runs when it is back."""

import shutil

import pytest

from netns_tests.harness import DEFAULT_RELEASE, RELEASES, holds_for, wait_until

from .support import (
    connected_agent,
    delivery_states,
    departed_agent,
    diary,
    extended_master,
    json_lines,
    note_run,
    reboot,
    start_agent,
    wait_for_engine,
    wait_states,
)

DELIVERY = {"functions": ["cmd.run"]}


@pytest.fixture(
    scope="module",
    params=[
        (DEFAULT_RELEASE, "zeromq"),
        (DEFAULT_RELEASE, "tcp"),
        pytest.param((RELEASES[1], "tcp"), marks=pytest.mark.long),
        pytest.param((RELEASES[2], "zeromq"), marks=pytest.mark.long),
    ],
    ids="-".join,
)
def master(module_lab, request):
    release, transport = request.param
    with module_lab.scope():
        master = extended_master(
            module_lab, release=release, transport=transport, delivery=DELIVERY, start=False
        )
        file = {"rawfile_json.filename": str(master.root / "returns.json")}
        master.config["holdfast"]["returners"] = {"rawfile_json": {"options": file}}
        master.start()
        wait_for_engine(master)
        yield master


@pytest.fixture
def agent(master, shared_lab):
    agent = departed_agent(shared_lab, master, "web")
    yield agent
    master.runner("holdfast.cancel", minion=agent.id)


def test_waiting_jobs_run_once_and_in_order_under_their_own_jids(master, agent):
    mark = master.events.mark()
    jids = [
        note_run(master, agent, "slow", before="sleep 1", metadata={"ticket": 7}),
        note_run(master, agent, "second"),
        note_run(master, agent, "third"),
    ]
    assert list(master.runner("holdfast.pending", minion=agent.id)["jobs"]) == jids
    assert delivery_states(master, jids[0]) == {agent.id: "waiting"}

    start_agent(master, agent)
    wait_states(master, jids[2], {agent.id: "returned"})
    assert diary(agent) == ["slow", "second", "third"]
    cached = master.runner("jobs.list_job", jids[0])
    assert (cached["Target-type"], cached["Metadata"]) == ("glob", {"ticket": 7})
    assert cached["Result"][agent.id]["return"] == "slow"
    assert len(master.events.matching(f"salt/job/{jids[0]}/new", mark)) == 1


def test_a_job_that_is_published_as_the_minion_returns_takes_its_turn(master, agent):
    gate = agent.root / "gate"
    note_run(master, agent, "v1", before=f"until [ -e {gate} ]; do sleep 0.1; done")
    start_agent(master, agent)
    second = note_run(master, agent, "v2")
    master.wait_return(note_run(master, agent, "urgent", metadata={"holdfast": {"ttl": 0}}), agent)
    gate.touch()
    assert "metadata" not in master.wait_return(second, agent)
    assert diary(agent) == ["urgent", "v1", "v2"]


def test_a_command_that_is_repeated_runs_once_unless_both_are_asked_for(master, agent):
    first, second = note_run(master, agent, "same"), note_run(master, agent, "same")
    last = note_run(master, agent, "same", metadata={"holdfast": {"repeat": True}})
    start_agent(master, agent)
    wait_states(master, last, {agent.id: "returned"})
    assert diary(agent) == ["same", "same"]
    assert delivery_states(master, first) == {agent.id: "returned"}
    for jid in (first, second):
        assert master.runner("jobs.lookup_jid", jid) == {agent.id: "same"}


def test_a_job_that_is_lost_in_a_short_flap(master, agent, shared_lab):
    start_agent(master, agent)
    with shared_lab.refuse(master, source=agent) as fault:
        jid = note_run(master, agent, "flap")
        fault.wait_hit()
        assert diary(agent) == []
    master.events.wait(f"holdfast/job/{jid}/redelivered/{agent}")
    wait_states(master, jid, {agent.id: "returned"})
    assert diary(agent) == ["flap"]


def test_a_job_that_is_published_during_a_reboot(master, agent):
    start_agent(master, agent)
    before = note_run(master, agent, "before")
    wait_states(master, before, {agent.id: "returned"})
    agent.host.kill_all()
    jid = note_run(master, agent, "during")
    reboot(master, agent)
    wait_states(master, jid, {agent.id: "returned"})
    assert diary(agent) == ["before", "during"]


def test_a_running_job_that_is_sent_again_does_not_run_again(master, agent):
    start_agent(master, agent)
    gate = agent.root / "gate"
    jid = note_run(master, agent, "once", before=f"until [ -e {gate} ]; do sleep 0.1; done")
    master.runner("holdfast.redeliver", jid=jid)
    wait_states(master, jid, {agent.id: "acknowledged"})
    gate.touch()
    wait_states(master, jid, {agent.id: "returned"})
    assert diary(agent) == ["once"]


def test_an_expired_or_cancelled_job_never_runs(master, agent):
    expiring = note_run(master, agent, "expired", metadata={"holdfast": {"ttl": 1}})
    note_run(master, agent, "opted-out", metadata={"holdfast": {"ttl": 0}})
    unwanted, last = note_run(master, agent, "cancelled"), note_run(master, agent, "last")
    assert master.runner("holdfast.cancel", jid=unwanted)["cancelled"] == 1
    master.events.wait(f"holdfast/job/{unwanted}/cancelled/{agent}")
    master.events.wait(f"holdfast/job/{expiring}/expired/{agent}")

    start_agent(master, agent)
    master.wait_return(last, agent)
    assert diary(agent) == ["last"]
    assert delivery_states(master, expiring) == {agent.id: "expired"}
    assert delivery_states(master, unwanted) == {agent.id: "cancelled"}


def test_a_pause_holds_jobs_back(master, agent):
    master.runner("holdfast.pause")
    try:
        jid = note_run(master, agent, "held")
        start_agent(master, agent)
        holds_for(lambda: not diary(agent), "nothing has run", 1)
        assert master.runner("holdfast.status")["delivery"]["paused"] is True
    finally:
        master.runner("holdfast.resume")
    assert master.wait_return(jid, agent)["return"] == "held"


def test_a_machine_that_takes_over_the_id_gets_nothing(master, agent):
    jid = note_run(master, agent, "secret")
    agent.use_key("another machine")
    master.preaccept(agent)
    start_agent(master, agent)
    event = master.events.wait(f"holdfast/job/{jid}/cancelled/{agent}")
    assert event.data["reason"] == "the minion's key has changed"
    assert diary(agent) == []


def test_a_minion_cannot_settle_anothers_delivery(master, agent, shared_lab):
    other = connected_agent(shared_lab, master, "other")
    jid = note_run(master, agent, "mine")
    tag = f"salt/job/{jid}/ack/{agent}"
    other.holdfast("event", tag, f'{{"jid": "{jid}", "id": "{agent}", "state": "finished"}}')
    refusal = f"{other} may not speak for {agent}"
    wait_until(lambda: refusal in str(master.runner("holdfast.status")["faults"]), "the refusal")
    assert master.events.matching(tag) == []
    start_agent(master, agent)
    assert master.wait_return(jid, agent)["return"] == "mine"


def test_a_job_outlives_a_master_crash_and_the_job_cache(master, agent):
    jid = note_run(master, agent, "lasting", metadata={"holdfast": {"returners": "rawfile_json"}})
    master.kill()
    shutil.rmtree(master.cache_dir / "jobs")  # as Salt does after a day
    master.start()
    wait_for_engine(master)
    start_agent(master, agent)
    wait_states(master, jid, {agent.id: "returned"})
    assert diary(agent) == ["lasting"]
    cached = master.runner("jobs.list_job", jid)
    assert (cached["Function"], cached["Result"][agent.id]["return"]) == ("cmd.run", "lasting")
    wait_until(lambda: jid in str(json_lines(master.root / "returns.json")), "the returner")
