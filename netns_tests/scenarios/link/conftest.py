"""Two masters, on the transport that a module's `transport` fixture names.

With "detect", that is the minions' setting, and the masters differ: one has TCP, one WebSocket.
"""

import pytest


@pytest.fixture
def net(lab, transport):
    if transport == "detect":
        lab.minion_transport = "detect"
    return lab


@pytest.fixture
def a(lab, transport):
    return lab.master("a", transport="tcp" if transport == "detect" else transport)


@pytest.fixture
def b(lab, transport):
    return lab.master("b", transport="ws" if transport == "detect" else transport)
