"""Salt releases as parameters of a test. All but the default are left to ./dev matrix."""

from collections.abc import Iterable
from typing import Any

import pytest

from netns_tests.harness import DEFAULT_RELEASE, EARLIER_RELEASES, RELEASES


def _parameters(releases: Iterable[str]) -> list[Any]:
    return [
        pytest.param(release, marks=() if release == DEFAULT_RELEASE else pytest.mark.long)
        for release in dict.fromkeys(releases)
    ]


CURRENT = _parameters(RELEASES)
EARLIER = _parameters(EARLIER_RELEASES)
CURRENT_AND_EARLIER = _parameters([*RELEASES, *EARLIER_RELEASES])
NEWEST_AND_OLDEST_LINE = _parameters([DEFAULT_RELEASE, RELEASES[-1]])


def numbers(release: str) -> tuple[int, ...]:
    return tuple(int(part) for part in release.split(".") if part.isdigit())


def needs_salt(release: str) -> Any:
    """For a test of what came with this release, when ./dev matrix --salt tries an older one."""
    too_old = numbers(DEFAULT_RELEASE) < numbers(release)
    return pytest.mark.skipif(too_old, reason=f"it came with Salt {release}")
