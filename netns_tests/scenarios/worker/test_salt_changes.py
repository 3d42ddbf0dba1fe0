"""Releases of Salt other than those that holdfast was written against."""

import os
import subprocess

import pytest

from netns_tests.harness import (
    REPOSITORY,
    salt_program,
)
from netns_tests.scenarios.releases import CURRENT_AND_EARLIER

from .support import private_salt, worker_status

ASK_BOTH_PACKAGES = """
from holdfast_worker import compat as worker
from saltext.holdfast import compat as extension
print(*worker.warnings(), *extension.lost_features(), *extension.release_warnings(), end="")
"""


@pytest.mark.parametrize(
    "release",
    CURRENT_AND_EARLIER,
)
def test_a_tested_release_draws_no_warning(release):
    sources = os.pathsep.join(
        str(REPOSITORY / path) for path in ("agent/python/worker", "saltext/src")
    )
    command = [salt_program("python", release), "-Bc", ASK_BOTH_PACKAGES]
    assert subprocess.check_output(command, env={"PYTHONPATH": sources}, text=True) == ""


def test_a_later_salt_runs_without_its_features_module_and_what_it_has_lost_is_named(lab):
    master = lab.master()
    minion = lab.minion(release=master.release, start=False)
    package = private_salt(minion)
    later = f"{master.release.split('.')[0]}.99"
    changes = f"""
        cd {package}
        printf {later} > _version.txt
        rm features.py
        sed -i /salt.features/d config/__init__.py
        sed -i s/_run_job/_start_job/g utils/schedule.py
    """
    minion.host.run("sh", "-ec", changes)
    minion.start()
    master.wait_start(minion)

    assert master.call(minion, "test.version") == later
    doctor = minion.holdfast("doctor").stdout
    for words in (
        f"Salt {later} is newer than",
        f"schedules may not work: Salt {later} lacks salt.utils.schedule:Schedule._run_job",
    ):
        assert words in worker_status(minion)["warning"]
        assert words in minion.holdfast("status").stdout
        assert words in doctor
        assert minion.log.lines(words)
