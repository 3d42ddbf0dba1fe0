"""Which masters the minion believes."""

import pytest

from netns_tests.harness import key_pair, wait_until

EAGER = {"acceptance_wait_time": 0.5, "recon_default": 200, "recon_max": 1000}


@pytest.fixture(scope="module")
def master(module_lab):
    return module_lab.master()


@pytest.fixture(scope="module")
def signing_master(module_lab):
    return module_lab.master("signing", key="rebuilt", signer="signer")


def pin(minion, text):
    file = minion.pki_dir / "minion_master.pub"
    file.write_text(text)
    return file


def assert_refused_again(master, minion):
    """The master lets the minion in twice more, and the minion still has nothing to do with it."""
    master.events.wait(
        "salt/auth",
        since=(mark := master.events.mark()),
        where=lambda data: data.get("id") == minion.id and data.get("act") == "accept",
        count=2,
    )
    assert not master.events.matching(f"salt/minion/{minion}/start", mark)
    assert minion.status()["masters"][0]["state"] != "connected"


def test_a_swapped_master_key_is_refused_until_the_old_one_is_back(lab):
    master = lab.master()
    minion = lab.minion(config=EAGER)
    master.wait_start(minion)

    master.kill()
    master.use_key("rebuilt")
    master.start()
    complaint = minion.log.wait("master_key_mismatch")
    assert f"remove {minion.pki_dir}/minion_master.pub" in complaint
    assert_refused_again(master, minion)

    master.kill()
    master.use_key("master")
    master.start()
    master.wait_ping(minion)


def test_removing_the_pinned_key_is_the_remedy(master, shared_lab):
    minion = shared_lab.minion(masters=[master], config=EAGER, start=False)
    file = pin(minion, key_pair("rebuilt").public)
    minion.start()
    minion.log.wait("master_key_mismatch")

    file.unlink()
    master.wait_ping(minion)


def test_a_damaged_pinned_key_is_reported_and_kept(master, shared_lab):
    minion = shared_lab.minion(masters=[master], config=EAGER, start=False)
    whole = key_pair("master").public
    file = pin(minion, whole[:200])
    minion.start()
    minion.log.wait("minion_master.pub is damaged")
    assert file.read_text() == whole[:200]
    assert not master.events.matching(f"salt/minion/{minion}/start")

    pin(minion, whole.replace("\n", "\r\n"))
    master.wait_ping(minion)


def test_open_mode_believes_any_key(master, shared_lab):
    minion = shared_lab.minion(masters=[master], config={"open_mode": True}, start=False)
    pin(minion, key_pair("rebuilt").public)
    minion.start()
    master.wait_ping(minion)


def test_a_signed_key_replaces_the_pinned_one(signing_master, shared_lab):
    minion = shared_lab.minion(masters=[signing_master], start=False)
    file = pin(minion, key_pair("master").public)
    minion.trust_signer()
    minion.start()
    signing_master.wait_ping(minion)
    new = key_pair("rebuilt").public.strip()
    wait_until(lambda: file.read_text().strip() == new, "the new key to be pinned")


def test_a_key_signed_by_another_is_refused(signing_master, shared_lab):
    minion = shared_lab.minion(masters=[signing_master], config=EAGER, start=False)
    minion.trust_signer("spare")
    minion.start()
    assert "not signed by" in minion.log.wait("master_key_mismatch")
    assert_refused_again(signing_master, minion)
    assert not (minion.pki_dir / "minion_master.pub").exists()


def test_a_master_that_does_not_sign_is_refused_until_it_does(lab):
    master = lab.master()
    minion = lab.minion(config=EAGER, start=False)
    minion.trust_signer()
    minion.start()
    assert "master_sign_pubkey" in minion.log.wait("master_key_mismatch")
    assert_refused_again(master, minion)

    master.kill()
    master.sign_key_with()
    master.start()
    master.wait_ping(minion)


def test_unsigned_publishes_are_dropped_unless_allowed(lab):
    master = lab.master(config={"sign_pub_messages": False})
    strict = lab.minion("strict")
    lenient = lab.minion("lenient", config={"sign_pub_messages": False})
    master.wait_start(strict)
    master.wait_start(lenient)

    jid = master.publish("*", "test.ping")
    master.wait_return(jid, lenient)
    assert "sign_pub_messages" in strict.log.wait("Dropped a publish")
    assert not master.events.matching(f"salt/job/{jid}/ret/{strict}")
