import pytest

from netns_tests.conftest import *  # noqa: F403 - the lab's fixtures and hooks

from .container import ID, Container


@pytest.fixture
def master(shared_lab):
    """One for each test, since every container has the same id."""
    return shared_lab.master()


@pytest.fixture
def machine(master, shared_lab):
    # Never started: it lends its host.
    stand_in = shared_lab.minion(ID, exact_id=True, accepted=False, start=False)
    container = Container(stand_in.host)
    try:
        container.wait_booted()
        yield container
    finally:
        container.close()
