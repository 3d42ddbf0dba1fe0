"""The portable deb on clean Debians, under their own systemd, with a real master."""

import json

import pytest

from netns_tests.harness import holds_for, wait_until

from ..container import ID, VERSION
from ..steps import CONFIG, INSTALL_RELEASED_DEB, KEY, configure, join
from .support import FIPS, SALT, apply_a_state, install

NAME = "salt.example.org"
TRIAL = f"holdfast/minion/{ID}/trial"
UNIT = "/lib/systemd/system/holdfast.service"
SYSTEMS = [(11, "amd64"), (12, "amd64"), (13, "amd64"), (12, "arm64")]


def set_options(machine, **options):
    machine.run("mkdir -p /etc/salt/minion.d")
    machine.path("/etc/salt/minion.d/test.conf").write_text(json.dumps(options))


def mapped_files(machine):
    return machine.path(f"/proc/{machine.unit('MainPID')}/maps").read_text()


@pytest.mark.parametrize(("release", "architecture"), SYSTEMS)
def test_from_install_to_removal(shared_lab, master, boot, release, architecture):
    dns, machine = shared_lab.dns(), boot(release)
    dns.set(NAME, master.address)
    machine.run(f"rm -f /etc/resolv.conf; echo nameserver {dns.address} > /etc/resolv.conf")
    set_options(machine, master=NAME)
    join(machine, master, install(architecture))
    assert ("aarch64" in mapped_files(machine)) == (architecture == "arm64")
    assert machine.run("systemd-analyze verify --man=no holdfast.service").stderr == ""
    assert master.call(ID, "cmd.run", "echo native") == "native"

    with machine.path(CONFIG).open("a") as config:
        config.write(f'[worker]\npython = "{SALT}/bin/python"\n')
    machine.run("systemctl restart holdfast")
    master.wait_ping(ID)
    expected = apply_a_state(master, ID, "/etc/note")
    assert machine.path("/etc/note").read_text() == expected

    pid, old = machine.unit("MainPID"), master.address
    dns.set(NAME, master.renumber())
    assert machine.host.knock(old, 4506) == "silent"
    machine.journal.wait(f"Master ip address changed from {old}")
    master.wait_ping(ID)
    assert machine.unit("MainPID") == pid

    machine.run("dpkg --purge holdfast")
    assert machine.unit("ActiveState") == "inactive"
    assert machine.run("systemctl is-active holdfast-logrotate.timer", check=False).returncode
    assert machine.run("find /usr /lib/ /var/lib /etc -xdev -name 'holdfast*'").stdout == ""
    assert machine.path(KEY).exists()


# The first release loads on no Debian before 12, and was built for amd64 alone.
@pytest.mark.parametrize(("release", "architecture"), SYSTEMS[1:])
def test_an_upgrade_from_the_first_release_is_kept(master, boot, release, architecture):
    machine = boot(release)
    machine.run(
        """for deb in /released/libraries/*.deb; do
          dpkg --status $(dpkg-deb --field $deb Package) >/dev/null 2>&1 || dpkg --unpack $deb
        done; dpkg --configure --pending"""
    )
    join(machine, master, INSTALL_RELEASED_DEB)
    assert machine.status()["version"] == "0.1.0"
    upgrade = master.call(ID, "cmd.run", f"{install(architecture)} && echo upgraded")
    assert upgrade.endswith("upgraded")
    assert master.events.wait(TRIAL, timeout=360).data["data"]["state"] == "kept"
    assert machine.status()["version"] == VERSION
    assert "libcrypto" not in mapped_files(machine)
    assert ("aarch64" in mapped_files(machine)) == (architecture == "arm64")
    master.wait_ping(ID)


def test_an_upgrade_is_kept_on_the_oldest_debian(master, boot):
    machine = boot(11)
    join(machine, master, install())
    assert master.call(ID, "cmd.run", f"{install()} && echo upgraded").endswith("upgraded")
    assert master.events.wait(TRIAL, timeout=360).data["data"]["state"] == "kept"


def test_a_systemd_without_conditions_keeps_it_from_running_beside_salt_minion(master, boot):
    """In the wrong section, the two settings are ignored just as systemd 239 ignores them."""
    machine = boot(11)
    join(machine, master, install())
    machine.run(f"sed -i -E 's/^(ExecCondition|OOMPolicy)=.*/[Unit]\\n&\\n[Service]/' {UNIT}")
    machine.run("systemctl daemon-reload && systemctl restart holdfast")
    assert machine.unit("ExecCondition") == ""
    master.wait_ping(ID)

    machine.path("/lib/systemd/system/salt-minion.service").write_text(
        "[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n"
    )
    machine.run("systemctl enable --now salt-minion")
    assert machine.run("systemctl restart holdfast", check=False).returncode != 0
    machine.journal.wait("not starting: salt-minion.service is enabled")
    wait_until(lambda: machine.unit("ActiveState") == "inactive", "the start to be called off")
    holds_for(lambda: machine.unit("ActiveState") == "inactive", "holdfast stays down", 6)

    machine.run("/usr/libexec/holdfast/switch to-holdfast")
    machine.run("systemctl is-active holdfast salt-minion")
    master.wait_ping(ID)


def test_an_old_logrotate_rotates_the_log_once(master, boot):
    machine = boot(11)
    join(machine, master, install())
    machine.run("systemctl is-active holdfast-logrotate.timer")
    machine.run("systemctl start holdfast-logrotate.service")
    rotated, salts_rule = map(machine.path, ("/var/log/salt/minion.1", "/etc/logrotate.d/salt"))

    salts_rule.write_text("/var/log/salt/minion {\n weekly\n missingok\n}\n")
    assert machine.run("logrotate /etc/logrotate.conf").stderr == ""
    machine.run("/usr/libexec/holdfast/rotate-log --force")
    assert not rotated.exists()

    salts_rule.unlink()
    machine.run("/usr/libexec/holdfast/rotate-log --force")
    assert rotated.stat().st_size > 0


def test_fips_mode_uses_the_systems_provider(shared_lab, boot):
    algorithms = {**FIPS, "publish_signing_algorithm": FIPS["signing_algorithm"]}
    master, machine = shared_lab.master(config=algorithms), boot(13)
    configure(machine, master)
    set_options(machine, **FIPS)
    machine.run("rm -f /etc/ssl/fipsmodule.cnf /usr/lib/ssl/fipsmodule.cnf")
    machine.run(f"{install()} && systemctl stop holdfast")
    refused = machine.run("holdfast check -q", check=False)
    assert refused.returncode == 1
    assert "fips.so does not start with no fipsmodule.cnf" in refused.stderr

    machine.run(
        "openssl fipsinstall -out /etc/ssl/fipsmodule.cnf -module /usr/lib/*/ossl-modules/fips.so"
    )
    machine.run("holdfast check -q")
    join(machine, master, "systemctl start holdfast")
    assert "/fips.so" in mapped_files(machine)
    assert master.call(ID, "cmd.run", "echo approved") == "approved"
    machine.run("holdfast doctor")

    set_options(machine, **{**FIPS, "fips_mode": False})
    assert "fips_mode: a change needs a restart" in machine.run("! holdfast reload").stderr


def test_fips_mode_is_refused_without_a_provider(master, boot):
    machine = boot(11)
    join(machine, master, install())
    set_options(machine, **FIPS)
    machine.run("! holdfast reload")
    master.wait_ping(ID)
    machine.run("systemctl stop holdfast")
    for command in ("check", "doctor", "run"):
        refused = machine.run(f"holdfast {command}", check=False)
        assert refused.returncode == 1
        assert "fips_mode: needs the system's FIPS provider" in refused.stderr
