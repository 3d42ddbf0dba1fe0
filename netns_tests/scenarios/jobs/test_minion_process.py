"""To Salt's modules, the minion's process is the daemon: never a worker or an earlier daemon."""

import shlex
from pathlib import Path

import pytest

from netns_tests.harness import DEFAULT_RELEASE, holdfast_binary, wait_until
from netns_tests.harness.process import process_stat
from netns_tests.scenarios.jobs.support import Gate, start_again, started
from netns_tests.scenarios.releases import CURRENT

PID_IN_JINJA = ("slsutil.renderer", None, "{{ grains['pid'] }}")


def ended(pid):
    return process_stat(pid)[:1] in ([], ["Z"])


@pytest.mark.parametrize("release", CURRENT)
def test_kill_ends_the_daemon_of_now_and_returns(shared_lab, master, release):
    config = {"grains_cache": True}
    minion = started(shared_lab, master, release=release, config=config)
    assert master.call(minion, "grains.get", "pid") == minion.pid

    # This run outlives the daemon that its grains name.
    gate = Gate(minion.root)
    steps = f"{{{{ salt['cmd.shell']({gate.then()!r}) }}}}"
    steps += "{{ [grains['pid'], salt['minion.kill']()] | json }}"
    outliving = master.publish(minion, "slsutil.renderer", None, steps)
    gate.wait_arrivals()
    first = minion.pid
    assert master.call(minion, "minion.kill") == {"killed": first, "retcode": 0}
    assert minion.process.wait() == 0

    assert (minion.root / "var/cache/salt/minion/grains.cache.p").exists()
    start_again(master, minion)
    second = minion.pid
    assert master.call(minion, "grains.get", "pid") == second
    assert master.call(minion, *PID_IN_JINJA) == second
    gate.open()
    assert minion.process.wait() == 0

    # With no Python, the grains are those that were stored.
    minion.toml["worker"]["python"] = False
    start_again(master, minion)
    returned = master.wait_return(outliving, minion)["return"]
    assert returned == [first, {"killed": second, "retcode": 0}]
    assert master.call(minion, "grains.item", "pid", "saltversion") == {
        "pid": minion.pid,
        "saltversion": release,
    }


def test_restart_starts_a_daemon_in_the_background_again(shared_lab, master):
    minion = shared_lab.minion(release=DEFAULT_RELEASE, start=False)
    relative = minion.config_dir.relative_to(minion.root)
    command = [str(holdfast_binary()), "run", "-dl", "quiet", "-c", str(relative)]
    minion.host.run("env", "-C", minion.root, *command)
    master.wait_start(minion)
    first = minion.status()["pid"]
    score = master.call(minion, "cmd.run", "cat /proc/self/oom_score_adj")
    # For the second daemon.
    witness = minion.root / "ran"
    script = f"touch {witness}; cd {minion.root}; {shlex.join(command)}"
    minion.config["minion_restart_command"] = ["sh", "-c", script]
    minion.write_config()

    report = master.call(minion, "minion.restart")
    assert (report["killed"], report["retcode"], ended(first)) == (first, 0, True)
    second = minion.status()["pid"]
    assert Path(f"/proc/{second}/cmdline").read_text().split("\0")[:-1] == command
    assert master.call(minion, "grains.get", "pid") == second != first
    assert master.call(minion, "cmd.run", "cat /proc/self/oom_score_adj") == score
    assert not witness.exists()

    report = master.call(minion, "minion.restart")
    assert (report["killed"], report["retcode"], witness.exists()) == (second, 0, True)
    third = minion.status()["pid"]
    assert master.call(minion, "minion.kill")["killed"] == third
    wait_until(lambda: ended(third), "the daemon to end")


@pytest.mark.long
def test_restart_leaves_a_daemon_in_the_foreground_to_its_supervisor(shared_lab, master):
    minion = started(shared_lab, master, release=DEFAULT_RELEASE, config={"grains": {"pid": 1}})
    assert master.call(minion, "grains.get", "pid") == 1
    minion.host.run("mkdir", "-p", "/run/systemd/system")
    assert "not a systemd service here" in master.call(minion, "minion.restart")
    report = master.call(minion, "minion.restart", systemd=False)
    assert (report["killed"], minion.process.wait()) == (minion.pid, 0)
    assert "Not running in daemon mode" in report["comment"][0]


@pytest.mark.long
def test_restart_asks_systemd_to_restart_the_daemons_own_unit_and_no_other(shared_lab, master):
    """With a pretended systemd. packaging/tests/test_adopt.py has the real one."""
    minion = shared_lab.minion(release=DEFAULT_RELEASE, start=False)
    asked, main_pid, groups = (minion.root / name for name in ("asked", "main_pid", "groups"))
    script = f'#!/bin/sh\necho "$*" >> {asked}\ncase $1 in show) cat {main_pid};; '
    script += "--version) echo systemd 252;; esac\n"
    for name in ("systemctl", "systemd-run"):
        (minion.root / name).write_text(script)
        (minion.root / name).chmod(0o755)
    minion.env["PATH"] = f"{minion.root}:/usr/bin:/bin"
    minion.host.run("mkdir", "-p", "/run/systemd/system")
    start_again(master, minion)
    groups.write_text("0::/system.slice/agent.service\n")
    minion.host.run("mount", "--bind", groups, f"/proc/{minion.pid}/cgroup")

    main_pid.write_text("MainPID=1\n")
    assert "not a systemd service here" in master.call(minion, "minion.restart")
    main_pid.write_text(f"MainPID={minion.pid}\n")
    report = master.call(minion, "minion.restart", schedule_retry=True, retry_delay=7)
    assert (report["retcode"], report["service_restart"]["result"]) == (0, True)
    retry, restart = (line for line in asked.read_text().splitlines() if "start" in line)
    assert retry == "--on-active=7 systemctl start agent.service"
    assert restart.endswith("--no-block restart agent.service")
