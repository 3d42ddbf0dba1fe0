"""A master's key is rotated, and no minion is lost."""

import hashlib

import pytest

from netns_tests.harness import DEFAULT_RELEASE, key_pair, wait_until


def finger(name):
    """As the manual has it computed."""
    body = key_pair(name).public.strip().splitlines()[1:-1]
    return hashlib.sha256(("\n".join(body) + "\n").encode()).hexdigest()


def pinned(minion):
    return (minion.pki_dir / "minion_master.pub").read_text().strip()


@pytest.mark.long
def test_a_key_that_was_named_replaces_the_old_one(lab):
    master = lab.master(new=True)
    told = lab.minion("told", release=DEFAULT_RELEASE)
    strict = lab.minion(
        "strict", release=DEFAULT_RELEASE, config={"master_finger": finger("master")}
    )
    untold = lab.minion("untold")
    master.wait_start(untold)
    for minion in (told, strict):
        master.wait_start(minion)
        refused = master.job(minion, "holdfast.trust", finger="ab:cd")
        assert (refused["retcode"], refused["return"]["result"]) == (1, False)
        assert not (minion.pki_dir / "minion_master.next").exists()
        assert master.call(minion, "holdfast.trust", finger=finger("next"))["result"] is True
    told.restart()
    master.wait_ping(told)

    master.use_key("next")
    master.restart()
    untold.log.wait("key has changed")
    for minion in (told, strict):
        master.wait_ping(minion)
        wait_until(lambda one=minion: pinned(one) == key_pair("next").public.strip(), "the new pin")
    assert "True" in told.salt_call("test.ping").stdout

    master.use_key("master")
    master.restart()
    for minion in (told, strict):
        wait_until(
            lambda one=minion: one.status()["masters"][0]["reason"] == "master_key_mismatch",
            "the old key to be refused",
        )
