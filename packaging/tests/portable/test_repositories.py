"""The signed repositories, with apt and dnf."""

import os
import subprocess

import pytest

from netns_tests.harness import REPOSITORY

from ..container import DIST, VERSION
from ..steps import join
from .support import oldest_glibc, output_of

SCRIPT = REPOSITORY / "packaging/repositories.sh"
DNF = "dnf --assumeyes --releasever 8"
# rpm's database is empty on Debian. This stands for a system that has glibc 2.28 and a shell.
BASE_SYSTEM = """
Name: base-system
Version: 1
Release: 1
Summary: -
License: -
Provides: /bin/sh coreutils findutils rtld(GNU_HASH) {}
%description
%files
"""


@pytest.fixture(scope="module")
def signer(tmp_path_factory):
    """The environment of someone who has the keys `ours` and `modern`."""
    environment = {**os.environ, "GNUPGHOME": str(tmp_path_factory.mktemp("gpg"))}
    for key in (("ours", "rsa3072"), ("modern", "ed25519")):
        output_of("gpg", "--batch", "--passphrase=", "--quick-gen-key", *key, env=environment)
    yield environment
    output_of("gpgconf", "--kill", "gpg-agent", env=environment)


@pytest.fixture
def repositories(signer, tmp_path):
    for _ in range(2):  # the second time, over the first
        output_of(SCRIPT, "ours", DIST, tmp_path / "repositories", env=signer)
    return tmp_path / "repositories"


@pytest.mark.parametrize(("key", "why"), [("missing", "0 secret keys"), ("modern", "RSA")])
def test_a_key_that_will_not_do_is_refused(signer, tmp_path, key, why):
    done = subprocess.run([SCRIPT, key, DIST, tmp_path], env=signer, capture_output=True, text=True)
    assert done.returncode == 1
    assert why in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("release", [11, 13])
def test_apt(master, boot, repositories, release):
    machine = boot(release, f"{repositories}:/srv")
    machine.path("/etc/apt/sources.list").write_text(
        "deb [signed-by=/srv/holdfast.asc] file:/srv/apt stable main\n"
    )
    signed = repositories / "apt/dists/stable/InRelease"
    sound = signed.read_text()
    signed.write_text(sound.replace("Origin: holdfast", "Origin: other"))
    assert "is not signed" in machine.run("! apt-get update").stderr
    signed.write_text(sound)

    assert machine.run("apt-get update").stderr == ""
    assert f"Version: {VERSION}" in machine.run("apt-cache show holdfast:arm64").stdout
    join(machine, master, "apt-get --yes install holdfast")


def make_base_system(directory):
    libraries = "".join(f"{file}\n" for file in oldest_glibc("amd64").glob("*-2.28.so"))
    provides = output_of("/usr/lib/rpm/elfdeps", "--provides", input=libraries)
    (directory / "base.spec").write_text(BASE_SYSTEM.format(" ".join(provides.split())))
    output_of("rpmbuild", "-bb", "--define", f"_topdir {directory}", directory / "base.spec")


def test_dnf(master, boot, repositories):
    make_base_system(repositories)
    machine = boot(12, f"{repositories}:/srv")
    machine.run("rpm --install /srv/RPMS/*/base-system-*.rpm; mkdir -p /etc/yum.repos.d")
    machine.path("/etc/yum.repos.d/holdfast.repo").write_text(
        "[holdfast]\nname=holdfast\nbaseurl=file:///srv/yum\n"
        "gpgcheck=1\nrepo_gpgcheck=1\ngpgkey=file:///srv/holdfast.asc\n"
    )
    index = repositories / "yum/repodata/repomd.xml"
    sound = index.read_text()
    index.write_text(sound + "\n")
    assert "Bad GPG signature" in machine.run(f"! {DNF} install holdfast").stderr
    index.write_text(sound)

    assert "aarch64" in machine.run(f"{DNF} --forcearch aarch64 list holdfast").stdout
    join(machine, master, f"{DNF} install holdfast && systemctl start holdfast")
    assert "Signature   : RSA/SHA256" in machine.run("rpm --query --info holdfast").stdout
    machine.run(f"{DNF} remove holdfast")
    assert machine.unit("ActiveState") == "inactive"
    assert not machine.path("/usr/share/holdfast").exists()
