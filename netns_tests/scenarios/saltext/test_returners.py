"""Returners that run on the master: stock modules, into sinks that no minion can reach."""

import shutil

import pytest

from netns_tests.harness import wait_until

from .support import (
    Postgres,
    connected_agent,
    extended_master,
    json_lines,
    start_agent,
    state_dir,
    wait_for_engine,
)

# The two tables that pgjsonb's documentation asks for.
TABLES = """
CREATE TABLE jids (jid varchar(255) PRIMARY KEY, load jsonb NOT NULL);
CREATE TABLE salt_returns (fun varchar(50), jid varchar(255), return jsonb, id varchar(255),
                           success varchar(10), full_ret jsonb, alter_time timestamptz);
"""


@pytest.fixture(scope="module")
def site(module_lab, release):
    with module_lab.scope():
        postgres = Postgres(module_lab)
        postgres.query(TABLES)
        master = extended_master(module_lab, release=release, start=False)
        master.config["returner.pgjsonb.host"] = postgres.host.address
        master.config["returner.pgjsonb.pass"] = postgres.password
        master.config["holdfast"]["returners"] = {
            "audit": {
                "returner": "pgjsonb",
                "functions": ["cmd.*"],
                "save_load": True,
                "timeout": 5,
            },
            "file": {
                "returner": "rawfile_json",
                "options": {"rawfile_json.filename": str(master.root / "returns.json")},
            },
        }
        master.start()
        wait_for_engine(master)
        agent = connected_agent(module_lab, master, "web")
        module_lab.refuse(postgres.host, source=agent)
        yield master, agent, postgres


def run(master, minion, command, *returners):
    metadata = {"holdfast": {"returners": list(returners)}}
    jid = master.publish(minion, "cmd.run", command, metadata=metadata)
    master.wait_return(jid, minion)
    return jid


def queue(master, name):
    return master.runner("holdfast.returners")[name]


def stored(postgres, jid, column="return #>> '{}'"):
    return postgres.query(f"SELECT {column} FROM salt_returns WHERE jid = '{jid}'")


def filed(master):
    return {load["jid"]: load["return"] for load in json_lines(master.root / "returns.json")}


def test_whole_returns_reach_a_database_that_the_minion_cannot(site):
    master, agent, postgres = site
    assert postgres.answers(master)
    assert not postgres.answers(agent)
    small = run(master, agent, "echo hello")
    large = run(master, agent, "head -c 3000000 /dev/zero | tr '\\0' x", "file")
    assert master.wait_return(large, agent)["return"] == "VALUE_TRIMMED", "that is the bus"

    wait_until(lambda: stored(postgres, large, "jid") and large in filed(master), "both sinks")
    assert stored(postgres, small) == ["hello"]
    assert stored(postgres, large, "length(return #>> '{}')") == ["3000000"]
    assert len(filed(master)[large]) == 3_000_000
    assert small not in filed(master)
    assert postgres.query(f"SELECT load ->> 'tgt' FROM jids WHERE jid = '{small}'") == [agent.id]
    assert master.runner("jobs.list_job", small)["Target"] == agent.id
    assert postgres.password not in master.log.text() + agent.log.text()


def test_a_returner_that_is_down_delays_nothing_and_catches_up_after_a_restart(site):
    master, agent, postgres = site
    postgres.stop()
    assert not postgres.answers(master)
    mark = master.events.mark()
    jids = [run(master, agent, f"echo {number}", "file") for number in range(10)]
    master.events.wait("holdfast/returner/audit/failing", mark)
    wait_until(lambda: set(jids) <= set(filed(master)), "the other returner to get all")
    assert master.runner("holdfast.status")["returners"]["audit"]["lag_seconds"] > 0
    assert 'returner_queued{returner="audit"} 20.0' in master.runner("holdfast.metrics")

    master.stop()
    postgres.start()
    master.start()
    wait_until(lambda: queue(master, "audit")["queued"] == 0, "the queue to drain")
    assert [stored(postgres, jid) for jid in jids] == [[str(number)] for number in range(10)]
    metrics = state_dir(master) / "metrics.prom"
    wait_until(lambda: metrics.exists() and "returner_lag" in metrics.read_text(), "the metrics")
    master.wait_ping(agent)


def test_a_hung_returner_is_cut_off_and_delays_no_other(site, shared_lab):
    master, agent, postgres = site
    with shared_lab.blackhole(postgres.host, source=master) as fault:
        jid = run(master, agent, "echo patience", "file")
        fault.wait_hit()
        wait_until(lambda: jid in filed(master), "the other returner")
        wait_until(lambda: queue(master, "audit")["error"] == "no answer in 5 s", "the timeout")
    wait_until(lambda: stored(postgres, jid) == ["patience"], "the return to arrive")


def test_a_return_that_it_cannot_take_is_parked_and_can_be_retried(site):
    master, agent, postgres = site
    postgres.query("""ALTER TABLE salt_returns ADD CONSTRAINT picky CHECK (return != '"bad"')""")
    jid = run(master, agent, "echo bad")

    def is_parked_while_others_pass():
        other = run(master, agent, "sleep 0.3")
        wait_until(lambda: stored(postgres, other, "jid"), "another return to pass")
        return master.events.matching("holdfast/returner/audit/parked")

    wait_until(is_parked_while_others_pass)
    (parked,) = queue(master, "audit")["parked_returns"]
    assert (parked["jid"], parked["minion"]) == (jid, agent.id)
    postgres.query("ALTER TABLE salt_returns DROP CONSTRAINT picky")
    assert master.runner("holdfast.returner_retry", "audit") == {"retried": 1}
    wait_until(lambda: stored(postgres, jid) == ["bad"], "the parked return to arrive")


def test_a_result_that_is_sent_twice_is_passed_on_once(site, shared_lab, tmp_path):
    master, _, postgres = site
    agent = connected_agent(shared_lab, master, "repeater")
    started, gate, state = (agent.root / name for name in ("started", "gate", "var/lib/holdfast"))
    command = f"touch {started}; until [ -e {gate} ]; do sleep 0.1; done; echo once"
    jid = master.publish(agent, "cmd.run", command)
    wait_until(started.exists, "the job to start")
    with shared_lab.refuse(master, source=agent):
        gate.touch()
        wait_until(lambda: agent.status()["spool"]["messages"], "the result to be spooled")
        agent.stop()
    shutil.copytree(state, tmp_path / "copy")
    start_agent(master, agent)
    master.wait_return(jid, agent)
    agent.stop()
    shutil.rmtree(state)
    shutil.copytree(tmp_path / "copy", state)  # as if it had died before the confirmation
    start_agent(master, agent)
    master.events.wait(f"salt/job/{jid}/ret/{agent}", count=2)

    later = run(master, agent, "echo later")
    wait_until(lambda: stored(postgres, later), "a later return to pass")
    assert stored(postgres, jid) == ["once"]


def test_a_stock_minions_returns_pass_too(site, shared_lab):
    master, _, postgres = site
    stock = shared_lab.minion("stock", kind="salt", release=master.release)
    master.wait_start(stock)
    jid = run(master, stock, "echo stock")
    wait_until(lambda: stored(postgres, jid) == ["stock"], "the return to arrive")
