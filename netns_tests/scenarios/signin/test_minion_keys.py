"""What the master thinks of the minion's key, and key files shared with salt-minion."""

import pytest

from netns_tests.harness import DEFAULT_RELEASE, key_pair

EAGER = {"acceptance_wait_time": 0.5, "rejected_retry": True}


@pytest.fixture(scope="module")
def master(module_lab):
    return module_lab.master()


def test_a_pending_key_is_accepted_later(master, shared_lab):
    minion = shared_lab.minion(config=EAGER, accepted=False)
    master.events.wait("salt/auth", where=lambda data: data.get("act") == "pend", count=3)
    complaints = minion.log.lines("(?i)(warning|error).*key_pending")
    assert len(complaints) == 1
    assert f"salt-key -a {minion}" in complaints[0]

    master.accept_key(minion)
    master.wait_start(minion)
    assert master.ping(minion)


def test_a_rejected_key_is_accepted_after_all(master, shared_lab):
    minion = shared_lab.minion(config=EAGER, accepted=False)
    master.wait_key(minion, "pending")
    master.reject_key(minion)
    assert "salt-key" in minion.log.wait("key_rejected")

    master.accept_key(minion)
    master.wait_ping(minion)


def test_a_denied_key_ends_nothing(master, shared_lab):
    minion = shared_lab.minion(start=False)
    (master.pki_dir / "minions" / minion.id).write_text(key_pair("spare").public)
    minion.start()
    master.wait_key(minion, "denied")
    minion.log.wait("key_rejected")
    assert minion.status()["masters"][0]["reason"] == "key_rejected"
    assert minion.running


def test_a_deleted_key_is_offered_again(master, shared_lab):
    minion = shared_lab.minion(config=EAGER | {"random_reauth_delay": 0})
    bystander = shared_lab.minion("bystander", config={"random_reauth_delay": 0})
    master.wait_start(minion)
    master.delete_key(minion)
    master.wait_ping(bystander)

    master.wait_key(minion, "pending")
    master.accept_key(minion)
    master.wait_ping(minion)


def test_a_damaged_private_key_is_reported_and_kept(master, shared_lab):
    minion = shared_lab.minion(start=False)
    file = minion.pki_dir / "minion.pem"
    whole = file.read_text()
    file.write_text(whole[:500])
    minion.start()
    minion.log.wait("minion.pem is damaged")
    assert file.read_text() == whole[:500]

    file.write_text(whole)
    master.wait_ping(minion)


@pytest.mark.parametrize(("first", "then"), [("salt", "holdfast"), ("holdfast", "salt")])
def test_a_machine_changes_minions_with_no_new_acceptance(master, shared_lab, first, then):
    release = DEFAULT_RELEASE if first == "salt" else None
    config = {"acceptance_wait_time": 1}
    minion = shared_lab.minion(
        kind=first, release=release, config=config, accepted=False, start=False
    )
    for file in minion.pki_dir.iterdir():
        file.unlink()
    minion.start()
    master.wait_key(minion, "pending")
    master.accept_key(minion)
    master.wait_start(minion)
    minion.stop()
    files = {file.name: file.read_text() for file in minion.pki_dir.iterdir()}
    assert files.keys() == {"minion.pem", "minion.pub", "minion_master.pub"}

    mark = master.events.mark()
    minion.kind = then
    minion.start()
    master.wait_start(minion, since=mark)
    master.wait_ping(minion)
    assert master.key_states(minion) == {"accepted"}
    assert {file.name: file.read_text() for file in minion.pki_dir.iterdir()} == files
