"""Every supported release of Salt, and the options that change what is on the wire."""

import pytest

from netns_tests.harness import RELEASES, key_pair
from netns_tests.scenarios.releases import CURRENT, EARLIER

SHA224 = {"encryption_algorithm": "OAEP-SHA224", "signing_algorithm": "PKCS1v15-SHA224"}


@pytest.mark.parametrize("release", [*RELEASES, *EARLIER])
def test_a_new_minion_signs_in_and_answers(lab, release):
    master = lab.master(release=release)
    minion = lab.minion(config={"acceptance_wait_time": 0.5}, accepted=False, start=False)
    for file in minion.pki_dir.iterdir():
        file.unlink()
    minion.pki_dir.rmdir()
    minion.start()

    master.wait_key(minion, "pending")
    master.accept_key(minion)
    master.wait_start(minion)
    assert master.cli("salt", "-t", "100", "--out=txt", minion.id, "test.ping").stdout == (
        f"{minion}: True\n"
    )
    assert (minion.pki_dir / "minion.pem").stat().st_mode & 0o077 == 0
    pinned = (minion.pki_dir / "minion_master.pub").read_text()
    assert pinned.strip() == key_pair("master").public.strip()


@pytest.mark.parametrize("release", CURRENT)
def test_the_fingerprint_that_salt_key_prints_is_understood(lab, release):
    master = lab.master(release=release)
    printed = master.cli("salt-key", "-F", "master", "--no-color").stdout
    finger = printed.split("master.pub:")[1].split()[0]

    other = ("00" if finger[:2] != "00" else "11") + finger[2:]
    minion = lab.minion(config={"master_finger": other})
    assert "master_finger" in minion.log.wait("master_key_mismatch")
    assert not (minion.pki_dir / "minion_master.pub").exists()
    assert not master.events.matching("salt/minion/*/start")

    minion.config["master_finger"] = finger
    minion.restart()
    master.wait_ping(minion)


@pytest.mark.parametrize("release", CURRENT)
def test_sha224_and_signed_returns(lab, release):
    strict = {
        "publish_signing_algorithm": "PKCS1v15-SHA224",
        **SHA224,
        "require_minion_sign_messages": True,
        "drop_messages_signature_fail": True,
    }
    master = lab.master(release=release, config=strict)
    unsigned = lab.minion("unsigned", config=SHA224)
    signed = lab.minion("signed", config=SHA224 | {"minion_sign_messages": True})
    master.wait_start(unsigned)
    master.wait_start(signed)

    jid = master.publish("*", "test.echo", "señal")
    assert master.wait_return(jid, signed)["return"] == "señal"
    master.log.wait(f"there is no signature in this payload from {unsigned}")
    assert not master.events.matching(f"salt/job/{jid}/ret/{unsigned}")


@pytest.mark.parametrize("release", CURRENT)
def test_a_master_that_filters_publishes(lab, release):
    master = lab.master(release=release, config={"zmq_filtering": True})
    minion = lab.minion()
    master.wait_start(minion)
    for target, kind in ((minion.id, "glob"), (minion.address, "ipcidr")):
        jid = master.publish(target, "test.ping", tgt_type=kind)
        assert master.wait_return(jid, minion)["return"] is True
