"""No Python is resident while there is nothing to do, and yet everything happens on time."""

import calendar
import datetime
import time

import pytest

from netns_tests.harness import holds_for, wait_until

from .support import (
    Gate,
    assert_succeeded,
    refresh_pillar,
    started_minion,
    unmasked,
    wait_no_python,
    worker_status,
)

LEAVES_AT_ONCE = {"worker": {"idle_time": 0}}
STAMP = "%Y-%m-%dT%H:%M:%S"


@pytest.fixture(scope="module")
def master(module_lab, release):
    with module_lab.scope():
        yield module_lab.master(release=release)


def wait_scheduled(master, minion, name, count=1, since=0):
    return master.events.wait(
        f"salt/job/*/ret/{minion}", since, lambda data: data.get("schedule") == name, count
    ).data


def test_python_leaves_after_the_start_and_wakes_with_no_request_to_the_master(shared_lab, master):
    master.set_pillar({"stage": "one"})
    master.write_files({"boot.sls": "booted: test.succeed_with_changes"})
    config = {"startup_states": "sls", "sls_list": ["boot"]}
    # Longer than any wait here: only a job makes Python stay.
    toml = {"worker": {"idle_time": 3600}, "grains": {"from_toml": (1, 2)}}
    minion = started_minion(shared_lab, master, config=config, toml=toml)
    started = master.events.wait(f"salt/job/*/ret/{minion}").data
    assert started["fun"] == "state.sls"
    assert_succeeded(started["return"])
    wait_no_python(minion)
    assert worker_status(minion)["next_scheduled"] is None

    master.set_pillar({"stage": "two"})
    mark = master.events.mark()
    assert unmasked(master, minion, "stage") == "one"
    assert master.call(minion, "config.get", "from_toml") == [1, 2]
    template = ("{{ grains.osrelease_info > (1,) }}", "jinja", {}, {}, "base")
    assert master.call(minion, "file.apply_template_on_contents", *template).strip() == "True"
    assert master.events.matching("minion/refresh/*", mark) == []
    assert master.events.matching("salt/auth", mark) == []


def test_the_daemon_wakes_python_for_a_job_at_a_set_time(shared_lab, master):
    master.set_pillar({})
    minion = started_minion(shared_lab, master, toml=LEAVES_AT_ONCE)
    due = datetime.datetime.now().replace(microsecond=0) + datetime.timedelta(seconds=50)
    job = {"function": "test.echo", "job_args": ["on time"], "once": due.isoformat()}
    assert master.call(minion, "schedule.add", "alarm", **job)["result"] is True
    wait_no_python(minion)
    assert worker_status(minion)["next_scheduled"] == due.timestamp()
    assert wait_scheduled(master, minion, "alarm")["return"] == "on time"
    wait_no_python(minion)
    assert worker_status(minion)["next_scheduled"] is None


def set_zone(minion, hours_east):
    minion.host.run("ln", "-sfT", f"/usr/share/zoneinfo/Etc/GMT{-hours_east:+}", "/etc/localtime")
    assert minion.host.run("date", "+%z").stdout.strip() == f"{hours_east:+03}00"


def in_utc(seconds_from_now):
    return time.strftime(STAMP, time.gmtime(time.time() + seconds_from_now))


def test_the_schedule_follows_a_change_of_zone_with_python_resident_or_not(shared_lab, master):
    master.set_pillar({})
    minion = shared_lab.minion(release=master.release, toml=LEAVES_AT_ONCE, start=False)
    minion.config["schedule"] = {
        "tick": {"function": "cmd.shell", "args": ["date +%z"], "seconds": 2},
        "alarm": {"function": "test.true", "once": in_utc(4 * 3600)},
    }
    set_zone(minion, 0)
    minion.start()
    wait_scheduled(master, minion, "tick")
    set_zone(minion, -5)
    master.events.wait("salt/job/*/ret/*", where=lambda data: data["return"] == "-0500", count=3)

    assert master.call(minion, "schedule.delete", "tick")["result"] is True
    wait_no_python(minion)
    assert worker_status(minion)["next_scheduled"] > time.time() + 8 * 3600
    set_zone(minion, 5)
    wait_scheduled(master, minion, "alarm")
    minion.log.wait("The scheduled job alarm was due at")


@pytest.mark.long
def test_the_schedule_follows_a_clock_that_is_set_and_a_machine_that_stood_still(
    shared_lab, master
):
    def step_to(offset):
        starts = worker_status(minion)["starts"]
        minion.freeze()
        minion.set_clock(f"{offset:+}")
        minion.thaw()
        wait_until(lambda: worker_status(minion)["starts"] > starts, "the step to be noticed")
        wait_no_python(minion)

    master.set_pillar({})
    minion = shared_lab.minion(release=master.release, toml=LEAVES_AT_ONCE, start=False)
    runs = minion.root / "runs"
    times = {"daily": {"days": 1}, "early": {"when": in_utc(600)}, "late": {"once": in_utc(18000)}}
    minion.config["schedule"] = {
        name: {"function": "file.append", "args": [str(runs), name], "run_on_start": False, **when}
        for name, when in times.items()
    }
    runs.touch()
    set_zone(minion, 0)
    minion.set_clock("+0")
    minion.start()
    master.wait_start(minion)
    wait_no_python(minion)

    step_to(19000)
    assert runs.read_text() == "late\n"
    minion.log.wait("is given up: it is more than 3 h late")
    step_to(17000)
    # The step back has not lengthened the day: it ends 2000 s sooner by this clock.
    step_to(85400)
    assert runs.read_text() == "late\ndaily\n"
    minion.log.wait("The scheduled job late is not run again")


@pytest.mark.long
@pytest.mark.parametrize("kind", ["salt", "holdfast"])
def test_each_form_runs_as_on_salt_minion_although_python_wakes_too_late(shared_lab, master, kind):
    master.set_pillar({})
    minion = shared_lab.minion(kind=kind, release=master.release, toml=LEAVES_AT_ONCE, start=False)
    runs, slow, gate = minion.root / "runs", minion.root / "slow", Gate(minion)
    due, soon, past = in_utc(60), in_utc(50), in_utc(-3600)
    span = {"start": past, "end": in_utc(3600)}
    hourly = {"hours": 1, "run_on_start": False}
    running = {
        "once": {"once": due},
        "when": {"when": [past, due]},
        "splayed": {"when": soon, "splay": {"start": 10, "end": 10}},
        "in_range": {"when": due, "range": span, "after": past},
        "explicit": {**hourly, "run_explicit": [{"time": due, "time_fmt": STAMP}]},
        "at_start": {**hourly, "run_on_start": True},
    }
    resting = {
        "old": {"once": past},
        "off": {"when": due, "enabled": False},
        "skipped": {"when": due, "skip_during_range": span},
        "until": {"cron": "* * * * *", "until": past},
    }
    minion.config["schedule"] = {
        name: {"function": "cmd.shell", "args": [f"echo {name} >> {runs}"], **when}
        for name, when in {**running, **resting}.items()
    }
    wrapper = minion.root / "python"
    python = minion.toml["worker"]["python"]
    wrapper.write_text(f'#!/bin/sh\n[ ! -e {slow} ] || sleep 25\nexec {python} "$@"\n')
    wrapper.chmod(0o755)
    minion.toml["worker"]["python"] = str(wrapper)
    set_zone(minion, 0)
    runs.touch()
    minion.start()
    master.wait_start(minion)
    if kind == "holdfast":
        wait_no_python(minion)
        slow.touch()
    wait_until(lambda: len(runs.read_text().split()) >= len(running), "the jobs")
    assert kind == "salt" or time.time() > calendar.timegm(time.strptime(due, STAMP)) + 5
    slow.unlink(missing_ok=True)

    held = {"function": "cmd.shell", "job_args": [gate.command], "seconds": 3}
    assert master.call(minion, "schedule.add", "held", **held)["result"] is True
    wait_until(
        lambda: master.call(minion, "schedule.job_status", "held").get("_last_run"), "its first run"
    )
    gate.wait_reached()
    holds_for(lambda: gate.times_reached() == 1, "maxrunning", 10)
    assert kind == "salt" or minion.log.lines("held is skipped for as long as maxrunning")
    gate.open()
    wait_until(lambda: gate.times_reached() > 1, "its next run")
    assert sorted(runs.read_text().split()) == sorted(running)


def test_an_interval_outlasts_wakes_and_refreshes_and_salt_call_edits_the_schedule(
    shared_lab, master
):
    job = {"function": "test.true", "hours": 1, "run_on_start": True}
    master.set_pillar({"schedule": {"hourly": job}})
    minion = started_minion(shared_lab, master, toml=LEAVES_AT_ONCE)
    wait_scheduled(master, minion, "hourly")
    wait_no_python(minion)
    due = worker_status(minion)["next_scheduled"]
    assert due

    minion.salt_call("schedule.add", "daily", "function=test.true", "days=1", "run_on_start=False")
    assert "daily" in (minion.config_dir / "minion.d/_schedule.conf").read_text()
    refresh_pillar(master, minion)
    assert set(master.call(minion, "schedule.list", return_yaml=False)) == {"hourly", "daily"}
    wait_no_python(minion)
    assert worker_status(minion)["next_scheduled"] == due
    assert len(master.events.matching("salt/job/*/ret/*", where=lambda d: "schedule" in d)) == 1


def test_the_schedule_runs_while_no_master_answers_and_its_results_arrive_later(shared_lab, master):
    master.set_pillar({})
    minion = shared_lab.minion(release=master.release, start=False)
    ticks = minion.root / "ticks"
    command = f"echo x >> {ticks}; wc -l < {ticks}"
    minion.config["schedule"] = {"tick": {"function": "cmd.shell", "args": [command], "seconds": 3}}
    with shared_lab.blackhole(master, source=minion) as outage:
        minion.start()
        outage.wait_hit()
        wait_until(lambda: ticks.exists() and ticks.read_text().count("x") >= 2, "two runs")
    for tick in ("1", "2"):
        master.events.wait("salt/job/*/ret/*", where=lambda data, tick=tick: data["return"] == tick)


def test_a_job_that_salt_call_queues_is_run_while_no_python_is_resident(shared_lab, master):
    master.set_pillar({})
    minion = started_minion(shared_lab, master, toml=LEAVES_AT_ONCE)
    gate = Gate(minion)
    master.publish(minion, "state.single", "cmd.run", gate.command)
    gate.wait_reached()
    wait_until(lambda: worker_status(minion)["state"] == "idle", "the server to leave")

    made = minion.root / "made"
    master.write_files({"top.sls": "base: {'*': [make]}", "make.sls": f"{made}: file.touch"})
    minion.salt_call("state.highstate", "queue=True")
    assert not made.exists()
    gate.open()
    wait_until(made.exists, "the queued state")
