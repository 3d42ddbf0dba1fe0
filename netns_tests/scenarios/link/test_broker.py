"""Behind a ZeroMQ broker, which answers every ping whether or not it has a master."""

import contextlib
import signal

import pytest

from netns_tests.harness import PUBLISH_PORT, Lab, holds_for
from netns_tests.harness.broker import BROKERED_MASTER, Broker
from netns_tests.scenarios.releases import CURRENT

from .support import assert_never_left, changes, connected_minion, wait_changes

LONG = pytest.mark.long


@pytest.fixture(scope="module", params=CURRENT)
def site(request, pool):
    with Lab(pool) as lab:
        master = lab.master(release=request.param, config=BROKERED_MASTER)
        yield lab, master, Broker(lab.host("broker"), master)


@pytest.fixture
def scene(site):
    lab, master, _ = site
    with lab.scope():
        yield site
        master.thaw()


def give_workers(minion, seconds):
    minion.toml["link"]["worker_probe_timeout"] = seconds
    minion.write_config()
    minion.process.signal(signal.SIGHUP)


def test_jobs_large_returns_and_a_key_rotation_pass_through(scene):
    lab, master, broker = scene
    minion = connected_minion(lab, [master], {"probe_timeout": 60}, master=broker.address)
    assert {peer for _, _, peer, _ in minion.host.connections()} == {broker.address}
    command = "head -c 300000 /dev/zero | tr '\\0' x"
    assert master.call(minion, "cmd.run", command) == "x" * 300_000
    master.rotate_key()
    master.wait_ping(minion)
    assert_never_left(master, minion)


@pytest.mark.parametrize(
    "fault", ["frozen", pytest.param("black hole", marks=LONG), pytest.param("killed", marks=LONG)]
)
def test_a_dead_master_is_noticed_and_found_again(scene, fault):
    lab, master, broker = scene
    minion = connected_minion(lab, [master], {"probe_timeout": 60}, master=broker.address)
    with contextlib.ExitStack() as healing:
        if fault == "frozen":
            master.freeze()
            healing.callback(master.thaw)
        elif fault == "killed":
            master.kill()
            healing.callback(master.start)
        else:
            healing.enter_context(lab.blackhole(master, source=broker.host)).wait_hit()
        # Only now, or a starved master could be left before the fault.
        give_workers(minion, 3)
        assert wait_changes(minion, 2)[1] == ("disconnected", broker.address, "workers_stuck")
        minion.log.wait("the ZeroMQ broker answers, but")
        assert minion.host.knock(broker.address, PUBLISH_PORT, 30) == "open"
        give_workers(minion, 30)
    master.wait_ping(minion)


@LONG
@pytest.mark.calm
def test_busy_workers_are_waited_for(scene):
    lab, master, broker = scene
    minion = connected_minion(lab, [master], master=broker.address)
    master.freeze("workers")
    holds_for(lambda: len(changes(minion)) == 1, "the connection stands", 9)
    master.thaw()
    assert_never_left(master, minion)


@LONG
def test_the_next_master_is_taken(scene):
    lab, master, broker = scene
    standby = lab.master("standby", release=master.release)
    addresses = [broker.address, standby.address]
    minion = connected_minion(lab, [master, standby], master=addresses, master_type="failover")
    master.freeze()
    assert wait_changes(minion, 3)[1:] == [
        ("disconnected", broker.address, "workers_stuck"),
        ("connected", standby.address, "failover"),
    ]
    assert standby.ping(minion)
