"""Two masters, on the transport that a module's `transport` fixture names."""

import pytest


@pytest.fixture
def net(lab):
    return lab


@pytest.fixture
def a(lab, transport):
    return lab.master("a", transport=transport)


@pytest.fixture
def b(lab, transport):
    return lab.master("b", transport=transport)
