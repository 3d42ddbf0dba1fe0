"""`holdfast.wait` and `holdfast.run`, with batches."""

import io
import itertools
import re
import time

import pytest

from saltext.holdfast.delivery import control, recording
from saltext.holdfast.errors import InputError, StoreError
from saltext.holdfast.following import batches, commands, stock, summary, tracker, unrecorded
from saltext.holdfast.following.console import Console
from saltext.holdfast.following.tracker import Tracker
from saltext.holdfast.orchestration import presence
from saltext.holdfast.store.deliveries import Filter
from saltext.holdfast.store.journal import Event

from .rig import sign


@pytest.fixture(autouse=True)
def without_pauses(monkeypatch):
    monkeypatch.setattr(presence.Presence.__init__, "__defaults__", (itertools.count().__next__,))
    monkeypatch.setattr(batches, "_IDLE_SECONDS", 0)
    monkeypatch.setattr(tracker, "_RECHECK_SECONDS", 0)
    monkeypatch.setattr(unrecorded, "_FIRST_ASK_SECONDS", 0)
    monkeypatch.setattr(unrecorded, "_ASK_SECONDS", 0)
    monkeypatch.setattr(unrecorded, "_LAST_ASK_SECONDS", 0)


def run(rig, *arguments, **keywords):
    arguments = arguments or ("*", "cmd.run")
    return commands.run(rig.ext, Console(), arguments, {"timeout": 0, **keywords}, "alice")


def wait(rig, jid, stream=None):
    return commands.wait(rig.ext, Console(stream), [jid], {"timeout": 0})


def outcomes(report):
    return {minion: entry["outcome"] for minion, entry in report["minions"].items()}


def test_wait_gives_each_outcome_and_succeeds_only_if_all_have(make_either):
    rig = make_either()
    jid = run(rig, ttl=600)["jid"]
    rig.answer(jid, "a")
    rig.ack(jid, "b")
    report = wait(rig, int(jid))
    assert outcomes(report) == {"a": "succeeded", "b": "running", "c": "waiting"}
    assert report["retcode"] == 1
    assert f"salt-run holdfast.wait {jid}" in report["comment"]
    rig.answer(jid, "b")
    rig.answer(jid, "c")
    assert (wait(rig, jid)["retcode"], wait(rig, jid)["counts"]) == (0, {"succeeded": 3})


def test_failures_come_first_with_their_reason_as_plain_text(make_rig):
    rig, stream = make_rig(), io.StringIO()
    jid = run(rig, ttl=600)["jid"]
    rig.answer(jid, "a")
    rig.answer(jid, "c", "working\nno \x1b[2Jspace", retcode=28)
    commands.abort(rig.ext, [], {"jid": jid})
    text = summary.render(wait(rig, jid, stream), lambda _, text: text)
    assert text.splitlines()[2:8] == [
        *("Failed: 1 of 3", "    c: retcode 28: no ?[2Jspace"),
        *("Cancelled: 1 of 3", "    b: it was aborted"),
        *("Succeeded: 1 of 3", "    a"),
    ]
    assert "a succeeded\nc failed: retcode 28: no ?[2Jspace\n" in stream.getvalue()


@pytest.mark.parametrize("tgt", ["a,typo", ["a", "typo"]])
@pytest.mark.parametrize("ttl", [0, 600])
def test_a_listed_name_that_salt_left_out_is_no_success(make_rig, tgt, ttl):
    rig = make_rig()
    jid = rig.job(["a"], metadata={"holdfast": {"ttl": ttl}})
    rig.cached[jid] = {"fun": "cmd.run", "tgt": tgt, "tgt_type": "list", "Minions": ["a"]}
    rig.answer(jid, "a")
    report = wait(rig, jid)
    assert (outcomes(report), report["retcode"]) == ({"a": "succeeded", "typo": "skipped"}, 1)


def test_of_several_functions_those_that_failed_are_named(make_rig):
    rig = make_rig()
    jid = run(rig, ttl=600)["jid"]
    bad = {"test_|-x_|-x_|-fail": {"__id__": "x", "result": False, "comment": "Failure!"}}
    codes = {"state.apply": 2, "test.true": 0}
    rig.answer(jid, "a", {"state.apply": bad, "test.true": True}, retcode=codes)
    rig.answer(jid, "b", [True, False], retcode=[0, 0], fun=["test.true", "test.false"])
    minions = wait(rig, jid)["minions"]
    assert minions["a"]["detail"] == "state.apply: x: Failure!"
    assert minions["b"]["detail"] == "test.false: retcode 0: False"


def test_a_job_that_was_replaced_ends_with_the_one_that_took_its_place(make_rig):
    rig = make_rig()
    first, second = (rig.job(["a"], arg=["x"], metadata={"holdfast": {"ttl": 60}}) for _ in "12")
    rig.answer(second, "a", "broken", retcode=2)
    entry = wait(rig, first)["minions"]["a"]
    assert (entry["detail"], entry["replaced_by"]) == ("retcode 2: broken", second)


def test_a_wait_outlasts_its_database(make_rig, postgres):
    rig = make_rig(database=postgres.new_database())
    followed = Tracker(rig.ext, jid := run(rig, "a", "cmd.run", ttl=600)["jid"])
    followed.update()
    postgres.stop()
    try:
        rig.answer(jid, "a")
        assert followed.update() == {}
        assert "cannot be seen for now" in followed.problems[0]
    finally:
        postgres.start()
    assert followed.update()["a"].outcome == "succeeded"
    assert followed.is_over


def test_the_sender_is_told_of_a_job_that_could_not_be_recorded(make_rig, monkeypatch):
    def full(*_):
        raise StoreError("No space left on device")

    rig = make_rig()
    for function in ("write", "write_in_line", "overflow"):
        monkeypatch.setattr(recording, function, full)
    report = run(rig, ttl=600)
    assert f"holdfast/job/{report['jid']}/dropped" in rig.fired
    assert re.fullmatch("The job could not be recorded.*No space.*", report["problems"][0])
    with pytest.raises(StoreError, match="No space"):
        run(rig, ttl=600, batch=1)


class Plain:
    """A job that has no deliveries here."""

    def __init__(self, rig, **job):
        self.rig, self.running, self.there = rig, set(), {"a", "b"}
        rig.listener.write([], time.time())
        self.jid = time.strftime("%Y%m%d%H%M%S999999", time.gmtime(time.time() + 1))
        rig.cached[self.jid] = {"fun": "cmd.run", "Minions": ["a", "b", "c"], **job}
        rig.on_publish = self._answer_question
        self.tracker = Tracker(rig.ext, self.jid)

    def _answer_question(self, jid, request):
        for minion in self.there:
            self.rig.answer(jid, minion, [{"jid": self.jid}] * (minion in self.running))

    def fire(self, tag, load):
        self.rig.listener.write([Event(time.time() + 2, tag, load)], time.time())

    def fire_return(self, minion, signer):
        load = {"jid": self.jid, "id": minion, "return": "done", "retcode": 0, "success": True}
        load["holdfast"] = sign(signer, "return", minion, self.jid, ["done", 0, True])
        self.rig.cache_result(load)
        self.fire(f"salt/job/{self.jid}/ret/{minion}", load)

    def look(self, times=4):
        for _ in range(times):
            self.tracker.update()
        return [self.tracker.entries[minion].outcome for minion in "abc"]


def test_a_job_that_does_not_wait_is_followed_by_asking_its_minions(make_rig):
    job = Plain(make_rig())
    job.running = {"a", "b"}
    assert job.look() == ["running", "running", "expired"]
    job.running, job.there = set(), {"b"}
    assert job.look() == ["running", "failed", "expired"], "a may be rebooting"
    job.fire_return("a", "a")
    assert job.look(1)[0] == "succeeded"


def test_one_minion_cannot_make_an_agent_succeed(make_rig):
    job = Plain(make_rig())
    job.rig.hello("a")
    job.rig.deliver()
    job.running = {"a"}
    job.fire_return("a", signer="b")
    assert job.look()[0] == "running"


@pytest.mark.parametrize("options", [{"ttl": 600}, {"batch": {"size": 1}}])
def test_a_job_that_waits_on_a_peer_is_followed_by_its_events(make_rig, options):
    rig = make_rig()
    rig.opts.update(cluster_id="lab", cluster_pki_dir=str(rig.directory))
    (rig.directory / "cluster.pem").write_text("the key that the cluster shares")
    rig.restart()
    job = Plain(rig, kwargs={"metadata": {"holdfast": options}})
    job.fire_return("a", "a")
    job.fire(f"holdfast/job/{job.jid}/cancelled/b", {"id": "b", "reason": "by the operator"})
    assert job.look() == ["succeeded", "cancelled", "waiting"]
    assert job.tracker.problems == []


class Batch:
    def __init__(self, rig, away="", **options):
        self.rig, self.away = rig, set(away)
        for minion in "abc":
            rig.hello(minion)
        self.serve(rig)
        self.jid = run(rig, **{"batch": 1, "ttl": 600, **options})["jid"]

    def serve(self, rig):
        def answer_ping(jid, request):
            for minion in set(request["tgt"]) - self.away:
                rig.answer(jid, minion, True, fun="test.ping")

        rig.on_publish = answer_ping
        self.engine = batches.Batches(rig.ext)

    def sent(self, later=0):
        """Who is sent what, once all has settled."""
        self.rig.deliver()
        found = list(self.rig.sent)
        for _ in range(20):
            self.engine.step()
        self.rig.deliver(later)
        return [(load["jid"], m) for load in found + self.rig.sent for m in load["tgt"]]

    def turns(self):
        return "".join(minion for _, minion in self.sent())


def test_a_batch_goes_on_without_its_sender_and_an_absent_minion_takes_no_place(make_either):
    batch = Batch(rig := make_either(), away="a")
    assert rig.started == [], "it is not broadcast"
    assert batch.turns() == "b"
    later = rig.job(["a"], metadata={"holdfast": {"ttl": 600}})
    rig.ack(batch.jid, "b")
    batch.away = set()
    rig.hello("a")
    batch.serve(rig)  # the engine restarts
    assert batch.turns() == "", "neither the batch nor the later job"
    rig.answer(batch.jid, "b")
    assert batch.sent() == [(batch.jid, "a")]
    rig.answer(batch.jid, "a")
    assert batch.sent() == [(later, "a"), (batch.jid, "c")]
    rig.answer(batch.jid, "c")
    assert wait(rig, batch.jid)["retcode"] == 0


@pytest.mark.parametrize(("budget", "last"), [(0, "cancelled"), (1, "waiting"), ("34%", "waiting")])
def test_a_batch_stops_when_its_budget_is_spent(make_rig, budget, last):
    batch = Batch(rig := make_rig(), batch=2, max_failures=budget)
    assert sorted(batch.turns()) == ["a", "b"]
    rig.answer(batch.jid, "a", retcode=1)
    assert batch.turns() == "c" * (last == "waiting")
    assert outcomes(wait(rig, batch.jid)) == {"a": "failed", "b": "waiting", "c": last}


def test_a_minion_that_is_busy_with_an_earlier_job_takes_no_place(make_either):
    rig = make_either()
    rig.ack(long := rig.job(["a"], metadata={"holdfast": {"ttl": 600}}), "a")
    batch = Batch(rig)
    assert batch.turns() == "b"
    detail = wait(rig, batch.jid)["minions"]["a"]["detail"]
    assert detail == f"behind job {long} (cmd.run), which runs"
    rig.answer(long, "a")
    rig.answer(batch.jid, "b")
    assert batch.sent() == [(batch.jid, "a")]


def test_a_batch_that_does_not_wait_passes_a_backlog(make_either):
    rig = make_either()
    long, queued = (rig.job(["a"], metadata={"holdfast": {"ttl": 600}}) for _ in "12")
    rig.ack(long, "a")
    batch = Batch(rig, ttl=None)
    assert batch.sent() == [(long, "a"), (batch.jid, "a")]
    assert rig.states(queued, "attempts") == {"a": 0}


def test_masters_that_share_a_database_share_a_batch(make_rig, postgres):
    url = postgres.new_database()
    batch, other = Batch(make_rig(database=url), away="a"), make_rig(database=url)
    assert batch.turns() == "b"
    batch.away = set()
    batch.serve(other)
    assert batch.turns() == ""
    assert other.started == [], "there is no room, so it asks nobody"


def test_a_batch_that_does_not_wait_skips_the_absent_and_leaves_nothing_behind(make_rig):
    batch = Batch(rig := make_rig(), away="a", ttl=None, max_failures=1)
    assert batch.turns() == "b"
    for seconds in (10, 20, 40, 80):
        batch.sent(later=seconds)
    assert batch.turns() == "c"
    rig.answer(batch.jid, "c")
    batch.turns()
    assert outcomes(wait(rig, batch.jid)) == {"a": "skipped", "b": "cancelled", "c": "succeeded"}


@pytest.mark.parametrize(
    ("ttl", "answers", "outcome"),
    [
        (None, "runs lacks", "failed"),
        (600, "runs silent lacks", "failed"),
        (None, "runs silent", "waiting"),
        (None, "silent", "cancelled"),
        (600, "silent", "waiting"),
    ],
)
def test_a_stock_minion_is_asked_about_its_job(make_rig, monkeypatch, ttl, answers, outcome):
    batch = Batch(rig := make_rig(), ttl=ttl, max_failures=1)
    rig.stock_start("a")
    assert batch.turns() == "a"
    monkeypatch.setattr(stock, "_LAST_ASK_SECONDS", 0)
    monkeypatch.setattr(stock, "_ASK_SECONDS", 0)
    answer_ping, turns = rig.on_publish, ""

    def answer(jid, request):
        if request["fun"] == "test.ping":
            answer_ping(jid, request)
        elif said != "silent":
            rig.answer(jid, "a", [{"jid": batch.jid}] * (said == "runs"), signer=None)

    rig.on_publish = answer
    for said in answers.split():  # noqa: B007
        assert turns == ""
        turns = batch.turns()
    assert outcomes(wait(rig, batch.jid))["a"] == outcome
    assert turns == "b" * (outcome != "waiting")


def test_a_minion_whose_key_is_deleted_holds_no_batch_up(make_rig):
    batch = Batch(rig := make_rig(), away="abc", ttl=None)
    del rig.keys["a"], rig.keys["b"], rig.keys["c"]
    batch.turns()
    assert rig.started == [], "Salt refuses a job that no minion matches"
    assert wait(rig, batch.jid)["counts"] == {"skipped": 3}


def test_a_batch_can_be_paused_and_cancelled_by_its_user(make_rig):
    batch = Batch(rig := make_rig())
    control.set_paused(rig.ext, True)
    assert batch.turns() == ""
    assert "Delivery is paused: see holdfast.resume" in wait(rig, batch.jid)["problems"]
    assert control.cancel(rig.ext, Filter(user="alice"), "")["cancelled"] == 3


@pytest.mark.parametrize("is_acknowledged_late", [False, True])
def test_an_aborted_job_that_is_handed_back_is_not_sent_again(make_rig, is_acknowledged_late):
    rig = make_rig()
    jid = run(rig, "a", "cmd.run", ttl=600)["jid"]
    if is_acknowledged_late:
        commands.abort(rig.ext, [jid], {})
    rig.ack(jid, "a", "accepted")
    if not is_acknowledged_late:
        commands.abort(rig.ext, [jid], {})
    rig.ack(jid, "a", "deferred")
    assert rig.deliver(10) == []
    assert wait(rig, jid)["minions"]["a"]["detail"] == "it was aborted"


@pytest.mark.parametrize("by_its_key", [False, True])
def test_a_machine_that_died_in_its_turn_can_be_written_off(make_rig, by_its_key):
    batch = Batch(rig := make_rig())
    assert batch.turns() == "a"
    rig.ack(batch.jid, "a")
    assert batch.turns() == ""
    control.write_off_removed(rig.ext, 0)
    assert rig.states(batch.jid)["a"] == "acknowledged"
    if by_its_key:
        del rig.keys["a"]
        control.write_off_removed(rig.ext, 0)
    else:
        assert control.cancel(rig.ext, Filter(batch.jid, "a"), "test")["cancelled"] == 1
    assert batch.turns() == "b"
    assert outcomes(wait(rig, batch.jid))["a"] == "cancelled"


def test_a_slip_in_what_to_cancel_is_named(make_rig):
    rig = make_rig()
    jid = run(rig, "a", "cmd.run", ttl=600)["jid"]
    del rig.keys["a"]
    for which in (Filter(jid), Filter(minion="a"), Filter(minion="b")):
        assert control.known(rig.ext, which) == which
    for which, named in ((Filter("7"), "7 is no job"), (Filter(jid, "z"), "z is no accepted")):
        with pytest.raises(InputError, match=named):
            control.known(rig.ext, which)


@pytest.mark.parametrize("batch", [None, 1])
def test_a_deadline_goes_to_the_minion(make_rig, batch):
    rig = make_rig()
    jid = run(rig, deadline=600, batch=batch)["jid"]
    job = rig.cached[jid] if batch else rig.started[0]
    assert (job["metadata"]["holdfast"]["timeout"], job["kwarg"]) == (600, {})


def test_a_waiting_job_lets_agents_without_cached_data_judge_the_target(make_either):
    rig = make_either()
    rig.uncached = ["b", "c"]
    for minion in "bc":
        rig.hello(minion)
    rig.deliver()
    jid = run(rig, "a", "cmd.run", ttl=600)["jid"]
    assert rig.deliver(6) == [(jid, ["b", "c"])]
    rig.answer(jid, "a")
    rig.ack(jid, "c", "skipped")
    assert outcomes(wait(rig, jid)) == {"a": "succeeded", "b": "waiting"}
    rig.answer(jid, "b")
    assert wait(rig, jid)["retcode"] == 0


def test_a_stock_minion_without_cached_data_is_named_unless_it_returns(make_rig):
    rig = make_rig()
    rig.uncached = ["b"]
    rig.stock_start("b")
    jid = run(rig, "a", "cmd.run", ttl=600)["jid"]
    rig.answer(jid, "a")
    report = wait(rig, jid)
    assert (outcomes(report)["b"], report["retcode"]) == ("skipped", 1)
    assert "not cached" in report["minions"]["b"]["detail"]
    rig.answer(jid, "b", signer=None)
    assert wait(rig, jid)["counts"] == {"succeeded": 2}


def test_a_job_that_does_not_wait_names_a_minion_without_cached_data(make_rig):
    rig = make_rig()
    rig.uncached = ["b"]
    report = run(rig, "a", "cmd.run", timeout=60)
    assert outcomes(report) == {"a": "expired", "b": "skipped"}


def test_a_batch_gives_no_turn_to_a_minion_that_cannot_judge_the_target(make_rig):
    rig = make_rig()
    rig.uncached = ["a", "b"]
    batch = Batch(rig)
    rig.stock_start("b")
    assert batch.turns() == "a"
    rig.ack(batch.jid, "a", "skipped")
    assert batch.turns() + batch.turns() == "c"
    assert outcomes(wait(rig, batch.jid)) == {"b": "skipped", "c": "waiting"}


def test_other_keywords_are_the_functions(make_rig):
    rig = make_rig()
    run(
        rig, "a", "state.apply", "app", test=True, kwarg={"timeout": 5}, __pub_user="x", repeat=True
    )
    request = rig.started[0]
    assert (request["arg"], request["kwarg"]) == (["app"], {"timeout": 5, "test": True})
    assert request["metadata"] == {"holdfast": {"repeat": True}}


@pytest.mark.parametrize(
    ("arguments", "keywords", "named"),
    [
        (["*"], {}, "give a target and a function"),
        (["*", "uptime"], {}, "'function' must be one such as"),
        (["z", "a.b"], {"batch": 1}, "no minion matches"),
        (["a,z", "a.b"], {"tgt_type": "list"}, "no accepted minion: z"),
        ([["ab"], "a.b"], {}, """For a glob, quote it: '"[ab]"'"""),
        (["*", "test.ping"], {"ttl": 5}, "'ttl' cannot be kept"),
        ([], {"ttl": "1h"}, "'ttl' must be a number"),
        ([], {"deadline": "1h"}, "'deadline' must be a number"),
        ([], {"timeout": -1}, "'timeout' must be a number"),
        ([], {"batch": 0}, "'batch' must be"),
        ([], {"bacth": 1}, "did you mean 'batch'"),
        ([], {"batch_size": 1}, "did you mean 'batch'"),
        ([], {"batch": 1, "max_failure": 1}, "did you mean 'max_failures'"),
        ([], {"max_failures": 1}, "'max_failures' needs 'batch'"),
    ],
)
def test_a_slip_publishes_nothing(make_rig, arguments, keywords, named):
    rig = make_rig()
    with pytest.raises(InputError, match=re.escape(named)):
        run(rig, *arguments, **keywords)
    assert (rig.started, rig.cached) == ([], {})


@pytest.mark.parametrize(
    ("arguments", "keywords", "named"),
    [
        ([], {}, "give one jid"),
        ([1, 2], {}, "give one jid"),
        (["*"], {}, "is no jid"),
        ([1], {}, "knows no job 1"),
        ([1], {"timout": 1}, "did you mean 'timeout'"),
    ],
)
def test_a_slip_in_a_wait_is_named(make_rig, arguments, keywords, named):
    with pytest.raises(InputError, match=named):
        commands.wait(make_rig().ext, Console(), arguments, keywords)
