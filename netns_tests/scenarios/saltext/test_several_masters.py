"""Two masters share PostgreSQL."""

import pytest

from netns_tests.harness import wait_until

from .support import (
    Postgres,
    departed_agent,
    diary,
    extended_master,
    note_run,
    start_agent,
    wait_states,
)


@pytest.fixture(scope="module")
def site(module_lab):
    postgres = Postgres(module_lab)
    section = {"database": postgres.url, "delivery": {"functions": ["cmd.run"]}}
    masters = [
        extended_master(module_lab, name, holdfast=section, config={"unique_jid": True})
        for name in ("first", "second")
    ]
    return *masters, postgres


@pytest.fixture
def mover(site, shared_lab):
    """A minion that has left the first master, and will come back to the second."""
    first, second, _ = site
    agent = departed_agent(
        shared_lab, first, "web", masters=[first, second], config={"master": first.address}
    )
    agent.config["master"] = second.address
    return agent


def test_the_master_that_a_minion_comes_back_to_delivers(site, mover):
    first, second, postgres = site
    jid = note_run(first, mover, "moved")
    wait_states(second, jid, {mover.id: "waiting"})
    assert "echo" not in str(postgres.query("SELECT encode(sealed, 'escape') FROM holdfast_jobs"))

    start_agent(second, mover)
    wait_states(first, jid, {mover.id: "returned"})
    assert diary(mover) == ["moved"]
    assert second.runner("jobs.list_job", jid)["Result"][mover.id]["return"] == "moved"


def test_masters_record_while_postgresql_is_down_and_catch_up(site, mover):
    first, second, postgres = site
    postgres.stop()
    assert not postgres.answers(first)
    jids = [note_run(first, mover, word) for word in ("one", "two")]
    start_agent(second, mover)
    assert second.call(mover, "test.echo", "live jobs work") == "live jobs work"
    status = first.runner("holdfast.status")
    assert status["delivery"]["reachable"] is False
    assert status["delivery"]["intake"] >= 2
    assert postgres.password not in str(status) + first.log.text()

    postgres.start()
    wait_states(first, jids[1], {mover.id: "returned"})
    assert diary(mover) == ["one", "two"]


def test_a_minion_of_both_masters_runs_it_once(site, shared_lab):
    first, second, _ = site
    agent = departed_agent(shared_lab, first, "both", masters=[first, second])
    second.runner("holdfast.pause")
    jids = [note_run(first, agent, "one"), note_run(second, agent, "two")]
    wait_states(second, jids[0], {agent.id: "waiting"})
    assert first.runner("holdfast.status")["delivery"]["paused"] is True
    mark = second.events.mark()
    start_agent(first, agent)
    second.wait_start(agent, mark)
    first.runner("holdfast.resume")
    wait_until(
        lambda: not first.runner("holdfast.pending", minion=agent.id)["jobs"], "both to return"
    )
    assert diary(agent) == ["one", "two"]
