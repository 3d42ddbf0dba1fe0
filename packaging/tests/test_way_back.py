"""Whatever is done to an adopted machine, it has one minion, and salt-minion can come back."""

import pytest

from netns_tests.harness import holds_for, wait_until

from .container import ID
from .steps import (
    INSTALL_DEB,
    INSTALL_RELEASED_DEB,
    LOCAL_UNIT,
    PACKAGED_UNIT,
    RPM_FILE,
    SALT_RUNS,
    adopt,
    answering,
    make_newer_deb,
    services,
    start_with_salt,
)

RPM = "rpm --upgrade --nodeps --force"


def test_a_job_removes_the_package_while_a_trial_is_open_and_another_job_runs(machine, master):
    start_with_salt(machine, master)
    assert adopt(machine)[:2] == (0, "adopted")
    machine.run(make_newer_deb(machine))
    wait_until(lambda: machine.status().get("trials"), "the trial")
    master.wait_ping(ID)
    master.publish(ID, "cmd.run", "touch /run/slow; sleep 3600")
    wait_until(machine.path("/run/slow").exists, "the slow job")
    master.publish(ID, "cmd.run", "systemd-run --scope dpkg --purge holdfast && touch /run/gone")
    wait_until(machine.path("/run/gone").exists, "the removal")
    assert services(machine)["salt-minion"] == SALT_RUNS["salt-minion"]
    assert answering(master) == "salt-minion"
    assert machine.run("find /usr /var/lib /etc/systemd -name 'holdfast*'").stdout == ""


@pytest.mark.parametrize(
    ("unit", "install", "downgrade"),
    [
        (PACKAGED_UNIT, INSTALL_DEB, INSTALL_RELEASED_DEB),
        (LOCAL_UNIT, f"{RPM} {RPM_FILE}", f"{RPM} /released/holdfast-*.$(uname -m).rpm"),
    ],
    ids=["deb", "rpm"],
)
def test_the_first_release_reverts_after_a_downgrade(machine, master, unit, install, downgrade):
    start_with_salt(machine, master, unit, install)
    assert adopt(machine)[:2] == (0, "adopted")
    machine.run(install)
    assert machine.path("/var/lib/holdfast-upgrade/pending").exists()
    machine.run(downgrade)
    assert answering(master) == "holdfast"
    assert adopt(machine, "--revert")[:2] == (0, "reverted")
    assert answering(master) == "salt-minion"
    assert machine.run("find /usr/lib /var/lib -maxdepth 1 -name 'holdfast*'").stdout == (
        "/var/lib/holdfast\n"
    )


def test_a_state_that_manages_salts_unit_changes_nothing_until_the_revert(machine, master):
    start_with_salt(machine, master, LOCAL_UNIT)
    assert adopt(machine)[:2] == (0, "adopted")
    managed = machine.path(f"{LOCAL_UNIT}.before-holdfast").read_text() + "# Managed by Salt\n"
    machine.path(LOCAL_UNIT).write_text(managed)
    pid = machine.unit("MainPID")
    machine.run("systemctl daemon-reload; systemctl enable salt-minion")
    machine.run("systemctl restart salt-minion")
    wait_until(lambda: machine.unit("MainPID") not in (pid, "0"), "the restart")
    assert answering(master) == "holdfast"
    assert machine.run("pgrep -f '[b]in/salt-minion'", check=False).stdout == ""

    machine.run("dpkg --remove holdfast")
    assert answering(master) == "salt-minion"
    assert machine.path(LOCAL_UNIT).read_text() == managed


def test_salts_drop_ins_do_not_act_through_the_stand_in(machine, master):
    start_with_salt(machine, master)
    machine.run(f"mkdir {LOCAL_UNIT}.d")
    machine.path(f"{LOCAL_UNIT}.d/override.conf").write_text(
        "[Service]\nRestartForceExitStatus=SIGPIPE\nRuntimeDirectory=mine\n"
    )
    assert adopt(machine)[:2] == (0, "adopted")
    assert services(machine)["salt-minion"][0] == "active"
    machine.run("touch /run/mine/file")
    assert master.call(ID, "cmd.retcode", "systemctl stop salt-minion") == 0
    assert machine.path("/run/mine/file").exists()

    # This deletes the stand-in, and holdfast must not start the real unit in its place.
    machine.run("systemctl revert salt-minion; systemctl stop salt-minion")
    machine.run("systemctl restart holdfast")
    holds_for(lambda: services(machine)["salt-minion"][0] == "inactive", "one minion", 2)
    machine.run("dpkg --remove holdfast")
    assert answering(master) == "salt-minion"


def test_restarts_in_quick_succession_end_with_both_active(machine, master):
    start_with_salt(machine, master)
    assert adopt(machine)[:2] == (0, "adopted")
    burst = (
        "for pause in 0 0.1 0.3; do for verb in restart reload try-restart restart stop start; do"
        " systemctl $verb salt-minion || true; sleep $pause; done; done; echo ended"
    )
    for run in (lambda: machine.run(burst).stdout, lambda: master.call(ID, "cmd.run", burst)):
        assert run().strip().endswith("ended")
        wait_until(lambda: not machine.run("systemctl list-jobs --no-legend").stdout, "systemd")
        wait_until(lambda: {state for state, _ in services(machine).values()} == {"active"}, "both")
        assert answering(master) == "holdfast"
