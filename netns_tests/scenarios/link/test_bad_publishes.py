"""A publish that cannot be used is dropped with one line in the log, and runs nothing."""

import pytest

from netns_tests.harness import PUBLISH_PORT

from .support import TCP_IN_THE_MATRIX, Counter, assert_never_left, connected_minion, sign_ins

pytestmark = pytest.mark.calm


@pytest.fixture(scope="module", params=TCP_IN_THE_MATRIX)
def transport(request):
    return request.param


def test_too_deeply_nested(net, a):
    minion = connected_minion(net, [a])
    counter, nested = Counter(minion), []
    for _ in range(270):
        nested = [nested]
    a.publish(minion, "cmd.run", counter.command, metadata={"deep": nested})
    minion.log.wait("Dropped a publish.*nested deeper than 256")
    assert_never_left(a, minion)
    assert (counter.runs(), len(minion.log.lines("Dropped"))) == (0, 1)


def test_too_large(net, a):
    minion = connected_minion(net, [a], {"max_message_bytes": 100_000})
    assert a.call(minion, "test.echo", "x" * 90_000) == "x" * 90_000
    counter = Counter(minion)
    a.publish(minion, "cmd.run", counter.command + " " * 110_000)
    minion.log.wait("Dropped a publish.*100000")
    a.wait_ping(minion)
    assert (counter.runs(), len(minion.log.lines("Dropped"))) == (0, 1)


def test_a_balancer_that_sends_the_two_ports_to_different_masters(net, a, b):
    relay = net.relay(a)
    relay.routes[PUBLISH_PORT] = b.address
    minion = connected_minion(net, [a, b], master=relay.address)
    counter = Counter(minion)
    # A broadcast, because on TCP b cannot read the id that a's key has sealed.
    b.wait_ready()
    for _ in range(10):
        b.publish(minion.address, "cmd.run", counter.command, tgt_type="ipcidr")
    minion.log.wait("cannot be decrypted.*load balancer", count=10)
    assert counter.runs() == 0
    assert sign_ins(a, minion) < 10
