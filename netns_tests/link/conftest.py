"""Two masters for each module, on the transport that its `transport` fixture names."""

import pytest

from netns_tests.harness import Lab


@pytest.fixture(scope="module")
def pair(transport):
    with Lab() as lab:
        for name in "ab":
            lab.master(name, transport=transport, start=False)
        yield lab


@pytest.fixture
def net(pair):
    """The lab of the two masters. What a test adds goes with it."""
    with pair.scope():
        yield pair


def running(master):
    """A master is started by the first test that asks for it, and thawed after each."""
    if not master.events.connected:
        master.start()
    yield master
    master.thaw()


@pytest.fixture
def a(net):
    yield from running(net.masters[0])


@pytest.fixture
def b(net):
    yield from running(net.masters[1])
