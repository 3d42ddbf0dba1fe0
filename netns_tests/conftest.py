"""The fixtures that every scenario may use."""

import os
from collections.abc import Generator, Iterator

import pytest

from netns_tests.harness import Lab, isolate


def pytest_configure() -> None:
    if os.geteuid() != 0:
        raise pytest.UsageError("the scenarios make namespaces and need root: use ./dev test")
    isolate()


@pytest.fixture
def lab() -> Iterator[Lab]:
    """An empty lab for one test."""
    with Lab() as made:
        yield made


@pytest.fixture(scope="module")
def module_lab() -> Iterator[Lab]:
    """One lab for a whole module: the place for masters that its tests share."""
    with Lab() as made:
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
