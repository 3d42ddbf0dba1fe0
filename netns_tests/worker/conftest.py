import pytest

from netns_tests.harness import DEFAULT_RELEASE, RELEASES


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(release, marks=() if release == DEFAULT_RELEASE else pytest.mark.long)
        for release in RELEASES
    ],
)
def release(request):
    return request.param
