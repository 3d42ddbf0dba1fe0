"""What an operator does to a machine, for the tests that boot one."""

import json

from netns_tests.harness import salt_program

from .container import ID, VERSION

CONFIG = "/etc/salt/holdfast.toml"
KEY = "/etc/salt/pki/minion/minion.pem"

INSTALL_DEB = "dpkg --install /dist/holdfast_*.deb"
# rpm's database is empty on Debian. test_the_rpm_names_every_library checks what --nodeps skips.
RPM_FILE = f"/dist/holdfast-{VERSION}-1.$(uname -m).rpm"
INSTALL_RPM = f"rpm --install --nodeps {RPM_FILE} && systemctl start holdfast"

INSTALL_RELEASED_DEB = "dpkg --install /released/holdfast_*.deb"

PACKAGED_UNIT = "/lib/systemd/system/salt-minion.service"
LOCAL_UNIT = "/etc/systemd/system/salt-minion.service"
HELLO = f"holdfast/minion/{ID}/hello"
SALT_RUNS = {"salt-minion": ["active", "enabled"], "holdfast": ["inactive", "disabled"]}


def configure(machine, master):
    machine.path("/etc/salt").mkdir(exist_ok=True)
    settings = {"id": ID, "master": master.address, "acceptance_wait_time": 1, "log_level": "info"}
    machine.path("/etc/salt/minion").write_text(json.dumps(settings))


def join(machine, master, install):
    configure(machine, master)
    machine.run(install)
    assert machine.unit("ActiveState") == "active", "it must be ready before it is accepted"
    master.wait_key(ID, "pending")
    master.accept_key(ID)
    master.wait_ping(ID)


def use_salt(machine):
    with machine.path(CONFIG).open("a") as config:
        config.write(f'[worker]\npython = "{salt_program("python")}"\n')
    machine.run("systemctl restart holdfast")


def make_newer_deb(machine, change=":"):
    """Gives the command that installs it. `change` runs among the package's files."""
    machine.run(
        "rm -rf /var/tmp/newer; dpkg-deb --raw-extract /dist/holdfast_*.deb /var/tmp/newer\n"
        f"cd /var/tmp/newer; sed -i 's/^Version: .*/&+1/' DEBIAN/control\n{change}\n"
        "dpkg-deb -Znone --build . ../newer.deb"
    )
    return "dpkg --force-confold --install /var/tmp/newer.deb"


def start_with_salt(machine, master, unit=PACKAGED_UNIT, install=INSTALL_DEB):
    settings = {"id": ID, "master": master.address, "acceptance_wait_time": 1}
    settings.update(enable_fqdns_grains=False, enable_gpu_grains=False)
    machine.path("/etc/salt").mkdir()
    machine.path("/etc/salt/minion").write_text(json.dumps(settings))
    machine.run(f"ln -s {salt_program('salt-call')} /usr/bin/salt-call")
    machine.path(unit).write_text(
        f"[Service]\nExecStart={salt_program('salt-minion')}\nKillMode=mixed\n"
        "[Install]\nWantedBy=multi-user.target\n"
    )
    machine.run(f"systemctl enable --now salt-minion && {install}")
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
