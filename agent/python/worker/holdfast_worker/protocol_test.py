import dataclasses
import re
import typing
from pathlib import Path

import pytest

from holdfast_worker import events, protocol, results

AGENT = Path(__file__).parents[3]
HEADER = (AGENT / "python/protocol.h").read_text()


def test_the_daemon_has_the_same_messages():
    in_header = [re.findall(r"\w+", names) for names in re.findall(r"_FIELDS\(([^)]*)", HEADER)]
    assert {name: fields for name, *fields in in_header} == {
        name: [field.name for field in dataclasses.fields(kind)]
        for name, kind in protocol.BY_NAME.items()
    }
    requests = re.findall(r"\w+", re.search(r"Request =\s+std::variant<([^>]*)", HEADER)[1])
    assert requests == [kind.__name__ for kind in typing.get_args(protocol.Request)]


def test_the_daemon_has_the_same_words_and_versions():
    words = dict(re.findall(r"words_of\((\w+)[^{]*{[^{]*{([^}]*)", HEADER))
    assert words.keys() == {"Fetch", "Step", "Errand", "Leave", "Use"}
    for name, listed in words.items():
        assert tuple(re.findall(r"\w+", listed)) == typing.get_args(getattr(protocol, name))
    assert f"kLinkVersion = {protocol.LINK_VERSION};" in HEADER
    assert f"kSocketVersion = {protocol.SOCKET_VERSION};" in HEADER
    order = (AGENT / "jobs/native/runner/order.h").read_text()
    assert f"kResultVersion = {results.FORMAT_VERSION};" in order


def test_each_event_that_the_daemon_passes_on_has_a_handler():
    routes = (AGENT / "python/event_routes.cpp").read_text()
    passed_on = re.findall(r'"(\w+)", Route::k(?:RefreshEachGroup|FirstGroup)', routes)
    assert set(passed_on) == events.HANDLERS.keys()


def test_a_message_comes_back_whole_and_a_load_is_never_taken_for_one():
    master = protocol.Master("salt", "::1", 4506, "tcp")
    for request in (protocol.Refresh(master), protocol.Match({"type": "Retire"})):
        message = protocol.Numbered(7, True, request)
        assert protocol.decode_any(protocol.encode(message)) == message


def test_a_missing_field_is_named():
    with pytest.raises(TypeError, match="'attempt'"):
        protocol.decode({"key": "k", "master": "m", "load": {}, "may_wait": False}, protocol.Run)
