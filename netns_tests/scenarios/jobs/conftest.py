import pytest


@pytest.fixture(scope="module")
def module_master(module_lab):
    return module_lab.master(pillar={})


@pytest.fixture
def master(module_master):
    """The module's master, with no pillar."""
    module_master.set_pillar({})
    return module_master
