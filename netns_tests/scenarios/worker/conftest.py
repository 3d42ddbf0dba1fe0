import pytest

from netns_tests.scenarios.releases import CURRENT


@pytest.fixture(
    scope="module",
    params=CURRENT,
)
def release(request):
    return request.param
