"""The tarball, run from where it is unpacked."""

import shutil
from pathlib import Path

import pytest

from netns_tests.harness import DEFAULT_RELEASE
from netns_tests.scenarios.link.support import tls_master

from .support import ARCHITECTURES, PROGRAMS, apply_a_state, oldest_glibc, output_of, unpack

NAME = "salt.example"
# As RHEL 9's policy, it leaves no signature with SHA-1; and no other either.
REFUSING_CONFIG = """
openssl_conf = start
[start]
alg_section = algorithms
[algorithms]
default_properties = provider=none
"""


@pytest.fixture
def unpacked(lab, monkeypatch):
    def unpacked(architecture="amd64"):
        top = unpack(architecture, lab.directory)
        monkeypatch.setenv("HOLDFAST_BINARY", str(top / "bin/holdfast"))
        return top

    return unpacked


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_it_works_under_the_oldest_glibc(lab, unpacked, architecture):
    top, glibc = unpacked(architecture), oldest_glibc(architecture)
    (loader,) = glibc.glob("ld-linux-*")
    for program in PROGRAMS:
        output_of("patchelf", "--set-interpreter", loader, top / program)
        output_of("patchelf", "--force-rpath", "--set-rpath", glibc, top / program)

    dns, master = lab.dns(), lab.master()
    dns.set(NAME, master.address)
    minion = lab.minion(release=DEFAULT_RELEASE, config={"master": NAME})
    master.wait_start(minion)
    assert f"{glibc}/libc-2.28.so" in Path(f"/proc/{minion.pid}/maps").read_text()
    assert master.ping(minion)
    assert "libc-2.28.so" in master.call(minion, "cmd.run", "cat /proc/$PPID/maps")
    expected = apply_a_state(master, minion, minion.root / "note")
    assert (minion.root / "note").read_text() == expected

    dns.set(NAME, master.renumber())
    minion.log.wait("Master ip address changed from")
    master.wait_ping(minion)


def test_the_systems_openssl_config_does_not_keep_it_from_signing_in(lab, unpacked):
    unpacked()
    master, minion = lab.master(), lab.minion(start=False)
    minion.host.write("/etc/ssl/openssl.cnf", REFUSING_CONFIG)
    assert minion.host.run("openssl", "sha1", "/etc/passwd", check=False).returncode != 0
    minion.start()
    master.wait_ping(minion)


def test_it_finds_each_systems_authorities(lab, unpacked):
    unpacked()
    master, client = tls_master(lab, "tcp", DEFAULT_RELEASE)
    authority = client.pop("ca_certs")
    hashed = output_of("openssl", "x509", "-noout", "-subject_hash", "-in", authority).strip()
    places = {
        "nowhere": None,
        "debian-and-suse": f"/etc/ssl/certs/{hashed}.0",
        "rhel": "/etc/pki/tls/cert.pem",
        "fedora": "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    }
    for name, place in places.items():
        config = {"master": NAME, "ssl": client}
        minion = lab.minion(name, config=config, hosts={NAME: master.address}, start=False)
        if place:
            minion.host.path(place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(authority, minion.host.path(place))
        minion.start()
        if place:
            master.wait_ping(minion)
        else:
            minion.log.wait("tls_failed.*verify failed")
