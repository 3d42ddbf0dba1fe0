"""Settings, selection, and what happens when the database is at fault."""

import contextlib
import re
import sqlite3
from pathlib import Path

import pytest

from saltext.holdfast import codec, settings
from saltext.holdfast.errors import InputError, StoreError
from saltext.holdfast.store.database import Postgres, Schema, Sqlite

OPTS = {"master_job_cache": "holdfast", "cachedir": "/cache", "conf_file": "/etc/salt/master"}


@pytest.mark.parametrize(
    ("opts", "complaint"),
    [
        ({"job_cache": False}, "'job_cache' must be true"),
        ({"ext_job_cache": "redis"}, "'ext_job_cache' must be unset"),
        ({"master_job_cache": "local_cache"}, "'master_job_cache' must be 'holdfast'"),
        ({"holdfast": []}, "'holdfast' must be a mapping"),
        ({"holdfast": {"delivry": {}}}, "'holdfast:delivry' is not known; did you mean 'delivery'"),
        ({"holdfast": {"job_cache": "holdfast"}}, "'holdfast:job_cache' must name the real"),
        ({"holdfast": {"database": "mysql://x"}}, "'holdfast:database' must be a postgresql"),
        ({"holdfast": {"state_dir": "here"}}, "'holdfast:state_dir' must be an absolute path"),
        ({"holdfast": {"delivery": {"ttl": "1h"}}}, "'holdfast:delivery:ttl' must be a number"),
        ({"holdfast": {"delivery": {"rate": float("nan")}}}, "rate' must be a number"),
        ({"holdfast": {"delivery": {"max_ttl": 14 * 86400}}}, "at most 1123200"),
        ({"holdfast": {"returners": {"a/b": {}}}}, "'holdfast:returners:a/b' must be 1 to 64"),
    ],
)
def test_bad_settings_name_the_file_and_the_key(opts, complaint):
    with pytest.raises(InputError, match=f"/etc/salt/master.*{re.escape(complaint)}"):
        settings.parse(OPTS | opts)
    assert settings.real_job_cache(OPTS | opts) == "local_cache"


@pytest.mark.parametrize(
    ("fun", "asked", "waits"),
    [
        ("state.apply", None, True),
        ("cmd.run", None, False),
        ("cmd.run", {"ttl": 60}, True),
        ("state.apply", {"ttl": 0}, False),
        ("state.apply", {"ttl": "soon"}, False),
        ("state.apply", {"timeout": 600}, True),
        ("state.apply", {"returners": ["unknown"]}, True),
        ("system.reboot", {"ttl": 60}, False),
        ("saltutil.find_job", {"ttl": 60}, False),
        ("saltutil.running", {"ttl": 60}, False),
        ("test.ping", {"ttl": 60}, False),
        (["state.apply", "test.echo"], None, True),
        (["state.apply", "cmd.run"], None, False),
        (["state.apply", "system.reboot"], {"ttl": 60}, False),
    ],
)
def test_which_jobs_wait(make_rig, fun, asked, waits):
    rig = make_rig(delivery={"functions": ["state.*", "test.*"], "exclude": ["system.*"]})
    jid = rig.job(["a"], fun, metadata={"holdfast": asked})
    assert bool(rig.states(jid)) == waits


def test_nothing_waits_by_default(make_rig):
    rig = make_rig()
    assert rig.states(rig.job(["a"], "state.apply")) == {}


def test_what_a_broken_database_cannot_take_is_kept_for_the_next(make_rig):
    rig = make_rig(delivery={"functions": "*"})
    path = rig.ext.settings.state_dir / "records.db"
    path.write_text("this is no database" * 100)
    jid = rig.job(["a", "b"])
    rig.answer(jid, "a")
    with pytest.raises(StoreError, match="not a database"):
        rig.states(jid)
    path.unlink()
    assert rig.states(jid) == {"a": "returned", "b": "waiting"}


def test_a_locked_database_is_waited_for_only_once(make_rig, monkeypatch):
    monkeypatch.setattr("saltext.holdfast.returners.recorder._PATIENCE_SECONDS", 0.01)
    rig = make_rig(delivery={"functions": "*"})
    rig.job(["a"])
    with rig.ext.records.db.transaction():
        rig.job(["a"])
        assert len(rig.ext.overflow.names()) == 1
        assert rig.recorder._ext().records.db.value("PRAGMA busy_timeout") == 0
    rig.job(["a"])
    assert rig.recorder._ext().records.db.value("PRAGMA busy_timeout") == 10


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_migrations_keep_data_and_a_newer_format_is_refused(kind, tmp_path, request):
    url = request.getfixturevalue("postgres").new_database() if kind == "postgresql" else ""
    steps = (("CREATE TABLE t (x {real})",), ("ALTER TABLE t ADD COLUMN y {blob}",), ("NONSENSE",))

    def at_version(version):
        schema = Schema("test", steps[:version])
        db = Postgres(url, schema) if url else Sqlite(tmp_path, schema, 1 << 20)
        return contextlib.closing(db)

    with at_version(1) as db:
        db.run("INSERT INTO t VALUES (?)", 1.5)
    with at_version(3) as db, pytest.raises(StoreError):
        db.rows("SELECT * FROM t")
    with at_version(1) as db:
        assert db.rows("SELECT * FROM t") == [(1.5,)], "a failed migration changes nothing"
    with at_version(2) as db:
        assert db.rows("SELECT * FROM t") == [(1.5, None)]
    with at_version(1) as db, pytest.raises(StoreError, match=r"format 2.*upgrade"):
        db.run("DELETE FROM t")
    with at_version(2) as db:
        assert db.rows("SELECT * FROM t") == [(1.5, None)]


def test_the_file_has_a_wall_for_when_nobody_prunes(make_rig):
    rig = make_rig(returners={"audit": {"functions": "*"}}, storage={"max_bytes": 1 << 20})
    for number in range(30):
        rig.answer(str(number), "a", "x" * 100_000)
    assert "full" in rig.ext.faults.summary()["last"]
    with contextlib.closing(sqlite3.connect(rig.ext.settings.state_dir / "records.db")) as db:
        assert db.execute("PRAGMA page_count").fetchone()[0] * 4096 <= 2 << 20


@pytest.mark.parametrize(
    "url", ["postgresql://u:s3cret@/db?host=/none", "postgresql://u:s3cret%@["]
)
def test_no_error_shows_the_password(url):
    with pytest.raises(StoreError) as caught:
        Postgres(url, Schema("test", ())).rows("SELECT 1")
    assert "s3cret" not in str(caught.value)


def test_the_canonical_form():
    value = ["é", b"\xff", {2: None, "k": True}, 1.0, 300, -1]
    expected = "96 c402c3a9 c401ff 8202c0c4016bc3 cb3ff0000000000000 cd012c ff"
    assert codec.canonical(value) == bytes.fromhex(expected)


def test_the_version_is_the_projects():
    package = Path(__file__).parents[1]
    version = (package.parent / "VERSION").read_text().strip()
    assert f'\nversion = "{version}"\n' in (package / "pyproject.toml").read_text()
