"""holdfast.toml is closed to other users once it holds a password, and open to the daemon's."""

import pytest

from netns_tests.harness import wait_until

PROXY = {"proxy": "http://ann:secret@127.0.0.1:3128"}


def can_read(minion, uid):
    as_user = ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]
    done = minion.host.run(*as_user, "cat", minion.config_dir / "holdfast.toml", check=False)
    return done.returncode == 0


def test_a_reload_closes_it_for_a_password_only(lab):
    minion = lab.minion(config={"master": "127.0.0.1"})
    wait_until(minion.status, "the daemon")
    assert can_read(minion, 4711)
    minion.toml["link"] = PROXY
    minion.write_config()
    minion.holdfast("reload")
    assert not can_read(minion, 4711)


@pytest.mark.parametrize(("mode", "link"), [(0o644, PROXY), (0o640, {})], ids=["own", "packaged"])
def test_the_daemons_user_can_still_reload(lab, mode, link):
    config = {"master": "127.0.0.1", "user": "nobody"}
    minion = lab.minion(config=config, toml={"link": link}, start=False)
    minion.write_config()
    (minion.config_dir / "holdfast.toml").chmod(mode)
    minion.host.spawn(*minion.command(), log=minion.id)
    wait_until(minion.status, "the daemon")
    assert not can_read(minion, 4711)
    assert "reloaded" in minion.holdfast("reload").stdout
