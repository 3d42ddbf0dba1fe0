"""A poor path or a busy master is no reason to leave: one start event, and no disconnect."""

import re

import pytest

from netns_tests.harness import RELEASES, holds_for, wait_until

from .support import (
    TCP_IN_THE_MATRIX,
    WS,
    WS_RELEASES,
    Pings,
    assert_never_left,
    changes,
    connected_minion,
)

pytestmark = pytest.mark.calm


@pytest.fixture(scope="module", params=[*TCP_IN_THE_MATRIX, WS])
def transport(request):
    return request.param


def stays(minion, seconds):
    holds_for(lambda: len(changes(minion)) == 1, "the connection stands", seconds)


@pytest.mark.parametrize(
    ("percent", "packets"), [(2, 2), pytest.param(5, 30, marks=pytest.mark.long)]
)
def test_packet_loss(net, a, percent, packets):
    minion = connected_minion(net, [a], master_alive_interval=0.25)
    net.lose(a, percent, source=minion).wait_hit(packets)
    stays(minion, 3)
    assert_never_left(a, minion)


def test_half_a_second_of_latency_that_comes_at_once(net, a):
    relay = net.relay(a)
    minion = connected_minion(net, [a], master=relay.address)
    relay.delay = 0.25
    wait_until(
        lambda: minion.status()["masters"][0]["round_trip_seconds"] > 0.1, "slower round trips"
    )
    stays(minion, 4)
    assert_never_left(a, minion)


@pytest.mark.long
def test_half_a_second_of_latency_each_way_from_the_start(net, a):
    relay = net.relay(a, delay=0.5)
    minion = connected_minion(net, [a], master=relay.address)
    stays(minion, 15)
    assert_never_left(a, minion)


@pytest.mark.parametrize(
    ("size", "queue"), [(900_000, "200ms"), pytest.param(5_500_000, "3s", marks=pytest.mark.long)]
)
def test_a_slow_link_filled_by_a_large_return(net, a, transport, size, queue):
    if transport == "ws":
        size = min(size, 4_000_000)  # Salt takes no more
    minion = connected_minion(net, [a])
    fault = net.limit_rate(minion, "1mbit", queue)
    with Pings(a, minion, pause=1):
        jid = a.publish(minion, "cmd.run", f"head -c {size} /dev/zero | tr '\\0' x")
        fault.wait_hit()
        a.wait_return(jid, minion)
    cached = wait_until(lambda: a.cached_returns(jid), "the job cache")
    assert cached[minion.id]["return"] == "x" * size
    assert len(a.events.matching(f"salt/job/{jid}/ret/*")) == 1
    assert_never_left(a, minion)


@pytest.mark.parametrize("seconds", [5, pytest.param(20, marks=pytest.mark.long)])
def test_workers_that_are_busy_for_a_while(net, a, seconds):
    minion = connected_minion(net, [a], {"worker_probe_interval": 1})
    jid = a.publish(minion, "cmd.run", "sleep 2; echo patient")
    a.freeze("workers")
    stays(minion, seconds)
    a.thaw()
    assert a.wait_return(jid, minion)["return"] == "patient"
    assert_never_left(a, minion)


def test_an_upload_may_outlast_the_masters_heartbeat(lab, transport):
    # A 3008 master drops a ZeroMQ peer that is still in the middle of a frame after this long.
    master = lab.master(
        transport=transport, config={"zmq_heartbeat_ivl": 500, "zmq_heartbeat_timeout": 3000}
    )
    minion = connected_minion(lab, [master])
    fault = lab.limit_rate(minion, "1mbit", "100ms")
    command = "head -c 800000 /dev/zero | tr '\\0' x"
    assert master.call(minion, "cmd.run", command) == "x" * 800_000
    assert fault.packets()
    assert_never_left(master, minion)


@pytest.mark.parametrize(
    ("transport", "release"),
    [
        ("zeromq", RELEASES[0]),
        *(pytest.param("zeromq", each, marks=pytest.mark.long) for each in RELEASES[1:]),
        *(pytest.param("tcp", each, marks=pytest.mark.long) for each in RELEASES),
        *(pytest.param("ws", each, marks=pytest.mark.long) for each in WS_RELEASES),
    ],
)
def test_a_workers_echo_counts_as_an_answer(lab, transport, release):
    # Three echoes in a row go out between two sealed probes: ignored, they would outlast this.
    master = lab.master(release=release, transport=transport)
    minion = connected_minion(
        lab, [master], {"worker_probe_interval": 0.1, "worker_probe_timeout": 4}
    )
    stays(minion, 7)
    assert_never_left(master, minion)
    # On WebSocket, 3007 logs one for every request connection that closes, whoever made it.
    text = re.sub("Missing return statement on request handler\nTraceback", "", master.log.text())
    assert "Traceback" not in text
