import datetime
import socket
import time

import msgpack
import pytest

from saltext.holdfast.engines import bus
from saltext.holdfast.engines.listener import MARK


def frame(tag, load, has_length=False):
    packed = load if isinstance(load, bytes) else msgpack.packb(load)
    framed = msgpack.packb({"head": {}, "body": tag.encode() + b"\n\n" + packed})
    return len(framed).to_bytes(4, "big") * has_length + framed


def stamped(when):
    return {"_stamp": datetime.datetime.fromtimestamp(when, datetime.timezone.utc).isoformat()}


@pytest.fixture
def ends():
    master, ours = socket.socketpair()
    with master, ours:
        yield master, bus.Subscription(ours)


@pytest.mark.parametrize("has_length", [False, True])
def test_a_timeout_in_the_middle_of_a_frame_loses_nothing(ends, has_length):
    master, subscription = ends
    loads = [("a", {"n": 1}), ("undecodable", b"\xc1"), ("b", {"text": "x" * 300})]
    received = []
    for byte in b"".join(frame(*pair, has_length) for pair in loads):
        master.send(bytes([byte]))
        received += subscription.receive(0)
    assert received == [loads[0], ("undecodable", None), loads[2]]


def test_a_closed_bus_is_not_taken_for_a_silent_one(ends):
    master, subscription = ends
    assert subscription.receive(0) == []
    master.close()
    with pytest.raises(bus.BusClosedError):
        subscription.receive(0)


def test_a_bus_on_tcp():
    with socket.create_server(("127.0.0.1", 0)) as server:
        opts = {"sock_dir": "", "ipc_mode": "tcp", "tcp_master_pub_port": server.getsockname()[1]}
        subscription = bus.subscribe(opts)
        with server.accept()[0] as master:
            master.sendall(frame("a", {}))
            assert subscription.receive(60) == [("a", {})]
        subscription.close()


def test_a_journal_that_is_behind_is_complete_only_as_far_as_it_has_read(make_rig, ends):
    (master, subscription), rig = ends, make_rig()
    master.sendall(frame("old", stamped(time.time() - 60)) + frame(MARK, stamped(time.time() - 59)))
    master.close()
    with pytest.raises(bus.BusClosedError):
        rig.listener.follow(subscription)
    journal = rig.ext.journal
    assert journal.summary()["events"] == 1, "the mark is not kept"
    ((since, until),) = journal.db.rows("SELECT since, until FROM coverage")
    assert until == since


@pytest.mark.parametrize(
    ("tag", "load", "holes"),
    [
        ("app/up", {}, 0),
        ("app/up", b"\xc1", 1),
        ("app/up", b"\x81\xa1k\xa1\xff", 1),
        ("app/up", "no map", 1),
        ("app/\n", {}, 1),
        ("salt/auth", b"\xc1", 0),
    ],
)
def test_an_event_that_the_journal_cannot_take_leaves_a_hole(make_rig, ends, tag, load, holes):
    (master, subscription), rig = ends, make_rig()
    master.sendall(frame(tag, load) + frame("next", {}))
    master.close()
    with pytest.raises(bus.BusClosedError):
        rig.listener.follow(subscription)
    journal = rig.ext.journal
    began = journal.db.value("SELECT MIN(since) FROM coverage")
    assert len(journal.holes(began, time.time())) == holes
    assert journal.tags_after(0, "next")[0], "its neighbours are kept"
