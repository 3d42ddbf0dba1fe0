"""After `holdfast adopt`, salt-minion.service tells the truth about holdfast."""

import pytest

from netns_tests.harness import holds_for, wait_until

from .container import ID
from .steps import HELLO, adopt, answering, start_with_salt

# What the scripts of Salt's own packages do.
PACKAGE = """
mkdir -p /tmp/salt/DEBIAN; cd /tmp/salt/DEBIAN
printf 'Package: salt-minion\\nVersion: 1\\nArchitecture: all\\nMaintainer: m\\n' > control
echo 'Description: d' >> control
printf '#!/bin/sh\\nsystemctl stop salt-minion\\n' | tee preinst > prerm
printf '#!/bin/sh\\nsystemctl start salt-minion\\n' > postinst
chmod +x pre* post*; dpkg-deb --build /tmp/salt /tmp/salt.deb
"""


@pytest.fixture
def adopted(machine, master):
    start_with_salt(machine, master)
    assert adopt(machine)[:2] == (0, "adopted")
    master.wait_ping(ID)
    return machine


def active(machine):
    """Of salt-minion and of holdfast."""
    return machine.run("systemctl is-active salt-minion holdfast", check=False).stdout.split()


def test_it_follows_holdfast(adopted):
    assert active(adopted) == ["active", "active"]
    adopted.run("systemctl stop holdfast")
    assert active(adopted) == ["inactive", "inactive"]
    adopted.run("systemctl start holdfast")
    assert active(adopted) == ["active", "active"]
    pid = adopted.unit("MainPID")
    holds_for(lambda: adopted.unit("MainPID") == pid, "the stand-in restarts nothing", 2)

    adopted.run("mv /usr/bin/holdfast /root; ln -s /bin/false /usr/bin/holdfast")
    adopted.run("systemctl restart salt-minion")
    wait_until(lambda: int(adopted.unit("NRestarts")) > 0, "a crash loop")
    holds_for(lambda: active(adopted)[0] == "inactive", "it shows the crash loop", 7)
    adopted.run("mv /root/holdfast /usr/bin/holdfast")
    wait_until(lambda: active(adopted) == ["active", "active"], "both to be back")


def test_a_persons_stop_stops_holdfast(adopted, master):
    for stop in ("stop salt-minion", "disable --now salt-minion.service", "stop 'salt-*'"):
        adopted.run(f"systemctl {stop}")
        assert active(adopted) == ["inactive", "inactive"], stop
        adopted.run("systemctl start salt-minion")
        assert answering(master) == "holdfast"
        assert active(adopted) == ["active", "active"]


def test_the_stop_of_a_job_or_a_package_does_not(adopted, master):
    def left_alone(pid):
        adopted.journal.wait("holdfast runs on")
        wait_until(lambda: active(adopted) == ["active", "active"], "the stand-in to be back")
        holds_for(lambda: adopted.unit("MainPID") == pid, "holdfast runs on", 2)

    pid = adopted.unit("MainPID")
    assert master.call(ID, "service.stop", "salt-minion") is True
    left_alone(pid)
    assert master.call(ID, "cmd.retcode", "systemctl stop salt-minion") == 0
    left_alone(pid)

    mark = master.events.mark()
    adopted.run(f"{PACKAGE}\ndpkg --install /tmp/salt.deb")
    # An upgrade of Salt stops and starts its service, and so holdfast takes up the new Salt.
    master.events.wait(HELLO, mark)
    wait_until(lambda: active(adopted) == ["active", "active"], "the restart")
    pid = adopted.unit("MainPID")
    adopted.run("dpkg --remove salt-minion")
    left_alone(pid)
