"""Both packages in a clean root, under a real systemd, with a real master."""

from netns_tests.harness import holds_for, wait_until

from .container import ID, VERSION
from .steps import (
    CONFIG,
    INSTALL_DEB,
    INSTALL_RPM,
    KEY,
    RPM_FILE,
    configure,
    join,
    make_newer_deb,
    use_salt,
)


def test_the_life_of_the_deb(machine, master):
    join(machine, master, INSTALL_DEB)
    assert machine.unit("UnitFileState") == "enabled"
    key = machine.path(KEY).read_text()
    use_salt(machine)
    master.wait_ping(ID)
    assert master.call(ID, "test.arg", 1)["args"] == [1]

    before = machine.unit("MainPID")
    install = make_newer_deb(machine, "echo '# a newer sample' >> etc/salt/holdfast.toml")
    upgrade = master.job(ID, "cmd.run", f"{install} && echo upgraded")
    assert upgrade["return"].endswith("upgraded")
    assert machine.run("dpkg-query -Wf '${Version}' holdfast").stdout == f"{VERSION}+1"
    assert machine.unit("MainPID") not in (before, "0")
    assert "\n[worker]" in machine.path(CONFIG).read_text()
    master.wait_ping(ID)

    machine.run("dpkg --remove holdfast")
    assert machine.unit("ActiveState") == "inactive"
    assert not machine.path("/usr/share/holdfast").exists()
    assert machine.run("ls -d /usr/lib/holdfast* /var/lib/holdfast* || true").stdout.split() == [
        "/var/lib/holdfast"
    ]
    machine.run("dpkg --purge holdfast")
    assert not machine.path("/var/lib/holdfast").exists()
    assert not machine.path(CONFIG).exists()
    assert machine.path(KEY).read_text() == key


def test_a_deadline_spares_the_service_that_its_job_started(machine, master):
    join(machine, master, INSTALL_DEB)
    command = "systemd-run --quiet --unit=started sleep 600; systemd-run --quiet --scope sleep 601"
    jid = master.publish(ID, "cmd.run", command, metadata={"holdfast": {"timeout": 10}})
    wait_until(
        lambda: machine.run("pgrep -fx '[a-z/]*sleep 601' || true").stdout, "the job to hang"
    )
    assert "deadline of 10 s" in master.wait_return(jid, ID)["return"]
    assert machine.run("pgrep -fx '[a-z/]*sleep 601' || true").stdout == ""
    assert machine.run("systemctl is-active started").stdout.strip() == "active"


def test_the_life_of_the_rpm(machine, master):
    join(machine, master, INSTALL_RPM)
    assert machine.unit("UnitFileState") == "enabled"
    assert master.call(ID, "cmd.run", "echo installed") == "installed"

    machine.run("rpm --erase holdfast")
    assert machine.unit("ActiveState") == "inactive"
    assert not machine.path(
        "/etc/systemd/system/multi-user.target.wants/holdfast.service"
    ).is_symlink()
    assert not machine.path("/usr/share/holdfast").exists()
    assert machine.path(KEY).exists()


def test_the_rpm_names_every_library(machine):
    needs = set(machine.run(f"rpm -qp --requires {RPM_FILE}").stdout.splitlines())
    libraries = {need for need in needs if ".so" in need}
    assert any(need.startswith("libuv.so") for need in libraries)
    offered = machine.run("find /usr/lib/*-linux-* -name '*.so*' | /usr/lib/rpm/elfdeps --provides")
    assert libraries <= set(offered.stdout.splitlines())


def test_it_stays_down_while_salt_minion_is_enabled(machine, master):
    configure(machine, master)
    machine.path("/etc/systemd/system/salt-minion.service").write_text(
        "[Service]\nExecStart=/bin/sleep infinity\n[Install]\nWantedBy=multi-user.target\n"
    )
    machine.run("systemctl enable --now salt-minion")
    machine.run(INSTALL_DEB)
    machine.journal.wait("not starting: salt-minion.service is enabled")
    holds_for(lambda: machine.unit("ActiveState") == "inactive", "holdfast stays down", 6)
    machine.run("systemctl is-active salt-minion")

    machine.run("systemctl disable --now salt-minion && systemctl start holdfast")
    assert machine.unit("ActiveState") == "active"


def test_the_unit(machine, master):
    join(machine, master, INSTALL_DEB)
    assert machine.run("systemd-analyze verify holdfast.service").stderr == ""
    wait_until(lambda: master.address in machine.unit("StatusText"), "the master in the status")

    pid = machine.unit("MainPID")
    machine.run("systemctl reload holdfast")
    machine.run(f"echo 'master_port = oops' > {CONFIG}")
    assert machine.run("systemctl reload holdfast", check=False).returncode != 0
    wait_until(
        lambda: "master_port" in machine.run("journalctl -u holdfast -p warning").stdout,
        "a priority",
    )
    assert machine.unit("MainPID") == pid
    machine.run(f": > {CONFIG}")

    wait = "touch /run/began; while [ ! -e /run/go ]; do sleep 0.1; done; echo survived"
    jid = master.publish(ID, "cmd.run", wait)
    wait_until(machine.path("/run/began").exists, "the job to begin")
    machine.run("systemctl stop holdfast && touch /run/go && systemctl start holdfast")
    assert master.wait_return(jid, ID)["return"] == "survived"


def test_the_watchdog_replaces_only_a_frozen_daemon(machine, master):
    machine.run("mkdir /etc/systemd/system/holdfast.service.d")
    machine.path("/etc/systemd/system/holdfast.service.d/quick.conf").write_text(
        "[Service]\nWatchdogSec=5\nRestartSec=0\nLimitCORE=0\n"
    )
    join(machine, master, INSTALL_DEB)
    holds_for(lambda: machine.unit("NRestarts") == "0", "the watchdog is fed", 12)
    machine.run("systemctl kill --kill-whom main --signal STOP holdfast")
    wait_until(lambda: machine.unit("NRestarts") == "1", "the watchdog")
    master.wait_ping(ID)


def test_the_log_is_rotated_beside_salts_own_rule(machine, master):
    join(machine, master, INSTALL_DEB)
    machine.path("/etc/logrotate.d/salt-common").write_text("/var/log/salt/minion {\n weekly\n}\n")
    machine.run("logrotate --force /etc/logrotate.conf")
    assert machine.path("/var/log/salt/minion.1").stat().st_size > 0
    machine.run("holdfast reload")
    log = machine.path("/var/log/salt/minion")
    wait_until(lambda: log.exists() and log.stat().st_size > 0, "a line in the new log")
