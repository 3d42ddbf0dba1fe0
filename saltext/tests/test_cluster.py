"""Commands in a cluster whose nodes keep their own waiting jobs."""

import time

import pytest

from saltext.holdfast import cluster
from saltext.holdfast.errors import InputError
from saltext.holdfast.store.deliveries import Filter
from saltext.holdfast.store.journal import Event


class Nodes:
    def __init__(self, make_rig, **section):
        self.rigs = [make_rig(delivery={"functions": ["cmd.run"]}, **section) for _ in range(3)]
        self.servers, self.bus = {}, []
        for rig in self.rigs:
            rig.opts.update(cluster_id="lab", cluster_pki_dir=str(rig.directory), id="me_master")
            rig.opts["cluster_peers"] = ["me", "another", "a third"]
            (rig.directory / "cluster.pem").write_text("the key that the cluster shares")
            rig.restart()
            rig.on_fire = self.fire
            self.servers[rig] = cluster.Server(rig.ext)

    def fire(self, tag, data):
        self.bus.append((tag, data))
        for rig in self.rigs:
            rig.listener.write([Event(time.time(), tag, data)], time.time())
        if tag == "holdfast/cluster/command":
            for server in self.servers.values():
                server.step()

    def run(self, name, argument=None, **which):
        return cluster.run(self.rigs[0].ext, name, Filter(**which), argument)


@pytest.fixture
def nodes(make_rig, monkeypatch):
    monkeypatch.setattr(cluster, "_POLL_SECONDS", 0)
    monkeypatch.setattr(cluster, "_PIECE_DIGITS", 100)
    return Nodes(make_rig)


def test_a_command_on_one_node_covers_the_jobs_of_all(nodes):
    jids = [rig.job(["a", "b"]) for rig in nodes.rigs]
    nodes.rigs[2].ack(jids[2], "a", "accepted")
    assert sorted(nodes.run("pending", 100)["jobs"]) == jids
    assert list(nodes.run("pending", 100, jid=jids[1])["jobs"]) == [jids[1]]
    assert nodes.run("pause", True) == {"paused": True}
    assert all(rig.ext.deliveries.paused for rig in nodes.rigs)
    counts = {"cancelled": 2, "sent_without_answer": 0, "taken_by": ["a"]}
    assert nodes.run("cancel", "a slip", minion="a") == counts
    assert nodes.run("abort", jid=jids[1])["aborted"] == jids[1]
    assert nodes.rigs[1].states(jids[1]) == {"a": "cancelled", "b": "cancelled"}
    with pytest.raises(InputError, match="7 is no job"):
        nodes.run("cancel", "a slip", jid="7")


def test_a_node_that_is_down_fails_a_command_that_may_concern_it(nodes, monkeypatch):
    jid = nodes.rigs[1].job(["a", "b"])
    del nodes.servers[nodes.rigs[2]]
    assert "result" not in nodes.run("cancel", "a slip", jid=jid, minion="a")
    monkeypatch.setattr(cluster, "_ANSWER_SECONDS", 0)
    answer = nodes.run("cancel", "a slip", minion="b")
    assert (answer["cancelled"], answer["result"], answer["retcode"]) == (1, False, 1)
    assert answer["comment"].startswith("1 of the cluster's other nodes did not answer")


def test_a_command_that_is_damaged_or_late_is_not_obeyed(nodes, monkeypatch):
    nodes.run("pause", True)
    tag, command = nodes.bus[0]
    nodes.run("pause", False)
    for data in ({}, {"sealed": "zz"}, {"sealed": command["sealed"][:-2]}):
        nodes.fire(tag, data)
    monkeypatch.setattr(time, "time", lambda real=time.time: real() + 100)
    nodes.fire(tag, command)
    assert not any(rig.ext.deliveries.paused for rig in nodes.rigs)


@pytest.mark.parametrize("journal", [{"include": ["myapp/*"]}, {"exclude": ["holdfast/*"]}])
def test_a_narrow_journal_does_not_keep_the_nodes_apart(make_rig, monkeypatch, journal):
    monkeypatch.setattr(cluster, "_ANSWER_SECONDS", 0)
    nodes = Nodes(make_rig, journal=journal)
    jid = nodes.rigs[1].job(["a"])
    assert nodes.run("cancel", "a slip", minion="a") == {"cancelled": 1, "sent_without_answer": 0}
    assert nodes.rigs[1].states(jid) == {"a": "cancelled"}
