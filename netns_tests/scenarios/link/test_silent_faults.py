"""Faults that close no socket, with a single master: the minion notices, and comes back."""

import time
from pathlib import Path

import pytest

from netns_tests.harness import PUBLISH_PORT, REQUEST_PORT, holds_for, wait_until

from .support import (
    BOTH_TRANSPORTS,
    DETECT,
    WS,
    assert_never_left,
    changes,
    connected_minion,
    wait_changes,
)


@pytest.fixture(scope="module", params=[*BOTH_TRANSPORTS, WS, DETECT])
def transport(request):
    return request.param


def assert_lost_and_back(master, minion, reason="silent"):
    history = wait_changes(minion, 3)
    assert history[1] == ("disconnected", history[0][1], reason)
    assert history[2] == ("connected", history[0][1], "reconnect")
    master.events.wait(f"salt/minion/{minion}/start", count=2)
    master.wait_ping(minion)


def test_black_hole(net, a):
    minion = connected_minion(net, [a])
    with net.blackhole(a, source=minion) as fault:
        fault.wait_hit()
        wait_changes(minion, 2)
    assert_lost_and_back(a, minion)


@pytest.mark.parametrize("role", ["all", "publisher"])
def test_frozen_master(net, a, role):
    minion = connected_minion(net, [a])
    a.freeze(role)
    assert minion.host.knock(a.address, PUBLISH_PORT, 30) == "open"
    wait_changes(minion, 2)
    a.thaw()
    assert_lost_and_back(a, minion)


def test_only_the_workers_frozen(net, a):
    link = {"worker_probe_interval": 1, "worker_probe_timeout": 3}
    minion = connected_minion(net, [a], link)
    a.freeze("workers")
    wait_changes(minion, 2)
    a.thaw()
    assert_lost_and_back(a, minion, "workers_stuck")


def test_only_the_publish_connection_dropped(net, a):
    minion = connected_minion(net, [a])
    net.drop_established(a, source=minion, port=PUBLISH_PORT).wait_hit()
    assert_lost_and_back(a, minion)


def test_only_the_request_connections_dropped(net, a, transport):
    minion = connected_minion(net, [a])
    assert a.ping(minion)
    fault = net.drop_established(a, source=minion, port=REQUEST_PORT)
    jid = a.publish(minion, "cmd.run", "echo through")
    assert a.wait_return(jid, minion)["return"] == "through"
    fault.wait_hit()
    # The others keep no request connection, so they have none to lose.
    if transport == "zeromq":
        assert_lost_and_back(a, minion)


@pytest.mark.calm
def test_probes_keep_a_forgetful_nat_awake(net, a):
    minion = connected_minion(net, [a])
    with minion.host.open_socket() as idle:
        idle.connect((a.address, REQUEST_PORT))
        fault = net.forget_idle(a, 4, source=minion)
        holds_for(lambda: len(changes(minion)) == 1, "the connection stands", 6)
        idle.send(b"\x00")
        fault.wait_hit()
    assert_never_left(a, minion)


def test_a_nat_that_forgets_sooner_than_the_next_probe(net, a):
    minion = connected_minion(net, [a], master_alive_interval=3)
    with net.forget_idle(a, 1, source=minion) as fault:
        fault.wait_hit()
        wait_changes(minion, 3)
    assert_lost_and_back(a, minion)


@pytest.mark.parametrize(
    "port", [None, pytest.param(PUBLISH_PORT, marks=pytest.mark.long)], ids=["both", "publish"]
)
def test_a_proxy_that_keeps_our_side_open(net, a, port):
    relay = net.relay(a)
    minion = connected_minion(net, [a], {"renew_interval": 3}, master=relay.address)
    relay.swallow(port)
    wait_until(lambda: relay.swallowed_bytes, "the relay to swallow a probe")
    assert_lost_and_back(a, minion)


@pytest.mark.long
def test_a_proxy_that_swallows_only_requests(net, a):
    relay = net.relay(a)
    minion = connected_minion(net, [a], master=relay.address, request_channel_timeout=5)
    assert a.ping(minion)

    # Only ZeroMQ keeps a request connection. Elsewhere, one must be caught within its idle second.
    def swallowed():
        relay.swallow(REQUEST_PORT)
        a.ping(minion, 1)
        return relay.swallowed_bytes

    wait_until(swallowed, "the relay to swallow a request")
    a.wait_ping(minion)


@pytest.mark.calm
def test_probes_are_payload_to_a_proxy_with_an_idle_timeout(net, a):
    relay = net.relay(a, idle_timeout=4)
    minion = connected_minion(net, [a], master=relay.address)
    with minion.host.open_socket() as idle:
        idle.connect((relay.address, REQUEST_PORT))
        wait_until(lambda: relay.closed_as_idle, "the proxy to close an idle connection")
    assert_never_left(a, minion)


def test_a_closed_socket_is_noticed_with_the_probes_off(net, a):
    relay = net.relay(a)
    minion = connected_minion(net, [a], master=relay.address, master_alive_interval=0)
    relay.cut(PUBLISH_PORT)
    assert_lost_and_back(a, minion, "closed")


def test_the_minions_own_address_changes(net, a):
    # With no probe scheduled, only the kernel's word can make the minion look.
    minion = connected_minion(net, [a], master_alive_interval=0)
    new = minion.host.renumber()
    assert_lost_and_back(a, minion)
    assert new in {peer for _, _, peer, _ in a.host.connections(PUBLISH_PORT)}


def test_waking_to_connections_that_are_gone(net, a):
    minion = connected_minion(net, [a], master_alive_interval=600)
    minion.freeze()
    fault = net.drop_established(a, source=minion)
    minion.thaw()
    fault.wait_hit()
    assert_lost_and_back(a, minion)


@pytest.mark.long
@pytest.mark.calm
def test_waking_to_connections_that_still_work(net, a):
    relay = net.relay(a, delay=0.2)
    minion = connected_minion(net, [a], master=relay.address, master_alive_interval=0.1)
    # With a probe always in flight, each sleep outlasts its deadline.
    for _ in range(3):
        minion.freeze()
        time.sleep(3)
        minion.thaw()
        assert a.ping(minion)
    assert_never_left(a, minion)


@pytest.mark.calm
def test_a_stepped_clock(net, a):
    minion = net.minion(masters=[a], config={"master_alive_interval": 1}, start=False)
    minion.set_clock("+0")
    minion.start()
    a.wait_start(minion)
    for step in (-3600, 86400):
        minion.set_clock(f"{step:+}")
        assert abs(a.job(minion, "test.ping")["ts"] - time.time() - step) < 600
        holds_for(lambda: len(changes(minion)) == 1, "the connection stands", 1.5)
    minion.set_clock("-7200")
    with net.blackhole(a, source=minion):
        wait_changes(minion, 2)
    assert_lost_and_back(a, minion)


def test_many_flaps_leave_one_subscription_and_no_descriptor(net, a):
    relay = net.relay(a)
    minion = connected_minion(net, [a], master=relay.address, recon_max=100)
    descriptors = Path(f"/proc/{minion.pid}/fd")
    before = len(list(descriptors.iterdir()))
    for flap in range(1, 9):
        relay.cut()
        wait_changes(minion, 1 + 2 * flap)
    a.wait_ping(minion)
    wait_until(lambda: len(minion.host.connections(PUBLISH_PORT)) == 1, "one subscription")
    wait_until(lambda: len(list(descriptors.iterdir())) <= before, "descriptors to be closed")
