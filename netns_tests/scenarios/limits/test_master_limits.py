"""From 3008.6 on a master unpacks less than earlier ones do."""

import pytest

from netns_tests.harness import DEFAULT_RELEASE, wait_until
from netns_tests.scenarios.spool.support import leave_result, spool_of

from .support import MIB

RESULTS = {
    "list": lambda: [0] * 1_000_001,
    "map": lambda: dict.fromkeys(range(1_000_001)),
    "text": lambda: "x" * 55_000_000,
    "most": lambda: "x" * (50 * MIB - 20_000),
}


def case(release, transport, kinds, taken):
    marks = () if kinds == ["list"] else pytest.mark.long
    name = "-".join([release, transport, *kinds])
    return pytest.param(release, transport, kinds, taken, marks=marks, id=name)


@pytest.mark.parametrize(
    ("release", "transport", "kinds", "taken"),
    [
        case(DEFAULT_RELEASE, "zeromq", ["list"], False),
        case(DEFAULT_RELEASE, "zeromq", ["text", "map"], False),
        case(DEFAULT_RELEASE, "tcp", ["text", "list"], False),
        case(DEFAULT_RELEASE, "zeromq", ["most"], True),
        case("3008.4", "zeromq", ["text", "list"], True),
        case("3006.30", "tcp", ["text"], True),
    ],
)
def test_a_large_result_arrives_or_one_failure_in_its_place(lab, release, transport, kinds, taken):
    master = lab.master(release=release, transport=transport)
    minion = lab.minion(toml={"link": {"probe_timeout": 120}})
    master.wait_start(minion)
    for number, kind in enumerate(kinds):
        jid = f"2027010100{minion.pid:08}{number:02}"
        leave_result(minion, master, jid, RESULTS[kind]())
        returned = master.wait_return(jid, minion)
        assert returned["success"] is taken
        assert taken or "more than the master's transport takes" in returned["return"]
        wait_until(lambda: spool_of(minion)["messages"] == 0, "the spool to empty")
        assert len(master.events.matching(f"salt/job/{jid}/ret/{minion}")) == 1
    assert minion.status()["masters"][0]["disconnects"] == 0
