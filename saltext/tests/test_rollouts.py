"""Rollouts that fail, are stopped and are resumed, and machines that are offline."""

import itertools
import time

import pytest

from saltext.holdfast.errors import HoldfastError, InputError
from saltext.holdfast.orchestration import context, overview, presence, resuming, stopping
from saltext.holdfast.orchestration.events import minion_rebooted
from saltext.holdfast.orchestration.rolling import rolled_out
from saltext.holdfast.store import runs

from .orchestrating import Orchestration

LOST = "The job was lost: the machine restarted before it left a result."


class Fleet:
    """Minions answer at once, unless they are `away` or have a `habit` for the work."""

    def __init__(self, rig, monkeypatch):
        self.rig, self.away, self.habits, self.jids = rig, set(), {}, {}
        self.worked, self.running = [], []
        self.meanwhile = lambda: None
        rig.on_publish = self._behave
        rig.listener.write([], time.time())
        pause = context.Wait.pause

        def quick_pause(wait, progress, at_most):
            if not self.away or self.away & set(self.worked):
                self.meanwhile()
            pause(wait, progress, 0.001)

        monkeypatch.setattr(context.Wait, "pause", quick_pause)
        monkeypatch.setattr(resuming, "_ANSWER_SECONDS", 0.1)
        # Each look is a second later.
        monkeypatch.setattr(
            presence.Presence.__init__, "__defaults__", (itertools.count().__next__,)
        )

    def _behave(self, jid, request):
        for minion in request["tgt"]:
            if request["fun"] == "cmd.run":
                self.worked.append(minion)
                self.jids[minion] = jid
            if minion in self.away:
                continue
            if request["fun"] == "cmd.run" and minion in self.habits:
                self.habits[minion](jid)
            else:
                self.rig.answer(jid, minion, [{"jid": jid} for jid in self.running])

    def roll(self, **arguments):
        self.run, self.worked = Orchestration(self.rig), []
        try:
            return self.run(rolled_out, "cmd.run", **{"tgt": "*", "timeout": 60, **arguments})
        finally:
            if self.rig.ext.runs.in_state(runs.RUNNING):
                self.rig.ext.runs.set_state(self.run.jid, runs.ENDED)

    def interrupt(self, **arguments):
        def ctrl_c():
            raise SystemExit(0)

        self.meanwhile = ctrl_c
        with pytest.raises(SystemExit, match="1"):
            self.roll(**arguments)
        self.meanwhile = lambda: None

    def shown(self):
        jobs = overview.describe(self.rig.ext, self.run.jid)[self.run.jid]["jobs"]
        return {m: entry["state"] for job in jobs for m, entry in job["minions"].items()}


@pytest.fixture
def fleet(make_rig, monkeypatch):
    return Fleet(make_rig(), monkeypatch)


def test_an_interrupted_rollout_cancels_what_waits_and_a_second_run_goes_on(fleet):
    fleet.away = {"b"}
    fleet.interrupt(ttl=600)
    assert fleet.rig.states(fleet.jids["b"]) == {"b": "cancelled"}
    first, fleet.away = fleet.run.jid, set()
    outcome = fleet.roll(ttl=600, resume=True)
    assert outcome.comment == f"Done before, as of {first}: a.\nUp: b, c."
    assert (fleet.roll(resume=True).changes, fleet.worked) == ({}, [])
    assert (fleet.roll(resume=int(first), arg=["new"]).result, fleet.worked) == (True, ["b", "c"])
    assert "No earlier run" in fleet.roll(resume=True, arg=["other work"]).comment
    assert fleet.worked == ["a", "b", "c"]
    fleet.roll()
    assert fleet.worked == ["a", "b", "c"], "it resumes only if asked to"


def test_a_job_whose_publish_was_interrupted_is_cancelled_too(fleet):
    def ctrl_c(jid):
        raise KeyboardInterrupt

    fleet.habits["a"] = ctrl_c
    with pytest.raises(KeyboardInterrupt):
        fleet.roll(ttl=600)
    assert fleet.rig.states(fleet.jids["a"]) == {"a": "cancelled"}


def test_the_engine_cancels_for_a_rollout_that_was_killed(fleet, monkeypatch):
    fleet.away = {"a"}
    with monkeypatch.context() as killed:
        killed.setattr(stopping, "cancel", lambda *_: None)
        fleet.interrupt(ttl=600)
    fleet.rig.ext.runs.set_state(fleet.run.jid, runs.RUNNING)
    overview.report_interrupted(fleet.rig.ext, 0)
    assert fleet.rig.states(fleet.jids["a"]) == {"a": "waiting"}, "its process lives"
    with pytest.raises(InputError, match="still runs"):
        fleet.roll(resume=True)
    fleet.rig.ext.records.db.run("UPDATE runs SET process = '1:0:an earlier boot'")
    overview.report_interrupted(fleet.rig.ext, 0)
    assert fleet.rig.states(fleet.jids["a"]) == {"a": "cancelled"}
    assert fleet.rig.ext.runs.open_turns() == []


@pytest.mark.parametrize("since", ["succeeded", "failed", "acknowledged", "running", "vanished"])
def test_a_resumed_rollout_does_not_send_again_what_has_run_or_runs(fleet, since):
    rig, ttl = fleet.rig, 600 * (since == "acknowledged")
    fleet.habits["a"] = lambda jid: rig.ack(jid, "a") if ttl else None
    fleet.interrupt(ttl=ttl)
    jid, fleet.habits = fleet.jids["a"], {}
    if since in ("succeeded", "failed"):
        rig.answer(jid, "a", since == "succeeded")
    fleet.running = [jid] * (since == "running")
    fleet.meanwhile = lambda: rig.answer(jid, "a")
    assert fleet.roll(ttl=ttl, resume=True).comment.endswith("Up: a, b, c.")
    assert ("a" in fleet.worked) is (since in ("failed", "vanished"))
    assert not ttl or rig.ext.deliveries.get(jid, "a").recalled is None


@pytest.mark.parametrize("by_its_job", [False, True])
def test_abort(fleet, by_its_job):
    answers, fleet.away = [], {"b"}

    def abort():
        answers.append(
            stopping.abort(fleet.rig.ext, fleet.jids["b"] if by_its_job else fleet.run.jid)
        )

    fleet.meanwhile = abort
    outcome = fleet.roll(ttl=600)
    assert answers == [{"aborted": fleet.run.jid, "cancelled": 1, "sent_without_answer": 0}]
    assert outcome.result is False
    assert "Up: a.\nStopped: the orchestration was aborted.\nUnfinished: b.\nNot" in outcome.comment
    with pytest.raises(HoldfastError, match="aborted"):
        fleet.run.start()
    assert fleet.worked == ["a", "b"]
    with pytest.raises(InputError, match="7 is no job that waits"):
        stopping.abort(fleet.rig.ext, "7")


def test_a_job_that_is_cancelled_fails_its_machine(fleet):
    fleet.habits["a"] = lambda jid: stopping.cancel(fleet.rig.ext, [jid], "by hand")
    assert "was cancelled: by hand" in fleet.roll(ttl=600).comment


@pytest.mark.parametrize(
    ("offline", "worked", "words"),
    [("last", "bca", "Failed: a: timed out"), ("skip", "bc", "Up: b, c.\nSkipped, offline: a.")],
)
def test_offline_machines(fleet, offline, worked, words):
    fleet.away = {"a"}
    outcome = fleet.roll(offline=offline, timeout=0)
    assert (fleet.worked, outcome.result) == (list(worked), offline == "skip")
    assert words in outcome.comment
    fleet.away = set()
    fleet.roll(offline=offline, resume=True)
    assert fleet.worked == ["a"]


def test_a_machine_that_comes_back_in_time_is_not_skipped(fleet):
    def come_back(jid):
        fleet.away = set()
        fleet.rig.hello("a")
        fleet.rig.deliver()
        fleet.rig.answer(jid, "c")

    fleet.away, fleet.habits["c"] = {"a"}, come_back
    assert fleet.roll(offline="skip").comment == "Up: b, c, a."


def reboots(rig, minion, value, retcode):
    def habit(jid):
        rig.answer(jid, minion, value, retcode=retcode)
        booting.append(minion)

    booting = []
    rig.hello(minion)
    return habit, lambda: booting and rig.hello(booting.pop(), boot_id="second")


@pytest.mark.parametrize(
    ("value", "retcode"),
    [
        (LOST, 1),
        ("", -15),
        ("", 143),
        ({"retcode": -9}, 1),
        ({"cmd_|-r_|-r_|-run": {"result": False, "changes": {"retcode": -15}}}, 2),
    ],
)
def test_a_reboot_that_cut_its_job_off_is_no_failure_and_a_failed_drain_is(fleet, value, retcode):
    fleet.habits["a"], boot = reboots(fleet.rig, "a", value, retcode)
    fleet.habits["b"] = lambda jid: fleet.rig.answer(jid, "b", "cannot drain", retcode=3)
    before = []
    fleet.meanwhile = lambda: (before.append(fleet.shown()), boot())
    outcome = fleet.roll(up_reboot=True)
    assert outcome.comment.startswith("Up: a.\nFailed: b: retcode 3: cannot drain\nStopped")
    assert outcome.changes["ret"] == {"a": "rebooted", "b": "cannot drain"}
    assert (before[0], fleet.shown()) == ({"a": "rebooting"}, {"a": "succeeded", "b": "failed"})


def test_the_boot_of_a_machine_that_was_off_is_not_its_reboot(fleet):
    rig, fleet.away = fleet.rig, {"a"}
    rig.hello("a")
    story = [
        lambda: rig.hello("a", boot_id="switched on"),
        lambda: (rig.deliver(), rig.ack(fleet.jids["a"], "a"), rig.deliver()),
        lambda: rig.answer(fleet.jids["a"], "a"),
        lambda: None,
        lambda: rig.hello("a", boot_id="rebooted"),
    ]
    fleet.meanwhile = lambda: story.pop(0)()
    assert fleet.roll(tgt="a", up_reboot=True, ttl=600).result is True
    assert story == []


def test_minion_rebooted_judges_its_job_in_the_same_way(fleet):
    fleet.habits["a"], fleet.meanwhile = reboots(fleet.rig, "a", LOST, 1)
    fleet.habits["b"] = lambda jid: fleet.rig.answer(jid, "b", "cannot drain", retcode=3)
    fleet.run = Orchestration(fleet.rig)
    fleet.run.start(["a", "b"])
    outcome = fleet.run(minion_rebooted, "back", job="deploy", timeout=60)
    assert outcome.comment == "1 of 2 succeeded, 2 needed. Failed: b.\nb: retcode 3: cannot drain"
    assert fleet.shown() == {"a": "succeeded", "b": "failed"}


@pytest.mark.parametrize(
    ("data", "paths", "reason"),
    [
        ({}, {}, "app/up reported a failure: data:ok is false\n"),
        ({"why": "no disk"}, {}, "app/up reported a failure: data:ok is false (ok=False, why=no"),
        ({"why": "no disk"}, {"comment_from": "data:why"}, "no disk\n"),
    ],
)
def test_an_up_event_that_fails_gives_its_reason(fleet, data, paths, reason):
    fleet.meanwhile = lambda: fleet.rig.event("a", "app/up", {"ok": False, **data})
    outcome = fleet.roll(up_event={"name": "app/up", "result_from": "data:ok", **paths})
    assert f"Failed: a: {reason}" in outcome.comment


@pytest.mark.parametrize(("offline", "result"), [("wait", False), ("skip", True)])
def test_a_machine_without_cached_data_is_left_out_and_named(
    make_rig, monkeypatch, offline, result
):
    fleet = Fleet(make_rig(), monkeypatch)
    fleet.rig.uncached = ["b"]
    outcome = fleet.roll(offline=offline)
    assert (outcome.result, fleet.worked) == (result, ["a", "c"])
    assert "is not cached: b." in outcome.comment
