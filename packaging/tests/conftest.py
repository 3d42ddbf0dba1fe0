import pytest

from netns_tests.conftest import *  # noqa: F403 - the lab's fixtures and hooks

from .container import ID, Container


@pytest.fixture(scope="module")
def master(module_lab):
    return module_lab.master()


@pytest.fixture
def machine(master, shared_lab):
    # Never started: it lends its host, and makes the master forget the id after the test.
    stand_in = shared_lab.minion(ID, accepted=False, start=False)
    container = Container(stand_in.host)
    try:
        container.wait_booted()
        yield container
    finally:
        container.close()
