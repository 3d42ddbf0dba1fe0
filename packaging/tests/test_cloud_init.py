"""The cloud-init example, as Debian's cloud-init runs it at a machine's first boot."""

import base64
import hashlib
import os
import shutil
import subprocess

from netns_tests.harness import REPOSITORY

from .container import ID, Container, built
from .layout_steps import accept, unit_that_answers
from .look_alikes import ONEDIR_HOME, salt_common

# The seed is a directory, and nothing may look for another.
NO_NETWORK_SOURCE = "datasource_list: [ NoCloud ]\nnetwork: {config: disabled}\n"
# It would write Debian's mirrors into the sources, and the clean root has no sshd and no locale.
BARE_IMAGE = "apt: {preserve_sources_list: true}\nssh_genkeytypes: []\nlocale: false\n"

SIGN = """
mkdir -p dists/stable/main/binary-$(dpkg --print-architecture)
dpkg-scanpackages pool > dists/stable/main/binary-$(dpkg --print-architecture)/Packages
cd dists/stable
printf 'Suite: stable\\nComponents: main\\nDate: %s\\nSHA256:\\n' "$(date -Ru)" > Release
for file in main/*/Packages; do
  echo " $(sha256sum < $file | cut -d' ' -f1) $(stat -c %s $file) $file" >> Release
done
gpg --batch --quiet --passphrase '' --quick-generate-key tests@example.org ed25519
gpg --batch --quiet --clearsign --output InRelease Release
gpg --export --armor
gpgconf --kill gpg-agent
"""


def make_repository(directory, keys):
    """Gives its public key."""
    (directory / "pool").mkdir(parents=True)
    shutil.copy(built("holdfast_*.deb"), directory / "pool")
    salt_common(directory / "pool")
    keys.mkdir(mode=0o700)
    environment = {**os.environ, "GNUPGHOME": str(keys)}
    return subprocess.check_output(["sh", "-ec", SIGN], cwd=directory, env=environment)


def fingerprint_of(master):
    lines = (master.pki_dir / "master.pub").read_bytes().strip().splitlines(keepends=True)
    return hashlib.sha256(b"".join(lines[1:-1])).digest().hex(":")


def test_a_new_machine_joins_at_its_first_boot(master, shared_lab):
    host = shared_lab.minion(ID, exact_id=True, accepted=False, start=False).host
    assert host.run("ip", "route", "show", "default").stdout == ""
    image = host.directory / "upper"
    key = make_repository(image / "srv/apt", host.directory / "gpg")
    user_data = (REPOSITORY / "packaging/examples/cloud-init.yaml").read_text()
    for word, value in {
        "MASTER_FINGERPRINT": fingerprint_of(master),
        "REPOSITORY_KEY_IN_BASE64": base64.b64encode(key).decode(),
        "https://packages.example.com": "file:/srv",
    }.items():
        assert user_data.count(word) == 1
        user_data = user_data.replace(word, value)
    for path, text in {
        "etc/cloud/cloud.cfg.d/99-test.cfg": NO_NETWORK_SOURCE + BARE_IMAGE,
        "etc/apt/sources.list": "",
        "etc/hosts": f"127.0.0.1 localhost\n{master.address} salt.example.com\n",
        "var/lib/cloud/seed/nocloud/meta-data": f"instance-id: first\nlocal-hostname: {ID}\n",
        "var/lib/cloud/seed/nocloud/user-data": user_data,
    }.items():
        (image / path).parent.mkdir(parents=True, exist_ok=True)
        (image / path).write_text(text)

    machine = Container(host, os.environ["HOLDFAST_CLOUD_ROOT"])
    try:
        machine.wait_booted()
        assert "status: done" in machine.run("cloud-init status --wait --long").stdout
        machine.run("cloud-init schema --config-file /var/lib/cloud/seed/nocloud/user-data")
        accept(master)
        assert unit_that_answers(master) == "holdfast"
        (state,) = master.call(ID, "state.single", "file.touch", name="/run/managed").values()
        assert (state["result"], machine.path("/run/managed").exists()) == (True, True)
        assert master.call(ID, "grains.get", "pythonexecutable").startswith(ONEDIR_HOME)
    finally:
        machine.close()
