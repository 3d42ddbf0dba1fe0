import os
import shutil
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import pytest

from .rig import Rig


class Postgres:
    """Debian's server, on a Unix socket alone."""

    def __init__(self, directory):
        versions = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
        assert versions, "these tests need Debian's postgresql package"
        self._programs = versions[-1]
        self._directory = directory
        self._user = "postgres" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(directory, self._user)
        self._run("initdb", "--no-sync", "--auth=trust", "-U", "salt", "-D", "data")
        self.start()

    def _run(self, program, *arguments):
        command = [self._programs / program, *arguments]
        subprocess.run(
            command, cwd=self._directory, user=self._user, check=True, stdout=subprocess.DEVNULL
        )

    def start(self):
        options = f"-k {self._directory} -c listen_addresses= -c fsync=off"
        self._run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "-D", "data", "-m", "fast")

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        self._run("createdb", "-h", self._directory, "-U", "salt", name)
        return f"postgresql://salt@/{name}?host={self._directory}"


@pytest.fixture(scope="session")
def postgres():
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:
        server = Postgres(directory)
        yield server
        server.stop()


@pytest.fixture
def make_rig():
    """Gives a function that makes masters: in memory, as they sync a lot, and on a short path, as
    it holds sockets."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        rigs = []

        def make(**section):
            rigs.append(Rig(Path(directory, str(len(rigs))), section, rigs[0] if rigs else None))
            return rigs[-1]

        yield make
        for rig in rigs:
            rig.ext.deliveries.db.close()
            rig.ext.fleet.db.close()


@pytest.fixture(params=["sqlite", "postgresql"])
def make_either(request, make_rig):
    """The same, once for each kind of deliveries database."""
    if request.param == "sqlite":
        return make_rig
    url = request.getfixturevalue("postgres").new_database()
    return lambda **section: make_rig(database=url, **section)


@pytest.fixture
def still_clock(monkeypatch):
    """For a test that counts tries, of which a slow machine would make more."""
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now)
