import contextlib
import os
import subprocess
from pathlib import Path

import pytest

from netns_tests.harness.installed import cache_directory

from ..container import ID, Container
from .support import SALT, SUITES


@pytest.fixture(scope="session", autouse=True)
def arm64_programs_run(tmp_path_factory):
    """Through qemu. The kernel's table is the whole machine's, so the entry is removed again."""
    table = tmp_path_factory.mktemp("binfmt")
    name = f"holdfast-{Path(os.environ['HOLDFAST_LAB_DIRECTORY']).name}-{os.getpid()}"
    rule = Path("/usr/lib/binfmt.d/qemu-aarch64.conf").read_text().strip().splitlines()[-1]
    subprocess.run(["mount", "-t", "binfmt_misc", "none", table], check=True)
    (table / "register").write_text(f":{name}:{rule.split(':', 2)[2]}")
    yield
    (table / name).write_text("-1")
    subprocess.run(["umount", table], check=True)


@pytest.fixture
def boot(shared_lab):
    """Boots a clean Debian of that release, which sees these directories too."""

    def boot(release, *shared):
        host = shared_lab.minion(ID, exact_id=True, accepted=False, start=False).host
        machine = Container(host, cache_directory() / "roots" / SUITES[release], [SALT, *shared])
        stack.callback(machine.close)
        machine.wait_booted()
        assert machine.path("/etc/debian_version").read_text().startswith(f"{release}.")
        return machine

    with contextlib.ExitStack() as stack:
        yield boot
