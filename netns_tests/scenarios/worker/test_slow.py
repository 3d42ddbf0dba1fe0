"""A worker that is slow is waited for. One that is stopped is replaced."""

import datetime

import pytest

from netns_tests.harness import wait_until
from netns_tests.harness.process import freeze_all

from .support import Gate, worker_status

HANG_TIMEOUT = 4


@pytest.fixture(scope="module")
def master(module_lab):
    return module_lab.master()


def minion_with_grain(lab, master, body):
    minion = lab.minion(release=master.release, start=False)
    grain = minion.root / "var/cache/salt/minion/extmods/grains/slow.py"
    grain.parent.mkdir(parents=True)
    lines = ["import subprocess, time", "def rack():", f"  {body(minion)}", "  return {'rack': 7}"]
    grain.write_text("\n".join(lines))
    return minion


def wait_past_hang_timeout(minion):
    def has_waited():
        status = worker_status(minion)
        waits = status.get("waiting_for") == "the grain slow.rack"
        return waits and status["waiting_seconds"] > HANG_TIMEOUT + 1

    wait_until(has_waited, "a long wait for the grain")


def test_a_slow_grain_is_waited_for_and_a_stopped_worker_is_not(shared_lab, master):
    minion = minion_with_grain(
        shared_lab, master, lambda minion: f"subprocess.run({Gate(minion).command!r}, shell=True)"
    )
    gate = Gate(minion)
    due = datetime.datetime.now().replace(microsecond=0) + datetime.timedelta(seconds=5)
    minion.config["schedule"] = {"alarm": {"function": "test.true", "once": due.isoformat()}}
    minion.toml["worker"].update(hang_timeout=HANG_TIMEOUT, idle_time=3600)
    minion.start()
    wait_past_hang_timeout(minion)
    assert " for the grain slow.rack" in minion.holdfast("status", check=False).stdout
    wait_until(lambda: datetime.datetime.now() - due > datetime.timedelta(seconds=2), "its time")
    gate.open()
    master.events.wait(f"salt/job/*/ret/{minion}", where=lambda data: "schedule" in data)
    assert master.call(minion, "config.get", "rack") == 7
    assert worker_status(minion)["failures"] == 0

    freeze_all([worker_status(minion)["pid"]])
    assert master.call(minion, "test.version") == master.release
    assert f"hung for {HANG_TIMEOUT} s" in worker_status(minion)["last_failure"]
    assert len(master.events.matching("salt/job/*/ret/*", where=lambda d: "schedule" in d)) == 1


@pytest.mark.long
def test_a_grain_of_two_minutes_works_at_the_start_and_in_a_refresh(shared_lab, master):
    minion = minion_with_grain(shared_lab, master, lambda _minion: "time.sleep(125)")
    minion.start()
    for _turn in ("start", "refresh"):
        wait_until(
            lambda: (worker_status(minion).get("waiting_seconds") or 0) > 120, "the grain", 300
        )
        assert master.call(minion, "config.get", "rack") == 7
        assert worker_status(minion)["failures"] == 0
        assert master.call(minion, "saltutil.refresh_modules") is True
    assert minion.log.lines("Python has waited 30 s for the grain slow.rack")
