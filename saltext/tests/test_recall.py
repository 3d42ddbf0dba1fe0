"""A cancelled job that a minion may hold."""

import time

import pytest

from saltext.holdfast.delivery import control
from saltext.holdfast.following.batches import Batches
from saltext.holdfast.store.deliveries import Filter


@pytest.fixture
def rig(make_either):
    return make_either(delivery={"functions": ["cmd.run"]})


def verdicts(rig):
    """Those of an engine that has just started."""
    rig.deliver()
    rig.verdicts.clear()
    Batches(rig.ext).step()
    return {(v["jid"], minion, v["may_start"]) for v in rig.verdicts for minion in v["minions"]}


def ask(rig, jid, minion):
    rig.ack(jid, minion, "accepted", reason="awaits_master")


def test_nothing_is_killed_and_each_agent_says_how_it_ended(rig):
    jid = rig.job(["a", "b", "c"])
    rig.hello("c")
    for minion in "ab":
        rig.ack(jid, minion, "accepted")
    control.set_paused(rig.ext, True)
    assert control.cancel(rig.ext, Filter(jid), "a slip")["taken_by"] == ["a", "b"]
    assert verdicts(rig) == {(jid, minion, False) for minion in "abc"}, "c may have it too"
    assert rig.started == []
    rig.ack(jid, "a", "recalled")
    rig.answer(jid, "b")
    assert rig.states(jid, "outcome") == {"a": "cancelled", "b": "succeeded", "c": "cancelled"}
    assert rig.states(jid, "detail")["a"] == "a slip"
    assert f"holdfast/job/{jid}/cancelled/a" in rig.fired


def test_an_agent_that_is_back_is_told_once_what_it_may_start(rig, monkeypatch):
    short = rig.job(["a"], metadata={"holdfast": {"ttl": 30}})
    cancelled, wanted = rig.job(["a"]), rig.job(["a"])
    rig.ack(short, "a", "accepted")
    control.cancel(rig.ext, Filter(cancelled), "a slip")
    monkeypatch.setattr(time, "time", lambda real=time.time: real() + 40)
    assert verdicts(rig) == set()
    for jid in (short, cancelled, wanted):
        ask(rig, jid, "a")
    assert verdicts(rig) == {(short, "a", False), (cancelled, "a", False), (wanted, "a", True)}
    for jid in (short, cancelled):
        rig.ack(jid, "a", "recalled")
    assert [rig.states(jid)["a"] for jid in (short, cancelled)] == ["expired", "cancelled"]
    monkeypatch.setattr(time, "time", lambda real=time.time: real() + 40)
    assert verdicts(rig) == set()


def test_a_question_about_a_cancelled_job_cannot_start_it(rig):
    """After a reboot the agent takes the job as new, and its hello may pass its word of that."""
    jid = rig.job(["a", "b"])
    for minion in "ab":
        rig.ack(jid, minion, "accepted")
    control.cancel(rig.ext, Filter(minion="a"), "a slip")
    for minion in "ab":
        rig.hello(minion)
    rig.deliver(100)
    lives = {
        tuple(sent["tgt"]): sent["holdfast"]["deadline"] > sent["holdfast"]["now"]
        for sent in rig.sent
    }
    assert lives == {("a",): False, ("b",): True}
    rig.ack(jid, "a", "expired")
    assert rig.states(jid)["a"] == "cancelled"


def test_a_job_that_was_cancelled_with_its_successor_is_recalled_too(rig):
    first, second = (rig.job(["a"], arg=["same"]) for _ in "12")
    assert rig.states(first) == {"a": "replaced"}
    control.cancel(rig.ext, Filter(second), "a slip")
    ask(rig, first, "a")
    assert (first, "a", False) in verdicts(rig)


def test_the_fleet_hears_nothing_of_jobs_that_no_minion_can_have(rig, monkeypatch):
    old, resent = rig.job(["a"]), rig.job(["b"])
    load = {"jid": "7", "fun": "cmd.run", "arg": [], "tgt": "*", "ret": "", "user": "root"}
    for minion in "abc":
        rig.hello(minion)
    rig.deliver()
    monkeypatch.setattr(time, "time", lambda real=time.time: real() + 1000)
    control.hold(rig.ext, load, ["c"], 60)
    rig.ext.deliveries.mark_sent(rig.ext.deliveries.get(resent, "b"), time.time())
    for jid in (old, resent, "7"):
        assert control.cancel(rig.ext, Filter(jid), "a slip")["cancelled"] == 1
    assert verdicts(rig) == {(resent, "b", False)}
    rig.ack(old, "a", "accepted")
    assert (old, "a", False) in verdicts(rig)
