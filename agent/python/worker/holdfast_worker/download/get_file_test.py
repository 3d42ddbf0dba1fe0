"""Salt's own file client and the worker's channel, with a scripted daemon behind the socket."""

import contextlib
import gzip
import hashlib
import os
import random
import socketserver
import stat
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import salt.channel.client
import salt.config
import salt.fileclient
import salt.payload
from salt.exceptions import SaltClientError

from holdfast_worker import channel, framing, protocol
from holdfast_worker.download import get_file, partials

CHUNK = 20_000
STOCK = salt.fileclient.RemoteClient.get_file


def content(chunks, seed=0):
    return random.Random(seed).randbytes(int(chunks * CHUNK))


class Master(socketserver.ThreadingUnixStreamServer):
    """Serves one file. `before` sees each load, and may give an Outcome, or "restart"."""

    def __init__(self, path):
        super().__init__(path, None)
        self.data, self.hsum, self.chunk, self.hash_type = b"", None, CHUNK, "sha256"
        self.loads = []
        self.before = lambda load: None
        self.lock = threading.Lock()

    def finish_request(self, request, _address):
        with contextlib.suppress(OSError):
            load = salt.payload.loads(framing.read(request))["load"]
            with self.lock:
                self.loads.append(load)
                outcome = self.before(load) or protocol.Outcome()
                reply = salt.payload.dumps(self.reply(load), use_bin_type=True)
            if outcome != "restart":
                request.sendall(framing.pack(outcome) + struct.pack(">I", len(reply)) + reply)

    def reply(self, load):
        if self.data is None:
            return {"data": "", "dest": ""} if load["cmd"] == "_serve_file" else ""
        if load["cmd"] == "_file_hash":
            hsum = self.hsum or hashlib.new(self.hash_type, self.data).hexdigest()
            return {"hash_type": self.hash_type, "hsum": hsum}
        if load["cmd"] == "_file_find":
            return {"stat": [0] * 6 + [len(self.data)]}
        data = self.data[load["loc"] : load["loc"] + self.chunk]
        if data and load.get("gzip"):
            return {"data": gzip.compress(data), "gzip": load["gzip"], "dest": load["path"]}
        return {"data": data, "dest": load["path"]}

    def offsets(self):
        return sorted(load["loc"] for load in self.loads if "loc" in load)

    def fail_from(self, offset):
        self.before = lambda load: load.get("loc", 0) >= offset and protocol.Outcome("no", True)


class Rig:
    def __init__(self, root, master):
        self.root, self.master = root, master
        self.daemon = channel.Daemon(master.server_address, "a")
        self.opts = {**salt.config.DEFAULT_MINION_OPTS, "cachedir": str(root / "cache")}
        (root / "cache").mkdir()
        self.state = root / "state"
        self.cached = root / "cache/files/base/d/f"

    def get(self, dest="", **options):
        return salt.fileclient.RemoteClient(self.opts).get_file("salt://d/f", str(dest), **options)

    def files(self, directory=None):
        return [path for path in (directory or self.root).rglob("*") if path.is_file()]


@pytest.fixture
def rig(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Master("socket") as master:
        master.server_address = str(tmp_path / "socket")
        threading.Thread(target=master.serve_forever, args=(0.01,)).start()
        rig = Rig(tmp_path, master)
        factory = staticmethod(lambda opts, **_: channel.Channel(rig.daemon, opts))
        monkeypatch.setattr(salt.channel.client.ReqChannel, "factory", factory)
        monkeypatch.setattr(salt.fileclient.RemoteClient, "get_file", STOCK)
        monkeypatch.setattr(channel, "_REDIAL_SECONDS", 0.001)
        get_file.install(rig.daemon, str(rig.state))
        assert salt.fileclient.RemoteClient.get_file is not STOCK
        yield rig
        master.shutdown()


@pytest.mark.parametrize("chunks", [0, 0.1, 1, 1.5, 2, 9.3])
@pytest.mark.parametrize("options", [{}, {"gzip": 5}])
@pytest.mark.parametrize("dest", ["", "file", "new/"])
def test_the_outcome_is_that_of_salts_own_client(rig, chunks, options, dest):
    rig.master.data = content(chunks)
    dest = dest and f"{rig.root}/{dest}"
    outcomes = []
    for function in (STOCK, salt.fileclient.RemoteClient.get_file):
        client = salt.fileclient.RemoteClient(rig.opts)
        path = Path(function(client, "salt://d/f?saltenv=dev", dest, makedirs=True, **options))
        outcomes.append((path, path.read_bytes(), chunks and path.stat().st_mode, rig.files()))
        path.unlink()
    assert outcomes[0] == outcomes[1]
    assert outcomes[1][1] == rig.master.data


@pytest.mark.parametrize("hash_type", ["sha256", "md5"])
def test_a_small_file_takes_two_requests_and_then_one(rig, hash_type):
    rig.master.data, rig.master.hash_type = b"small", hash_type
    assert rig.get() == rig.get() == str(rig.cached)
    assert [load["cmd"] for load in rig.master.loads] == ["_file_hash", "_serve_file", "_file_hash"]
    assert not rig.state.exists()


def test_without_the_file_or_the_directory_nothing_is_made(rig):
    assert rig.get(rig.root / "no/file") is False
    rig.master.data = None
    assert rig.get(rig.root / "no/file", makedirs=True) is False
    assert not (rig.root / "no").exists()


def test_a_failure_leaves_the_old_file_and_a_later_run_resumes(rig):
    dest = rig.root / "dest"
    dest.write_text("old")
    rig.master.data = content(9.5)
    rig.master.fail_from(5 * CHUNK)
    with pytest.raises(SaltClientError, match="File client timed out"):
        rig.get(dest)
    (partial,) = rig.files(rig.state)
    assert sorted(rig.files()) == [dest, partial]
    assert (dest.read_text(), partial.read_bytes()) == ("old", rig.master.data[: 5 * CHUNK])
    assert [stat.S_IMODE(path.stat().st_mode) for path in (partial, partial.parent)] == [
        0o600,
        0o700,
    ]

    rig.master.before, rig.master.loads = lambda load: None, []
    assert Path(rig.get()).read_bytes() == rig.master.data
    assert rig.master.offsets()[0] == 5 * CHUNK
    assert rig.files(rig.state) == []


@pytest.mark.parametrize("fault", ["changed", "damaged"])
def test_what_was_kept_is_not_used_if_it_is_wrong(rig, fault):
    rig.master.data = content(6)
    rig.master.fail_from(3 * CHUNK)
    with pytest.raises(SaltClientError):
        rig.get()
    (partial,) = rig.files(rig.state)
    if fault == "changed":
        rig.master.data = content(6, seed=1)
    else:
        partial.write_bytes(bytes(3 * CHUNK))
    rig.master.before = lambda load: None
    assert Path(rig.get()).read_bytes() == rig.master.data
    assert rig.files() == [rig.cached]


@pytest.mark.parametrize("seed", range(40))
def test_whatever_happens_the_file_is_one_whole_version(rig, seed, monkeypatch):
    chance = random.Random(seed)
    monkeypatch.setattr(get_file, "_CHECK_SECONDS", chance.choice([0, 30]))
    rig.daemon.outage_seconds = 3600
    versions = [content(chance.choice([0, 0.3, 1, 4, 7.7, 12]), 3 * seed + n) for n in range(3)]
    later = versions[1:]
    rig.master.data = versions[0]

    def disturb(_load):
        if later and chance.random() < 0.1:
            rig.master.data = later.pop()
        if chance.random() < 0.1:
            rig.master.chunk = chance.choice([CHUNK, 17_000, 3 * CHUNK])
        return chance.choice([None] * 8 + ["restart", protocol.Outcome("away", True, True)])

    rig.master.before = disturb
    assert Path(rig.get(gzip=chance.choice([None, 1]))).read_bytes() in versions
    assert rig.files() == [rig.cached]


def test_a_change_half_way_is_noticed_before_the_end(rig, monkeypatch):
    monkeypatch.setattr(get_file, "_CHECK_SECONDS", 0)
    rig.master.data, new = content(500), content(500, seed=1)
    rig.master.before = lambda load: load.get("loc") and setattr(rig.master, "data", new)
    assert Path(rig.get()).read_bytes() == new
    assert rig.master.offsets().count(499 * CHUNK) == 1


def test_a_file_that_goes_half_way_is_missing(rig):
    rig.master.data = content(5)
    rig.master.before = lambda load: load.get("loc") and setattr(rig.master, "data", None)
    assert rig.get(rig.root / "dest") is False
    assert rig.files() == []


@pytest.mark.parametrize("chunks", [0.1, 3])
def test_a_stale_hash_yields_to_two_reads_that_agree(rig, chunks):
    rig.master.data, rig.master.hsum = content(chunks), "0" * 64
    assert Path(rig.get()).read_bytes() == rig.master.data
    assert rig.master.offsets().count(0) == 2


def test_of_a_file_that_never_rests_only_a_single_read_is_taken(rig):
    versions = []

    def rewrite(_load):
        versions.append(content(chunks, seed=len(versions)))
        rig.master.data = versions[-1]

    rig.master.before, chunks = rewrite, 3
    with pytest.raises(SaltClientError, match="keeps changing"):
        rig.get()
    assert rig.files() == []
    chunks = 0.01
    assert Path(rig.get()).read_bytes() in versions


def test_a_master_that_fails_half_way_is_an_error(rig):
    rig.master.data, reply = content(5), rig.master.reply
    rig.master.reply = lambda load: "Some exception" if load.get("loc") else reply(load)
    with pytest.raises(SaltClientError, match="fails to serve"):
        rig.get()
    assert not rig.cached.exists()


def test_the_requests_of_a_job_share_the_limit_of_an_outage(rig):
    rig.daemon.outage_seconds = 0.05
    rig.master.before = lambda load: protocol.Outcome("away", True, True)
    began = time.monotonic()
    with pytest.raises(SaltClientError, match="timed out"):
        rig.get()
    assert time.monotonic() - began >= 0.05
    rig.master.loads = []
    with pytest.raises(SaltClientError, match="timed out"):
        rig.get()
    assert len(rig.master.loads) == 1


def test_of_two_jobs_that_want_one_file_one_downloads_it(rig, monkeypatch):
    rig.master.data = content(10)
    lock, waits = partials._lock, threading.Event()
    monkeypatch.setattr(partials, "_lock", lambda descriptor: lock(descriptor) or waits.set())
    add = get_file.Content.add
    monkeypatch.setattr(get_file.Content, "add", lambda *both: waits.wait(60) and add(*both))
    with ThreadPoolExecutor() as jobs:
        paths = list(jobs.map(rig.get, [rig.root / "one", rig.root / "two"]))
    assert [Path(path).read_bytes() for path in paths] == [rig.master.data] * 2
    assert rig.master.offsets().count(5 * CHUNK) == 1
    assert rig.files(rig.state) == []


def test_the_destination_keeps_its_mode_attributes_and_links(rig):
    plain, target, linked = (rig.root / name for name in ("plain", "target", "linked"))
    for path in (plain, target, linked):
        path.write_bytes(content(3, seed=1))
    plain.chmod(0o2750)
    os.setxattr(plain, "user.mark", b"kept")
    (rig.root / "soft").symlink_to(target)
    os.link(linked, rig.root / "hard")
    rig.master.data = content(2)
    for name in ("plain", "soft", "hard", os.devnull):
        assert rig.get(rig.root / name) == str(rig.root / name)
    assert [path.read_bytes() for path in (plain, target, linked)] == [rig.master.data] * 3
    assert (stat.S_IMODE(plain.stat().st_mode), os.getxattr(plain, "user.mark")) == (
        0o2750,
        b"kept",
    )
    assert Path(os.devnull).is_char_device()


def test_a_file_too_large_to_keep_still_arrives(rig, monkeypatch):
    monkeypatch.setattr(salt.fileclient.RemoteClient, "get_file", STOCK)
    limits = partials.Limits(total_bytes=3 * CHUNK)
    monkeypatch.setattr(partials, "Limits", lambda: limits)
    get_file.install(rig.daemon, str(rig.state))
    rig.master.data = content(9)
    assert Path(rig.get()).read_bytes() == rig.master.data
    assert (rig.master.offsets().count(0), rig.files()) == (1, [rig.cached])
