"""The reckoning of wakes, checked against Salt's own scheduler on a clock that jumps."""

import copy
import datetime
import types

import pytest
import salt.config
import salt.utils.schedule

from holdfast_worker.timetable import due_times, keep_timing

START = datetime.datetime(2030, 1, 1, 23, 57, 0, 500000)
SECOND = datetime.timedelta(seconds=1)


def runs(job, tmp_path, *, resting):
    """The seconds at which a job runs in six minutes, and for how many the scheduler was awake."""
    job = {"function": "test.true", **copy.deepcopy(job)}
    opts = {**salt.config.DEFAULT_MINION_OPTS, "__role": "minion", "cachedir": str(tmp_path)}
    opts["schedule"] = {"job": job}
    schedule = salt.utils.schedule.Schedule(
        opts, {}, {}, new_instance=True, utils=types.SimpleNamespace()
    )
    ran, awake, wake_at = [], 0, START
    for second in range(360):
        now = START + second * SECOND
        if resting and (wake_at is None or now < wake_at):
            continue
        schedule._run_job = lambda *_, second=second, **__: ran.append(second)
        schedule.eval(now=now)
        awake += 1
        due = min(due_times(job, now), default=None)
        wake_at = due and due - SECOND
    return ran, awake


@pytest.mark.parametrize(
    "job",
    [
        {"seconds": 100},
        {"minutes": 1, "splay": {"start": 7, "end": 7}},
        {"once": "2030-01-01T23:59:30"},
        {"when": ["2030-01-01 23:58:00", "2030-01-02 00:01:00"]},
        {"cron": "*/2 * * * *"},
        {"hours": 1, "run_explicit": [{"time": "2030-01-02 00:01", "time_fmt": "%Y-%m-%d %H:%M"}]},
    ],
    ids=str,
)
def test_a_scheduler_that_rests_runs_a_job_when_one_that_never_does_would(job, tmp_path):
    expected, _ = runs(job, tmp_path, resting=False)
    ran, awake = runs(job, tmp_path, resting=True)
    assert expected
    assert ran == expected
    assert awake < 40


@pytest.mark.parametrize(
    "job", [{"once": "2020-01-01T00:00:00"}, {"cron": "nonsense"}, {"when": "never"}, {}], ids=str
)
def test_a_job_that_can_never_run_never_wakes_the_scheduler(job, tmp_path):
    assert runs(job, tmp_path, resting=True) == ([], 1)


def test_only_an_unchanged_job_keeps_its_timing():
    ticking = {"function": "f", "seconds": 5, "name": "x", "splay": None, "_next_fire_time": START}
    old = {"same": ticking, "changed": ticking, "shorter": {**ticking, "args": [1]}}
    new = {
        "same": {"function": "f", "seconds": 5},
        "changed": {"function": "f", "seconds": 6},
        "shorter": {"function": "f", "seconds": 5},
        "enabled": True,
    }
    keep_timing(old, new)
    assert [name for name in old if "_next_fire_time" in new[name]] == ["same"]
