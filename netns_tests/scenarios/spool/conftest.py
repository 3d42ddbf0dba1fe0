"""Masters that the tests of one module share. Each starts when it is first asked for."""

import pytest


@pytest.fixture(scope="module")
def master(module_lab):
    return module_lab.master("a")


@pytest.fixture(scope="module")
def second_master(module_lab):
    return module_lab.master("b")


@pytest.fixture(scope="module")
def third_master(module_lab):
    return module_lab.master("z")
