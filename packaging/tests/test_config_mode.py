"""holdfast.toml, which may be given a password, is not readable by all."""

import pytest

from .container import ID
from .steps import CONFIG, INSTALL_DEB, INSTALL_RELEASED_DEB, INSTALL_RPM, RPM_FILE, configure, join

RPM = "rpm --upgrade --nodeps"


def access(machine):
    return machine.run(f"stat -c '%a %G' {CONFIG}").stdout.strip()


@pytest.mark.parametrize(
    ("install", "group"), [(INSTALL_DEB, ""), (INSTALL_RPM, "adm")], ids=["deb", "rpm"]
)
def test_it_is_closed_but_to_the_units_user(machine, master, install, group):
    join(machine, master, install)
    assert access(machine) == "640 root"

    machine.run("mkdir /etc/systemd/system/holdfast.service.d")
    machine.path("/etc/systemd/system/holdfast.service.d/user.conf").write_text(
        f"[Service]\nUser=salt\nGroup={group}\nStateDirectory=holdfast\nRuntimeDirectory=holdfast\n"
    )
    machine.run(
        "useradd --system salt; systemctl stop holdfast\n"
        "chown -R salt /etc/salt/pki /var/cache/salt /var/log/salt\n"
        "systemctl daemon-reload; systemctl start holdfast; systemctl reload holdfast"
    )
    master.wait_ping(ID)
    assert master.call(ID, "cmd.run", "id -un") == "salt"
    assert access(machine) == f"640 {group or 'salt'}"


@pytest.mark.parametrize(
    ("first", "upgrade"),
    [
        (INSTALL_RELEASED_DEB, INSTALL_DEB.replace("dpkg", "dpkg --force-confold")),
        (f"{RPM} /released/holdfast-*.$(uname -m).rpm", f"{RPM} {RPM_FILE}"),
    ],
    ids=["deb", "rpm"],
)
def test_an_upgrade_closes_the_edited_file_of_the_first_release(machine, master, first, upgrade):
    configure(machine, master)
    machine.run(f"{first}; echo '# edited' >> {CONFIG}")
    assert access(machine) == "644 root"
    machine.run(upgrade)
    assert access(machine) == "640 root"
    assert machine.path(CONFIG).read_text().endswith("# edited\n")
