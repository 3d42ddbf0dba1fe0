"""`holdfast adopt` under a real systemd, on a machine where the real salt-minion runs."""

import json

from netns_tests.harness import holds_for, salt_program, wait_until

from .container import ID

PACKAGED_UNIT = "/lib/systemd/system/salt-minion.service"
LOCAL_UNIT = "/etc/systemd/system/salt-minion.service"
KEY = "/etc/salt/pki/minion/minion.pem"
HELLO = f"holdfast/minion/{ID}/hello"
SALT_RUNS = {"salt-minion": ["active", "enabled"], "holdfast": ["inactive", "disabled"]}


def start_with_salt(machine, master, unit=PACKAGED_UNIT):
    settings = {"id": ID, "master": master.address, "acceptance_wait_time": 1}
    settings.update(enable_fqdns_grains=False, enable_gpu_grains=False)
    machine.path("/etc/salt").mkdir()
    machine.path("/etc/salt/minion").write_text(json.dumps(settings))
    machine.run(f"ln -s {salt_program('salt-call')} /usr/bin/salt-call")
    machine.path(unit).write_text(
        f"[Service]\nExecStart={salt_program('salt-minion')}\nKillMode=mixed\n"
        "[Install]\nWantedBy=multi-user.target\n"
    )
    machine.run("systemctl enable --now salt-minion && dpkg --install /dist/holdfast_*.deb")
    master.wait_key(ID, "pending")
    master.accept_key(ID)
    master.wait_start(ID)


def services(machine):
    ask = "systemctl is-active {0} || true; systemctl is-enabled {0}"
    return {name: machine.run(ask.format(name), check=False).stdout.split() for name in SALT_RUNS}


def adopt(machine, flags=""):
    done = machine.run(f"holdfast adopt --json {flags}", check=False)
    answer = json.loads(done.stdout)
    return done.returncode, answer["result"], answer["message"]


def answering(master):
    """The service whose job answers."""
    master.wait_ping(ID)
    cgroups = master.call(ID, "cmd.run", "cat /proc/self/cgroup")
    (name,) = [name for name in SALT_RUNS if f"/{name}.service" in cgroups]
    return name


def wait_for_the_switch(machine, outcome):
    wait_until(lambda: outcome in machine.run("journalctl -u holdfast-adopt").stdout, outcome)


def test_there_and_back_as_salt_jobs(machine, master):
    start_with_salt(machine, master)
    key = machine.path(KEY).read_text()
    slow = master.publish(ID, "cmd.run", "until [ -e /run/go ]; do sleep 0.2; done; echo whole")
    assert "once this job has returned" in master.call(ID, "cmd.run", "holdfast adopt")
    wait_for_the_switch(machine, "waiting for running jobs")
    machine.run("systemctl is-active salt-minion && touch /run/go")
    assert master.wait_return(slow, ID)["return"] == "whole"
    wait_for_the_switch(machine, "holdfast has taken over")
    assert answering(master) == "holdfast"
    assert master.key_states(ID) == {"accepted"}

    running = {"name": "salt-minion", "enable": True}
    (state,) = master.call(ID, "state.single", "service.running", **running).values()
    assert (state["result"], state["changes"]) == (True, {})
    mark, before = master.events.mark(), machine.unit("MainPID")
    assert master.call(ID, "service.restart", "salt-minion") is True
    master.events.wait(HELLO, mark)
    assert machine.unit("MainPID") != before
    mark, before = master.events.mark(), machine.unit("MainPID")
    assert (
        "Using systemctl to restart holdfast.service"
        in master.call(ID, "minion.restart")["comment"]
    )
    master.events.wait(HELLO, mark)
    assert machine.unit("MainPID") != before

    assert "once this job has returned" in master.call(ID, "cmd.run", "holdfast adopt --revert")
    wait_for_the_switch(machine, "salt-minion is back")
    assert answering(master) == "salt-minion"
    assert services(machine) == SALT_RUNS
    assert machine.path(KEY).read_text() == key


def test_from_a_shell_until_the_package_is_removed(machine, master):
    start_with_salt(machine, master, LOCAL_UNIT)
    unit = machine.path(LOCAL_UNIT).read_text()
    before = services(machine)
    assert adopt(machine, "--dry-run")[:2] == (0, "dry_run")
    assert adopt(machine, "--revert")[:2] == (0, "unchanged")
    assert services(machine) == before

    assert adopt(machine)[:2] == (0, "adopted")
    assert adopt(machine)[:2] == (0, "unchanged")
    assert machine.run("systemd-analyze verify salt-minion.service holdfast.service").stderr == ""
    master.events.wait(HELLO)

    # What Salt's own package does when it is removed must not cut the machine off.
    pid = machine.unit("MainPID")
    machine.run("systemctl stop salt-minion && systemctl disable salt-minion")
    holds_for(lambda: machine.unit("MainPID") == pid, "holdfast runs on", 2)
    assert len(master.events.matching(HELLO)) == 1, "the stand-in restarted it unasked"
    machine.run("systemctl stop holdfast && systemctl start multi-user.target")
    assert answering(master) == "holdfast"

    machine.run("dpkg --remove holdfast")
    assert answering(master) == "salt-minion"
    assert machine.path(LOCAL_UNIT).read_text() == unit


def test_a_failed_switch_is_undone_in_either_direction(machine, master, shared_lab):
    start_with_salt(machine, master)
    with shared_lab.refuse(master, source=machine.host):
        status, result, message = adopt(machine)
    assert (status, result, "no master can be used" in message) == (1, "refused", True)
    assert services(machine)["salt-minion"] == SALT_RUNS["salt-minion"]

    # The checks pass, but the service itself cannot reach the master.
    machine.run("mkdir -p /etc/systemd/system/holdfast.service.d")
    fault = machine.path("/etc/systemd/system/holdfast.service.d/fault.conf")
    fault.write_text("[Service]\nRestrictAddressFamilies=AF_UNIX\n")
    status, result, message = adopt(machine, "--timeout 3")
    assert (status, result, "no round trip" in message) == (4, "rolled_back", True)
    assert services(machine) == SALT_RUNS
    assert answering(master) == "salt-minion"

    fault.unlink()
    assert adopt(machine)[:2] == (0, "adopted")
    unit = machine.path(PACKAGED_UNIT)
    unit.write_text(unit.read_text().replace(str(salt_program("salt-minion")), "/bin/false"))
    assert adopt(machine, "--revert")[:2] == (4, "rolled_back")
    assert answering(master) == "holdfast"


def test_it_goes_back_when_the_first_job_is_dropped(machine, master):
    start_with_salt(machine, master)
    machine.path("/etc/salt/holdfast.toml").write_text("[link]\nmax_message_bytes = 65536\n")
    assert adopt(machine)[:2] == (0, "adopted")
    master.publish(ID, "test.echo", "x" * 70_000)
    watch = "journalctl -u holdfast-adopt-watch"
    wait_until(lambda: "salt-minion is back" in machine.run(watch).stdout, "the way back")
    assert services(machine) == SALT_RUNS
    assert answering(master) == "salt-minion"
