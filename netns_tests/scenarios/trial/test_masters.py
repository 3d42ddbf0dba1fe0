"""A minion moves to another master, or its master's key is rotated, and it is never lost."""

import hashlib

import pytest

from netns_tests.harness import DEFAULT_RELEASE, key_pair, wait_until
from netns_tests.scenarios.releases import CURRENT


def finger(name):
    """As the manual has it computed."""
    body = key_pair(name).public.strip().splitlines()[1:-1]
    return hashlib.sha256(("\n".join(body) + "\n").encode()).hexdigest()


def pinned(minion):
    return (minion.pki_dir / "minion_master.pub").read_text().strip()


def files_of(minion):
    return {path: path.is_file() and path.read_bytes() for path in minion.config_dir.rglob("*")}


@pytest.mark.parametrize("release", CURRENT)
def test_a_move_changes_nothing_until_the_new_master_has_answered(lab, release):
    old, new = lab.master("old"), lab.master("new", key="next")
    minion = lab.minion(masters=[old], release=release)
    old.wait_start(minion)
    old.call(minion, "grains.get", "id")
    before = files_of(minion)

    def refusal(*master, **options):
        result = old.job(minion, "holdfast.move", *master, **{"finger": finger("next"), **options})
        assert (result["retcode"], result["return"]["result"]) == (1, False)
        assert files_of(minion) == before
        return result["return"]["comment"]

    assert "name one master" in refusal()
    assert refusal("a b").startswith("Nothing has changed: 'a b' is neither")
    assert "finger takes" in refusal(new.address, finger=None)
    assert "timeout takes" in refusal(new.address, timeout="soon")
    assert "(key_pending)" in refusal(new.address, timeout=2)
    new.accept_key(minion)
    assert "(master_key_mismatch)" in refusal(new.address, finger=finger("master"))
    later = minion.config_dir / "minion.d/zzz.conf"
    later.parent.mkdir(exist_ok=True)
    later.write_text(f"master: {old.address}\n")
    before = files_of(minion)
    assert "a later file sets master" in refusal(new.address)
    later.write_text("master_port: many\n")
    assert minion.holdfast("reload", check=False).returncode == 1
    before = files_of(minion)
    assert "mend the config" in refusal(new.address)
    later.unlink()
    minion.holdfast("reload")
    before = files_of(minion)

    new.remove_key(minion)
    jid = old.publish(minion, "holdfast.move", new.address, kwarg={"finger": finger("next")})
    new.wait_key(minion, "pending")
    assert "another move is under way" in refusal(old.address, finger=finger("master"))
    new.accept_key(minion)
    assert old.wait_return(jid, minion)["return"]["result"] is True
    new.wait_ping(minion)
    assert [row["name"] for row in minion.status()["masters"]] == [new.address]
    wait_until(lambda: pinned(minion) == key_pair("next").public.strip(), "the new pin")
    new.set_pillar({"from": "the new master"})
    assert "the new master" in minion.salt_call("pillar.get", "from").stdout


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
