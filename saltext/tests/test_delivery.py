import time

import pytest

from saltext.holdfast import reports
from saltext.holdfast.delivery import control
from saltext.holdfast.engines import housekeeping
from saltext.holdfast.errors import InputError, StoreError
from saltext.holdfast.store.deliveries import Filter
from saltext.holdfast.store.journal import Event

from .rig import accepted

RULES = {"functions": ["cmd.*", "state.*"], "stock_minions": ["state.apply"]}


@pytest.fixture
def rig(make_either):
    return make_either(delivery=RULES)


def has_load(rig):
    return rig.ext.deliveries.db.value("SELECT COUNT(sealed) FROM holdfast_jobs") > 0


def test_a_job_waits_for_a_hello_and_carries_its_original_target(rig):
    jid = rig.job(["a"], arg=["uptime"], user="alice", metadata={"why": 1}, password="hunter2")
    assert rig.deliver(60) == []
    assert rig.states(jid) == {"a": "waiting"}
    rig.hello("a")
    assert rig.deliver(61) == [(jid, ["a"])]
    (load,) = rig.sent
    original = load.pop("holdfast")
    assert load == {
        "jid": jid,
        "arg": ["uptime"],
        "ret": "",
        "user": "alice",
        "tgt": ["a"],
        "tgt_type": "list",
        "metadata": {"why": 1},
    }
    assert 0 <= original.pop("now") - original["published"] < 600
    assert original.pop("deadline") - original.pop("published") == 3600
    assert original == {"fun": "cmd.run", "tgt": "*", "tgt_type": "glob", "delimiter": ":"}
    assert rig.fired == [f"holdfast/job/{jid}/redelivered/a"]


def test_the_states_follow_the_agent_and_the_load_is_erased_once_settled(rig):
    jid = rig.job(["a", "b"])
    rig.ack(jid, "a")
    rig.ack(jid, "b", "skipped")
    assert rig.states(jid) == {"a": "acknowledged", "b": "skipped"}
    assert has_load(rig)
    rig.answer(jid, "a")
    rig.ack(jid, "a")  # a late repeat
    assert rig.states(jid) == {"a": "returned", "b": "skipped"}
    assert not has_load(rig)
    assert rig.deliver(60) == []


def test_the_next_job_goes_after_the_previous_return(rig):
    first, second = rig.job(["a"]), rig.job(["a"])
    rig.hello("a")
    assert rig.deliver() == [(first, ["a"])]
    rig.ack(first, "a")
    assert rig.deliver(30) == []
    assert rig.deliver(61) == [(first, ["a"])], "a running job is asked about now and then"
    rig.answer(first, "a")
    assert rig.deliver(62) == [(second, ["a"])]


def test_without_serial_the_next_goes_after_the_ack(make_either):
    rig = make_either(delivery={**RULES, "serial": False})
    first, second = rig.job(["a"]), rig.job(["a"])
    rig.hello("a")
    assert rig.deliver() == [(first, ["a"])]
    rig.ack(first, "a")
    assert rig.deliver() == [(second, ["a"])]


def test_order_survives_a_clock_that_is_set_back(rig, monkeypatch):
    first = rig.job(["a"])
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda now=time.time(): now - 100)  # noqa: B008
        rig.job(["a"])
    rig.hello("a")
    assert rig.deliver() == [(first, ["a"])]


@pytest.mark.usefixtures("still_clock")
def test_a_lost_hello_is_covered_with_backoff_until_the_job_expires(rig):
    rig.hello("a")
    rig.deliver()
    jid = rig.job(["a"])
    later = rig.job(["a"], metadata={"holdfast": {"ttl": 9000}})
    seconds = [*range(0, 300, 3), *range(300, 3570, 30), 3575, 3578]
    sends = [second for second in seconds if rig.deliver(second)]
    assert sends[0] <= 6
    assert 100 < sends[7] - sends[6] < sends[8] - sends[7]
    assert 10 < len(sends) < 16
    assert sends[-1] == 3575, "a last one, while there is still time to start it"
    assert rig.deliver(3601) == [(later, ["a"])]
    assert rig.states(jid) == {"a": "expired"}
    rig.restart()
    assert rig.deliver(3610) == [(later, ["a"])]
    rig.hello("a", kind="present")
    assert rig.deliver(3611) == [(later, ["a"])]


def test_a_minion_that_is_away_for_days(rig):
    jid = rig.job(["a"], metadata={"holdfast": {"ttl": 10**9}})
    housekeeping.bound_records(rig.ext, time.time() + 6 * 86400)
    housekeeping.bound_deliveries(rig.ext, time.time() + 6 * 86400)
    rig.hello("a")
    assert rig.deliver(6 * 86400) == [(jid, ["a"])]
    assert rig.cached[jid]["tgt"] == "*"
    rig.deliver(7 * 86400 + 1)
    assert rig.states(jid) == {"a": "expired"}, "max_ttl caps the lifetime"


@pytest.mark.usefixtures("still_clock")
def test_sends_are_grouped_by_job_and_limited_in_rate(make_either):
    rig = make_either(delivery={**RULES, "rate": 2})
    jid = rig.job(["a", "b", "c"])
    for minion in "abc":
        rig.hello(minion)
    ((_, first),) = rig.deliver()
    assert len(first) == 2
    assert rig.deliver(1) == [(jid, list(set("abc") - set(first)))]


def test_an_expired_job_never_goes_and_an_event_says_so(rig):
    jid = rig.job(["a"], metadata={"holdfast": {"ttl": 10}})
    rig.hello("a")
    assert rig.deliver(11) == []
    assert rig.fired == [f"holdfast/job/{jid}/expired/a"]
    assert not has_load(rig)


def test_cancel_by_jid_minion_or_user(rig):
    one, two, three = rig.job(["a", "b"]), rig.job(["a"], user="alice"), rig.job(["a", "c"])
    for which, count in ((Filter(user="alice"), 1), (Filter(jid=one), 2), (Filter(minion="c"), 1)):
        assert control.cancel(rig.ext, which, "test")["cancelled"] == count
    assert f"holdfast/job/{two}/cancelled/a" in rig.fired
    for minion in "abc":
        rig.hello(minion)
    assert rig.deliver() == [(three, ["a"])]
    assert control.cancel(rig.ext, Filter(jid=three), "test")["sent_without_answer"] == 1
    rig.answer(three, "a")
    assert rig.states(three) == {"a": "returned", "c": "cancelled"}
    with pytest.raises(InputError, match="at least one"):
        control.cancel(rig.ext, Filter(), "test")
    assert control.cancel(rig.ext, Filter(user="' OR 1=1 --%s?"), "test")["cancelled"] == 0


def test_pause_holds_across_a_restart(rig):
    jid = rig.job(["a"])
    control.set_paused(rig.ext, True)
    rig.restart()
    rig.hello("a")
    assert rig.deliver() == []
    control.set_paused(rig.ext, False)
    assert rig.deliver() == [(jid, ["a"])]


def test_redeliver_does_not_wait_for_the_backoff(rig):
    jid = rig.job(["a"])
    rig.hello("a")
    assert rig.deliver() == [(jid, ["a"])]
    control.redeliver(rig.ext, Filter(minion="a"))
    assert rig.deliver() == [(jid, ["a"])]


def test_batches_that_share_a_jid(rig):
    jid = rig.job(["a"])
    rig.job(["b"], jid=jid)
    rig.answer(jid, "b")
    assert rig.states(jid) == {"a": "waiting", "b": "returned"}


def test_only_minions_resolved_at_publish_time_get_it(rig):
    rig.job(["a"])
    rig.hello("b")
    assert rig.deliver() == []


@pytest.mark.parametrize("is_engine_down", [False, True])
def test_a_changed_key_gets_nothing(rig, is_engine_down):
    jid = rig.job(["a"])
    if not is_engine_down:
        rig.deliver()
    rig.keys["a"] = accepted("new", changed=time.time())
    rig.hello("a", signer="new")
    assert rig.deliver() == []
    assert rig.fired == [f"holdfast/job/{jid}/cancelled/a"]


def test_a_job_is_never_learnt_from_the_bus(rig):
    load = {"jid": "1", "fun": "cmd.run", "arg": ["id"], "tgt": "a", "minions": ["a"]}
    events = [Event(time.time(), f"salt/job/1/{kind}", load) for kind in ("new", "publish")]
    rig.listener.write(events, time.time())
    rig.hello("a")
    assert rig.deliver() == []


@pytest.mark.parametrize("signer", [None, "b"])
def test_no_minion_speaks_for_another(rig, signer):
    jid = rig.job(["a"])
    rig.hello("a", signer)
    assert rig.deliver() == []
    rig.hello("a")
    rig.ack(jid, "a", "finished", signer)
    rig.answer(jid, "a", signer=signer)
    assert rig.states(jid) == {"a": "waiting"}


def test_passing_an_agent_off_as_stock_does_not_lose_its_job(rig):
    rig.hello("a")
    jid = rig.job(["a"])
    rig.stock_start("a")
    rig.answer(jid, "a", signer=None)
    rig.hello("a", ledger_age=30)
    assert rig.deliver() == [(jid, ["a"])]


def test_a_rollback_and_a_new_switch_run_nothing_twice(rig):
    rig.hello("a")
    rig.stock_start("a")
    ran, missed = rig.job(["a"]), rig.job(["a"])
    rig.answer(ran, "a", signer=None)
    assert rig.deliver(60) == []
    rig.hello("a")
    assert rig.deliver(61) == [(missed, ["a"])]
    rig.hello("a", ledger_age=10**9)  # its clock has been put right
    assert rig.states(ran) == {"a": "returned"}


def test_a_stock_minion_gets_only_listed_functions_once_for_each_start(rig):
    unsafe, first, second = (rig.job(["a"], f) for f in ("cmd.run", "state.apply", "state.apply"))
    for _ in range(2):
        rig.stock_start("a")
        assert rig.deliver() == [(first, ["a"])]
        assert rig.sent[0]["fun"] == "state.apply"
        assert rig.deliver(600) == []
    rig.answer(first, "a", signer=None)
    assert rig.deliver() == [(second, ["a"])]
    assert rig.states(first) == {"a": "returned"}
    assert rig.states(unsafe) == {"a": "waiting"}


@pytest.mark.parametrize(
    "forgery",
    [
        "UPDATE holdfast_deliveries SET minion = 'b'",
        "UPDATE holdfast_deliveries SET mac = 'é'",
        "UPDATE holdfast_jobs SET deadline = deadline + 9999",
        "UPDATE holdfast_jobs SET sealed = SUBSTR(sealed, 2)",
    ],
)
def test_an_altered_row_runs_nothing(rig, forgery):
    rig.keys["b"] = rig.keys["a"]
    rig.job(["a"])
    rig.deliver()
    assert rig.ext.deliveries.db.run(forgery) == 1
    rig.hello("a")
    rig.hello("b", signer="a")
    assert rig.deliver(5000 if "deadline" in forgery else 0) == []
    assert "altered" in rig.ext.faults.summary()["last"]


def test_secrets_are_in_no_file_and_no_report(make_rig):
    rig = make_rig(delivery=RULES, returners={"audit": {"functions": "*", "save_load": True}})
    jid = rig.job(["a", "b"], arg=["s3cret-argument"], password="s3cret-password")
    rig.answer(jid, "b", "s3cret-result")
    rig.event("a", "app/up", "s3cret-event")
    shown = [reports.pending(rig.ext, Filter(jid=jid), 9), reports.status(rig.ext)]
    assert jid in str(shown)
    assert "s3cret" not in str(shown)
    assert jid.encode() in rig.stored_bytes()
    assert b"s3cret" not in rig.stored_bytes()
    state_dir = rig.ext.settings.state_dir
    for path in (*state_dir.iterdir(), rig.directory / "holdfast.key"):
        assert path.stat().st_mode & 0o777 == 0o600, path


def test_deliveries_are_bounded_by_size_and_age(make_either):
    rig = make_either(delivery=RULES, storage={"max_bytes": 1 << 20})
    settled = rig.job(["a"], arg=["x" * 600_000])
    rig.answer(settled, "a")
    jids = []
    for letter in "xyz":
        rig.deliver()
        jids.append(rig.job(["a"], arg=[letter * 600_000]))
    assert [rig.states(jid) for jid in (settled, *jids)] == [{}, *[{"a": "waiting"}] * 2, {}]
    assert f"holdfast/job/{jids[2]}/dropped" in rig.fired
    assert "max_bytes" in rig.ext.incidents.dropped(jids[2])
    rig.deliver(3601)
    housekeeping.bound_deliveries(rig.ext, time.time() + 91 * 86400)
    for table in ("jobs", "deliveries", "minions"):
        assert rig.ext.deliveries.db.value(f"SELECT COUNT(*) FROM holdfast_{table}") == 0
    assert rig.ext.deliveries.used_bytes() == 0


@pytest.fixture
def pair(make_rig, postgres):
    url = postgres.new_database()
    return [make_rig(database=url, delivery=RULES) for _ in range(2)]


def test_the_master_that_heard_the_minion_last_delivers(pair):
    first, second = pair
    first.hello("a")
    jid = first.job(["a"])
    first.deliver()
    second.hello("a")
    assert second.states(jid) == {"a": "waiting"}
    assert first.deliver(10) == []
    assert second.deliver(10) == [(jid, ["a"])]
    second.answer(jid, "a")
    assert second.deliver(60) == first.deliver(60) == []
    assert first.states(jid) == {"a": "returned"}


def test_masters_record_locally_while_postgresql_is_down(pair, postgres):
    first, second = pair
    assert first.deliver() == second.deliver() == []
    postgres.stop()
    try:
        jid = first.job(["a"])
        second.hello("a")
        for rig in pair:
            with pytest.raises(StoreError, match="the shared database"):
                rig.deliver()
        status = reports.status(first.ext)
        assert status["delivery"] == {"database": "postgresql", "intake": 1, "reachable": False}
        assert status["faults"]["count"] == 0
    finally:
        postgres.start()
    assert second.deliver() == []
    assert first.deliver() == []
    assert second.deliver(6) == [(jid, ["a"])]


def test_a_master_with_another_key_is_told_what_to_do(pair):
    first, second = pair
    first.deliver()
    (second.directory / "holdfast.key").write_text("00" * 32)
    second.restart()
    with pytest.raises(StoreError, match=r"another holdfast\.key: copy"):
        second.deliver()
