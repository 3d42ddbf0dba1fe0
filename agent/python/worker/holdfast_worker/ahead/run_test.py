"""A Run against a master in memory, with faults that a real one seldom shows."""

import hashlib
import random
import socket
import time
import zlib

import msgpack
import pytest
import salt.payload
from salt.exceptions import SaltReqTimeoutError

from holdfast_worker.ahead import pace, questions, run
from holdfast_worker.ahead.recall import Recall

CHUNK = 16


class Master:
    """Also the daemon before it. A question sent ahead is answered at once, and found later."""

    master = "salt"

    def __init__(self, rng, batches):
        self.files, self.batches, self.requests, self._rng = {}, batches, 0, rng
        self._replies = {}

    def reply(self, load):
        data = self.files.get(load.get("path"))
        hashed = {"hash_type": "sha256", "hsum": hashlib.sha256(data or b"").hexdigest()}
        if load["cmd"] == questions.BODY:
            part = (data or b"")[load["loc"] : load["loc"] + CHUNK]
            return {"data": part, "dest": "" if data is None else load["path"]}
        if load["cmd"] == questions.ONLY_HASH:
            return "" if data is None else hashed
        if load["cmd"] == questions.HASH:
            return ["", None] if data is None else [hashed, [0o644, 0, 0, 0, 0, 0, len(data)]]
        return sorted(self.files) if load["cmd"] == questions.FILES else ["base"]

    def ask(self, load):
        self.requests += 1
        if "holdfast" not in load or not self.batches:
            return salt.payload.dumps(self.reply(load))
        asked = load["holdfast"]["questions"][: self._rng.randint(1, 30)]
        answers = [salt.payload.dumps(self.reply(questions.Question(*q).load())) for q in asked]
        packed = zlib.compress(msgpack.packb([self._unless_failing(each) for each in answers]))
        return salt.payload.dumps(
            {"holdfast": 1, "answers": packed, "firm": list(range(len(asked))), "has_tops": False}
        )

    def _unless_failing(self, packed):
        return None if self._rng.random() < 0.02 else packed

    def begin(self, _kind, load, *_):
        near, far = socket.socketpair()
        far.close()
        self._replies[near] = self._unless_failing(self.ask(load))
        return near

    def finish(self, connection):
        connection.close()
        if (reply := self._replies.pop(connection)) is None:
            raise SaltReqTimeoutError("no reply")
        return reply


@pytest.fixture(autouse=True)
def long_line(monkeypatch):
    monkeypatch.setattr(pace, "_SHORT_LINE_SECONDS", 0)
    monkeypatch.setattr(pace, "_LATE_MARGIN_SECONDS", 600)


def hash_of(path):
    return {"cmd": questions.ONLY_HASH, "saltenv": "base", "path": path}


def play(master, directory, script, rng):
    """Every reply must be the one that the master would give at that moment."""
    subject, count = run.Run(master, directory, Recall(directory, "job")), 0

    def check(load):
        nonlocal count
        count += 1
        reply = salt.payload.loads(subject.answer(load, master.ask), raw=True)
        assert reply == salt.payload.loads(salt.payload.dumps(master.reply(load)), raw=True)
        return reply

    chunks = [
        {
            "state": "file",
            "fun": "managed",
            "__id__": n,
            "name": "/none",
            "source": f"salt://{path}",
        }
        for n, path in enumerate(script)
    ]
    for low, path in zip(chunks, script, strict=True):
        subject.begins_state(low, chunks)
        if rng.random() < 0.2:
            check({"cmd": questions.FILES, "saltenv": "base", "prefix": ""})
        if check(hash_of(path)) and check(hash_of(path)):
            load = {"cmd": questions.BODY, "saltenv": "base", "path": path, "loc": 0}
            while data := check(load)[b"data"]:
                load["loc"] += len(data)
        if rng.random() < 0.3:
            changed = rng.choice(script)
            is_new = changed not in master.files
            master.files[changed] = rng.randbytes(rng.choice([0, 8, 8, 8, 40]))
            if not is_new and rng.random() < 0.3:
                del master.files[changed]
            subject.made_file(f"/srv/{changed}") if is_new else subject.had_effect()
    subject.end()
    return count


@pytest.mark.parametrize("batches", [False, True])
def test_every_reply_is_current_and_requests_are_bounded(tmp_path, batches):
    saved = 0
    for seed in range(60):
        rng = random.Random(seed)
        master = Master(rng, batches)
        master.files = {f"f{n}": rng.randbytes(8) for n in range(60) if rng.random() < 0.8}
        script = [f"f{rng.randrange(60)}" for _ in range(rng.choice([2, 80]))]
        for _ in range(2):
            master.requests = 0
            asked = play(master, str(tmp_path), script, rng)
            assert master.requests <= asked + 32, seed
            saved += asked - master.requests
    assert saved > 1000


def test_an_answer_grows_old_even_while_the_machine_sleeps(tmp_path, monkeypatch):
    master = Master(random.Random(0), batches=False)
    subject = run.Run(master, str(tmp_path), Recall(str(tmp_path), "job"))
    missing = subject.answer(hash_of("a"), master.ask)
    master.files["a"] = b"a"
    assert subject.answer(hash_of("a"), master.ask) == missing
    clock, slept = time.clock_gettime, {time.CLOCK_BOOTTIME: run.OLDEST_SECONDS + 1}
    monkeypatch.setattr(time, "clock_gettime", lambda kind: clock(kind) + slept.get(kind, 0))
    assert subject.answer(hash_of("a"), master.ask) != missing


def test_a_download_of_another_version_ends_the_old_hash(tmp_path):
    master = Master(random.Random(0), batches=False)
    subject = run.Run(master, str(tmp_path), Recall(str(tmp_path), "job"))
    master.files["a"] = b"old"
    old = subject.answer(hash_of("a"), master.ask)
    master.files["a"] = b"new"
    subject.answer({"cmd": questions.BODY, "saltenv": "base", "path": "a", "loc": 0}, master.ask)
    assert subject.answer(hash_of("a"), master.ask) != old


@pytest.mark.parametrize("batches", [False, True])
def test_no_listing_is_asked_for_before_the_run_lists_that_environment(tmp_path, batches):
    master = Master(random.Random(0), batches)
    first = run.Run(master, str(tmp_path), Recall(str(tmp_path), "job"))
    first.answer(hash_of("a"), master.ask)
    first.answer(hash_of("b"), master.ask)
    first.answer({"cmd": questions.FILES, "saltenv": "base", "prefix": ""}, master.ask)
    first.end()

    seen, reply = [], master.reply
    master.reply = lambda load: seen.append(load.get("path", load["cmd"])) or reply(load)
    second = run.Run(master, str(tmp_path), Recall(str(tmp_path), "job"))
    second.answer(hash_of("a"), master.ask)
    second.end()
    assert "b" in seen and questions.FILES not in seen


def test_a_line_that_cannot_carry_a_large_bundle_gets_smaller_ones(tmp_path):
    master, lost = Master(random.Random(0), batches=True), []
    master.files = {f"f{n}": b"%d" % n for n in range(60)}
    ask = master.ask

    def ask_over_a_breaking_line(load):
        asked = load.get("holdfast", {}).get("questions", ())
        if sum(command == questions.BODY for command, *_ in asked) > 5:
            lost.append(load)
            raise SaltReqTimeoutError("the line broke")
        return ask(load)

    master.ask = ask_over_a_breaking_line
    rng = random.Random(0)
    rng.random = lambda: 1  # so that nothing changes
    assert play(master, str(tmp_path), list(master.files), rng) > 2 * master.requests
    assert 0 < len(lost) < 15
