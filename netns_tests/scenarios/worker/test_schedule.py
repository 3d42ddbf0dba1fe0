"""No Python is resident while there is nothing to do, and yet everything happens on time."""

import datetime

import pytest

from netns_tests.harness import wait_until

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
    # Salt runs such a job only within loop_interval of its time, which a busy machine can miss.
    minion = started_minion(shared_lab, master, config={"loop_interval": 3}, toml=LEAVES_AT_ONCE)
    due = datetime.datetime.now().replace(microsecond=0) + datetime.timedelta(seconds=50)
    job = {"function": "test.echo", "job_args": ["on time"], "once": due.isoformat()}
    assert master.call(minion, "schedule.add", "alarm", **job)["result"] is True
    wait_no_python(minion)
    assert worker_status(minion)["next_scheduled"] == due.timestamp()
    assert wait_scheduled(master, minion, "alarm")["return"] == "on time"
    wait_no_python(minion)
    assert worker_status(minion)["next_scheduled"] is None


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
