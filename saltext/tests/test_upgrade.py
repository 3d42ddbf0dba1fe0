"""A store that the first release's own code wrote opens whole, and moves out of the cache."""

import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization

from saltext.holdfast import reports
from saltext.holdfast.engines import housekeeping
from saltext.holdfast.store import location

from .disk import Disk, cuts, restore
from .rig import private_key
from .test_kept import discard, drain, problems, stop
from .test_returners import Sink

SECTION = {"delivery": {"functions": "cmd.*"}, "returners": {"audit": {"functions": "cmd.*"}}}
# It ends without closing anything, so most of what it wrote is in SQLite's logs alone.
RELEASED_MASTER = """
import json, os, pathlib, sys
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from saltext.holdfast.store.runs import Run
from tests import rig as rigs

directory, section, keys = json.load(sys.stdin)
keys = {name: load_pem_private_key(pem.encode(), None) for name, pem in keys.items()}
rigs.private_key = keys.get
rig = rigs.Rig(pathlib.Path(directory), section, None)
taken = rig.job(["a", "b", "c"], arg=["one"], jid="1")
rig.answer(taken, "b", "early")
rig.ack(taken, "c")
rig.job(["a"], arg=["two"], jid="2")
rig.deliver()
rig.job(["a", "b"], arg=["three"], jid="3")
rig.answer("3", "b", "late")
rig.event("a", "app/up", "v2")
rig.site.processes.put_engine("hooks", {"port": 5000})
rig.site.runs.enter(Run("9", "1:1:x", "ended", "deploy", 5.0))
os._exit(0)
"""


@pytest.fixture(scope="module")
def released_sources(tmp_path_factory):
    directory = tmp_path_factory.mktemp("released")
    command = ["git", "archive", "7a0932d", "saltext"]
    archive = subprocess.check_output(command, cwd=Path(__file__).parents[2])
    subprocess.run(["tar", "-x", "-C", directory], input=archive, check=True)
    return directory / "saltext"


@pytest.fixture
def upgrade(make_rig, released_sources):
    """Gives a master that has not started yet, with the first release's store in its cache."""

    def make(**more):
        rig = make_rig(**SECTION, **more)
        form = (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8)
        keys = {
            name: private_key(name).private_bytes(*form, serialization.NoEncryption()).decode()
            for name in rig.keys
        }
        shutil.rmtree(rig.directory)
        subprocess.run(
            [sys.executable, "-Bc", RELEASED_MASTER],
            input=json.dumps([str(rig.directory), rig.opts["holdfast"], keys]).encode(),
            cwd=released_sources,
            env={**os.environ, "PYTHONPATH": str(released_sources / "src")},
            check=True,
        )
        return rig

    return make


def assert_whole(rig):
    ext = rig.ext
    rig.results["1", "b"] = {"return": "early", "retcode": 0}
    assert rig.states("1", "outcome") == {"a": "waiting", "b": "succeeded", "c": "running"}
    assert rig.states("3") == {"a": "waiting", "b": "returned"}
    assert rig.states("3", "outcome")["b"] == "failed", "the job cache no longer has its result"
    assert Sink(rig).feed() == ["early", "late"]
    assert ext.processes.engine_options("hooks") == {"port": 5000}
    assert ext.runs.get("9").sls == "deploy"
    assert reports.status(ext)["journal"]["events"] == 2
    again = rig.job(["a", "c"], arg=["three"])
    assert rig.marks[again]["after"] == {"3": ["a"], "1": ["c"]}
    assert drain(rig, "a") == ["1", "2", again]


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_it_opens_whole_and_outlives_the_cache(upgrade, request, kind):
    url = request.getfixturevalue("postgres").new_database() if kind == "postgresql" else None
    rig = upgrade(database=url)
    former = rig.directory / "holdfast"
    assert (former / "records.db-wal").stat().st_size > 0
    rig.restart()
    assert (
        former.readlink() == rig.ext.settings.state_dir == rig.directory / "var/lib/holdfast-master"
    )
    former.unlink()
    rig.restart()
    assert_whole(rig)
    assert problems(rig) == []


def test_a_state_dir_that_was_set_stays_and_its_metrics_become_readable(upgrade, tmp_path):
    rig = upgrade(state_dir=str(tmp_path / "state"))
    rig.restart()
    housekeeping.write_metrics(rig.ext, time.time())
    assert_whole(rig)
    readable = [path.name for path in tmp_path.rglob("*") if path.stat().st_mode & 0o077]
    assert readable == ["state", "metrics.prom"]


def test_a_power_cut_at_each_step_of_the_move(upgrade, make_rig, monkeypatch):
    rig = upgrade()
    with Disk(rig.directory).watching(monkeypatch) as disk:
        images = cuts(disk, [])
        rig.restart()
        disk.on_step()
    assert len(images) > 10
    for image, _ in images:
        after = make_rig(**SECTION)
        restore(image, after.directory)
        after.restart()
        assert problems(after) == []
        assert_whole(after)
        discard(after)


def test_it_stays_while_it_is_in_use_or_has_nowhere_to_go(upgrade, monkeypatch):
    rig = upgrade()
    former = rig.directory / "holdfast"
    with contextlib.closing(sqlite3.connect(former / "journal.db")) as running_master:
        running_master.execute("SELECT * FROM events").fetchall()
        rig.restart()
    assert rig.ext.settings.state_dir == former
    assert "Restart the master" in problems(rig)[0]
    stop(rig)
    with monkeypatch.context() as patch:
        patch.setattr(location.os, "access", lambda *_: False)  # as root cannot be refused
        rig.restart()
    assert "install -d -o USER" in problems(rig)[0]
    stop(rig)
    assert location.choose(rig.directory / "new", former, "nobody").directory == former
    assert not (rig.directory / "new").exists(), "only the master's own user moves it"
    with Disk(rig.directory).watching(monkeypatch) as disk:
        disk.on_step = lambda: True
        rig.restart()
    assert "could not be moved" in problems(rig)[0]
    stop(rig)
    rig.restart()
    assert problems(rig) == []
    assert_whole(rig)


def test_a_second_store_in_the_cache_is_left_alone_and_named(upgrade):
    rig = upgrade()
    former, aside = rig.directory / "holdfast", rig.directory / "aside"
    former.rename(aside)
    rig.restart()
    rig.job(["a"])
    aside.rename(former)
    rig.restart()
    assert "holds a store too" in problems(rig)[0]
    assert (former / "records.db").exists()
