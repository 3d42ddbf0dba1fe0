"""The same job goes to salt-minion and to holdfast, on one machine, and the answers agree."""

import re
from dataclasses import dataclass

import pytest

from netns_tests.harness import Master, Minion, wait_until
from netns_tests.scenarios.jobs.everyday import (
    FILES,
    GRAINS,
    NATIVE_CALLS,
    PILLAR,
    PYTHON_CALLS,
    TARGETS,
)
from netns_tests.scenarios.jobs.support import Gate
from netns_tests.scenarios.releases import CURRENT_AND_EARLIER

# Of the transport and the master, not of the job.
ENVELOPE = {"_stamp", "holdfast", "ts", "nonce", "tok", "ttl"}
# These differ between any two minions, or any two runs.
INCIDENTAL = {"pid", "start_time", "duration", "server_id", "pythonpath", "pythonexecutable"}
INCIDENTAL |= {"__pub_pid"}


@dataclass
class Twins:
    master: Master
    stock: Minion
    ours: Minion

    def publish(self, fun, *args, **options):
        return self.master.publish("twin-*", fun, *args, **options)

    def returns(self, jid):
        return [self.master.wait_return(jid, minion) for minion in (self.stock, self.ours)]

    def assert_agree(self, jid):
        stock, ours = (
            comparable({key: value for key, value in answer.items() if key not in ENVELOPE})
            for answer in self.returns(jid)
        )
        assert ours == stock


def comparable(value):
    if isinstance(value, dict):
        return {
            comparable(key): type(item) if key in INCIDENTAL else comparable(item)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [comparable(item) for item in value]
    if isinstance(value, str):
        value = re.sub(r"(?s)(Traceback \(most recent call last\):).*\n(?=\w)", r"\1", value)
        return re.sub(r"twin-(salt|ours)|(?<=at pid )\d+", "", value)
    # To Python, True is 1 and 1 is 1.0.
    return type(value), value


@pytest.fixture(
    scope="module",
    params=CURRENT_AND_EARLIER,
)
def twins(request, module_lab):
    release = request.param
    with module_lab.scope():
        # With syndics in mind, a master publishes even what it thinks that no minion matches.
        master = module_lab.master(
            release=release, pillar=PILLAR, files=FILES, config={"order_masters": True}
        )
        shared = {
            "host": module_lab.host("twins"),
            "release": release,
            "config": {"grains": GRAINS},
        }
        stock = module_lab.minion("twin-salt", exact_id=True, kind="salt", **shared)
        ours = module_lab.minion("twin-ours", exact_id=True, **shared)
        master.wait_start(ours)
        master.wait_ping(stock)
        yield Twins(master, stock, ours)


@pytest.mark.parametrize("call", NATIVE_CALLS, ids=str)
def test_native_call(twins, call):
    jid = twins.publish(call.fun, *call.args, **call.options)
    twins.assert_agree(jid)
    assert not twins.ours.log.lines(f"job {jid}.* to Salt's Python")


@pytest.mark.parametrize("call", PYTHON_CALLS, ids=str)
def test_call_through_python(twins, call):
    jid = twins.publish(call.fun, *call.args, **call.options)
    twins.assert_agree(jid)
    assert twins.ours.log.lines(f"job {jid}.* to Salt's Python")


def test_an_event_carries_the_same_words_about_its_job(twins):
    twins.returns(twins.publish("event.send", "twins/spoke", {"version": 2}))
    stock, ours = (
        twins.master.events.wait("twins/spoke", where=lambda data, m=minion: data["id"] == m.id)
        for minion in (twins.stock, twins.ours)
    )
    assert "__pub_jid" in stock.data["data"]
    assert comparable(ours.data["data"]) == comparable(stock.data["data"])


@pytest.mark.parametrize(("matches", "kind", "target"), TARGETS, ids=ascii)
def test_target(twins, matches, kind, target):
    jid = twins.master.publish(target, "test.ping", tgt_type=kind)
    if matches:
        twins.assert_agree(jid)
        return
    # Only Python can match this target, so its answer comes after any that the first could get.
    twins.returns(twins.master.publish("weight:0.5", "test.ping", tgt_type="grain"))
    assert not twins.master.events.matching(f"salt/job/{jid}/ret/*")


@pytest.mark.parametrize("signalling", [("term_job",), ("kill_job",), ("signal_job", 1)], ids=str)
def test_finding_and_signalling_a_running_job(twins, signalling):
    gate = Gate(twins.ours.root, signalling[0])
    jid = twins.publish("cmd.run", gate.then())
    gate.wait_arrivals(2)
    stock, ours = (
        found["return"] for found in twins.returns(twins.publish("saltutil.find_job", jid))
    )
    for key in ("jid", "fun", "arg", "tgt", "tgt_type", "user", "ret"):
        assert ours[key] == stock[key]
    twins.assert_agree(twins.publish(f"saltutil.{signalling[0]}", jid, *signalling[1:]))
    for minion in (twins.stock, twins.ours):
        wait_until(lambda m=minion: not twins.master.call(m, "saltutil.find_job", jid), "its end")
    gate.open()


def test_blackout(twins):
    twins.master.set_pillar({**PILLAR, "minion_blackout": True})
    twins.returns(twins.publish("saltutil.refresh_pillar", kwarg={"wait": True}))
    try:
        for function in ("test.ping", "test.version"):
            jid = twins.publish(function)
            twins.assert_agree(jid)
            assert "blackout" in twins.returns(jid)[0]["return"]
    finally:
        twins.master.set_pillar(PILLAR)
        twins.returns(twins.publish("saltutil.refresh_pillar", kwarg={"wait": True}))
