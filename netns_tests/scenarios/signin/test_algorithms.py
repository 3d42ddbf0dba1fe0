"""The ciphers, signatures and key types of Salt 3008.7, and an OpenSSL that refuses one."""

import os
import subprocess

import pytest

from netns_tests.harness import DEFAULT_RELEASE, wait_until
from netns_tests.scenarios.operator.support import report, wait_row
from netns_tests.scenarios.releases import needs_salt
from netns_tests.scenarios.spool.support import verify_signature

GCM = "aes-256-gcm-sha384"
CBC = "aes-192-cbc-hmac-sha256"
# RHEL 9 refuses at these two calls, with keys of any size.
REFUSE_SHA1 = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <openssl/evp.h>
#define REFUSING(name) \
  int name(EVP_MD_CTX* c, EVP_PKEY_CTX** p, const EVP_MD* md, ENGINE* e, EVP_PKEY* key) { \
    if (md && EVP_MD_is_a(md, "SHA1")) return 0; \
    return ((__typeof__(&name))dlsym(RTLD_NEXT, #name))(c, p, md, e, key); \
  }
REFUSING(EVP_DigestSignInit)
REFUSING(EVP_DigestVerifyInit)
"""


def suite(key_type, signing, encryption, cipher, everyday=False):
    settings = {
        "key_type": key_type,
        "signing_algorithm": signing,
        "encryption_algorithm": encryption,
        "symmetric_algorithm": cipher,
    }
    marks = () if everyday else pytest.mark.long
    return pytest.param(settings, id=f"{signing},{encryption}", marks=marks)


def remove_keys(directory):
    for file in directory.iterdir():
        if not file.is_dir():
            file.unlink()


@pytest.mark.parametrize(
    "settings",
    [
        suite("ed25519", "Ed25519-NONE", "X25519-HKDF-SHA256", GCM, everyday=True),
        suite("rsa", "PSS-SHA256", "OAEP-SHA256", GCM),
        suite("rsa", "PSS-SHA512", "X25519-HKDF-SHA256", CBC),
        suite("rsa", "PKCS1v15-SHA384", "OAEP-SHA512", GCM),
        suite("mldsa44", "MLDSA44-NONE", "MLKEM768-HKDF-SHA256", CBC),
        suite("mldsa65", "MLDSA65-NONE", "X25519-MLKEM768-HKDF-SHA256", GCM),
        suite("mldsa87", "MLDSA87-NONE", "MLKEM1024-HKDF-SHA384", GCM),
    ],
)
@needs_salt("3008.7")
def test_a_new_minion_works_with_a_hardened_master(lab, settings):
    strict = {
        "publish_signing_algorithm": settings["signing_algorithm"],
        "require_minion_sign_messages": True,
        "drop_messages_signature_fail": True,
        "auto_accept": True,
    }
    master = lab.master(config=settings | strict, pillar={"role": "web"}, start=False)
    config = settings | {"minion_sign_messages": True}
    minion = lab.minion(config=config, release=DEFAULT_RELEASE, accepted=False, start=False)
    if directory := os.environ.get("HOLDFAST_OPENSSL"):
        minion.env["LD_LIBRARY_PATH"] = directory
    if "OpenSSL 3.5" in minion.holdfast("check", "-q", check=False).stderr:
        pytest.skip("this needs OpenSSL 3.5: set HOLDFAST_OPENSSL to its libraries' directory")
    remove_keys(master.pki_dir)
    remove_keys(minion.pki_dir)
    master.start()
    minion.start()

    master.wait_start(minion)
    returned = master.job(minion, "pillar.get", "role")
    assert returned["return"] == "web"
    verify_signature(minion, returned)
    # Salt's own code reads the key that holdfast has made.
    assert "web" in minion.salt_call("pillar.get", "role").stdout
    master.rotate_key()
    assert master.ping(minion)
    assert minion.status()["masters"][0]["publishes_dropped"] == 0


@needs_salt("3008.7")
def test_what_differs_from_the_master_is_named(lab):
    master = lab.master()
    for key, value in {
        "symmetric_algorithm": GCM,
        "signing_algorithm": "PSS-SHA256",
        "encryption_algorithm": "X25519-HKDF-SHA256",
    }.items():
        minion = lab.minion(key, config={key: value}, start=False)
        (found,) = report(minion, "doctor")[1]["masters"]
        assert (found["name"], found["cause"]) == (master.address, "sign_in_failed")
        assert key in found["detail"]
        assert value in found["detail"]


def test_an_openssl_that_refuses_sha1_signatures(lab):
    master = lab.master()
    minion = lab.minion(start=False)
    library = minion.root / "refuse_sha1.so"
    command = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", library, "-lcrypto"]
    subprocess.run(command, input=REFUSE_SHA1, text=True, check=True)
    assert minion.holdfast("check", "-q").returncode == 0
    minion.env.update(LD_PRELOAD=str(library), ASAN_OPTIONS="verify_asan_link_order=0")

    code, checked = report(minion, "check")
    assert code == 1
    assert "refuses signing_algorithm PKCS1v15-SHA1" in checked["errors"][0]
    minion.start()
    assert "SHA1" in wait_row(minion, master.address, reason="unsupported_algorithm")["detail"]
    (found,) = report(minion, "doctor")[1]["masters"]
    assert found["cause"] == "unsupported_algorithm"
    assert "update-crypto-policies" in found["remedy"]


def test_a_new_master_finger_replaces_the_pinned_key(lab):
    master = lab.master()
    finger = master.cli("salt-key", "-F", "master", "--no-color").stdout
    minion = lab.minion(
        config={"master_finger": finger.split("master.pub:")[1].split()[0]}, start=False
    )
    pin = minion.pki_dir / "minion_master.pub"
    pin.write_text(minion.public_key())
    minion.start()
    master.wait_ping(minion)
    wait_until(lambda: pin.read_text() != minion.public_key(), "the new pin")
