"""The releases that most of the extension's scenarios run on: the newest and the oldest."""

import pytest

from netns_tests.harness import DEFAULT_RELEASE, RELEASES


@pytest.fixture(
    scope="module", params=[DEFAULT_RELEASE, pytest.param(RELEASES[-1], marks=pytest.mark.long)]
)
def release(request):
    return request.param
