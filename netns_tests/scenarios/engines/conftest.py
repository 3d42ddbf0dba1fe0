import pytest

from netns_tests.scenarios.engines.support import FILES
from netns_tests.scenarios.releases import CURRENT


@pytest.fixture(scope="module")
def shared_master(module_lab):
    return module_lab.master()


@pytest.fixture
def master(shared_master):
    shared_master.set_pillar({})
    shared_master.write_files(FILES)
    return shared_master


@pytest.fixture(params=CURRENT)
def release(request):
    return request.param
