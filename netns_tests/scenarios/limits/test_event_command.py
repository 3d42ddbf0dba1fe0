"""What `holdfast event` takes. No daemon runs, so an event that is accepted lands in the inbox."""

import json

import msgpack
import pytest

from .support import MIB, run_capped


@pytest.fixture
def send(tmp_path):
    (tmp_path / "minion").write_text(f"id: a\nroot_dir: {tmp_path}\n")
    return lambda data="{}", tag="t": run_capped("event", tag, "-", "-c", tmp_path, input=data)


def assert_refused(outcome, cause, status=2):
    assert (outcome[0], cause in outcome[1]) == (status, True), outcome


def packing_to(size):
    return json.dumps({"x": "x" * (size - len(msgpack.packb({"x": "x" * 70_000})) + 70_000)})


def keys(count):
    return json.dumps({f"{i:x}": 1 for i in range(count)}, separators=(",", ":"))


def test_the_tag(send):
    assert send(tag="x" * 1024)[0] == 0
    for size in (1025, 100_000):
        assert_refused(send(tag="x" * size), "between 1 and 1024 bytes")


def test_the_data(send):
    assert send(packing_to(MIB))[0] == 0
    assert_refused(send(packing_to(MIB + 1)), "more than the limit of 1048576")


def test_the_json_text(send):
    assert send("{}".ljust(8 * MIB))[0] == 0
    for size in (8 * MIB + 1, 64 * MIB):
        assert_refused(send("{}".ljust(size)), "limit of 8388608 bytes of JSON")


def test_the_depth(send):
    assert send('{"x":' * 64 + "1" + "}" * 64)[0] == 0
    for depth in (65, 1_000_000):
        assert_refused(send('{"x":' * depth + "1" + "}" * depth), "deeper than 64")


def test_many_small_values_take_no_longer_than_their_size(send):
    assert send(keys(140_000))[0] == 0
    assert_refused(send(keys(700_000)), "more than the limit of 1048576")
    assert send(json.dumps({"x": [{}] * 1_000_000}))[0] == 0


def test_the_inbox(send, tmp_path):
    assert send()[0] == 0
    state = tmp_path / "var/lib/holdfast"
    assert state.stat().st_mode & 0o777 == 0o700
    for number in range(9998):
        (state / f"spool/inbox/{number}-uid.event1").touch()
    assert send()[0] == 0
    assert_refused(send(), "10000 events already wait", status=1)
