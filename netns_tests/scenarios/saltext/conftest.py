"""The releases that most of the extension's scenarios run on: the newest and the oldest."""

import pytest

from netns_tests.scenarios.releases import NEWEST_AND_OLDEST_LINE


@pytest.fixture(scope="module", params=NEWEST_AND_OLDEST_LINE)
def release(request):
    return request.param
