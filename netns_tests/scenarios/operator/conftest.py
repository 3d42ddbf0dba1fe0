import pytest


@pytest.fixture(scope="module")
def master(module_lab):
    return module_lab.master()
