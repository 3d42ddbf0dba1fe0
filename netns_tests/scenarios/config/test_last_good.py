"""A config that is refused at a start leaves the last good one in force."""

import socket

import pytest

from netns_tests.harness import DEADLINE, DEFAULT_RELEASE, wait_until
from netns_tests.scenarios.operator.support import report

REREAD = """
import salt.config

def option(name):
    return salt.config.minion_config(__opts__["conf_file"])[name]
"""


def start_as_the_files_are(minion):
    return minion.host.spawn(*minion.command(), log=minion.id, env=minion.env)


def test_a_refused_start_runs_on_the_last_good_config_and_says_so_everywhere(lab):
    master = lab.master()
    host = lab.host("minion")
    modules = host.directory / "modules"
    modules.mkdir()
    (modules / "reread.py").write_text(REREAD)
    minion = lab.minion(
        release=DEFAULT_RELEASE,
        host=host,
        config={"grains": {"role": "first"}, "module_dirs": [str(modules)]},
        toml={"metrics": {"file": "/metrics.prom"}},
    )
    master.wait_start(minion)
    minion.config["grains"] = {"role": "web"}
    minion.write_config()
    minion.holdfast("reload")
    assert master.call(minion, "schedule.add", "tick", function="test.ping", hours=1)["result"]
    minion.stop()

    # A formula's work: root_dir is gone with the rest, and the drop-in is fine by itself.
    main = minion.config_dir / "minion"
    main.write_text("# managed\nmaster_finger: nonsense\n")
    (minion.config_dir / "minion.d/role.conf").write_text("grains: {role: db}")
    fault = f"{main}:2: master_finger: expected pairs of hex digits"
    assert fault in minion.holdfast("check", check=False).stderr

    mark = master.events.mark()
    minion.env["NOTIFY_SOCKET"] = str(minion.host.directory / "notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(minion.env["NOTIFY_SOCKET"])
        systemd.settimeout(DEADLINE)
        start_as_the_files_are(minion)
        assert any(fault in systemd.recv(4096).decode() for _ in range(10))
    master.wait_start(minion, since=mark)

    data = master.events.wait(f"holdfast/minion/{minion}/config_refused").data["data"]
    assert (data["at"], fault in data["errors"][0]) == ("start", True)
    assert minion.status()["config"]["refused_at"] == "start"
    for command in ("status", "doctor", "reload"):
        done = minion.holdfast(command, check=False)
        assert fault in done.stdout + done.stderr
        assert done.returncode == (command != "status")
    assert report(minion, "jobs")[0] == 0
    for path in ("var/log/salt/minion", "metrics.prom"):
        wait_until(lambda path=path: fault in (minion.root / path).read_text(), path)

    master.call(minion, "saltutil.refresh_grains")
    assert master.call(minion, "config.get", "role") == "web"
    assert master.call(minion, "reread.option", "grains") == {"role": "web"}
    assert "tick" in master.call(minion, "schedule.list")

    minion.write_config()
    minion.holdfast("reload")
    assert minion.status()["config"]["ok"]
    wait_until(lambda: master.call(minion, "config.get", "role") == "db", "the files' grain")

    # Python keeps what is in force when a file that it reads again is broken.
    (minion.config_dir / "minion.d/role.conf").write_text("grains: [")
    master.call(minion, "saltutil.refresh_grains")
    assert master.call(minion, "reread.option", "grains") == {"role": "db"}


def test_the_copy_is_roots_alone_and_follows_the_reloads_of_another_user(lab):
    master = lab.master()
    minion = lab.minion(config={"user": "nobody", "master": lab.unused_address()})
    wait_until(minion.status, "the daemon")
    minion.config["master"] = master.address
    minion.write_config()
    minion.holdfast("reload")
    minion.stop()
    copies = list(minion.state_dir.glob("last-good-config*"))
    assert minion.state_dir.owner() == "nobody"
    assert [(copy.owner(), copy.stat().st_mode & 0o777) for copy in copies] == [("root", 0o600)] * 2

    minion.config["master_port"] = "many"
    mark = master.events.mark()
    minion.start()
    master.wait_start(minion, since=mark)
    assert master.call(minion, "cmd.run", "id -un") == "nobody"
    minion.stop()

    # With a copy that the user could have written there is no start, however often it is tried.
    minion.host.run("chown", "nobody", *copies)
    for _ in range(3):
        assert (
            "could have been written by another user" in minion.holdfast("run", check=False).stderr
        )
    assert "Cannot start" in (minion.root / "var/log/salt/minion").read_text()
    minion.config["master_port"] = 4506
    minion.start()
    wait_until(minion.status, "the daemon")
    history = report(minion, "history")[1]
    (loop,) = (outage for outage in history["outages"] if outage["reason"] == "crash_loop")
    assert "master_port: expected a whole number" in loop["detail"]
    (totals,) = (row for row in history["masters"] if row["name"] == master.address)
    assert totals["outage_seconds"] >= loop["seconds"] > 0


def test_the_history_tells_of_starts_that_failed_for_a_deleted_account(lab):
    minion = lab.minion(config={"master_type": "disable"})
    wait_until(minion.status, "the daemon")
    minion.stop()
    minion.host.run("chown", "--recursive", "54321", minion.state_dir)
    assert minion.host.run("getent", "passwd", "54321", check=False).stdout == ""

    minion.config["user"] = "deleted"
    minion.write_config()
    for _ in range(3):
        assert minion.holdfast("run", check=False).returncode == 1
    del minion.config["user"]
    minion.start()
    wait_until(minion.status, "the daemon")
    outages = report(minion, "history")[1]["outages"]
    (loop,) = (outage for outage in outages if outage["reason"] == "crash_loop")
    assert "deleted" in loop["detail"]


@pytest.mark.parametrize("forgotten_by", ["another id", "reset"])
def test_a_copy_of_the_machine_does_not_run_on_the_originals_config(lab, forgotten_by):
    minion = lab.minion(config={"master_type": "disable"})
    wait_until(minion.status, "the daemon")
    minion.stop()
    assert (minion.state_dir / "last-good-config").stat().st_size > 0
    if forgotten_by == "reset":
        minion.holdfast("reset")
    else:
        minion.config["id"] = "clone"
    minion.config["master_port"] = "many"
    minion.write_config()
    done = minion.holdfast("run", check=False)
    assert (done.returncode, "master_port" in done.stderr) == (1, True)
    assert ("it is that of minion" in done.stderr) == (forgotten_by == "another id")
