"""What Salt's Python sees of several masters, and of their coming and going."""

import socket

import msgpack
import pytest

from netns_tests.harness import DEADLINE, wait_until

from .support import Gate, assert_succeeded, gated_files, refresh_pillar, started_minion, unmasked


@pytest.fixture(scope="module")
def masters(module_lab):
    return [
        module_lab.master(name, pillar={"site": name}, files={"site": name})
        for name in ("east", "west")
    ]


class BusReader:
    """Listens on the minion's local event bus, as a script would."""

    def __init__(self, minion):
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(DEADLINE)
        self._socket.connect(str(next(minion.root.glob("**/minion_event_*_pub.ipc"))))
        self._heard = b""

    def wait(self, tag, master):
        entry = msgpack.packb({"master": master.address})[1:]
        while f"{tag}\n\n".encode() + b"\x82" + entry not in self._heard:
            received = self._socket.recv(1 << 16)
            assert received, "the bus was closed"
            self._heard += received


def test_hot_masters_each_see_their_own_pillar_and_share_one_schedule(shared_lab, masters):
    east, west = masters
    schedule = {"once": {"function": "test.true", "hours": 1, "run_on_start": True}}
    config = {"schedule": schedule, "ipc_mode": "tcp"}
    minion = started_minion(shared_lab, east, masters=masters, config=config)
    west.wait_start(minion)
    for master in masters:
        assert unmasked(master, minion, "site") == master.name
        assert master.call(minion, "cp.get_file_str", "salt://site") == master.name
        assert master.call(minion, "config.get", "master") == master.address

    west.set_pillar({"site": "west", "stage": "two"})
    refresh_pillar(west, minion)
    assert [unmasked(master, minion, "stage") for master in masters] == [None, "two"]

    added = west.call(minion, "schedule.add", "daily", function="test.true", days=1)
    assert added["result"] is True
    assert set(east.call(minion, "schedule.list", return_yaml=False)) == {"once", "daily"}
    runs = {"where": lambda data: data.get("schedule") == "once"}
    east.events.wait("salt/job/*/ret/*", **runs)
    assert len(east.events.matching("salt/job/*/ret/*", **runs)) == 1


def test_a_state_run_carries_on_across_a_failover(shared_lab, masters):
    east, west = masters
    options = {"config": {"master_type": "failover"}, "toml": {"spool": {"copy_after": 1}}}
    minion = started_minion(shared_lab, east, masters=masters, **options)
    bus = BusReader(minion)
    gate = Gate(minion)
    for master in masters:
        master.write_files(gated_files(minion, gate))
    jid = east.publish(minion, "state.apply", "gated")
    gate.wait_reached()

    shared_lab.blackhole(east, source=minion).wait_hit()
    gate.open()
    assert_succeeded(west.wait_return(jid, minion)["return"], count=2)
    assert (minion.root / "late.txt").read_text() == "fetched late\n"

    bus.wait("__master_disconnected", east)
    bus.wait("__master_connected", west)
    west.wait_start(minion)
    assert unmasked(west, minion, "site") == "west"
    assert west.call(minion, "grains.get", "master") == west.address
    assert west.call(minion, "config.get", "master_ip") == west.address


def test_a_function_names_the_master(shared_lab, masters):
    west = masters[1]
    minion = shared_lab.minion(masters=[west], release=west.release, start=False)
    modules = minion.root / "var/cache/salt/minion/extmods/modules"
    modules.mkdir(parents=True)
    minion.config.update(master="locate.master", master_type="func")
    minion.start()
    minion.log.wait("the function locate.master is not available")

    (modules / "locate.py").write_text(f"def master():\n    return {west.address!r}\n")
    west.wait_start(minion)
    assert unmasked(west, minion, "site") == "west"


def test_regen_keys_returns_and_then_presents_a_new_key(shared_lab, masters):
    west = masters[1]
    minion = started_minion(shared_lab, west)
    old_key = minion.public_key()
    assert west.job(minion, "saltutil.regen_keys")["success"] is True
    west.wait_key(minion, "denied")
    assert minion.public_key() != old_key

    west.preaccept(minion)
    west.wait_ping(minion)


def test_a_state_run_carries_on_across_a_restart_of_its_master(shared_lab, masters):
    east = masters[0]
    minion = started_minion(shared_lab, east)
    gate = Gate(minion)
    east.write_files(gated_files(minion, gate))
    jid = east.publish(minion, "state.apply", "gated")
    gate.wait_reached()

    east.kill()
    gate.open()
    east.start()
    returns = wait_until(lambda: east.cached_returns(jid), "the result")
    assert_succeeded(returns[minion.id]["return"], count=2)
