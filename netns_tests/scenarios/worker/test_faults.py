"""The daemon, the worker or Salt itself is killed, stuck, missing or replaced."""

import json
import os
import re
import signal
import time
from pathlib import Path

import pytest

from netns_tests.harness import holdfast_binary, wait_until
from netns_tests.harness.process import freeze_all

from .support import (
    Gate,
    assert_succeeded,
    gated_files,
    private_salt,
    started_minion,
    unmasked,
    worker_status,
)


@pytest.fixture(scope="module")
def master(module_lab):
    return module_lab.master(pillar={"stage": "one"})


def test_a_running_and_a_queued_state_outlive_the_daemon(shared_lab, master):
    minion = started_minion(shared_lab, master)
    gate = Gate(minion)
    master.write_files(gated_files(minion, gate))
    running = master.publish(minion, "state.apply", "gated")
    gate.wait_reached()
    second = Gate(minion, "second")
    second.open()
    queue = {"kwarg": {"queue": True}}
    queued = master.publish(minion, "state.single", "cmd.run", second.command, **queue)
    wait_until(lambda: list(minion.root.glob(f"**/queued_*_{queued}.p")), "the job to be parked")

    minion.kill()
    gate.open()
    minion.start()
    assert_succeeded(master.wait_return(running, minion)["return"], count=2)
    assert_succeeded(master.wait_return(queued, minion)["return"], count=1)
    assert (gate.times_reached(), second.times_reached()) == (1, 1)


def test_a_crashed_worker_costs_no_job(shared_lab, master):
    minion = started_minion(shared_lab, master)
    gate = Gate(minion)
    survivor = master.publish(minion, "state.single", "cmd.run", gate.command)
    gate.wait_reached()
    os.kill(worker_status(minion)["pid"], signal.SIGKILL)
    wait_until(lambda: worker_status(minion)["failures"] == 1, "the crash to be seen")
    assert worker_status(minion)["last_failure"] == "the Python worker was killed by signal 9"
    gate.open()
    assert_succeeded(master.wait_return(survivor, minion)["return"])
    assert unmasked(master, minion, "stage") == "one"

    freeze_all([worker_status(minion)["pid"]])
    stuck = master.publish(minion, "test.version")
    assert master.call(minion, "cmd.run", "echo native") == "native"
    os.kill(worker_status(minion)["pid"], signal.SIGKILL)
    assert master.wait_return(stuck, minion)["return"] == master.release
    assert worker_status(minion)["failures"] == 2


@pytest.mark.parametrize(
    ("python", "state", "words"),
    [
        (False, "disabled", "turned off"),
        ("/nonexistent/python", "missing", "/nonexistent/python is not an executable file"),
        ("/usr/bin/python3", "failed", "cannot import Salt"),
    ],
)
def test_without_salt_native_functions_work_and_others_say_why_not(
    shared_lab, master, python, state, words
):
    minion = started_minion(shared_lab, master, toml={"worker": {"python": python}})
    assert master.call(minion, "cmd.run", "echo native") == "native"
    failed = master.job(minion, "test.version")
    assert failed["success"] is False
    assert words in failed["return"]
    wait_until(lambda: worker_status(minion)["state"] == state, f"the state {state}")
    assert words in worker_status(minion)["problem"]
    assert re.search(f"^worker .*{state}", minion.holdfast("doctor").stdout, re.MULTILINE)


def test_a_worker_stuck_in_a_grain_is_killed_and_salt_returns_once_it_is_mended(shared_lab, master):
    minion = shared_lab.minion(release=master.release, start=False)
    grain = minion.root / "var/cache/salt/minion/extmods/grains/stuck.py"
    grain.parent.mkdir(parents=True)
    grain.write_text("import time\n\ndef stuck():\n    time.sleep(3600)\n")
    minion.toml["worker"]["start_timeout"] = 3
    minion.start()
    master.wait_start(minion)
    assert master.call(minion, "cmd.run", "echo native") == "native"
    assert "did not start within" in master.call(minion, "test.version")

    grain.unlink()
    del minion.toml["worker"]["start_timeout"]
    minion.write_config()
    minion.holdfast("reload")
    wait_until(lambda: master.call(minion, "test.version") == master.release, "Salt to answer")
    assert unmasked(master, minion, "stage") == "one"


def test_salt_is_upgraded_from_inside_a_state(shared_lab, master):
    minion = shared_lab.minion(release=master.release, start=False)
    package = private_salt(minion)
    minion.start()
    master.wait_start(minion)
    newer = "3009.0"
    upgrade = f"printf {newer} > {package}/_version.txt"

    assert_succeeded(master.call(minion, "state.single", "cmd.run", upgrade))
    assert master.call(minion, "test.version") == newer
    assert master.call(minion, "grains.get", "saltversion") == newer
    assert unmasked(master, minion, "stage") == "one"
    status = worker_status(minion)
    assert (status["salt_version"], status["failures"]) == (newer, 0)
    assert "not a release that holdfast knows" in status["warning"]


def test_holdfast_is_upgraded_from_inside_a_state(shared_lab, master):
    minion = shared_lab.minion(release=master.release, start=False)
    built, programs = Path(holdfast_binary()).parent, minion.root / "bin"
    install = f"rm -rf {programs}; mkdir {programs}; cd {built}"
    install += f"; cp -rL holdfast holdfast-salt-job worker {programs}"
    minion.host.run("sh", "-ec", install)
    command = [programs / "holdfast", *minion.command()[1:]]
    old = minion.host.spawn(*command, log=minion.id)
    master.wait_start(minion)

    fetched = minion.root / "fetched"
    states = {
        "upgrade": {"cmd.run": [{"name": f"{install}; kill {old.pid}"}]},
        str(fetched): {"file.managed": [{"source": "salt://motd"}, {"require": ["upgrade"]}]},
    }
    master.write_files({"upgrade.sls": "#!yaml\n" + json.dumps(states), "motd": "after\n"})
    jid = master.publish(minion, "state.apply", "upgrade")
    assert old.wait() == 0
    minion.host.spawn(*command, log=minion.id)
    assert_succeeded(master.wait_return(jid, minion)["return"], count=2)
    assert fetched.read_text() == "after\n"
    assert master.call(minion, "test.version") == master.release


def test_a_blackout_outlasts_a_restart_while_the_master_is_away(shared_lab, master):
    master.set_pillar({"minion_blackout": True})
    try:
        minion = started_minion(shared_lab, master)
    finally:
        master.set_pillar({"stage": "one"})
    minion.stop()
    touched = minion.root / "touched"
    job = {"function": "file.touch", "args": [str(touched)], "hours": 1, "run_on_start": True}
    minion.config["schedule"] = {"touch": job}
    with shared_lab.blackhole(master, source=minion) as outage:
        minion.start()
        outage.wait_hit()
        minion.log.wait("Minion in blackout mode")
    assert not touched.exists()


def test_a_reload_replaces_the_worker_only_for_a_change(shared_lab, master):
    def starts_after_a_reload():
        minion.write_config()
        minion.holdfast("reload")
        assert master.call(minion, "test.version") == master.release
        return worker_status(minion)["starts"]

    minion = started_minion(shared_lab, master, toml={"worker": {"idle_time": 3600}})
    assert master.call(minion, "test.version") == master.release
    first = worker_status(minion)["starts"]
    minion.toml["hooks"] = {"timeout": 5}
    assert starts_after_a_reload() == first

    (minion.config_dir / "grains").write_text("rack: 7\n")
    assert starts_after_a_reload() == first + 1
    assert master.call(minion, "grains.get", "rack") == 7


def test_a_new_worker_waits_for_a_daemon_that_is_slow_to_hand_it_the_job(shared_lab, master):
    minion = started_minion(shared_lab, master, toml={"worker": {"idle_time": 1}})
    wait_until(lambda: worker_status(minion)["state"] == "idle", "the worker to leave")
    first = worker_status(minion)["starts"]
    jid = master.publish(minion, "test.version")
    wait_until(lambda: worker_status(minion)["starts"] > first, "a new worker")
    freeze_all([minion.process.pid])
    time.sleep(3)  # for its start, and its first look at whether it is idle
    minion.process.signal(signal.SIGCONT)
    assert master.wait_return(jid, minion)["return"] == master.release
    assert worker_status(minion)["starts"] == first + 1
