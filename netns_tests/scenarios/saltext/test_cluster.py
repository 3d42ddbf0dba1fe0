"""The extension on each node of one of Salt's clusters."""

import pytest

from netns_tests.harness import DEFAULT_RELEASE, PUBLISH_PORT, RELEASES, REQUEST_PORT, wait_until
from netns_tests.scenarios.releases import needs_salt
from netns_tests.scenarios.setups.cluster import Cluster

from .support import (
    Postgres,
    diary,
    extension_path,
    json_lines,
    note_run,
    start_agent,
    wait_for_engine,
    wait_states,
)

WAITING_ORCHESTRATION = """
started:
  holdfast.job_started: [{name: test.echo}, {tgt: '%s'}, {arg: [hello]}]
returned:
  holdfast.job_returned: [{job: started}, {timeout: 60}, {require: [started]}]
"""


@pytest.mark.long
@pytest.mark.parametrize(
    ("release", "isolated", "database"),
    [
        (DEFAULT_RELEASE, False, "sqlite"),
        (DEFAULT_RELEASE, True, "sqlite"),
        (DEFAULT_RELEASE, True, "postgresql"),
        (RELEASES[1], False, "sqlite"),
        (RELEASES[1], False, "postgresql"),
    ],
)
@needs_salt("3008.7")
def test_a_job_waits_on_one_node_goes_out_by_another_and_returns_to_a_third(
    lab, release, isolated, database
):
    url = Postgres(lab).url if database == "postgresql" else None
    cluster = Cluster(lab, release, isolated, pythonpath=extension_path())
    one, two, three = cluster.nodes
    for node in cluster.nodes:
        file = {"rawfile_json.filename": str(node.root / "returns.json")}
        section = {"database": url, "delivery": {"functions": ["cmd.run"]}}
        section["returners"] = {"rawfile_json": {"functions": ["cmd.run"], "options": file}}
        node.config.update(master_job_cache="holdfast", engines=["holdfast"], holdfast=section)
    cluster.start()
    cluster.wait_joined(one, two, three)
    for node in cluster.nodes:
        wait_for_engine(node)
    cluster.steer(PUBLISH_PORT, two)
    cluster.steer(REQUEST_PORT, three)
    agent = cluster.minion()
    one.wait_ping(agent)
    agent.stop()

    # Not in the diary: a busy cluster may pass its publish on only when the minion is back.
    slip = one.publish(agent, "cmd.run", "true")
    assert list(two.runner("holdfast.pending")["jobs"]) == [slip]
    assert two.runner("holdfast.pause") == {"paused": True}
    assert one.runner("holdfast.redeliver", jid=slip)["paused"] is True
    assert three.runner("holdfast.cancel", minion=agent.id)["cancelled"] == 1
    assert three.runner("holdfast.resume") == {"paused": False}

    jids = [note_run(one, agent, word) for word in ("first", "second")]
    start_agent(one, agent)
    assert (cluster.serving(PUBLISH_PORT), cluster.serving(REQUEST_PORT)) == ([two], [three])
    jids.append(note_run(one, agent, "live"))
    for node in cluster.nodes:
        wait_states(node, jids[-1], {agent.id: "returned"})
    assert diary(agent) == ["first", "second", "live"]
    assert one.runner("jobs.lookup_jid", jids[0]) == {agent.id: "first"}
    assert (
        one.runner("holdfast.pending", jid=jids[0])["jobs"][jids[0]]["minions"][agent.id]["outcome"]
        == "succeeded"
    )

    one.write_files({"waits.sls": WAITING_ORCHESTRATION % agent.id})
    assert one.cli("salt-run", "state.orchestrate", "waits").returncode == 0

    def rows():
        return [row["jid"] for n in cluster.nodes for row in json_lines(n.root / "returns.json")]

    wait_until(lambda: jids[-1] in rows(), "the returner")
    assert sorted(jid for jid in rows() if jid != slip) == jids
    for node in cluster.nodes:
        status = node.runner("holdfast.status")
        assert (status["problems"], status["faults"]["last"]) == ([], None)
