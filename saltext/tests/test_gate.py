"""What a minion may send. The scenarios prove that a real master's requests pass through here."""

import time

import pytest

from saltext.holdfast.engines import housekeeping
from saltext.holdfast.gate import SENDER, Gate


@pytest.fixture
def rig(make_rig):
    """`a` runs holdfast, `c` runs salt-minion, and `b` sends."""
    rig = make_rig()
    rig.hello("a")
    rig.stock_start("c")
    rig.deliver()
    return rig


def own_return(**fields):
    return {"cmd": "_return", "id": "b", "jid": "1", "return": "done", **fields}


def failure(key, fun):
    return {"fun": fun, "retcode": 2, "return": {key: {"result": False}}}


def relayed(returns, **fields):
    return {
        "cmd": "_syndic_return",
        "id": "b",
        "load": [{"id": "b", "jid": "1", "return": returns, **fields}],
    }


def event(tag):
    return {"cmd": "_minion_event", "id": "b", "tag": tag, "data": {}}


def batch(tag, pretag=None, **data):
    events = [{"tag": tag, "data": data}]
    return {"cmd": "_minion_event", "id": "b", "events": events, "pretag": pretag}


def passes(rig, request, **opts):
    faults = rig.ext.faults.summary()["count"]
    screened = Gate(rig.opts | opts, rig).screen(request)
    is_empty = screened.get("events") == [] or screened.get("load", [{}])[0].get("return") == {}
    assert rig.ext.faults.summary()["count"] == faults + is_empty
    return not is_empty


@pytest.mark.parametrize(
    ("request_", "by_default", "with_syndics"),
    [
        (own_return(), True, True),
        (own_return(**failure("a_|-b_|-c_|-d", "state.sls")), True, True),
        (own_return(resource_id="switch"), True, True),
        (own_return(resource_id="c"), True, True),
        (own_return(resource_id="a"), False, False),
        (own_return(resource_id=b"a"), False, False),
        (own_return(jid="1/ret/a\n\n"), False, False),
        (own_return(**failure("holdfast/x", "state.sls")), False, False),
        (own_return(**failure("holdfast/x", ["test.ping", b"state.highstate"])), False, False),
        (own_return(**failure("salt/top.sls", "lint.files")), True, True),
        (own_return(**failure("make check\n", "lint.commands")), True, True),
        (relayed({"below": failure("holdfast/x", "lint.files")}, fun="state.sls"), False, False),
        (relayed({"below": failure("holdfast/x", "state.sls")}), False, False),
        (relayed({"b": {"return": 1}}), True, True),
        (relayed({"below": {"return": 1}}), True, True),
        (relayed({"c": {"return": 1}}), False, True),
        (relayed({"a": {"return": 1}}), False, False),
        (relayed({"a\n\n": {"return": 1}}), False, False),
        (relayed({"below": {"id": "a", "return": 1}}), False, False),
        (relayed({"below": {"resource_id": "a", "return": 1}}), False, False),
        (event("myapp/up"), True, True),
        (event("holdfast/minion/b/hello"), True, True),
        (event("salt/job/1/ack/b"), True, True),
        (event("salt/minion/a/start"), False, False),
        (event("holdfast/minion/b/down"), False, False),
        (event("holdfast/minion/a/b/up"), False, False),
        (event(b"holdfast/job/1/cancelled/a"), False, False),
        (event("holdfast/minion/a/down\n"), False, False),
        (batch("salt/beacon/b/load/", id="b"), True, True),
        (batch("myapp/up", id="a"), True, True),
        (batch("salt/minion/below/start", "syndic/b", id="below"), True, True),
        (batch("holdfast/minion/below/down", "syndic/b", id="below"), False, True),
        (batch("holdfast/minion/c/down", "syndic/b", id="c"), False, False),
        (batch("down", "holdfast/minion/a"), False, False),
        (batch("salt/minion/c/start", id="c"), False, True),
        (batch("salt/minion/a/start", id="a"), False, False),
        (batch("salt/job/1/anything", id="a"), False, False),
        (batch(["minion", "a", "down"], "holdfast"), False, False),
    ],
)
def test_a_minion_speaks_only_for_itself(rig, request_, by_default, with_syndics):
    assert passes(rig, request_) is by_default
    assert passes(rig, request_, order_masters=True) is with_syndics


def test_the_rest_of_a_batch_goes_on_and_names_its_sender(rig):
    request = batch("salt/minion/a/start")
    request["events"].append({"tag": "myapp/up", "data": {"v": 1, SENDER: "a"}})
    screened = Gate(rig.opts, rig).screen(request)
    assert screened["events"] == [{"tag": "myapp/up", "data": {"v": 1, SENDER: "b"}}]
    screened = Gate(rig.opts, rig).screen(relayed({"a": {"return": 1}, "below": {"return": 2}}))
    assert screened["load"][0]["return"] == {"below": {"return": 2}}


def test_an_agent_that_has_long_been_away_is_known_by_its_grains(rig):
    rig.grains["a"] = ({"holdfast": {"version": "0.2.0"}}, 1)
    housekeeping.bound_deliveries(rig.ext, time.time() + 100 * 86400)
    assert rig.ext.minions.get("a") is None
    assert not passes(rig, own_return(resource_id="a"))


def test_a_machine_that_went_back_to_salt_minion_counts_as_one(rig):
    rig.stock_start("a")
    rig.deliver()
    assert passes(rig, relayed({"a": {"return": 1}}), order_masters=True)
