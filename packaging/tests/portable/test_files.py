"""What is in the portable packages."""

import json
import os
import subprocess
import sys

import pytest

from netns_tests.harness import REPOSITORY

from ..container import VERSION
from .support import ARCHITECTURES, PORTABLE, PROGRAMS, oldest_glibc, output_of, package, unpack

each_architecture = pytest.mark.parametrize("architecture", ARCHITECTURES)


def gate(architecture, directory):
    command = [sys.executable, PORTABLE / "gate.py", architecture, directory]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == bool(done.stderr)
    return done.stderr


@each_architecture
def test_all_three_hold_the_same_programs_and_papers(tmp_path, architecture):
    top = unpack(architecture, tmp_path)
    assert gate(architecture, top) == ""
    output_of("dpkg-deb", "--extract", package(architecture, "deb"), tmp_path / "deb")
    (tmp_path / "rpm").mkdir()
    extract = 'rpm2archive - <"$0" | tar --extract --gzip'
    output_of("sh", "-c", extract, package(architecture, "rpm"), cwd=tmp_path / "rpm")
    for kind in ("deb", "rpm"):
        for part in (*PROGRAMS, "share/holdfast"):
            output_of("diff", "--recursive", top / part, tmp_path / kind / "usr" / part)
    assert output_of("dpkg-deb", "--field", package(architecture, "deb"), "Depends") == (
        "libc6 (>= 2.28)\n"
    )


@each_architecture
def test_the_version_the_bill_and_the_licences_name_the_same_libraries(tmp_path, architecture):
    top, glibc = unpack(architecture, tmp_path), oldest_glibc(architecture)
    loader = [*glibc.glob("ld-linux-*"), "--library-path", glibc]
    first, _, *lines = output_of(*loader, top / "bin/holdfast", "--version").splitlines()
    assert first == f"holdfast {VERSION}"
    listed = dict(line.split() for line in lines)
    bill = json.loads((top / "share/holdfast/bill-of-materials.cdx.json").read_text())
    assert listed == {one["name"]: one["version"] for one in bill["components"]}
    texts = [file for file in top.glob("share/holdfast/licences/*/*") if file.stat().st_size]
    assert {text.parent.name for text in texts} == {"holdfast", *listed}
    # What was linked is what was pinned.
    openssl = listed["openssl"].split("-")[0]
    assert f"OpenSSL {openssl} ".encode() in (top / "bin/holdfast").read_bytes()


def test_the_gate_stops_what_an_old_system_could_not_load(tmp_path):
    assert "has no program" in gate("amd64", tmp_path)
    source = "#include <iostream>\nint main() { std::cout << 1; }"
    flags = ["-no-pie", "-Wl,-rpath,/opt,-z,execstack,-z,pack-relative-relocs"]
    output_of("g++", "-x", "c++", "-", *flags, "-o", tmp_path / "program", input=source)
    faults = gate("arm64", tmp_path)
    for fault in (
        "needs libstdc++.so.6",
        "needs GLIBC_2.34",
        "needs GLIBCXX_3.4",
        "is not loaded by /lib/ld-linux-aarch64.so.1",
        "has a search path",
        "small pages",
        "is not a position-independent program",
        "is not without an executable stack",
    ):
        assert fault in faults


@each_architecture
def test_a_build_from_nothing_is_the_same(tmp_path, architecture):
    """Other paths, time, zone and umask, with the compiler installed anew and no cache."""
    elsewhere = {"HOLDFAST_PORTABLE_STORE": str(tmp_path / "store"), "CCACHE_DISABLE": "1"}
    output_of(
        *(REPOSITORY / "packaging/build.sh", f"portable-{architecture}", tmp_path / "w", tmp_path),
        env={**os.environ, **elsewhere, "TZ": "Asia/Tokyo"},
        umask=0o027,
    )
    for kind in ("tar.gz", "deb", "rpm"):
        output_of("cmp", package(architecture, kind), tmp_path / package(architecture, kind).name)
