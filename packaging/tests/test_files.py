"""What is in dist/."""

import os
import subprocess
import zipfile

from netns_tests.harness import REPOSITORY

from .container import DIST, VERSION, built


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


def test_lintian_finds_nothing():
    (changes,) = (REPOSITORY / "build/package/deb").glob("*.changes")
    assert output_of("lintian", "--allow-root", "--fail-on", "error,warning", changes) == ""


def test_rpmlint_finds_nothing():
    settings = REPOSITORY / "packaging/rpm/rpmlint.toml"
    report = output_of("rpmlint", "--config", settings, *DIST.glob(f"holdfast-{VERSION}-1.*rpm"))
    assert " 0 errors, 0 warnings" in report, report


def test_the_deb_is_hardened_and_has_the_one_version(tmp_path):
    output_of("dpkg-deb", "--extract", built(f"holdfast_{VERSION}_*.deb"), tmp_path)
    assert output_of(tmp_path / "usr/bin/holdfast", "--version") == f"holdfast {VERSION}\n"
    for program in ("usr/bin/holdfast", "usr/libexec/holdfast/holdfast-salt-job"):
        facts = output_of(
            "readelf", "-W", "--dynamic", "--segments", "--dyn-syms", tmp_path / program
        )
        for mark in ("PIE", "BIND_NOW", "GNU_RELRO", "__stack_chk_fail"):
            assert mark in facts, (program, mark)


def test_every_file_is_named_for_holdfast_and_so_not_salts():
    listings = [
        output_of("dpkg-deb", "--contents", built("holdfast_*.deb")),
        output_of("rpm", "-qplv", built(f"holdfast-{VERSION}-1.{os.uname().machine}.rpm")),
    ]
    files = [line.split()[-1] for text in listings for line in text.splitlines() if line[0] != "d"]
    assert sum(file.endswith("/man8/holdfast.8.gz") for file in files) == 2
    assert [file for file in files if "holdfast" not in file or "test_" in file] == []


def test_the_wheel_holds_the_extension():
    names = zipfile.ZipFile(built(f"saltext_holdfast-{VERSION}-*.whl")).namelist()
    assert "saltext/holdfast/__init__.py" in names


def test_the_deb_is_reproducible(tmp_path):
    elsewhere = {**os.environ, "CCACHE_DISABLE": "1", "TZ": "Asia/Tokyo", "LC_ALL": "C"}
    script = REPOSITORY / "packaging/build.sh"
    output_of(script, "deb", tmp_path / "work", tmp_path, env=elsewhere, umask=0o027)
    deb = built("holdfast_*.deb")
    output_of("cmp", deb, tmp_path / deb.name)
