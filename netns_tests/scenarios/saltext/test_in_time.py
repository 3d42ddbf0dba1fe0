"""A job that may wait runs in its turn, once, and within its lifetime."""

import json
import time

import pytest

from netns_tests.harness import wait_until
from netns_tests.scenarios.releases import NEWEST_AND_OLDEST_LINE
from netns_tests.scenarios.spool.support import spool_of
from netns_tests.scenarios.worker.support import Gate, assert_succeeded

from .support import (
    connected_agent,
    departed_agent,
    diary,
    extended_master,
    note_run,
    reboot,
    start_agent,
    wait_states,
)

DOES_NOT_WAIT = {"holdfast": {"ttl": 0}}


@pytest.fixture(scope="module", params=NEWEST_AND_OLDEST_LINE)
def master(module_lab, request):
    with module_lab.scope():
        delivery = {"functions": ["cmd.run", "state.*"]}
        yield extended_master(module_lab, release=request.param, delivery=delivery)


def reasons(agent):
    rows = json.loads(agent.holdfast("jobs", "--json").stdout)["jobs"]
    return {row["jid"]: row["reason"] for row in rows}


def wait_reason(agent, jid, reason):
    wait_until(lambda: reasons(agent).get(jid) == reason, f"job {jid} to wait for {reason}")


def acks(master, agent, jid):
    return [e.data["data"]["state"] for e in master.events.matching(f"salt/job/{jid}/ack/{agent}")]


def note_state(master, agent, word, before="true", **options):
    command = f"{before}; echo {word} >> {agent.root}/diary"
    return master.publish(agent, "state.single", "cmd.run", command, **options)


def test_a_job_published_at_the_start_event_overtakes_none(shared_lab, master):
    agent = departed_agent(shared_lab, master, "web")
    note_run(master, agent, "v1", before="sleep 0.5")
    start_agent(master, agent)
    master.wait_return(note_run(master, agent, "v2"), agent)
    assert diary(agent) == ["v1", "v2"]


def test_only_a_job_that_does_not_wait_passes_a_backlog(shared_lab, master):
    agent = departed_agent(shared_lab, master, "web")
    note_run(master, agent, "v1", before="sleep 0.5")
    master.runner("holdfast.pause")
    try:
        start_agent(master, agent)
        later = note_run(master, agent, "v2")
        agent.log.wait(f"job {later} will come again in its turn")
        master.wait_return(note_run(master, agent, "urgent", metadata=DOES_NOT_WAIT), agent)
    finally:
        master.runner("holdfast.resume")
    assert "metadata" not in master.wait_return(later, agent)
    assert diary(agent) == ["urgent", "v1", "v2"]


def test_a_state_run_waits_for_startup_states_and_for_any_other(shared_lab, master):
    agent = departed_agent(shared_lab, master, "web", release=master.release)
    startup, other = Gate(agent, "startup"), Gate(agent, "other")
    command = f"{startup.command}; echo startup >> {agent.root}/diary"
    master.write_files({"boot.sls": f"boot:\n  cmd.run:\n    - name: {command}\n"})
    agent.config.update(startup_states="sls", sls_list=["boot"])
    delivered = note_state(master, agent, "delivered")
    start_agent(master, agent)
    startup.wait_reached()
    wait_reason(agent, delivered, "state_run")
    startup.open()
    assert_succeeded(master.wait_return(delivered, agent)["return"], count=1)

    running = note_state(master, agent, "other", before=other.command, metadata=DOES_NOT_WAIT)
    other.wait_reached()
    live = note_state(master, agent, "live")
    wait_reason(agent, live, "state_run")
    last = note_run(master, agent, "last")
    wait_reason(agent, last, "earlier_job")
    assert master.call(agent, "saltutil.find_job", live)["reason"] == "state_run"
    other.open()
    for jid in (running, live):
        assert_succeeded(master.wait_return(jid, agent)["return"], count=1)
    master.wait_return(last, agent)
    assert diary(agent)[:3] == ["startup", "delivered", "other"]
    assert sorted(diary(agent)[3:]) == ["last", "live"]


@pytest.mark.long
def test_startup_states_wait_for_a_delivered_run_that_outlives_the_daemon(shared_lab, master):
    agent = connected_agent(shared_lab, master, "web", release=master.release)
    gate = Gate(agent)
    jid = note_state(master, agent, "delivered", before=gate.command)
    gate.wait_reached()
    command = f"echo startup >> {agent.root}/diary"
    master.write_files({"boot.sls": f"boot:\n  cmd.run:\n    - name: {command}\n"})
    agent.config.update(startup_states="sls", sls_list=["boot"])
    agent.stop()
    start_agent(master, agent)

    def startup_waits():
        inode = (agent.root / "var/cache/salt/minion/proc").stat().st_ino
        lines = agent.host.run("cat", "/proc/locks").stdout.splitlines()
        return any("->" in line and f":{inode} " in line for line in lines)

    wait_until(startup_waits, "startup_states to wait for its turn")
    gate.open()
    assert_succeeded(master.wait_return(jid, agent)["return"], count=1)
    wait_until(lambda: diary(agent) == ["delivered", "startup"], "startup_states to run")


@pytest.mark.parametrize(
    "since", ["the first start", pytest.param("this boot", marks=pytest.mark.long)]
)
def test_a_clock_two_hours_ahead_costs_no_job(shared_lab, master, since):
    agent = shared_lab.minion("web", masters=[master], start=False)
    if since == "the first start":
        agent.set_clock("+2h")
    start_agent(master, agent).stop()
    jid = note_run(master, agent, "in-time", metadata={"holdfast": {"ttl": 3600}})
    agent.set_clock("+2h")
    mark = master.events.mark()
    (reboot if since == "this boot" else start_agent)(master, agent)
    hello = master.events.wait(f"holdfast/minion/{agent}/hello", mark).data
    assert hello["holdfast"]["time"] > time.time() + 7000
    wait_states(master, jid, {agent.id: "returned"})
    assert diary(agent) == ["in-time"]


def test_after_a_power_cut_the_master_judges_the_lifetime(shared_lab, master):
    config = {"process_count_max": 1, "job_ack_event": True}
    agent = connected_agent(shared_lab, master, "web", config=config)
    note_run(master, agent, "never", before="sleep 600", metadata=DOES_NOT_WAIT)
    short = note_run(master, agent, "short", metadata={"holdfast": {"ttl": 5}})
    over = time.time() + 6
    lasting = note_run(master, agent, "lasting")
    master.events.wait(f"salt/job/{lasting}/ack/{agent}")
    agent.host.kill_all()
    assert acks(master, agent, short) == ["accepted"]
    wait_until(lambda: time.time() > over, "the short lifetime to end")
    agent.set_clock("+30d")
    reboot(master, agent)
    wait_states(master, lasting, {agent.id: "returned"})
    wait_states(master, short, {agent.id: "expired"})
    assert "deferred" in acks(master, agent, lasting)
    assert diary(agent) == ["lasting"]


def test_a_cancel_spares_what_runs_and_holds_for_a_minion_that_was_away(lab):
    # With `serial`, the later jobs stay on the master if the first crosses the minion's hello.
    master = extended_master(lab, delivery={"functions": ["cmd.run"], "serial": False})
    config = {"process_count_max": 1, "job_ack_event": True}
    agent = connected_agent(lab, master, "web", config=config)
    gate = Gate(agent)
    started = note_run(master, agent, "started", before=gate.command)
    gate.wait_reached()
    here, away, wanted = (note_run(master, agent, word) for word in ("here", "away", "wanted"))
    wait_states(master, wanted, {agent.id: "acknowledged"})
    for jid in (started, here):
        assert master.runner("holdfast.cancel", jid=jid)["taken_by"] == [agent.id]
    wait_states(master, here, {agent.id: "cancelled"})

    agent.stop()
    assert master.runner("holdfast.cancel", jid=away)["taken_by"] == [agent.id]
    gate.open()
    wait_until(lambda: diary(agent), "the job that had started to free its slot")
    start_agent(master, agent)
    assert master.wait_return(started, agent)["retcode"] == 0
    master.wait_return(wanted, agent)
    wait_states(master, away, {agent.id: "cancelled"})
    assert diary(agent) == ["started", "wanted"]


@pytest.mark.long
def test_a_lifetime_ends_while_a_state_run_waits(shared_lab, master):
    agent = connected_agent(shared_lab, master, "web", release=master.release)
    gate = Gate(agent)
    note_state(master, agent, "long", before=gate.command, metadata=DOES_NOT_WAIT)
    gate.wait_reached()
    jid = note_state(master, agent, "late", metadata={"holdfast": {"ttl": 5}})
    agent.log.wait(rf"job {jid}\) waits \(state_run\)")
    wait_states(master, jid, {agent.id: "expired"})
    wait_until(lambda: "expired" in acks(master, agent, jid), "the minion's word")
    gate.open()
    master.wait_return(note_state(master, agent, "next"), agent)
    assert diary(agent) == ["long", "next"]


def test_a_disk_that_was_full_costs_no_job_that_never_ran(shared_lab, master):
    agent = shared_lab.minion("web", masters=[master], start=False)
    agent.state_dir.mkdir(parents=True)
    agent.host.run("mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", agent.state_dir)
    start_agent(master, agent)
    ballast = agent.state_dir / "ballast"
    filled = agent.host.run(
        "dd", "if=/dev/zero", f"of={ballast}", "bs=4k", "count=2000", check=False
    )
    assert "No space left" in filled.stderr
    master.wait_return(note_run(master, agent, "from-memory"), agent)
    assert spool_of(agent)["durable"] is False
    agent.stop()

    jid = note_run(master, agent, "waited")
    start_agent(master, agent)
    wait_until(lambda: "deferred" in acks(master, agent, jid), "the job to be deferred")
    master.wait_return(note_run(master, agent, "mending", metadata=DOES_NOT_WAIT), agent)
    agent.stop()
    agent.host.run("rm", ballast)
    start_agent(master, agent)
    wait_states(master, jid, {agent.id: "returned"})
    assert diary(agent) == ["from-memory", "mending", "waited"]
