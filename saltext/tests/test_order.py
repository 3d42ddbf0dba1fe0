"""Jobs that may wait run in order, once, and in time, and each has an outcome."""

import os
import random
import signal
import time

import pytest

from saltext.holdfast.delivery import control, order, outcomes
from saltext.holdfast.store import states
from saltext.holdfast.store.deliveries import Filter

from .test_kept import impatient, locked  # noqa: F401 (a fixture)

RULES = {"functions": ["cmd.*", "state.*"], "rate": 1000}
SHORT = {"holdfast": {"ttl": 10}}


@pytest.fixture
def rig(make_either):
    return make_either(delivery=RULES)


@pytest.fixture
def pair(make_rig, postgres):
    url = postgres.new_database()
    return [make_rig(database=url, delivery=RULES) for _ in range(2)]


def after(rig, jid):
    assert rig.marks[jid]["behind"] == []
    return {other: ids and sorted(ids) for other, ids in rig.marks[jid]["after"].items()}


@pytest.mark.parametrize("is_taken_in", [False, True])
def test_a_publish_names_the_job_that_each_minion_must_have_had(rig, is_taken_in):
    first = rig.job(["a", "b"], metadata={"holdfast": {"ttl": 90}})
    second = rig.job(["b"])
    if is_taken_in:
        rig.deliver()
    third = rig.job(["a", "b", "c"])
    assert after(rig, first) == {}
    assert after(rig, second) == {first: None}
    assert after(rig, third) == {first: ["a"], second: ["b"]}
    assert rig.marks[first]["deadline"] - rig.marks[first]["now"] == pytest.approx(90)
    assert rig.marks[rig.job(["a"], metadata={"holdfast": {"ttl": 0}})] is None


def test_only_open_jobs_hold_a_new_one_back(rig):
    running, cancelled, done = rig.job(["a"]), rig.job(["a", "b"]), rig.job(["c"])
    rig.ack(running, "a")
    rig.answer(done, "c")
    control.cancel(rig.ext, Filter(jid=cancelled), "test")
    assert after(rig, rig.job(["a", "b", "c"])) == {running: ["a"]}


def test_a_job_in_the_overflow_keeps_its_place(make_rig):
    rig = make_rig(delivery=RULES)
    first = rig.job(["a"])
    with locked(rig):
        second, third = rig.job(["a"]), rig.job(["a"])
    fourth = rig.job(["a"])
    assert [list(after(rig, jid)) for jid in (second, third, fourth)] == [
        [first],
        [second],
        [third],
    ]


def test_a_minion_whose_line_cannot_be_read_holds_back(make_rig, monkeypatch):
    rig = make_rig(delivery=RULES)
    monkeypatch.setattr(order, "_MAX_READ", 2)
    jids = [rig.job([minion]) for minion in "abbc"]
    assert [rig.marks[jid]["behind"] for jid in jids] == [[], [], [], ["c"]]


def test_order_holds_across_masters_whose_clocks_differ_and_engines_stand_still(pair, monkeypatch):
    first, second = pair
    one = first.job(["a"])
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda now=time.time(): now - 100)  # noqa: B008
        two = second.job(["a"])
    assert after(second, two) == {one: None}
    second.hello("a")
    assert second.deliver() == [(one, ["a"])]
    second.answer(one, "a")
    assert second.deliver() == [(two, ["a"])]
    assert first.states(one) == {"a": "returned"}


def test_order_holds_while_postgresql_is_down_and_others_are_not_held_up(pair, postgres):
    first, second = pair
    waiting = first.job(["a"])
    second.deliver()
    postgres.stop()
    try:
        assert after(second, second.job(["a", "b"])) == {waiting: ["a"]}
    finally:
        postgres.start()


def test_a_frozen_postgresql_stops_no_publish(pair):
    rig = pair[0]
    first = rig.job(["a"])
    backend = rig.recorder._ext().deliveries.db.value("SELECT pg_backend_pid()")
    os.kill(backend, signal.SIGSTOP)
    try:
        assert after(rig, rig.job(["a"])) == {first: None}
        assert rig.recorder._ext().deliveries.db.value("SELECT pg_backend_pid()") != backend
    finally:
        os.kill(backend, signal.SIGCONT)


@pytest.mark.usefixtures("still_clock")
def test_a_minion_that_was_given_up_on_is_tried_now_and_then_for_a_new_job(rig):
    rig.hello("a")
    first = rig.job(["a"])
    assert sum(bool(rig.deliver(second)) for second in range(0, 1600, 10)) == 11
    for later, sent in ((1700, [(first, ["a"])]), (1710, [])):
        rig.job(["a"])
        assert rig.deliver(later) == sent


def test_an_identical_job_takes_the_place_of_the_last_and_shares_its_result(rig):
    one, two = rig.job(["a", "b"], arg=["x"]), rig.job(["a"], arg=["x"])
    three = rig.job(["a"], arg=["x"], metadata={"holdfast": {"ttl": 7200}})
    assert rig.states(one) == {"a": "replaced", "b": "waiting"}
    assert rig.states(one, "replaced_by") == {"a": three, "b": None}
    rig.hello("a")
    assert rig.deliver() == [(three, ["a"])]
    rig.ack(three, "a")
    assert rig.states(two, "outcome") == {"a": "running"}
    rig.answer(three, "a", retcode=2)
    assert rig.deliver(60) == []
    assert rig.states(one, "outcome") == {"a": "failed", "b": "waiting"}
    assert rig.states(two, "retcode") == {"a": 2}
    assert rig.recorder.successors(one) == {"a": three}


@pytest.mark.parametrize(
    "difference",
    [
        {"arg": [True]},
        {"fun": "cmd.shell"},
        {"user": "alice"},
        {"metadata": {"ticket": 7}},
        {"metadata": {"holdfast": {"repeat": True}}},
        {"metadata": {"holdfast": {"orchestration": "1"}}},
        {"module_executors": ["splay"]},
    ],
    ids=str,
)
def test_a_job_that_differs_replaces_nothing(make_rig, difference):
    rig = make_rig(delivery=RULES)
    first = rig.job(["a"], arg=[1])
    rig.job(["a"], **{"arg": [1], **difference})
    assert rig.states(first) == {"a": "waiting"}


def test_only_the_last_job_is_replaced_and_only_while_it_waits(rig):
    first = rig.job(["a", "b"], arg=["on"])
    rig.job(["a"], arg=["off"])
    rig.ack(first, "b")
    rig.job(["a", "b"], arg=["on"])
    assert rig.states(first) == {"a": "waiting", "b": "acknowledged"}


def test_a_replaced_job_that_did_run_has_its_own_outcome(rig):
    first, second = rig.job(["a"], arg=["x"]), rig.job(["a"], arg=["x"])
    rig.answer(second, "a")
    rig.answer(first, "a", retcode=1)
    assert [rig.states(jid, "outcome")["a"] for jid in (first, second)] == ["failed", "succeeded"]
    assert rig.recorder.successors(first) == {}


def test_a_stock_minion_runs_both_jobs_if_it_was_there_for_both(rig):
    rig.stock_start("a")
    first = rig.job(["a", "b"], arg=["x"])
    rig.stock_start("b")
    second = rig.job(["a", "b"], arg=["x"])
    for minion in "ab":
        rig.answer(second, minion, signer=None)
    assert rig.states(first, "outcome") == {"a": "waiting", "b": "succeeded"}


def test_of_identical_jobs_an_agent_is_sent_only_the_one_that_lives_longer(rig):
    rig.stock_start("b")
    rig.deliver()
    first = rig.job(["a", "b"], arg=["x"])
    second = rig.job(["a", "b"], arg=["x"], metadata=SHORT)
    rig.hello("a")
    assert rig.deliver() == rig.deliver(11) == [(first, ["a"])]
    assert after(rig, rig.job(["a", "c"])) == {first: ["a"]}
    rig.answer(first, "a")
    assert rig.states(second, "outcome") == {"a": "succeeded", "b": "expired"}
    assert rig.states(first, "outcome") == {"a": "succeeded", "b": "waiting"}
    assert rig.recorder.successors(second) == {"a": first}


def test_a_job_is_not_lost_to_an_identical_one_with_another_target(rig):
    first, second = rig.job(["a"], arg=["x"]), rig.job(["a"], arg=["x"])
    rig.hello("a")
    assert rig.deliver() == [(second, ["a"])]
    rig.ack(second, "a", "skipped")
    assert rig.deliver() == [(first, ["a"])]
    assert rig.states(second) == {"a": "skipped"}


def test_cancelling_a_job_cancels_those_that_it_replaced_but_not_the_reverse(rig):
    jids = [rig.job(["a"], arg=["x"]) for _ in range(3)]
    for cancelled, wanted in ((0, ["cancelled", "replaced", "waiting"]), (2, ["cancelled"] * 3)):
        assert control.cancel(rig.ext, Filter(jid=jids[cancelled]), "test")["cancelled"] == 1
        assert [rig.states(jid)["a"] for jid in jids] == wanted


def test_a_deferred_job_waits_again_and_is_not_overtaken(rig):
    first, _ = rig.job(["a"]), rig.job(["a"])
    rig.hello("a")
    assert rig.deliver() == [(first, ["a"])]
    rig.ack(first, "a", "deferred")  # its disk is full
    assert rig.deliver() == []
    assert rig.deliver(3) == [(first, ["a"])]
    rig.ack(first, "a", "accepted")
    rig.ack(first, "a", "deferred")  # it has rebooted
    assert rig.states(first) == {"a": "waiting"}
    assert rig.deliver() == [(first, ["a"])]


def test_a_job_that_expires_on_the_minion(rig):
    first, second = rig.job(["a"]), rig.job(["a"])
    for word in ("accepted", "expired", "accepted"):
        rig.ack(first, "a", word)
    assert rig.deliver() == [(second, ["a"])]
    assert rig.states(first, "outcome") == {"a": "expired"}
    assert f"holdfast/job/{first}/expired/a" in rig.fired


def test_a_running_job_is_asked_about_once_after_an_absence(rig):
    jid = rig.job(["a"])
    rig.deliver()
    rig.ack(jid, "a")
    assert rig.deliver(100) == []
    rig.hello("a")
    assert rig.deliver(101) == [(jid, ["a"])]
    assert rig.deliver(500) == []


def test_a_job_that_runs_past_its_lifetime_still_ends_first(rig, monkeypatch):
    first, second = rig.job(["a"], metadata=SHORT), rig.job(["a"])
    alone = rig.job(["b"], metadata=SHORT)
    rig.hello("a")
    assert rig.deliver() == [(first, ["a"])]
    rig.ack(first, "a")
    rig.ack(alone, "b")
    monkeypatch.setattr(time, "time", lambda real=time.time: real() + 20)
    assert rig.deliver() == []
    assert after(rig, rig.job(["b"])) == {alone: None}
    assert (first, ["a"]) in rig.deliver(70), "it is asked about, in case its end was missed"
    assert rig.states(second, "attempts") == {"a": 0}
    rig.answer(first, "a")
    assert rig.deliver() == [(second, ["a"])]


def test_a_job_that_never_ends_gives_way_a_day_after_its_lifetime(rig):
    first = rig.job(["a"], metadata=SHORT)
    second = rig.job(["a"], metadata={"holdfast": {"ttl": 200_000}})
    rig.ack(first, "a")
    assert rig.deliver(86_400) == [(first, ["a"])]
    assert rig.deliver(86_420) == [(second, ["a"])]
    assert not rig.ext.deliveries.has_load(rig.ext.deliveries.get(first, "a").job)


def test_a_job_that_was_given_up_as_it_arrived_still_ends_first(rig):
    first, second = rig.job(["a"]), rig.job(["a"])
    control.cancel(rig.ext, Filter(jid=first), "test")
    rig.ack(first, "a")
    assert rig.deliver(100) == []
    assert rig.states(first) == {"a": "acknowledged"}
    rig.answer(first, "a")
    assert rig.deliver(110) == [(second, ["a"])]


def test_a_job_that_its_agent_has_forgotten_holds_nothing_back(rig):
    first, second = rig.job(["a"]), rig.job(["a"])
    rig.ack(first, "a")
    assert rig.deliver(100) == [(first, ["a"])]
    rig.ack(first, "a", "refused")
    assert rig.deliver(100) == [(second, ["a"])]
    assert rig.states(first) == {"a": "refused"}


def test_a_held_job_keeps_its_place_and_goes_when_it_is_released(rig):
    load = {"jid": "7", "fun": "cmd.run", "arg": [], "tgt": "*", "ret": "", "user": "root"}
    control.hold(rig.ext, {**load, "metadata": {"holdfast": {"batch": {}}}}, ["a", "b", "c"], 60)
    later = rig.job(["a", "c"])
    assert after(rig, later) == {"7": None}
    rig.hello("a")
    rig.stock_start("b")
    rig.hello("c")
    assert rig.deliver() == []
    assert [job.load["jid"] for job in rig.ext.deliveries.jobs_with([states.HELD])] == ["7"]
    control.release(rig.ext, "7", ["a", "b"])
    assert sorted(rig.deliver()) == [("7", ["a"]), ("7", ["b"])]
    rig.stock_start("b")
    rig.ext.deliveries.move(rig.ext.deliveries.get("7", "c"), states.SKIPPED, None, time.time())
    assert rig.deliver() == [(later, ["c"])], "and a stock minion gets it only once"


@pytest.mark.parametrize(
    ("fields", "outcome"),
    [
        ({}, "succeeded"),
        ({"retcode": 1}, "failed"),
        ({"retcode": 2**40}, "failed"),
        ({"retcode": {"a.b": 0, "c.d": 0}}, "succeeded"),
        ({"retcode": [0, 1]}, "failed"),
        ({"value": False}, "failed"),
        ({"value": {"a.b": False, "c.d": True}, "retcode": {"a.b": 0, "c.d": 0}}, "failed"),
        ({"value": [True, False], "retcode": [0, 0]}, "failed"),
        ({"value": [{"file_|-x_|-x_|-managed": {"result": False}}], "retcode": [0]}, "failed"),
        ({"value": {"is_virtual": False}}, "succeeded"),
        ({"value": {"file_|-x_|-x_|-managed": {"result": False}}}, "failed"),
    ],
    ids=str,
)
def test_the_outcome_of_a_return(make_rig, fields, outcome):
    rig = make_rig(delivery=RULES)
    jid = rig.job(["a"])
    rig.answer(jid, "a", **fields)
    assert rig.states(jid, "outcome") == {"a": outcome}


def test_a_cursor_gives_only_what_has_changed(rig):
    jid, other = rig.job(["a", "b"]), rig.job(["c"])
    cursor, everything = outcomes.since(rig.ext, jid)
    assert {m: found.outcome for m, found in everything.items()} == {"a": "waiting", "b": "waiting"}
    rig.answer(other, "c")
    cursor, changed = outcomes.since(rig.ext, jid, cursor)
    assert changed == {}
    before = time.time()
    rig.answer(jid, "b")
    cursor, changed = outcomes.since(rig.ext, jid, cursor)
    assert list(changed) == ["b"]
    assert before <= changed["b"].time <= time.time()
    assert outcomes.since(rig.ext, jid, cursor) == (cursor, {})


@pytest.mark.parametrize("seed", range(6))
def test_no_job_overtakes_another_whatever_is_lost(pair, seed):
    """An agent that goes by the marks, on a network that drops a third of all that is sent."""
    chance, published, ran = random.Random(seed), [], []
    masters = pair if seed % 2 else pair[:1]

    def receive(master, jid, loss):
        if chance.random() >= loss:
            if jid not in ran:
                ran.append(jid)
            if chance.random() >= loss:
                master.answer(jid, "a")

    def serve(master, loss):
        master.hello("a")
        for jid, _ in master.deliver():
            receive(master, jid, loss)

    for _ in range(25):
        master = chance.choice(masters)
        published.append(jid := master.job(["a", "b"][: chance.randint(1, 2)]))
        if all(j in ran for j, ids in after(master, jid).items() if ids is None or "a" in ids):
            receive(master, jid, 1 / 3)
        for _ in range(chance.randint(0, 3)):
            serve(chance.choice(masters), 1 / 3)
    for _ in published:
        serve(masters[0], 0)
    assert ran == published
