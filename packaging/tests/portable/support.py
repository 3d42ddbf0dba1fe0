"""Where the portable packages are, and what runs them."""

import subprocess

from netns_tests.harness import REPOSITORY
from netns_tests.harness.installed import cache_directory

from ..container import DIST, VERSION

ARCHITECTURES = ("amd64", "arm64")
PROGRAMS = (
    "bin/holdfast",
    "libexec/holdfast/holdfast-salt-job",
    "libexec/holdfast/holdfast-upgrade-watcher",
)
SUITES = {11: "bullseye", 12: "bookworm", 13: "trixie"}
SALT = cache_directory() / "portable-salt"
PORTABLE = REPOSITORY / "packaging/portable"
FIPS = {
    "fips_mode": True,
    "signing_algorithm": "PKCS1v15-SHA224",
    "encryption_algorithm": "OAEP-SHA224",
}


def package(architecture, kind):
    return DIST / f"holdfast-{VERSION}-linux-{architecture}.{kind}"


def install(architecture="amd64"):
    return f"dpkg --install /dist/{package(architecture, 'deb').name}"


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout


def unpack(architecture, directory):
    output_of("tar", "--extract", "--file", package(architecture, "tar.gz"), "-C", directory)
    return directory / f"holdfast-{VERSION}-linux-{architecture}"


def oldest_glibc(architecture):
    """The directory of glibc 2.28's loader and libraries."""
    (found,) = cache_directory().glob(f"portable/{architecture}/toolchain/*/sysroot/lib64")
    return found


def apply_a_state(master, minion, path):
    """Returns what the state should have written."""
    master.write_files(
        {
            "note.sls": f"{path}:\n  file.managed:\n    - source: salt://note\n"
            "    - template: jinja\n",
            "note": "for {{ grains.id }}\n",
        }
    )
    returned = master.job(minion, "state.apply", "note")
    assert returned["retcode"] == 0, returned["return"]
    return f"for {minion}\n"
