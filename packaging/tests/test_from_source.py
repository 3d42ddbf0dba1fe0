"""`cmake --install` of a fresh clone does the main job, with either compiler."""

import os
import shutil
import subprocess

import pytest

from netns_tests.harness import DEFAULT_RELEASE, REPOSITORY
from netns_tests.harness.installed import cache_directory


def newest_libraries(directory):
    """pkg-config's settings for conda-forge's c-ares and libuv, and for nothing else of it."""
    prefix = cache_directory() / "conda-libraries"
    if not prefix.exists():
        pytest.skip("micromamba is not installed, so conda-forge's c-ares and libuv are not either")
    for name in ("libcares.pc", "libuv.pc"):
        shutil.copy(prefix / "lib/pkgconfig" / name, directory)
    return {"PKG_CONFIG_PATH": str(directory), "LDFLAGS": f"-Wl,-rpath,{prefix}/lib"}


@pytest.mark.parametrize(("compiler", "newest"), [("g++", False), ("clang++", True)])
def test_an_installed_clone_follows_its_master(lab, tmp_path, monkeypatch, compiler, newest):
    source, prefix = tmp_path / "source", tmp_path / "prefix"
    environment = {**os.environ, "CXX": compiler, **(newest_libraries(tmp_path) if newest else {})}
    for command in (
        ["git", "-c", "safe.directory=*", "clone", "--quiet", REPOSITORY.as_uri(), source],
        ["cmake", "-S", source, "-B", source / "build", "-G", "Ninja", "-DBUILD_TESTING=OFF"],
        ["cmake", "--build", source / "build", "--parallel", str(os.cpu_count())],
        ["cmake", "--install", source / "build", "--prefix", prefix],
    ):
        subprocess.run(command, env=environment, check=True)
    shutil.rmtree(source)
    program = prefix / "bin/holdfast"
    assert (
        f"ExecStart={program} run" in (prefix / "lib/systemd/system/holdfast.service").read_text()
    )
    linked = subprocess.check_output(["ldd", program], text=True)
    assert linked.count("conda-libraries") >= 2 if newest else "conda-libraries" not in linked

    monkeypatch.setenv("HOLDFAST_BINARY", str(program))
    dns, master = lab.dns(), lab.master()
    dns.set("salt.example.org", master.address)
    minion = lab.minion(release=DEFAULT_RELEASE, config={"master": "salt.example.org"})
    master.wait_start(minion)
    assert master.call(minion, "cmd.run", "echo native") == "native"
    assert master.call(minion, "test.arg", 1)["args"] == [1]

    dns.set("salt.example.org", master.renumber())
    minion.log.wait("Master ip address changed from")
    master.wait_ping(minion)
