"""Status, history, hooks, metrics, systemd's notifications and the log file."""

import json
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import yaml

from netns_tests.harness import DEADLINE, REPOSITORY, holdfast_binary, wait_until
from netns_tests.harness.terminal import on_terminal

from .support import add_hook, report, wait_row

PROMTOOL = Path(sys.executable).with_name("promtool")
ALERTS = REPOSITORY / "docs/alerts.yml"
MANUAL = REPOSITORY / "docs/reference/status.md"
QUICK = {"master_alive_interval": 0.5, "acceptance_wait_time": 1}


def test_status_tells_no_daemon_from_no_master_from_connected(shared_lab, master):
    minion = shared_lab.minion(config=QUICK, accepted=False, start=False)
    assert minion.holdfast("status", check=False).returncode == 3

    minion.start()
    row = wait_row(minion, master.address, state="waiting", reason="key_pending")
    assert 0 <= row["next_attempt_seconds"] <= 1
    shown = minion.holdfast("status", check=False)
    assert shown.returncode == 1
    assert f"salt-key -a {minion}" in shown.stdout

    master.accept_key(minion)
    wait_row(minion, master.address, state="connected", address=master.address, port=4506)
    line = rf"(?m)^{master.address} +(connected|suspect) +{master.address}:4506 +zeromq +[\d.]+ ms "
    wait_until(lambda: re.search(line, minion.holdfast("status").stdout), "a round trip")

    (minion.config_dir / "minion.d").mkdir()
    (minion.config_dir / "minion.d/broken.conf").write_text("master: [")
    assert minion.status()["pid"] == minion.pid
    minion.kill()
    assert minion.holdfast("status", check=False).returncode == 3


def test_status_has_colour_only_on_a_terminal(shared_lab, master):
    minion = shared_lab.minion()
    wait_row(minion, master.address, state="connected")
    assert "\033" not in minion.holdfast("status").stdout
    command = [holdfast_binary(), "status", "-c", minion.config_dir]
    assert b"\033[1mMASTER" in on_terminal(command, {"TERM": "xterm"})


def test_watch_prints_each_change_and_outlasts_the_daemon(shared_lab, master):
    minion = shared_lab.minion(config=QUICK, start=False)
    command = [holdfast_binary(), "status", "--watch", "--json", "-c", minion.config_dir]
    watch = minion.host.spawn(*command, log="watch")
    watch.log.wait("not running")
    minion.start()
    line = watch.log.wait(r'"state": ?"connected"')
    assert json.loads(line)["masters"][0]["name"] == master.address
    minion.stop()
    watch.log.wait("not running", count=2)
    assert len(watch.log.lines("not running")) == 2


def test_hooks_and_history_tell_the_same_story_across_a_restart(shared_lab, master):
    minion = shared_lab.minion(
        config={**QUICK, "master": "salt"}, hosts={"salt": master.address}, start=False
    )
    notes = minion.host.log("notes")
    note = "echo $HOLDFAST_EVENT $HOLDFAST_MASTER $HOLDFAST_ADDRESS $HOLDFAST_REASON"
    for event in ("on_connect", "on_disconnect"):
        add_hook(minion, f"{event}/note", f"{note} >> {notes.path}")
    minion.toml["link"] = {"probe_timeout": 3}
    minion.start()
    notes.wait("^connect")
    with shared_lab.blackhole(master, source=minion) as fault:
        fault.wait_hit()
        notes.wait("^disconnect")
        assert report(minion, "history")[1]["outages"][-1]["ongoing"]
    notes.wait("^connect", count=2)
    assert minion.stop() == 0
    assert [line.replace(f" salt {master.address}", "") for line in notes.lines()] == [
        "connect startup",
        "disconnect silent",
        "connect reconnect",
        "disconnect shutdown",
    ]

    history = report(minion, "history")[1]
    (outage,) = history["outages"]
    assert (outage["master"], outage["reason"], outage["ended_by"]) == ("salt", "silent", "salt")
    assert outage["seconds"] >= 3
    assert history["masters"][0]["availability"] < 1
    assert re.search(r"\d s +salt +silent +salt", minion.holdfast("history").stdout)

    stored = (minion.state_dir / "history").read_bytes()
    minion.start()
    wait_until(lambda: (minion.state_dir / "history").read_bytes() != stored, "the start on disk")
    minion.kill()
    minion.start()
    wait_row(minion, "salt", state="connected")
    reasons = [outage["reason"] for outage in report(minion, "history")[1]["outages"]]
    assert reasons == ["silent", "shutdown", "crash"]


def test_bad_hooks_hold_up_no_job_and_no_stop(shared_lab, master):
    minion = shared_lab.minion(toml={"hooks": {"timeout": 3600}}, start=False)
    notes = minion.host.log("notes")
    add_hook(minion, "on_connect/1-fails", "echo out of cheese; exit 7")
    add_hook(minion, "on_connect/2-floods", "exec yes")
    add_hook(minion, "on_connect/3-open", f"echo forbidden >> {notes.path}", mode=0o757)
    add_hook(minion, "on_connect/4-hangs", f"echo hanging $$ >> {notes.path}; exec sleep 3600")
    minion.start()
    hung = int(notes.wait("hanging").split()[1])

    master.wait_start(minion)
    assert master.call(minion, "cmd.run", "echo alive") == "alive"
    assert hung in minion.host.pids()
    assert minion.log.lines("1-fails failed: exited with status 7; its last line: out of cheese")
    assert len(minion.log.lines("2-floods: y$")) == 100
    assert minion.log.lines("3-open is refused: .* writable by others")
    assert not notes.lines("forbidden")
    assert minion.status()["hooks"]["failures"] == 3
    assert minion.stop() == 0
    wait_until(lambda: hung not in minion.host.pids(), "the hook to be killed")


def test_metrics_pass_promtool_and_follow_the_connection(shared_lab, master):
    options = {"file": "/collector/holdfast.prom", "interval": 1}
    minion = shared_lab.minion(config={**QUICK, "umask": 77}, toml={"metrics": options})
    file = minion.root / "collector/holdfast.prom"

    def wait_sample(name, value):
        pattern = rf"(?m)^holdfast_{name}\{{.*\}} {value}$"
        wait_until(lambda: file.exists() and re.search(pattern, file.read_text()), pattern)
        subprocess.run([PROMTOOL, "check", "metrics"], input=file.read_bytes(), check=True)

    master.wait_ping(minion)
    wait_sample("master_connected", 1)
    wait_sample("master_clock_offset_seconds", r"-?[\d.e-]+")
    assert file.stat().st_mode & 0o777 == 0o644
    written = set(re.findall(r"(?m)^holdfast_\w+", file.read_text()))
    assert written <= set(re.findall(r"holdfast_\w+", MANUAL.read_text()))
    assert set(re.findall(r"holdfast_\w+", ALERTS.read_text())) <= written

    with shared_lab.refuse(master, source=minion) as fault:
        fault.wait_hit()
        wait_sample("master_connected", 0)
        wait_sample("master_disconnects_total", r"[1-9]\d*")
    minion.stop()
    wait_sample("up", 0)


def test_the_sample_alerts_fire_for_a_lost_group_but_not_for_a_standby(tmp_path):
    def series(minion, master, values):
        labels = f'minion="{minion}",group="g",master="{master}"'
        return {"series": f"holdfast_master_connected{{{labels}}}", "values": values}

    alert = {
        "exp_labels": {"minion": "lost", "group": "g", "severity": "critical"},
        "exp_annotations": {"summary": "lost has no master of g: run holdfast doctor"},
    }
    case = {
        "interval": "1m",
        "input_series": [
            series("well", "a", "0x10"),
            series("well", "b", "1x10"),
            series("lost", "a", "0x10"),
        ],
        "alert_rule_test": [
            {"eval_time": "9m", "alertname": "HoldfastGroupLost", "exp_alerts": [alert]}
        ],
    }
    plan = tmp_path / "plan.yml"
    plan.write_text(yaml.safe_dump({"rule_files": [str(ALERTS)], "tests": [case]}))
    subprocess.run([PROMTOOL, "check", "rules", ALERTS], check=True)
    subprocess.run([PROMTOOL, "test", "rules", plan], check=True)


def test_the_manual_names_every_field_of_the_json(shared_lab, master):
    minion = shared_lab.minion(config=QUICK, accepted=False)
    wait_row(minion, master.address, reason="key_pending")
    status, history = minion.status(), report(minion, "history")[1]
    objects = [status, history, status["masters"][0], history["masters"][0], history["outages"][0]]
    objects += [status[name] for name in ("hooks", "config", "log", "jobs", "spool")]
    documented = set(re.findall(r"`(\w+)`", MANUAL.read_text()))
    assert {field for one in objects for field in one} <= documented


def test_systemd_hears_ready_status_watchdog_reload_and_stop(shared_lab, master):
    minion = shared_lab.minion(config=QUICK, accepted=False, start=False)
    path = minion.host.directory / "notify"
    minion.env.update(NOTIFY_SOCKET=str(path), WATCHDOG_USEC="600000")
    add_hook(minion, "on_connect/env", "echo socket=[$NOTIFY_SOCKET]")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(path))
        systemd.settimeout(DEADLINE)

        def hear(wanted):
            assert any(wanted in systemd.recv(4096).decode().splitlines() for _ in range(600))

        minion.start()
        hear("READY=1")
        hear(f"STATUS=Not connected to {master.address} (key_pending)")
        master.accept_key(minion)
        hear(f"STATUS=Connected to {master.address}")
        hear("WATCHDOG=1")
        hear("WATCHDOG=1")
        minion.process.signal(signal.SIGHUP)
        hear("RELOADING=1")
        hear("READY=1")
        while not minion.log.lines(r"socket=\[\]"):
            hear("WATCHDOG=1")
        minion.process.signal(signal.SIGTERM)
        hear("STOPPING=1")
    assert minion.process.wait() == 0


def test_the_log_file_has_its_own_level_and_survives_logrotate(shared_lab, master):
    minion = shared_lab.minion(config={"log_level_logfile": "info"})
    file = minion.root / "var/log/salt/minion"
    wait_row(minion, master.address, state="connected")
    wait_until(lambda: "[INFO" in file.read_text(), "a line in the file")
    assert "[DEBUG" not in file.read_text()

    rules = minion.host.directory / "logrotate.conf"
    for method in ("nocreate", "create", "copytruncate"):
        rules.write_text(f"{file} {{\n rotate 1\n su root root\n {method}\n}}\n")
        rules.chmod(0o644)
        minion.host.run("logrotate", "--force", "--state", f"{rules}.state", rules)
        rotated = file.with_suffix(".1").read_text()
        minion.holdfast("reload")
        wait_until(lambda: file.exists() and "is reloaded" in file.read_text(), "the new file")
        assert file.read_text().count("the config is reloaded") == 1
        assert "\0" not in file.read_text()
        assert file.with_suffix(".1").read_text() == rotated != ""
