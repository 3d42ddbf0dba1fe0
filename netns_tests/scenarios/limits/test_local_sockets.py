"""The control socket, the event bus and the jobs' socket, on a daemon whose master is away."""

import contextlib
import os
import resource
import select
import socket
import struct

import msgpack
import pytest

from netns_tests.harness import DEADLINE, DEFAULT_RELEASE, wait_until

from .support import MIB, start_capped


@pytest.fixture(scope="module")
def minion(module_lab):
    config = {"master": "127.0.0.1", "mine_enabled": False}
    made = module_lab.minion(release=DEFAULT_RELEASE, config=config, start=False)
    start_capped(made)
    wait_until(lambda: list(made.root.glob("var/run/salt/minion/*_pull.ipc")), "the bus")
    return made


@pytest.fixture
def connect(minion):
    """Opens "control", "jobs", "pub" or "pull" until the end of the test."""
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (before[1], before[1]))
    paths = {path.stem.split("_")[-1]: path for path in minion.root.glob("**/run/**/*.*")}
    with contextlib.ExitStack() as stack:

        def opened(name):
            connection = stack.enter_context(socket.socket(socket.AF_UNIX))
            # Through its directory, because the path may be too long for an address.
            directory = os.open(paths[name].parent, os.O_PATH)
            connection.connect(f"/proc/self/fd/{directory}/{paths[name].name}")
            os.close(directory)
            connection.settimeout(DEADLINE)
            return connection

        yield opened
    resource.setrlimit(resource.RLIMIT_NOFILE, before)
    assert minion.status()["pid"] == minion.pid


def padded(size, build):
    """`build(padding)` gives bytes; these are `size` long."""
    sample = 100_000
    return build("x" * (size - len(build("x" * sample)) + sample))


def framed(body):
    return struct.pack(">I", len(body)) + body


def bus_event(tag, data):
    return msgpack.packb({"head": {}, "body": tag.encode() + b"\n\n" + msgpack.packb(data)})


def is_closed(connection):
    poll = select.poll()
    poll.register(connection, select.POLLRDHUP)
    return bool(poll.poll(0))


def test_a_control_request(connect):
    def request(padding):
        return msgpack.packb({"version": 1, "command": "status", "arguments": padding})

    largest = connect("control")
    largest.sendall(padded(16 * MIB, request))
    assert b"uptime_seconds" in largest.recv(4096)
    for size in (16 * MIB + 1, 2**32 - 1):
        refused = connect("control")
        refused.sendall(b"\xdb" + struct.pack(">I", size - 5))
        assert b"larger than 16777216 bytes" in refused.recv(4096)


@pytest.mark.parametrize("name", ["jobs", "pub", "pull"])
def test_connections(connect, name):
    connections = [connect(name) for _ in range(2000)]
    wait_until(lambda: is_closed(connections[-1]), "the last to be turned away")
    assert [is_closed(each) for each in connections] == [False] * 1024 + [True] * 976


def test_an_event_past_the_limit_is_refused_by_its_length(minion, connect):
    for size in (64 * MIB + 1, 2**31):
        writer = connect("pull")
        writer.sendall(struct.pack(">I", size))
        assert writer.recv(1) == b""
        minion.log.wait(f"disconnected a writer: a message of {size} bytes is over the limit")


@pytest.mark.long
def test_the_largest_event(minion, connect):
    def event(padding):
        return bus_event("fire_master", {"tag": "largest", "data": padding})

    connect("pull").sendall(framed(padded(64 * MIB, event)))
    wait_until(lambda: minion.status()["spool"]["bytes"] > 63 * MIB, "it to be spooled")


def test_a_request_past_the_limit_is_refused_by_its_length(connect):
    for size in (256 * MIB + 1, 2**32 - 1):
        job = connect("jobs")
        job.sendall(struct.pack(">I", size))
        assert b"over the limit of 268435456" in job.recv(4096)


@pytest.mark.long
def test_the_largest_request(connect):
    def request(padding):
        load = {"cmd": "_file_recv", "data": padding}
        sender = {"group": "", "master": None, "jid": None, "any_group": True}
        patience = {"timeout": 0.1, "try_timeout": 0.1}
        return msgpack.packb({"version": 1, "kind": "request", **sender, **patience, "load": load})

    job = connect("jobs")
    job.sendall(framed(padded(256 * MIB, request)))
    assert b"no master answered" in job.recv(4096)


def test_updates_of_the_mine(minion, connect):
    def update(count):
        before = minion.status()["spool"]["messages"]
        writer = connect("pull")
        writer.sendall(bus_event("_minion_mine", {"cmd": "_mine", "data": {}}) * count)
        writer.sendall(bus_event("fire_master", {"tag": "after"}))
        wait_until(lambda: minion.status()["spool"]["messages"] > before, "all to be read")
        return len(minion.log.lines("dropped an update of the mine"))

    assert update(256) == 0
    assert update(2000) == 2000
