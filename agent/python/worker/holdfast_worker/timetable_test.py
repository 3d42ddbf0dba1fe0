"""The schedule of a server that comes and goes, on a pretended clock, beside Salt's scheduler."""

import copy
import datetime
import functools
import random
import time
import types

import dateutil.parser
import pytest
import salt.utils.schedule

from holdfast_worker import planner
from holdfast_worker.timetable import Timetable, keep_timing

SECOND = datetime.timedelta(seconds=1)
MINUTE, HOUR, DAY = 60, 3600, 86400
SEED = 7
FORMAT = "%Y-%m-%dT%H:%M:%S"


class Machine:
    """Its clock, and the daemon's and the server's parts in keeping the schedule."""

    def __init__(self, monkeypatch, start, schedule, zone="UTC", pillar=None):
        self._monkeypatch = monkeypatch
        self.set_zone(zone)
        self.unix = datetime.datetime.fromisoformat(start).timestamp() + 0.4
        self.uptime = 1000.0
        clock = {"time": lambda: self.unix, "clock_gettime": lambda _which: self.uptime}
        monkeypatch.setattr(planner, "time", types.SimpleNamespace(**{**vars(time), **clock}))
        monkeypatch.setattr(planner.random, "getrandbits", lambda _bits: SEED)
        monkeypatch.setattr(Timetable, "_check", lambda _self, *given: self._check(*given))
        self.schedule, self.pillar = copy.deepcopy(schedule), pillar or {}
        self.start_seconds, self.crowded = 0, False
        self.runs, self.functions, self.wakes, self.resident_seconds = [], [], 0, 0
        self.timetable = self.opts = self.report = self._setting = None

    def set_zone(self, zone):
        self._monkeypatch.setenv("TZ", zone)
        time.tzset()

    def _check(self, _function, job, _now):
        skip = {"run": False, "_skipped": True, "_skip_reason": "maxrunning"}
        job.update(skip if self.crowded else {})
        return job

    def sleep(self, seconds):
        self.unix += seconds
        self.uptime += seconds

    def _read_setting(self):
        return round(self.unix - self.uptime), time.localtime(self.unix).tm_gmtoff

    def wake(self):
        start = types.SimpleNamespace(
            first_group=True, timetable=self.report and self.report.memory, wanted_at=self.uptime
        )
        self._setting = self._read_setting()
        self.wakes += 1
        self.sleep(self.start_seconds)
        self.opts = {"mine_enabled": False, "grains_refresh_every": 0, "grains": {}}
        self.opts.update(copy.deepcopy({"schedule": self.schedule, "pillar": self.pillar}))
        minion = types.SimpleNamespace(
            start=start, opts=self.opts, from_snapshot=bool(self.report), has_pillar=True
        )
        minion.manage_schedule = lambda _tag, added: self.opts["schedule"].update(added)
        self.timetable = Timetable(minion)

    def run(self, seconds):
        """Gives the local time of each run so far."""
        end = self.uptime + seconds
        while self.uptime < end:
            if self.timetable:
                self._tick()
                continue
            due = self.report and self.report.due
            left = due - 15 - self.unix if due else DAY
            if not self.report or left <= 0 or self._setting != self._read_setting():
                self.wake()
            else:
                self.sleep(min(left // 1 + 1, 10, end - self.uptime))
        return [f"{moment:%d %H:%M:%S}" for moment in self.runs]

    def _tick(self):
        for run in self.timetable.tick():
            self.runs.append(datetime.datetime.fromtimestamp(self.unix // 1))
            self.functions.append(run.function)
        self.report = self.timetable.report()
        if self.report.due is None or self.report.due - self.unix > 20:
            self.timetable = None
        self.resident_seconds += 1
        self.sleep(1)


@pytest.fixture
def machine_with(monkeypatch):
    def make(job, start="2030-01-01 12:00:00", settings=None, **more):
        schedule = {"job": {"function": "f", "run_on_start": False, **job}, **(settings or {})}
        return Machine(monkeypatch, start, schedule, **more)

    yield make
    monkeypatch.undo()
    time.tzset()


def warnings(caplog):
    return [record.getMessage() for record in caplog.records if record.levelname == "WARNING"]


@functools.cache
def parse_on(text, day):
    return dateutil.parser.parse(text, default=datetime.datetime.combine(day, datetime.time()))


def salts_runs(schedule, pillar, start, seconds):
    """Salt's own scheduler, looking at the job in every second."""
    opts = {"loop_interval": 1, "schedule": copy.deepcopy(schedule), "pillar": pillar}
    scheduler = salt.utils.schedule.Schedule(opts, {}, standalone=True, new_instance=True, utils=1)
    scheduler.standalone = False
    runs = []
    scheduler._check_max_running = lambda _function, job, *_: job
    scheduler._run_job = lambda function, *_, **__: runs.append((now, function))
    with pytest.MonkeyPatch.context() as patch:
        parser = types.SimpleNamespace(parse=lambda text: parse_on(text, now.date()))
        patch.setattr(salt.utils.schedule, "dateutil_parser", parser)
        for second in range(seconds):
            now = start + second * SECOND
            tick = now.replace(microsecond=1000)
            random.seed(f"{SEED} job {tick}")
            scheduler.eval(now=tick)
    return runs


def some_schedule(chance, start, seconds):
    def moment():
        return start + chance.randrange(-20, seconds) * SECOND

    def text(at=None):
        return f"{at or moment():{chance.choice(['%F %T', '%F %T', '%T', '%A %T'])}}"

    def span():
        first, last = sorted([moment(), moment()])
        form = "%T" if first.date() == last.date() and chance.random() < 0.5 else "%F %T"
        return {"start": f"{first:{form}}", "end": f"{last + SECOND:{form}}"}

    def explicit():
        return [{"time": f"{moment():{FORMAT}}", "time_fmt": FORMAT} for _ in range(2)]

    def some(options, share):
        return {key: value for key, value in options.items() if chance.random() < share}

    timing = chance.choice(
        [
            {"seconds": chance.choice([7, 45, 100])},
            {"minutes": 1, "seconds": chance.randrange(60)},
            {"cron": chance.choice(["* * * * *", "*/2 * * * *", "1,58 0,23 * * *"])},
            {"once": f"{moment():{FORMAT}}"},
            {"when": text()},
            {"when": [text(), text(), "lunch"]},
        ]
    )
    splay = chance.choice([30, {"start": 5, "end": 50}])
    extras = {
        "splay": splay,
        "range": {**span(), **some({"invert": True}, 0.3)},
        "skip_during_range": span(),
        "run_after_skip_range": True,
        "until": text(),
        "after": text(),
        "skip_explicit": explicit(),
        "run_explicit": explicit(),
        "run_on_start": chance.random() < 0.5,
    }
    settings = {"splay": splay, "skip_during_range": span(), "skip_function": "g"}
    job = {"function": "f", **timing, **some(extras, 0.2)}
    return {"job": job, **some(settings, 0.1)}, {"whens": {"lunch": text()}}


def compare_with_salt(monkeypatch, seed):
    """Gives the number of runs."""
    start, seconds = datetime.datetime(2030, 1, 1, 23, 57), 6 * MINUTE
    schedule, pillar = some_schedule(random.Random(seed), start, seconds)
    expected = salts_runs(schedule, pillar, start, seconds)
    machine = Machine(monkeypatch, str(start), schedule, pillar=pillar)
    machine.run(seconds)
    assert list(zip(machine.runs, machine.functions, strict=True)) == expected, (seed, schedule)
    # For each run, for one that is just past the end, and for the start.
    assert machine.resident_seconds <= 22 * (len(expected) + 1) + 1, (seed, schedule)
    return len(expected)


@pytest.mark.usefixtures("machine_with")
def test_every_form_runs_in_the_same_seconds_as_in_salt_with_python_away_in_between(monkeypatch):
    assert sum(compare_with_salt(monkeypatch, seed) for seed in range(60)) > 100


AT_ONE = [
    {"once": "2030-01-01T13:00:00"},
    {"when": "1pm"},
    {"when": ["2030-01-01 13:00", "2030-02-01 13:00"]},
    {"cron": "0 13 * * *"},
    {"days": 9, "run_explicit": [{"time": "2030-01-01T13:00:00", "time_fmt": FORMAT}]},
]


@pytest.mark.parametrize("job", [*AT_ONE, {"hours": 1}], ids=str)
@pytest.mark.parametrize("delay", ["slow start", "suspend", "step"])
def test_a_job_whose_time_is_missed_runs_late_and_once(machine_with, caplog, job, delay):
    machine = machine_with(job)
    machine.run(50 * MINUTE)
    if delay == "slow start":
        machine.start_seconds = 20 * MINUTE + 15
    elif delay == "suspend":
        machine.sleep(30 * MINUTE)
    else:
        machine.unix += 30 * MINUTE
    assert machine.run(30 * MINUTE + 5 * (delay == "slow start"))[:2] == ["01 13:20:00"]
    assert warnings(caplog) == [
        "The scheduled job job was due at 2030-01-01 13:00:00, and runs now, once"
    ]


@pytest.mark.parametrize("job", AT_ONE, ids=str)
def test_a_time_that_passes_during_the_first_start_counts_and_one_before_it_does_not(
    machine_with, job
):
    for start, expected in (("12:59:50", ["01 13:01:55"]), ("13:00:02", [])):
        machine = machine_with(job, f"2030-01-01 {start}")
        machine.start_seconds = 125
        assert machine.run(10 * MINUTE) == expected


@pytest.mark.parametrize("job", AT_ONE, ids=str)
@pytest.mark.parametrize("zone", ["UTC", "America/New_York"])
def test_a_set_time_is_not_run_twice_when_it_comes_again(machine_with, caplog, job, zone):
    machine = machine_with(job)
    machine.run(HOUR + MINUTE)
    machine.set_zone(zone)
    machine.unix -= 10 * MINUTE
    assert machine.run(6 * HOUR) == ["01 13:00:00"]
    assert warnings(caplog) == [
        "The scheduled job job is not run again for 2030-01-01 13:00:00: the clock was put back"
    ]


@pytest.mark.parametrize("job", AT_ONE, ids=str)
def test_a_set_time_follows_the_clock_and_the_zone(machine_with, job):
    ahead = machine_with(job, "2030-01-01 15:00:00")
    ahead.run(MINUTE)
    ahead.unix -= 3 * HOUR
    assert ahead.run(2 * HOUR) == ["01 13:00:00"]
    for zone in ("America/New_York", "Europe/Berlin"):
        machine = machine_with(job, "2030-01-01 11:00:00")
        machine.run(MINUTE)
        machine.set_zone(zone)
        assert machine.run(8 * HOUR) == ["01 13:00:00"]


@pytest.mark.parametrize("resident", [False, True])
@pytest.mark.parametrize("change", ["America/New_York", "Asia/Tokyo", -5 * HOUR, -3])
def test_an_interval_keeps_its_beat(machine_with, caplog, change, resident):
    seconds = 10 if resident else 300
    machine = machine_with({"seconds": seconds})
    machine.run(2 * seconds + 5)
    if isinstance(change, str):
        machine.set_zone(change)
    else:
        machine.unix += change
    assert len(machine.run(seconds - 5)) == 2
    assert len(machine.run(1)) == 3
    assert len(machine.run(2 * seconds)) == 5
    assert warnings(caplog) == []


@pytest.mark.parametrize("job", [{"when": "2:30am"}, {"cron": "30 2 * * *"}], ids=str)
def test_a_daily_job_runs_once_on_each_day_that_summer_time_begins_or_ends(machine_with, job):
    spring = machine_with(job, "2030-03-30 12:00:00", zone="Europe/Berlin")
    skipped, next_day = spring.run(2 * DAY)
    assert (skipped[:10], next_day) == ("31 03:00:0", "01 02:30:00")
    autumn = machine_with(job, "2030-10-26 12:00:00", zone="Europe/Berlin")
    assert autumn.run(2 * DAY) == ["27 02:30:00", "28 02:30:00"]
    assert max(spring.resident_seconds, autumn.resident_seconds) < 60


@pytest.mark.parametrize("job", [{"minutes": 20}, {"cron": "*/20 * * * *"}], ids=str)
@pytest.mark.parametrize("day", ["03-31", "10-27"])
def test_a_frequent_job_goes_on_through_a_change_of_summer_time(machine_with, job, day):
    machine = machine_with(job, f"2030-{day} 00:10:00", zone="Europe/Berlin")
    assert len(machine.run(4 * HOUR + MINUTE)) == 12
    assert machine.resident_seconds < 13 * 20


def test_a_small_step_back_repeats_no_cron_and_loses_no_splay(machine_with):
    every_minute = machine_with({"cron": "* * * * *"}, "2030-01-01 12:00:30")
    every_minute.run(35)
    every_minute.unix -= 20
    assert every_minute.run(90) == ["01 12:01:00", "01 12:02:00"]
    for job in ({"cron": "0 13 * * *"}, {"when": "1pm"}):
        splayed = machine_with({**job, "splay": {"start": 600, "end": 600}})
        splayed.run(HOUR + 5 * MINUTE)
        splayed.unix -= 20
        assert splayed.run(HOUR) == ["01 13:10:00"]


@pytest.mark.parametrize(
    ("job", "asleep", "reason"),
    [
        ({"when": "1pm"}, 5, "it is more than 3 h late"),
        ({"once": "2030-01-01T13:00:00"}, 5, "it is more than 3 h late"),
        ({"when": "1pm", "range": {"start": "12:30", "end": "13:30"}}, 2, "not_in_range"),
        ({"cron": "0 13 * * *", "until": "1:30pm"}, 2, "until_passed"),
    ],
    ids=str,
)
def test_a_job_that_is_given_up_is_logged_and_its_next_turn_comes(
    machine_with, caplog, job, asleep, reason
):
    machine = machine_with(job)
    machine.run(MINUTE)
    machine.sleep(asleep * HOUR)
    assert machine.run(DAY) == ([] if "once" in job else ["02 13:00:00"])
    assert warnings(caplog) == [
        f"The scheduled job job was due at 2030-01-01 13:00:00, and is given up: {reason}"
    ]


def test_a_clock_that_is_put_right_by_decades_runs_no_old_job(machine_with, caplog):
    machine = machine_with({"when": "1pm"}, "1980-01-01 00:00:00")
    machine.run(MINUTE)
    machine.unix = datetime.datetime(2030, 1, 1, 9).timestamp()
    assert machine.run(5 * HOUR) == ["01 13:00:00"]
    assert "has missed its runs from 1980-01-01 13:00:00" in warnings(caplog)[0]


def test_turns_that_are_lost_to_maxrunning_are_logged_once(machine_with, caplog):
    machine = machine_with({"minutes": 1})
    machine.run(90)
    machine.crowded = True
    machine.run(3 * MINUTE)
    machine.crowded = False
    assert machine.run(MINUTE) == ["01 12:01:00", "01 12:05:00"]
    assert len(warnings(caplog)) == 1
    assert "maxrunning" in warnings(caplog)[0]


@pytest.mark.parametrize("switch", ["job", "schedule"])
def test_a_job_is_owed_nothing_for_the_time_that_it_was_off(machine_with, caplog, switch):
    off = {"enabled": False}
    machine = machine_with(
        {"when": ["1pm", "3pm"], **(off if switch == "job" else {})},
        settings=off if switch == "schedule" else {},
    )
    machine.run(2 * HOUR)
    assert machine.wakes == 1
    machine.wake()
    schedule = machine.opts["schedule"]
    (schedule["job"] if switch == "job" else schedule)["enabled"] = True
    assert machine.run(2 * HOUR) == ["01 15:00:00"]
    assert warnings(caplog) == []


@pytest.mark.parametrize(
    ("job", "runs"),
    [
        ({"when": "Friday 1pm"}, 1),
        ({"when": "2020-01-01 13:00"}, 0),
        ({"once": "2020-01-01T00:00:00"}, 0),
        ({"once": "2030-01-02T00:00:00", "splay": 600}, 1),
        ({"cron": "0 3 * * *", "splay": 600}, 4),
        ({"hours": 5, "range": {"start": "1am", "end": "2am"}}, 4),
        ({"seconds": 5, "splay": 3, "until": "2020-01-01"}, 0),
        ({"seconds": 5, "after": "2031-01-01"}, 0),
        ({"cron": "* * * * *", "skip_during_range": {"start": "00:00:30", "end": "23:59:30"}}, 4),
        ({"cron": "nonsense"}, 0),
        ({"when": "never"}, 0),
        ({"when": "2030-01-02T13:00:00+01:00"}, 0),
        ({"minutes": 1, "until": "nonsense"}, 0),
        ({"seconds": "many"}, 0),
        ({}, 0),
    ],
    ids=str,
)
def test_python_is_woken_for_runs_alone(machine_with, job, runs):
    machine = machine_with(job)
    assert len(machine.run(4 * DAY)) == runs
    assert machine.wakes == 1 + runs
    assert machine.resident_seconds <= 1 + 17 * runs


def test_a_job_that_is_added_as_python_starts_slowly_is_not_too_late(machine_with, monkeypatch):
    monkeypatch.setattr(Timetable, "_current_schedule", lambda _self: None)
    machine = machine_with({}, "2030-01-01 12:59:50")
    machine.start_seconds = 20
    machine.wake()
    machine.timetable.tick()
    machine.timetable.manage("manage_schedule", {"new": {"function": "f", **AT_ONE[0]}})
    assert machine.run(MINUTE) == ["01 13:00:10"]


def test_a_job_that_makes_no_sense_stops_no_other(machine_with):
    chance = random.Random(1)
    junk = [
        None,
        True,
        -1,
        0,
        1.5,
        10**12,
        "",
        "x",
        "9999-12-31",
        "1pm UTC",
        [],
        [None],
        {},
        {1: 2},
    ]
    keys = "seconds days when once cron splay range until run_explicit _next_fire_time _splay name"
    for _ in range(20):
        schedule, _pillar = some_schedule(chance, datetime.datetime(2030, 1, 1, 12), 100)
        job = schedule["job"] | {key: chance.choice(junk) for key in chance.sample(keys.split(), 2)}
        good = {"function": "good", "seconds": 30, "run_on_start": False}
        machine = machine_with(job, settings={"good": good})
        machine.run(40)
        machine.unix -= 20
        machine.run(40)
        assert machine.functions.count("good") == 2, job


def test_only_an_unchanged_job_keeps_its_timing():
    ticking = {"function": "f", "seconds": 5, "name": "x", "splay": None, "_next_fire_time": 1}
    old = {"same": ticking, "changed": ticking, "shorter": {**ticking, "args": [1]}}
    old["skipped"] = {**ticking, "run_after_skip_range": True, "run_explicit": [2], "func": "g"}
    new = {
        "same": {"function": "f", "seconds": 5},
        "changed": {"function": "f", "seconds": 6},
        "shorter": {"function": "f", "seconds": 5},
        "skipped": {"function": "f", "seconds": 5, "run_after_skip_range": True},
        "enabled": True,
    }
    keep_timing(old, new)
    assert [name for name in old if "_next_fire_time" in new[name]] == ["same", "skipped"]
    assert new["skipped"]["run_explicit"] == [2]
