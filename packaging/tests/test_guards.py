"""A guarded change after which holdfast does not start at boot."""

import pytest

from netns_tests.harness import DEADLINE, wait_until

from .container import ID
from .steps import INSTALL_DEB, join

UNITS = "/etc/systemd/system"


@pytest.mark.parametrize(
    ("path", "change"),
    [
        (f"{UNITS}/holdfast.service", f"ln -s /dev/null {UNITS}/holdfast.service"),
        ("/etc/fstab", "echo none /missing nonesuch defaults 0 0 >> /etc/fstab"),
    ],
    ids=["masked", "emergency mode"],
)
def test_it_is_undone_and_holdfast_is_started(machine, master, path, change):
    join(machine, master, INSTALL_DEB)
    assert machine.run("systemd-analyze verify holdfast-guards.service").stderr == ""
    guard = f"holdfast guard --file {path} --timeout 30 -- sh -c '{change}; touch /made; sleep 999'"
    master.publish(ID, "cmd.run", guard)
    wait_until(machine.path("/made").exists, "the change")
    machine.power_cut()
    assert machine.unit("ActiveState") == "inactive"

    event = master.events.wait(f"holdfast/minion/{ID}/trial", timeout=30 + DEADLINE)
    assert event.data["data"]["state"] == "undone"
    master.wait_ping(ID)
