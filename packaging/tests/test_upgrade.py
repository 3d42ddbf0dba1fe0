"""Upgrades that undo themselves, and a machine on which no holdfast works."""

import pytest

from netns_tests.harness import DEADLINE, holds_for, wait_until

from .container import ID, VERSION
from .steps import (
    CONFIG,
    INSTALL_DEB,
    INSTALL_RELEASED_DEB,
    RPM_FILE,
    SALT_RUNS,
    adopt,
    answering,
    configure,
    join,
    make_newer_deb,
    services,
    start_with_salt,
    use_salt,
)

RELEASED = "0.1.0"
TRIAL = f"holdfast/minion/{ID}/trial"
# The first release does not tell its [trial] timeout, so a trial from it takes 120 s.
LONG = 120 + 2 * DEADLINE
TIMEOUT = 30

PROGRAM = "usr/bin/holdfast"
RUNNER = "usr/libexec/holdfast/holdfast-salt-job"
USER_CONFIG = "/etc/salt/minion.d/user.conf"
WATCHER = "usr/libexec/holdfast/holdfast-upgrade-watcher"
UNIT = "lib/systemd/system/holdfast.service"
CANNOT_CONNECT = f"sed -i 's/^Type=notify/&\\nRestrictAddressFamilies=AF_UNIX/' {UNIT}"


def replace(path, script):
    return f"rm {path}; printf '#!/bin/sh\\n{script}\\n' > {path}; chmod +x {path}"


def crash(path):
    return replace(path, "kill -SEGV $$")


def join_with_a_short_timeout(machine, master):
    join(machine, master, INSTALL_DEB)
    with machine.path(CONFIG).open("a") as config:
        config.write(f"[trial]\ntimeout = {TIMEOUT}\n")
    machine.run("systemctl reload holdfast")


def verdict(master, since=0, timeout=LONG):
    trial = master.events.wait(TRIAL, since, timeout=timeout).data["data"]
    assert trial["id"] == ID
    return trial["state"], trial["comment"]


def runs_previous(machine):
    program = machine.run(f"readlink /proc/{machine.unit('MainPID')}/exe").stdout
    return program.startswith("/usr/lib/holdfast/previous/")


def test_a_sound_upgrade_of_the_first_release_is_kept(machine, master):
    start_with_salt(machine, master, install=INSTALL_RELEASED_DEB)
    assert adopt(machine)[:2] == (0, "adopted")
    assert master.call(ID, "cmd.run", f"{INSTALL_DEB} && echo upgraded").endswith("upgraded")
    wait_until(lambda: machine.status().get("trials"), "the trial in the status")
    assert verdict(master) == ("kept", "Kept: a master answered a new connection")
    status = machine.status()
    assert (status["version"], status["trials"][0]["state"]) == (VERSION, "kept")
    assert machine.run("dpkg --verify holdfast").stdout.count("/usr/bin") == 0

    # The stand-in is now this version's.
    machine.run("systemctl stop salt-minion")
    assert machine.unit("ActiveState") == "inactive"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (crash(PROGRAM), "the new version keeps crashing"),
        (f"{crash(PROGRAM)}; {crash(WATCHER)}", "could not be held"),
        (replace(PROGRAM, "exec sleep infinity"), "the new version has not started"),
    ],
    ids=["crashes", "nothing_runs", "hangs"],
)
def test_the_first_release_comes_back(machine, master, fault, cause):
    join(machine, master, INSTALL_RELEASED_DEB)
    use_salt(machine)
    master.wait_ping(ID)
    jid = master.publish(ID, "cmd.run", f"{make_newer_deb(machine, fault)}; echo returned")
    state, comment = verdict(master)
    assert (state, cause in comment) == ("undone", True), comment
    assert master.wait_return(jid, ID)["return"].endswith("returned")
    assert machine.status()["version"] == RELEASED
    assert master.call(ID, "test.arg", 1)["args"] == [1]

    machine.power_cut()
    master.wait_ping(ID)
    assert machine.status()["version"] == RELEASED


def test_the_first_release_delivers_what_one_that_cannot_connect_has_stored(machine, master):
    join(machine, master, INSTALL_RELEASED_DEB)
    machine.run(make_newer_deb(machine, CANNOT_CONNECT))
    status = machine.status()
    assert (status["version"], status["connected"]) == (VERSION, False)
    machine.run("holdfast event stored/by/the/new")
    state, comment = verdict(master)
    assert (state, "the previous version can use" in comment) == ("undone", True), comment
    master.events.wait("stored/by/the/new")
    assert machine.status()["spool"]["set_aside"] == []
    assert machine.run("holdfast history --json").returncode == 0

    mark = master.events.mark()
    machine.run(make_newer_deb(machine))
    assert verdict(master, mark)[0] == "kept"
    assert machine.status()["version"] == VERSION


def test_the_rpm_of_the_first_release_comes_back(machine, master):
    released = f"/released/holdfast-{RELEASED}-1.$(uname -m).rpm"
    join(machine, master, f"rpm --install --nodeps {released} && systemctl start holdfast")
    machine.run(f"rpm --upgrade --nodeps {RPM_FILE}")
    assert machine.status()["version"] == VERSION
    machine.run(f"{crash(f'/{PROGRAM}')}; kill -SEGV {machine.unit('MainPID')}")
    assert verdict(master) == ("undone", "Undone: the new version keeps crashing")
    assert machine.status()["version"] == RELEASED

    machine.run("rpm --erase holdfast")
    assert machine.run("find /usr /var/lib -name 'holdfast*'").stdout == "/var/lib/holdfast\n"


def test_a_master_that_is_merely_down_undoes_nothing(machine, master, shared_lab):
    join_with_a_short_timeout(machine, master)
    with shared_lab.refuse(master, source=machine.host):
        machine.run(make_newer_deb(machine))
        wait_until(lambda: "no master either" in str(machine.status()), "the doctor's word")
        holds_for(lambda: not runs_previous(machine), "the new version runs on", 1.5 * TIMEOUT)
    assert verdict(master)[0] == "kept"


def test_the_trial_outlasts_a_power_cut_a_stop_and_a_second_upgrade(machine, master):
    join_with_a_short_timeout(machine, master)
    install = make_newer_deb(machine, f"{CANNOT_CONNECT}; {crash(WATCHER)}")
    machine.run(install)
    wait_until(lambda: machine.status().get("trials"), "the trial")
    machine.run("systemctl stop holdfast")
    machine.journal.wait("The trial begins anew")
    assert machine.unit("ActiveState") == "inactive"
    machine.run(f"{install}; systemctl start holdfast")
    wait_until(lambda: machine.status().get("trials"), "the second trial")
    machine.power_cut()
    state, comment = verdict(master)
    assert (state, "the previous version can use" in comment) == ("undone", True), comment
    assert runs_previous(machine)
    assert f"the upgrade from holdfast {VERSION}: Undone" in machine.run("holdfast status").stdout


def test_an_upgrade_does_not_begin_if_the_previous_version_cannot_be_kept(machine, master):
    join(machine, master, INSTALL_DEB)
    machine.run("mkdir /usr/lib/holdfast; mount -t tmpfs -o size=64k tmpfs /usr/lib/holdfast")
    refused = machine.run(make_newer_deb(machine), check=False)
    assert (refused.returncode, "No space left" in refused.stderr) == (1, True)
    assert machine.run("dpkg-query -Wf '${Version}' holdfast").stdout == VERSION
    master.wait_ping(ID)


def test_a_version_that_fails_after_its_trial_gives_way(machine, master):
    join_with_a_short_timeout(machine, master)
    machine.run(make_newer_deb(machine))
    assert verdict(master)[0] == "kept"
    mark = master.events.mark()
    machine.run(f"{crash(f'/{PROGRAM}')}; kill -SEGV {machine.unit('MainPID')}")
    assert verdict(master, mark) == ("undone", "Undone: the new version keeps failing")
    assert runs_previous(machine)


def test_with_no_working_holdfast_salt_minion_comes_back(machine, master):
    start_with_salt(machine, master)
    assert adopt(machine)[:2] == (0, "adopted")
    master.publish(ID, "cmd.run", f"{crash(f'/{PROGRAM}')}; systemctl restart salt-minion")
    wait_until(lambda: int(machine.unit("NRestarts")) > 1, "a crash loop")
    wait_until(lambda: services(machine) == SALT_RUNS, "salt-minion", LONG)
    assert answering(master) == "salt-minion"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (f"sed -i /^ExecStart=/d {UNIT}", "cannot load"),
        (f"sed -i 's,^After=,ConditionPathExists=/none\\n&,' {UNIT}", "does not start"),
        ("echo 'def (' >> usr/share/holdfast/worker/holdfast_worker/__init__.py", "Python"),
        (crash(RUNNER), "job runner"),
    ],
    ids=["unit", "condition", "worker", "runner"],
)
def test_a_broken_part_undoes_the_upgrade(machine, master, fault, cause):
    join_with_a_short_timeout(machine, master)
    use_salt(machine)
    master.wait_ping(ID)
    assert master.call(ID, "test.arg", 1)["args"] == [1]
    machine.run(make_newer_deb(machine, fault))
    state, comment = verdict(master, timeout=TIMEOUT + DEADLINE)
    assert (state, cause in comment) == ("undone", True), comment
    assert runs_previous(machine)
    assert master.call(ID, "test.arg", 1)["args"] == [1]


def test_a_full_disk_hinders_neither_the_undo_nor_its_report(machine, master):
    join_with_a_short_timeout(machine, master)
    disks = "/var/lib/holdfast-upgrade /usr/lib/systemd/system"
    machine.run(
        f"for disk in {disks}; do mkdir -p $disk /mnt$disk\n"
        "mount -t tmpfs -o size=4m,mode=755 tmpfs /mnt$disk\n"
        "cp -a $disk/. /mnt$disk; mount --bind /mnt$disk $disk; done"
    )
    machine.run(make_newer_deb(machine, CANNOT_CONNECT))
    wait_until(lambda: machine.status().get("trials"), "the trial")
    filled = machine.run(f"for disk in {disks}; do cat /dev/zero > $disk/full || true; done")
    assert filled.stderr.count("No space left") == 2
    assert verdict(master, timeout=TIMEOUT + DEADLINE)[0] == "undone"
    assert runs_previous(machine)
    assert not any(trial["open"] for trial in machine.status()["trials"])


def test_the_report_of_another_users_daemon_with_an_odd_id(machine, master):
    odd = 'we"b é%s'
    configure(machine, master)
    machine.path(USER_CONFIG).parent.mkdir()
    machine.path(USER_CONFIG).write_text(f"id: '{odd}'\nuser: salt\n")
    machine.run(f"useradd --system salt; {INSTALL_DEB}")
    master.wait_key(odd, "pending")
    master.accept_key(odd)
    wait_until(lambda: machine.status().get("connected"), "the connection")
    assert machine.run(f"ps -o user= {machine.unit('MainPID')}").stdout == "salt\n"
    machine.run(make_newer_deb(machine, crash(PROGRAM)))
    trial = master.events.wait("holdfast/minion/*/trial", timeout=LONG).data
    assert (trial["tag"], trial["data"]["id"]) == (f"holdfast/minion/{odd}/trial", odd)
    assert machine.status()["trials"][0]["state"] == trial["data"]["state"] == "undone"


def test_an_upgrade_beside_salt_minion_is_not_undone(machine, master):
    start_with_salt(machine, master)
    machine.run(make_newer_deb(machine))
    machine.journal.wait("The trial begins anew")
    assert not machine.path(f"/{PROGRAM}").is_symlink()
    assert answering(master) == "salt-minion"


def test_a_state_installs_a_broken_version_and_then_the_previous_fails_too(machine, master):
    start_with_salt(machine, master)
    machine.path(CONFIG).write_text(f"[trial]\ntimeout = {TIMEOUT}\n")
    assert adopt(machine)[:2] == (0, "adopted")
    make_newer_deb(machine, crash(PROGRAM))
    state = {"pkg": ["installed", {"sources": [{"holdfast": "/var/tmp/newer.deb"}]}]}
    jid = master.publish(ID, "state.high", {"holdfast": state})
    assert verdict(master, timeout=DEADLINE) == ("undone", "Undone: the new version keeps crashing")
    (result,) = master.wait_return(jid, ID)["return"].values()
    assert result["changes"] == {"holdfast": {"old": VERSION, "new": f"{VERSION}+1"}}
    assert services(machine)["salt-minion"][0] == "active"

    previous = "/usr/lib/holdfast/previous/bin/holdfast"
    machine.run(f"{crash(previous)}; kill -SEGV {machine.unit('MainPID')}")
    wait_until(lambda: services(machine) == SALT_RUNS, "salt-minion", LONG)
    assert answering(master) == "salt-minion"
