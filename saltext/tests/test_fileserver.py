"""A batch gives what Salt's real fileserver gives to each question alone, and no more."""

import os
import zlib

import msgpack
import pytest
import salt.config
import salt.fileserver
import salt.payload

from saltext.holdfast import fileserver, workers

HASH, BODY = "_file_hash_and_stat", "_serve_file"
# A backend that serves each minion a file of its own.
OWN_FILES = """
def envs():
    return ["base"]

def find_file(path, saltenv="base", **_):
    return {"path": path if path.startswith("own/") else "", "rel": path}

def serve_file(load, found):
    if found["rel"] == "own/broken":
        raise OSError("broken")
    allowed = found["rel"] == "own/" + load["id"]
    return {"data": "secret" if allowed else "", "dest": found["rel"] if allowed else ""}
"""


@pytest.fixture
def make_server(tmp_path):
    workers.extend()
    files = {"root/a": "a", "root/d/b": "b", "root/x.key": "key", "outside": "outside"}
    files |= {"root/large": "x" * 200_000, "modules/fileserver/own.py": OWN_FILES}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    def make(*backends):
        opts = salt.config.apply_master_config({"root_dir": str(tmp_path)})
        opts.update(
            fileserver_backend=list(backends),
            file_roots={"base": [str(tmp_path / "first"), str(tmp_path / "root")]},
            file_ignore_glob=["*.key"],
            module_dirs=[str(tmp_path / "modules")],
        )
        return salt.fileserver.Fileserver(opts)

    return make


def ask(server, *questions, version=1):
    rider = {"version": version, "questions": [list(question) for question in questions]}
    return server.file_envs({"cmd": "_file_envs", "id": "web1", "holdfast": rider})


def answers(reply):
    packed = msgpack.unpackb(zlib.decompress(reply["answers"]))
    return [each and salt.payload.loads(each) for each in packed]


def test_each_answer_is_the_fileservers_own(make_server, tmp_path):
    server = make_server("roots")
    hidden = ["x.key", "../outside", str(tmp_path / "outside"), "none"]
    reply = ask(
        server,
        (HASH, "base", "a"),
        (BODY, "base", "d/b"),
        ("_file_list", "base", ""),
        ("_dir_list", "base", ""),
        ("_file_envs", "", ""),
        (HASH, "other", "a"),
        *((command, "base", path) for command in (HASH, BODY) for path in hidden),
    )
    (hashed, stat), *rest = answers(reply)
    assert hashed == server.file_hash({"path": "a", "saltenv": "base"})
    assert stat[0] == (tmp_path / "root/a").stat().st_mode
    assert rest == [
        {"data": "b", "dest": "d/b"},
        ["a", "d/b", "large"],
        ["d"],
        ["base"],
        *[["", None]] * 5,
        *[{"data": "", "dest": ""}] * 4,
    ]
    assert reply["firm"] == [0] and not reply["has_tops"]


def test_a_backend_knows_who_asks_and_may_fail(make_server):
    paths = ("own/web1", "own/web2", "own/broken", "a")
    reply = ask(make_server("own", "roots"), *((BODY, "base", path) for path in paths))
    assert [each and each["data"] for each in answers(reply)] == ["secret", "", None, "a"]
    assert ask(make_server("own", "roots"), (HASH, "base", "a"))["firm"] == []


def test_a_file_that_a_dangling_link_could_hide_is_not_firm(make_server, tmp_path):
    (tmp_path / "first").mkdir()
    os.symlink(tmp_path / "not-yet", tmp_path / "first/a")
    assert ask(make_server("roots"), (HASH, "base", "a"), (HASH, "base", "d/b"))["firm"] == [1]


def test_a_batch_is_bounded(make_server, tmp_path, monkeypatch):
    server = make_server("roots")
    monkeypatch.setattr(fileserver, "MOST_SECONDS", 600)
    assert answers(ask(server, (BODY, "base", "large"))) == [None]
    assert len(answers(ask(server, *[("_file_envs", "", "")] * 5000))) == 1000
    (tmp_path / "root/medium").write_bytes(bytes(100_000))
    assert len(answers(ask(server, *[(BODY, "base", "medium")] * 100))) == 11
    monkeypatch.setattr(fileserver, "MOST_SECONDS", 0)
    assert len(answers(ask(server, *[(HASH, "base", "a")] * 100))) == 1


@pytest.mark.parametrize(
    ("question", "version"),
    [
        ((HASH, "base", "a"), 2),
        (("_pillar", "base", "a"), 1),
        ((HASH, "base"), 1),
        ((HASH, "base", 7), 1),
    ],
)
def test_what_it_does_not_understand_is_answered_as_by_any_master(make_server, question, version):
    assert ask(make_server("roots"), question, version=version) == ["base"]
