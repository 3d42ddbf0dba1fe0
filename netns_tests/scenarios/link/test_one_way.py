"""Faults in one direction, with a master that goes on talking; and downloads that are no fault."""

import contextlib
import threading

import pytest

from netns_tests.harness import PUBLISH_PORT, REQUEST_PORT, wait_until

from .support import TCP_IN_THE_MATRIX, WS, assert_never_left, changes, connected_minion

PORTS = {"both": None, "publish": PUBLISH_PORT, "request": REQUEST_PORT}


@pytest.fixture(scope="module", params=[*TCP_IN_THE_MATRIX, WS])
def transport(request):
    return request.param


@contextlib.contextmanager
def publishing(master, minion):
    """Several jobs in each probe timeout."""
    done = threading.Event()

    def publish():
        while not done.wait(0.2):
            master.broadcast(minion, [["test.ping"]])

    thread = threading.Thread(target=publish)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def cases():
    for way in ("to", "from"):
        for port in PORTS:
            for lost in ("data", "everything"):
                everyday = (way, port, lost) == ("to", "publish", "data")
                yield pytest.param(way, port, lost, marks=[] if everyday else [pytest.mark.long])


@pytest.mark.parametrize(("way", "port", "lost"), list(cases()))
def test_one_direction_is_lost(net, a, way, port, lost):
    minion = connected_minion(net, [a])
    options = {"source": minion, "port": PORTS[port], "spare_acknowledgements": lost == "data"}
    with publishing(a, minion):
        a.events.wait(f"salt/job/*/ret/{minion}")
        with net.drop_one_way(a, way, **options) as fault:
            fault.wait_hit()
            wait_until(lambda: len(changes(minion)) > 1, "the minion to notice")
    assert changes(minion)[1] == ("disconnected", a.address, "silent")
    a.wait_ping(minion)


@pytest.mark.calm
@pytest.mark.parametrize(
    ("size", "rate", "queue"),
    [
        (500_000, "1mbit", "200ms"),
        pytest.param(3_000_000, "1mbit", "5s", marks=pytest.mark.long),
        pytest.param(300_000, "64kbit", "3s", marks=pytest.mark.long),
    ],
)
def test_a_slow_link_filled_by_a_large_publish(net, a, size, rate, queue):
    minion = connected_minion(net, [a])
    fault = net.limit_rate(minion, rate, queue)
    jid = a.publish(minion, "test.ping", metadata={"padding": "x" * size})
    fault.wait_hit()
    assert a.wait_return(jid, minion, timeout=400)["return"] is True
    assert_never_left(a, minion)
