"""Nothing that was promised is lost, and what cannot be kept is said."""

import contextlib
import itertools
import os
import shutil
import sqlite3
import time

import pytest

from saltext.holdfast import files, reports
from saltext.holdfast.delivery import control
from saltext.holdfast.engines import housekeeping
from saltext.holdfast.errors import StoreError
from saltext.holdfast.returners import recorder
from saltext.holdfast.returners.cache_repair import CacheRepair
from saltext.holdfast.store import overflow
from saltext.holdfast.store.deliveries import Filter

from .disk import Disk, cuts, restore
from .test_returners import Sink

SECTION = {"delivery": {"functions": "cmd.*"}, "returners": {"audit": {"functions": "cmd.*"}}}


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(recorder, "_PATIENCE_SECONDS", 0.001)
    monkeypatch.setattr(recorder, "_UNSAVED_RETRY_SECONDS", 0.005)


@pytest.fixture
def rig(make_rig):
    return make_rig(**SECTION)


def problems(rig):
    return [text for text in reports.status(rig.ext)["problems"] if "not running" not in text]


def started(rig):
    """As a running master is, with every file open."""
    rig.ext.check_stores()
    rig.ext.incidents.reserve()
    rig.job(["c"])
    rig.deliver()
    return rig


def stop(rig):
    for ext in (rig.ext, *rig.recorder._exts.values()):
        for store in (ext.records, ext.deliveries, ext.journal, ext.fleet):
            store.db.close()


def discard(rig):
    stop(rig)
    shutil.rmtree(rig.directory)


@contextlib.contextmanager
def locked(rig):
    """As by a backup."""
    with contextlib.closing(sqlite3.connect(rig.ext.records.db.label)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        yield


def story(rig, promises, between=lambda: None):
    """Each way in which a job or a result reaches the disk, and each step after that."""

    def publish():
        promises.append(("job", rig.job(["a", "b"])))
        between()
        return promises[-1][1]

    def answer(jid):
        rig.answer(jid, "b", jid)
        promises.append(("result", jid))
        between()

    def engine():
        with contextlib.suppress(StoreError):
            rig.deliver()
            rig.ext.check_stores(keep_counts=True)
        between()

    first = publish()
    answer(first)
    with locked(rig):
        answer(publish())
    engine()
    with contextlib.suppress(StoreError):
        rig.ext.records.db.checkpoint()
    publish()


def drain(rig, minion):
    """The jobs that the minion gets when it is back, in order."""
    rig.hello(minion)
    got = []
    while sent := [jid for jid, targets in rig.deliver() if minion in targets]:
        got += sent
        rig.answer(sent[0], minion)
    return got


def assert_kept(rig, promises):
    jobs = [jid for kind, jid in promises if kind == "job"]
    results = [jid for kind, jid in promises if kind == "result"]
    assert drain(rig, "a")[: len(jobs)] == jobs
    CacheRepair().step(rig.ext, time.time() + 1)
    assert [jid for jid in Sink(rig).feed() if jid in results] == results
    for jid in results:
        assert rig.states(jid, "outcome")["b"] == "succeeded"
        assert rig.results[jid, "b"]["return"] == jid


def test_a_power_cut_at_each_step(make_rig, monkeypatch):
    rig, promises = make_rig(**SECTION), []
    with Disk(rig.directory).watching(monkeypatch) as disk:
        started(rig)
        images = cuts(disk, promises)
        story(rig, promises)
        disk.on_step()
    assert len(images) > 50
    assert max(len(promised) for _, promised in images) == 5
    for image, promised in images:
        after = make_rig(**SECTION)  # its job cache has lost everything
        restore(image, after.directory)
        assert_kept(after, promised)
        assert problems(after) == []
        discard(after)


@pytest.mark.parametrize("lasts", [False, True], ids=["once", "until the next operation"])
def test_a_failed_write_at_each_step(make_rig, monkeypatch, lasts):
    dropped = 0
    for failing in itertools.count():
        rig, promises, steps = make_rig(**SECTION), [], itertools.count()
        fault = {"is_on": False, "was_hit": False}

        def on_step(steps=steps, failing=failing, fault=fault):
            if next(steps) == failing:
                fault.update(is_on=lasts, was_hit=True)
                return True
            return fault["is_on"]

        def between(rig=rig, fault=fault):
            fault["is_on"] = False
            while rig.recorder._unsaved._queue:
                time.sleep(0.001)

        with Disk(rig.directory).watching(monkeypatch) as disk:
            started(rig)
            disk.on_step = on_step
            story(rig, promises, between)
        if not fault["was_hit"]:
            break
        lost = {jid for _, jid in promises if f"holdfast/job/{jid}/dropped" in rig.fired}
        jobs = [jid for kind, jid in promises if kind == "job" and jid not in lost]
        assert all(rig.marks[jid]["after"] or rig.marks[jid]["behind"] for jid in jobs[1:])
        for jid in lost:  # a write that was reported as failed may have got there
            control.cancel(rig.ext, Filter(jid=jid), "test")
        assert_kept(rig, [(kind, jid) for kind, jid in promises if jid not in lost])
        dropped += len(lost)
        discard(rig)
    assert failing > 50
    assert dropped > 0


def test_a_job_that_no_disk_takes_is_dropped_aloud_until_that_is_dismissed(rig, monkeypatch):
    real_pwrite = os.pwrite
    with Disk(rig.directory).watching(monkeypatch) as disk:
        started(rig)
        os.pwrite = real_pwrite  # a full disk still overwrites what was set aside
        disk.on_step = lambda: True
        jid = rig.job(["a"])
    assert f"holdfast/job/{jid}/dropped" in rig.fired
    rig.restart()
    (problem,) = problems(rig)
    assert jid in problem
    assert "No space left" in reports.pending(rig.ext, Filter(jid=jid), 9)["dropped"]
    assert control.dismiss(rig.ext) == {"dismissed": 1}
    assert problems(rig) == []


def test_the_overflow_is_bounded_and_keeps_room_for_jobs(rig, monkeypatch):
    monkeypatch.setattr(overflow, "MAX_FILES", 4)
    monkeypatch.setattr(recorder, "_MAX_UNSAVED_BYTES", 0)
    started(rig)
    with locked(rig):
        for number in range(3):
            rig.answer(str(number), "a")
        jids = [rig.job(["a"]) for _ in range(3)]
    assert [bool(rig.ext.incidents.dropped(jid)) for jid in jids] == [False, False, True]
    assert drain(rig, "a") == jids[:2]


def test_the_newest_of_many_dropped_jobs_are_remembered(rig, monkeypatch):
    monkeypatch.setattr("saltext.holdfast.incidents._FILE_BYTES", 1000)
    for number in range(30):
        rig.ext.incidents.add_dropped(str(number), "é" * 20)
    assert rig.ext.incidents.dropped("29")
    assert not rig.ext.incidents.dropped("0")


@pytest.mark.parametrize("name", ["records", "deliveries", "journal"])
@pytest.mark.parametrize("is_running", [False, True])
def test_a_database_that_goes_missing_is_a_problem(rig, name, is_running):
    started(rig)
    if not is_running:
        stop(rig)
        rig.restart()
    (rig.ext.settings.state_dir / f"{name}.db").unlink()
    jid = rig.job(["a"])
    stop(rig)
    rig.restart()
    (problem,) = problems(rig)
    assert f"{name}.db went missing" in problem
    assert drain(rig, "a") == [jid], "what comes after the loss is kept"
    control.dismiss(rig.ext)
    assert problems(rig) == []


def test_a_store_that_is_removed_or_put_back_is_a_problem(rig):
    state_dir, backup = started(rig).ext.settings.state_dir, rig.directory / "backup"
    stop(rig)
    shutil.copytree(state_dir, backup)
    rig.job(["a"])
    rig.deliver()
    rig.ext.check_stores(keep_counts=True)
    stop(rig)
    shutil.rmtree(state_dir)
    backup.rename(state_dir)
    assert ["earlier copy" in problem for problem in problems(rig)] == [True, True]
    shutil.rmtree(state_dir)
    assert ["went missing" in problem for problem in problems(rig)] == [True] * 3


def test_a_job_that_the_storage_limits_take_is_a_problem(rig):
    rig.job(["a"])
    housekeeping.bound_records(rig.ext, time.time() + 15 * 86400)
    assert "passed the limits" in problems(rig)[0]


def test_an_emptied_shared_database_is_a_problem(make_rig, postgres):
    rig = started(make_rig(database=postgres.new_database(), **SECTION))
    rig.opts["holdfast"]["database"] = postgres.new_database()
    rig.restart()
    (problem,) = problems(rig)
    assert "the shared database went missing" in problem


def test_a_result_is_returned_only_once_the_job_cache_has_it(make_either):
    rig, repair = make_either(**SECTION), CacheRepair()
    first, second = rig.job(["a"]), rig.job(["a"])
    rig.hello("a")
    rig.deliver()
    rig.cache_error = "No space left on device"
    rig.answer(first, "a", "kept")
    rig.answer("a schedule's", "b", "kept too")
    repair.step(rig.ext, time.time() + 1)
    assert rig.states(first) == {"a": "acknowledged"}
    assert rig.deliver() == [(second, ["a"])]
    assert problems(rig) == [f"the job cache is not taking results, and 2 wait: {rig.cache_error}"]
    rig.cache_error = None
    repair.step(rig.ext, time.time() + 1)
    assert [load["return"] for load in rig.results.values()] == ["kept", "kept too"]
    assert rig.states(first) == {"a": "returned"}
    assert problems(rig) == []


def test_the_copy_of_a_cached_result_goes_after_two_minutes(rig):
    rig.answer(rig.job(["a"]), "a")
    rig.deliver()
    for seconds, count in ((100, 1), (130, 0)):
        CacheRepair().step(rig.ext, time.time() + seconds)
        assert len(list(rig.ext.records.recent_returns())) == count


def test_no_checkpoint_runs_beside_a_write(rig, monkeypatch):
    """Which loses the write, in SQLite before 3.51.3."""
    lock = files.Lock(rig.ext.settings.state_dir / "records.lock", 0, "taken")
    free = []

    def look():
        with contextlib.suppress(StoreError), lock:
            free.append(True)
            return
        free.append(False)

    with Disk(rig.directory).watching(monkeypatch) as disk:
        db = started(rig).ext.records.db
        disk.on_step = look
        for action in (lambda: db.set_fact("x", 1), lambda: rig.job(["a"]), db.checkpoint):
            free.clear()
            action()
            assert set(free[:-1]) == {False}, "only the sync that follows a commit may be outside"
        assert free[-1] is False


def test_anyone_can_read_the_metrics_and_nothing_else(make_rig):
    before = os.umask(0o077)
    try:
        rig = started(make_rig(**SECTION))
        with locked(rig):
            rig.job(["a"])
        housekeeping.write_metrics(rig.ext, time.time())
    finally:
        os.umask(before)
    readable = [path for path in rig.directory.rglob("*") if path.stat().st_mode & 0o077]
    assert sorted(str(path.relative_to(rig.directory)) for path in readable) == [
        *(
            "run",
            "var",
            "var/lib",
            "var/lib/holdfast-master",
            "var/lib/holdfast-master/metrics.prom",
        )
    ]
