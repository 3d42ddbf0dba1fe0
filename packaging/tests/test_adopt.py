"""`holdfast adopt` under a real systemd, on a machine where the real salt-minion runs."""

from netns_tests.harness import salt_program, wait_until

from .container import ID
from .steps import (
    HELLO,
    KEY,
    LOCAL_UNIT,
    PACKAGED_UNIT,
    SALT_RUNS,
    adopt,
    answering,
    services,
    start_with_salt,
)

DROP_INS = "/etc/systemd/system/salt-minion.service.d"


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
    wait_for_the_switch(machine, "salt-minion is back, and connected")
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

    machine.run("systemctl disable salt-minion")
    machine.power_cut()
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


def test_a_revert_needs_salt_minion_to_connect(machine, master):
    start_with_salt(machine, master)
    machine.run(f"mkdir {DROP_INS}")
    machine.path(f"{DROP_INS}/local.conf").write_text("[Service]\nEnvironment=KEPT=yes\n")
    assert adopt(machine)[:2] == (0, "adopted")
    # Only holdfast reads the file that has the right port.
    machine.path("/etc/salt/holdfast.toml").write_text("master_port = 4506\n")
    machine.run("mkdir -p /etc/salt/minion.d; echo 'master_port: 4507' >/etc/salt/minion.d/x.conf")
    status, result, message = adopt(machine, "--revert --timeout 15")
    assert (status, result, "reached no master" in message) == (4, "rolled_back", True)
    assert answering(master) == "holdfast"
    assert master.call(ID, "cmd.run", "printenv KEPT") == "yes"

    status, result, message = adopt(machine, "--revert --force")
    assert (status, result, "not checked" in message) == (0, "reverted", True)
    assert services(machine) == SALT_RUNS


def test_a_revert_leaves_no_result_behind(machine, master, shared_lab):
    start_with_salt(machine, master)
    assert adopt(machine)[:2] == (0, "adopted")
    wait = "touch /run/began; until [ -e /run/go ]; do sleep 0.2; done; echo whole"
    jid = master.publish(ID, "cmd.run", wait)
    wait_until(machine.path("/run/began").exists, "the job")
    with shared_lab.refuse(master, source=machine.host):
        wait_until(lambda: not machine.status()["connected"], "the outage")
        machine.run("touch /run/go")
        wait_until(lambda: jid in machine.run("holdfast spool list").stdout, "the result")
        status, result, message = adopt(machine, "--revert --timeout 1")
        assert (status, result, "1 unsent results" in message) == (1, "refused", True)
    status, result, message = adopt(machine, "--revert")
    assert (status, message) == (0, "salt-minion is back, and connected")
    assert master.wait_return(jid, ID)["return"] == "whole"


def test_it_goes_back_when_the_first_job_is_dropped(machine, master):
    start_with_salt(machine, master)
    machine.path("/etc/salt/holdfast.toml").write_text("[link]\nmax_message_bytes = 65536\n")
    assert adopt(machine)[:2] == (0, "adopted")
    master.publish(ID, "test.echo", "x" * 70_000)
    watch = "journalctl -u holdfast-adopt-watch"
    wait_until(lambda: "salt-minion is back" in machine.run(watch).stdout, "the way back")
    assert services(machine) == SALT_RUNS
    assert answering(master) == "salt-minion"


def test_drop_ins_are_carried_over_or_named(machine, master):
    start_with_salt(machine, master)
    machine.run(f"mkdir {DROP_INS}")
    wrapper = machine.path(f"{DROP_INS}/wrapper.conf")
    wrapper.write_text("[Service]\nExecStop=/bin/echo secret\n")
    status, result, message = adopt(machine)
    assert (status, result) == (1, "refused")
    assert message.startswith(f"{DROP_INS}/wrapper.conf:2: ExecStop=")
    assert services(machine)["salt-minion"] == SALT_RUNS["salt-minion"]

    wrapper.unlink()
    machine.path(f"{DROP_INS}/local.conf").write_text(
        "[Service]\nType=simple\nRestart=always\nEnvironment=PROXY=secret\n"
        f"ExecStart=\nExecStart={salt_program('salt-minion')}\n"
        "ExecStartPre=/bin/sh -c 'echo ran >> /run/pre'\n"
    )
    machine.run(f"chmod 600 {DROP_INS}/local.conf")
    said = machine.run("holdfast adopt").stdout
    assert "local.conf: carried over: Environment, ExecStartPre" in said
    assert "secret" not in said
    assert answering(master) == "holdfast"
    assert master.call(ID, "cmd.run", "printenv PROXY") == "secret"
    assert machine.run("pgrep -f '[b]in/salt-minion' || cat /run/pre").stdout == "ran\n"
    assert services(machine)["salt-minion"] == ["active", "static"]
    carried = machine.path("/etc/systemd/system/holdfast.service.d/00-from-salt-minion.conf")
    assert carried.stat().st_mode & 0o077 == 0

    assert adopt(machine, "--revert")[:2] == (0, "reverted")
    assert answering(master) == "salt-minion"
    assert not carried.parent.exists()
    assert [file.name for file in machine.path(DROP_INS).iterdir()] == ["local.conf"]


def test_the_user_of_a_drop_in_is_kept(machine, master):
    start_with_salt(machine, master)
    machine.run(
        "useradd --system salt; systemctl stop salt-minion; echo 'user: salt' > /tmp/user.conf\n"
        "install -D /tmp/user.conf /etc/salt/minion.d/user.conf\n"
        "chown -R salt /etc/salt /var/cache/salt /var/log/salt /run/salt\n"
        f"mkdir {DROP_INS}; printf '[Service]\\nUser=salt\\n' > {DROP_INS}/user.conf\n"
        f"chmod o+x {' '.join(map(str, salt_program('python').parents[2:]))}"
    )
    assert adopt(machine)[:2] == (0, "adopted")
    assert master.call(ID, "cmd.run", "id -un") == "salt"
    assert machine.status()["spool"]["durable"]
    assert services(machine)["salt-minion"][0] == "active"
