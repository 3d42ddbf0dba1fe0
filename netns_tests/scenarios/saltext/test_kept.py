"""Waiting jobs and their results outlast what operators and disks do to a master."""

import contextlib
import shutil

import pytest

from netns_tests.harness import wait_until

from .support import (
    connected_agent,
    delivery_states,
    departed_agent,
    diary,
    extended_master,
    note_run,
    start_agent,
    state_dir,
    wait_for_engine,
    wait_states,
)

pytestmark = pytest.mark.long


@pytest.fixture
def master(lab, release):
    return extended_master(lab, release=release, delivery={"functions": ["cmd.run"]}, start=False)


def start(master):
    master.start()
    wait_for_engine(master)


def give_small_disk(master, directory):
    directory.mkdir(parents=True)
    master.host.run("mount", "-t", "tmpfs", "-o", "size=16m,mode=755", "small", directory)


@contextlib.contextmanager
def full(master, directory):
    ballast = master.host.path(directory / "ballast")
    with pytest.raises(OSError, match="No space left"):
        ballast.write_bytes(bytes(17 << 20))
    yield
    ballast.unlink()


def problems(master):
    return master.runner("holdfast.status")["problems"]


def test_a_wiped_cache_loses_nothing_and_a_wiped_store_is_a_problem(lab, master):
    start(master)
    agent = departed_agent(lab, master, "web")
    jid = note_run(master, agent, "kept")
    master.stop()
    shutil.rmtree(master.cache_dir)
    start(master)
    start_agent(master, agent)
    wait_states(master, jid, {agent.id: "returned"})
    assert diary(agent) == ["kept"]
    assert problems(master) == []

    master.stop()
    shutil.rmtree(state_dir(master))
    start(master)
    assert "deliveries.db went missing" in str(problems(master))
    master.runner("holdfast.dismiss")
    assert problems(master) == []


def test_a_job_that_a_full_disk_cannot_take_is_dropped_aloud(lab, master):
    give_small_disk(master, state_dir(master))
    start(master)
    agent = departed_agent(lab, master, "web")
    with full(master, state_dir(master)):
        # Larger than what the database's log may have spare.
        jid = note_run(master, agent, "lost", metadata={"padding": "x" * 900_000})
        assert "No space left" in master.events.wait(f"holdfast/job/{jid}/dropped").data["reason"]
        assert jid in str(problems(master))
    assert "No space left" in master.runner("holdfast.pending", jid=jid)["dropped"]


def test_a_result_reaches_a_job_cache_that_was_full(lab, master):
    give_small_disk(master, master.cache_dir / "jobs")
    start(master)
    agent = departed_agent(lab, master, "web")
    jid = note_run(master, agent, "result")
    with full(master, master.cache_dir / "jobs"):
        start_agent(master, agent)
        wait_until(lambda: "is not taking results" in str(problems(master)), "the problem")
        assert delivery_states(master, jid) == {agent.id: "acknowledged"}
    wait_states(master, jid, {agent.id: "returned"})
    assert master.runner("jobs.lookup_jid", jid) == {agent.id: "result"}
    wait_until(lambda: problems(master) == [], "the problem to end")


def test_a_result_that_a_power_cut_took_from_the_job_cache_is_put_back(lab, master):
    start(master)
    agent = connected_agent(lab, master, "web")
    jid = note_run(master, agent, "result")
    wait_states(master, jid, {agent.id: "returned"})
    master.kill()
    (result,) = master.cache_dir.glob(f"jobs/*/*/{agent}/return.p")
    for unsynced in (result, result.parents[1] / ".load.p"):
        unsynced.write_bytes(b"")
    start(master)
    wait_until(lambda: result.exists() and result.stat().st_size, "the result to be back")
    assert master.runner("jobs.lookup_jid", jid) == {agent.id: "result"}
