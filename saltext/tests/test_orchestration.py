import re
import time

import pytest

from saltext.holdfast.engines import housekeeping
from saltext.holdfast.engines.listener import to_event
from saltext.holdfast.errors import InputError
from saltext.holdfast.gate import SENDER
from saltext.holdfast.orchestration import overview
from saltext.holdfast.orchestration.events import event_received, minion_rebooted
from saltext.holdfast.orchestration.jobs import job_returned, job_started
from saltext.holdfast.orchestration.rewrite import rewrite
from saltext.holdfast.orchestration.rolling import rolled_out

from .orchestrating import Orchestration


@pytest.fixture
def rig(make_rig):
    rig = make_rig()
    rig.listener.write([], time.time())
    return rig


@pytest.fixture
def run(rig):
    return Orchestration(rig)


def test_an_early_event_counts_and_one_from_an_earlier_run_does_not(rig, run):
    rig.event("a", "app/up", {})
    assert run(event_received, "app/*", minions=["a"]).result is True
    assert Orchestration(rig)(event_received, "app/*").result is False


def test_a_stale_event_does_not_count_for_arriving_late(rig, run):
    rig.event("a", "app/up", {}, at=time.time() - 5)  # the journal lagged
    rig.event("a", "app/up", {}, spooled_for=30)
    assert "1 from before that time" in run(event_received, "app/up").comment


def test_a_wait_does_not_give_up_on_an_event_that_is_on_its_way_to_the_journal(rig, run):
    run.on_mark = lambda: rig.event("a", "app/up", {})
    assert run(event_received, "app/up", minions=["a"]).result is True
    rig.on_publish = lambda jid, request: rig.answer(jid, "a")
    assert run(rolled_out, "cmd.run", tgt="a", up_event="app/up").result is True


@pytest.mark.parametrize(
    ("pattern", "result"),
    [("a?p/*", True), ("*/up", True), ("app/[!d]p", True), ("app/[!u]p", False), ("app", False)],
)
def test_tag_patterns(rig, run, pattern, result):
    rig.event("a", "app/up", {})
    assert run(event_received, pattern).result is result


@pytest.mark.parametrize("step", ["deploy", "other"])
def test_after_counts_from_the_named_step(rig, run, step):
    before = time.time()
    run.start()
    run(event_received, "none", "other")
    rig.event("a", "app/up", {}, at=before)
    assert run(event_received, "app/up", after=step).result is False
    rig.event("a", "app/up", {})
    assert run(event_received, "app/up", after=step).result is True


def test_one_minion_cannot_end_a_wait_on_another(rig, run):
    rig.event("b", "app/up", {"id": "a"})
    rig.event("a", "app/up", {}, signer="b")
    rig.event("a", "app/up", {}, signer=None)
    outcome = run(event_received, "app/up", minions=["a"])
    assert outcome.result is False
    for part in ("Silent: a", "1 from other minions", "2 without the minion's", "is complete"):
        assert part in outcome.comment
    assert run(event_received, "app/up", minions=["a"], unsigned=True).result is True


@pytest.mark.parametrize(
    ("load", "by_default", "if_signed"),
    [
        ({"id": "a"}, True, True),  # the master's own
        ({"cmd": "_minion_event", "id": "a"}, True, False),
        ({SENDER: "a", "id": "a"}, True, False),
        ({SENDER: "b", "id": "behind-a-syndic"}, True, False),
        ({SENDER: "b", "id": "a"}, False, False),
        ({"result": False, "retcode": 2}, True, False),  # made of a failed state's result
    ],
)
def test_a_wait_for_anyone_checks_the_sender(rig, run, load, by_default, if_signed):
    rig.listener.write([to_event("app/up", load, time.time())], time.time())
    assert run(event_received, "app/up").result is by_default
    assert run(event_received, "app/up", unsigned=False).result is if_signed
    assert run(event_received, "app/up", unsigned=True).result is True


def test_a_wait_for_anyone_takes_the_values_of_the_signed_event(rig, run):
    rig.event("a", "app/up", {"v": "unsigned"}, signer=None)
    rig.event("a", "app/up", {"v": "another's"}, signer="b")
    rig.event("a", "app/up", {"v": "signed"})
    assert run(event_received, "app/up", unsigned=False, comment_from="data:v").comment == "signed"


def test_result_comment_and_changes_come_from_the_event(rig, run):
    rig.event("a", "app/up", {"v": 1, "ok": True, "msg": "{{ 1 }}", "new": ["x"]})
    rig.event("a", "app/up", {"v": 2, "ok": "false", "msg": "no", "new": []})
    paths = {"result_from": "data:ok", "comment_from": "data:msg", "changes_from": "data:new"}
    first, second = (run(event_received, "app/up", match={"data:v": v}, **paths) for v in (1, 2))
    assert vars(first) == {"result": True, "comment": "{{ 1 }}", "changes": {"new": ["x"]}}
    assert (second.result, second.changes) == (False, {})
    assert "value at data:v" in run(event_received, "app/up", match={"data:v": True}).comment


def test_values_reach_later_jobs_only_as_pillar_or_environment(rig, run):
    rig.event("a", "app/up", {"v": "$(reboot) runas=root"})
    run(event_received, "app/up", "up")
    source = {"V": {"wait": "up", "path": "data:v"}}
    run.start(pillar_from=source, env_from=source, pillar={"x": 1})
    value = {"V": "$(reboot) runas=root"}
    assert rig.started[0]["kwarg"] == {"pillar": {"x": 1, **value}, "env": value}
    with pytest.raises(InputError, match="'env_from:A=B' is no name"):
        run.start(env_from={"A=B": source["V"]})


def test_a_timeout_points_out_a_minion_that_has_no_key(run):
    assert "accepted key: z." in run(event_received, "app/up", minions=["a", "z"]).comment


def test_a_timeout_tells_of_a_hole(rig, run):
    rig.restart()
    rig.listener.write([], time.time())
    assert "The journal has a hole" in run(event_received, "app/up").comment


def test_the_journal_is_bounded_by_size_age_and_tag(make_rig):
    rig = make_rig(journal={"max_bytes": 1 << 20})
    run = Orchestration(rig)
    rig.event("a", "salt/auth", {}, signer=None)
    assert rig.ext.journal.summary()["events"] == 0
    for _ in range(30):
        rig.event("a", "noise", "x" * 100_000, signer=None)
    assert rig.ext.journal.summary()["bytes"] <= 1 << 20
    assert rig.ext.faults.summary()["count"] == 0
    assert "The journal has a hole" in run(event_received, "app/up").comment
    rig.event("a", "app/up", {})
    housekeeping.bound_journal(rig.ext, time.time() + 86401)
    assert rig.ext.journal.summary()["events"] == 0


def test_what_the_bus_may_bring():
    assert to_event("t", "text", 5) is to_event("t\0", {}, 5) is to_event("t" * 2000, {}, 5) is None
    assert to_event("t", {"_stamp": 7}, 5).time == 5
    for stamp in ("1970-01-01T00:00:02.500000", "1970-01-01T00:00:02.500000+00:00"):
        assert to_event("t", {"_stamp": stamp}, 5).time == 2.5


@pytest.mark.parametrize(("need", "result"), [("all", False), (2, False), (1, True), ("33%", True)])
def test_a_job_wait_names_the_failed_and_the_silent(rig, run, need, result):
    jid = run.start()
    rig.answer(jid, "a")
    rig.answer(jid, "b", "boom", retcode=3)
    rig.answer(jid, "c", signer="b")
    outcome = run(job_returned, "wait", job="deploy", need=need)
    assert outcome.result is result
    assert "Failed: b. Silent: c.\nb: retcode 3: boom" in outcome.comment
    assert outcome.changes == {"ret": {"a": "done", "b": "boom"}}


def test_a_state_run_that_changed_nothing_gives_no_changes(rig, run):
    jid = run.start(["a", "b"])
    changed = {"file_|-f_|-f_|-managed": {"result": True, "changes": {"diff": "new"}}}
    rig.answer(jid, "a", {"file_|-f_|-f_|-managed": {"result": True, "changes": {}}})
    rig.answer(jid, "b", changed)
    assert run(job_returned, "w", job="deploy").changes == {
        "out": "highstate",
        "ret": {"b": changed},
    }


def test_a_reboot_is_a_new_boot_id_not_a_reconnect(rig):
    rig.hello("a")
    rig.hello("c")
    run = Orchestration(rig)
    rig.hello("a", outage=3)
    rig.hello("a")
    rig.hello("a", boot_id="forged", signer="b")
    rig.hello("b")
    assert run(minion_rebooted, "a").result is run(minion_rebooted, "b").result is False
    rig.hello("c", boot_id="nobody knows since when", kind="present")
    assert run(minion_rebooted, "c").result is False
    rig.hello("a", boot_id="second")
    assert run(minion_rebooted, "a").changes == {"a": {"boot_id": "second"}}


def test_a_rollout_starts_the_next_as_soon_as_one_is_up(rig, run):
    def behave(jid, request):
        (minion,) = request["tgt"]
        rig.answer(jid, minion)
        for up in {"a": "", "b": "b", "c": "ca"}[minion]:  # a is up only once c has started
            rig.event(up, "app/up", {})

    rig.on_publish = behave
    run(event_received, "warm/up")
    outcome = run(rolled_out, "cmd.run", tgt="*", batch=2, up_event="app/up", timeout=60)
    assert (outcome.result, outcome.comment) == (True, "Up: b, a, c.")


@pytest.mark.parametrize(("budget", "started"), [(0, 1), (1, 2), ("100%", 3)])
def test_a_rollout_stops_when_the_budget_is_spent(rig, run, budget, started):
    outcome = run(rolled_out, "cmd.run", tgt="*", max_failures=budget, ttl=600)
    assert len(rig.started) == started
    assert outcome.result is (started == 3)
    assert ("Not started" in outcome.comment) is (started < 3)
    assert sum("/cancelled/" in tag for tag in rig.fired) == started, "no job is left waiting"


def test_a_check_is_repeated_until_it_passes(rig, run):
    answers = iter([True, False, False, True])
    rig.on_publish = lambda jid, request: rig.answer(jid, "a", next(answers))
    check = {"name": "service.status", "interval": 0.1}
    assert run(rolled_out, "cmd.run", tgt="a", up_check=check, timeout=60).result is True
    assert [request["fun"] for request in rig.started] == ["cmd.run", *["service.status"] * 3]


@pytest.mark.parametrize(
    ("state", "arguments", "named"),
    [
        (job_started, {}, "'tgt' is required"),
        (job_started, {"tgt": "*", "name": "deploy"}, "'name'"),
        (job_started, {"tgt": "*", "tgt_type": "grains"}, "'tgt_type'"),
        (job_started, {"tgt": "*", "arg": "x"}, "'arg'"),
        (job_started, {"tgt": "*", "kwargs": {}}, "'kwargs' is not known; did you mean 'kwarg'"),
        (job_started, {"tgt": "*", "ttl": -1}, "'ttl'"),
        (job_started, {"tgt": "*", "returners": ["x"]}, "'returners'"),
        (job_started, {"tgt": "*", "env_from": {"V": {"wait": "x", "path": "y"}}}, "'env_from:V"),
        (job_started, {"tgt": ["a", "z"]}, "'tgt' names what is no accepted minion: z"),
        (job_started, {"tgt": "a,z", "tgt_type": "list"}, "no accepted minion: z"),
        (job_started, {"tgt": []}, "'tgt' must not be empty"),
        (job_started, {"tgt": "a[", "tgt_type": "pcre"}, "'tgt' is no regular expression"),
        (job_started, {"tgt": "*", "sls": "app", "arg": ["x"]}, "'arg' cannot go with 'sls'"),
        (job_started, {"tgt": "*", "name": "test.ping", "ttl": 60}, "'ttl' cannot be kept"),
        (job_returned, {"job": "none"}, "'job' names 'none', which has not run"),
        (job_returned, {"job": "x", "need": "0%"}, "'need'"),
        (event_received, {"minions": ["a"], "need": 2}, "'need'"),
        (event_received, {"minions": []}, "'minions'"),
        (event_received, {"timeout": "1m"}, "'timeout'"),
        (event_received, {"after": "none"}, "'after'"),
        (event_received, {"name": "salt/auth"}, "'name' is a tag that holdfast:journal leaves out"),
        (event_received, {"name": "salt/job/2*/new"}, "'name' is a tag that holdfast:journal"),
        (event_received, {"name": "a\n"}, "'name' must be printable"),
        (event_received, {"minions": "web*"}, "'minions' takes ids"),
        (minion_rebooted, {"minions": ["z"]}, "'minions' names 'z'"),
        (rolled_out, {"tgt": "*", "batch": 0}, "'batch'"),
        (rolled_out, {"tgt": "*", "up_check": {"name": "a.b", "every": 1}}, "'up_check:every'"),
        (rolled_out, {"tgt": "*", "up_check": {"name": "a.b", "ttl": 1}}, "'up_check:ttl'"),
        (rolled_out, {"tgt": "*", "up_event": True}, "'up_event' must be text or a mapping"),
        (rolled_out, {"tgt": "*", "up_event": {"name": "a", "changes_from": "b"}}, "changes_from'"),
        (rolled_out, {"tgt": "*", "offline": "never"}, "'offline' must be wait, last or skip"),
        (rolled_out, {"tgt": "*", "resume": 7}, "'resume' names 7, which is no orchestration"),
        (rolled_out, {"tgt": "*", "resume": []}, "'resume' must be"),
        (rolled_out, {"tgt": "z"}, "'tgt' matches no minion"),
    ],
)
@pytest.mark.parametrize("test", [False, True])
def test_bad_arguments_are_named_before_anything_is_published(rig, test, state, arguments, named):
    with pytest.raises(InputError, match=re.escape(named)):
        Orchestration(rig, test)(state, **{"name": "cmd.run", **arguments})
    assert rig.started == []


def test_a_test_run_sends_nothing(rig):
    run = Orchestration(rig, test=True)
    outcomes = [
        run(job_started, "cmd.run", "deploy", tgt="*"),
        run(job_returned, "w", job="deploy", timeout=600),
        run(event_received, "app/up", after="deploy", timeout=600),
        run(minion_rebooted, "w", job="deploy", timeout=600),
        run(rolled_out, "cmd.run", tgt="*"),
    ]
    assert [outcome.result for outcome in outcomes] == [None] * 5
    assert rig.started == []


def test_a_run_whose_process_has_gone_is_reported_once_and_pruned(rig, run):
    jid = run.start(["a", "b"])
    rig.answer(jid, "a")
    overview.report_interrupted(rig.ext, 0)
    assert rig.fired == []
    rig.ext.records.db.run("UPDATE runs SET process = '1:0:an earlier boot'")
    for _ in range(2):
        overview.report_interrupted(rig.ext, 0)
    assert rig.fired == [f"holdfast/orchestration/{run.jid}/failed"]
    assert rig.cached[run.jid]["return"]["jobs"][0]["minions"] == {
        "a": {"state": "succeeded", "signed": True, "return": "done"},
        "b": {"state": "silent"},
    }
    housekeeping.bound_records(rig.ext, time.time() + 15 * 86400)
    assert overview.describe(rig.ext, None) == {}
    assert rig.ext.runs.steps(run.jid) == []


def with_waits(high):
    return rewrite(high, lambda function, _: function == "http.wait_for_successful_query")


def test_wait_for_becomes_a_wait_behind_the_states_other_requisites():
    arguments = [{"watch": ["x"]}, {"onchanges": ["y"]}, {"wait_for": "app/up"}, "nop"]
    high = {
        "build": {"cmd": [{"require_in": [{"test": "done"}]}, "run"]},
        "fetch": {"cmd": [{"require_in": [{"sls": "last"}]}, "run"]},
        "done": {"test": arguments, "__sls__": "last"},
    }
    rewritten = with_waits(high)
    assert list(rewritten) == ["build", "fetch", "done-wait-1", "done"]
    assert rewritten["done-wait-1"] == {
        "holdfast": [
            {"require": [{"cmd": "build"}, {"cmd": "fetch"}, "x"]},
            {"onchanges": ["y"]},
            {"name": "app/up"},
            "event_received",
        ],
        "__sls__": "last",
    }
    assert rewritten["done"]["test"][2:] == ["nop", {"require": [{"id": "done-wait-1"}]}]
    for bad in ([], [7], [{"tag": "x"}]):
        with pytest.raises(InputError, match=r"state 's'.*wait_for"):
            with_waits({"s": {"test": [{"wait_for": bad}, "nop"]}})
    with pytest.raises(InputError, match="under 'names'"):
        with_waits({"s": {"test": [{"names": ["x", {"y": [{"wait_for": "app/up"}]}]}, "nop"]}})


def test_a_states_own_wait_for_is_left_to_it_and_an_excluded_state_waits_for_nothing():
    high = {
        "query": {"http": [{"wait_for": "60"}, "wait_for_successful_query"]},
        "runner": {"salt": [{"wait_for": 60}, "runner"]},
        "out": {"test": [{"wait_for": "app/up"}, "nop"]},
        "__exclude__": [{"id": "out"}],
    }
    assert with_waits(high) is high


@pytest.mark.parametrize(("requisite", "is_parallel"), [("require", True), ("onchanges", False)])
def test_a_wait_for_is_parallel_only_where_salt_would_still_wait_for_it(requisite, is_parallel):
    high = {"s": {"test": [{requisite: ["x"]}, {"parallel": True}, {"wait_for": "app/up"}, "nop"]}}
    assert ({"parallel": True} in with_waits(high)["s-wait-1"]["holdfast"]) is is_parallel
