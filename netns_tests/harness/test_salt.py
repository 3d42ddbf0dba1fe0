"""The harness drives real Salt: shown with salt-minion, so that holdfast plays no part."""

import pytest

from netns_tests.harness import RELEASES

pytestmark = pytest.mark.long


@pytest.mark.parametrize("transport", ["zeromq", "tcp"])
@pytest.mark.parametrize("release", RELEASES)
def test_a_master_serves_salt_minion(lab, release, transport):
    master = lab.master(release=release, transport=transport, pillar={"teal": 1})
    minion = lab.minion(kind="salt", release=release, config={"random_reauth_delay": 1})
    master.wait_start(minion)
    master.wait_ping(minion)
    answer = master.job(minion, "pillar.ls")
    assert answer["return"] == ["teal"]
    assert master.ping(minion)
    assert master.cached_returns(answer["jid"])[minion.id]["return"] == ["teal"]

    assert len(master.pids("workers")) >= 2
    assert len(master.pids("publisher")) == 1
    master.rotate_key()
    master.reject_key(minion)
    assert master.key_states(minion) == {"rejected"}
    master.accept_key(minion)
    assert master.key_states(minion) == {"accepted"}

    master.kill()
    master.start()
    master.fire("harness/test", {"n": 1})
    assert master.events.wait("harness/test").data["n"] == 1
    assert master.runner("test.arg", 1, a=2) == {"args": [1], "kwargs": {"a": 2}}
