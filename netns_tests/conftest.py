"""The fixtures that every scenario may use, and the order in which scenarios run."""

import os
import re
from collections.abc import Generator, Iterator

import pytest

from netns_tests.harness import (
    DEFAULT_RELEASE,
    EARLIER_RELEASES,
    RELEASES,
    Lab,
    Pool,
    isolate,
)
from netns_tests.harness.calm import Turn

# These take the longest, so they begin first and the run does not end on one of them alone.
_FIRST = ("saltext/", "worker/", "jobs/", "engines/", "spool/", "link/")
_turn = Turn()


def pytest_configure() -> None:
    if os.geteuid() != 0:
        raise pytest.UsageError("the scenarios make namespaces and need root: use ./dev test")
    isolate()


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> Generator[None, None, None]:
    """One process runs a file's tests of one release, which share fixtures. Calm ones are last."""
    if "HOLDFAST_SALT" in os.environ:
        items[:] = [item for item in items if _releases_of(item) <= {DEFAULT_RELEASE}]
    for item in items:
        if not _is_calm(item):
            group = [item.path.parent.name, item.path.stem, *_releases_of(item) - {DEFAULT_RELEASE}]
            item.add_marker(pytest.mark.xdist_group(".".join(sorted(group))))
    yield  # pytest sorts by the parameters of fixtures, which would mix the two kinds
    items.sort(key=_rank)


def _rank(item: pytest.Item) -> tuple[bool, int]:
    places = (n for n, name in enumerate(_FIRST) if f"scenarios/{name}" in item.nodeid)
    return _is_calm(item), next(places, len(_FIRST))


def _releases_of(item: pytest.Item) -> set[str]:
    return set(re.findall(r"\d{4}\.\d+", item.name)) & {*RELEASES, *EARLIER_RELEASES}


def _is_calm(item: pytest.Item) -> bool:
    return item.get_closest_marker("calm") is not None


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_protocol(
    item: pytest.Item, nextitem: pytest.Item | None
) -> Generator[None, object, object]:
    _turn.take(_is_calm(item))
    try:
        return (yield)
    finally:
        # Kept from test to test, or each short one would wait for a long one of the other kind.
        if nextitem is None or _is_calm(nextitem) != _is_calm(item):
            _turn.release()


@pytest.fixture(scope="session")
def pool() -> Iterator[Pool]:
    made = Pool()
    yield made
    made.close()


@pytest.fixture
def lab(pool: Pool) -> Iterator[Lab]:
    """An empty lab for one test."""
    with Lab(pool) as made:
        yield made


@pytest.fixture(scope="module")
def module_lab(pool: Pool) -> Iterator[Lab]:
    """One lab for a whole module: the place for machines that its tests share."""
    with Lab(pool) as made:
        yield made


@pytest.fixture
def shared_lab(module_lab: Lab) -> Iterator[Lab]:
    """The module's lab, less whatever this test adds to it once the test is over."""
    with module_lab.scope():
        yield module_lab


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport() -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.skipped and os.environ.get("CI") == "true" and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"a scenario may not be skipped in CI: {report.longrepr}"
    if report.failed:
        for open_lab in Lab.open_labs:
            report.sections.extend(open_lab.log_tails())
    return report
