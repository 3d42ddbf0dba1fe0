"""A clean Debian that boots its own systemd, on the network of a lab's host."""

import json
import os
import signal
import subprocess
from pathlib import Path

from netns_tests.harness import DEADLINE, REPOSITORY, Host, Process, salt_program, wait_until
from netns_tests.harness.installed import cache_directory

ID = "packaged"
DIST = REPOSITORY / "dist"
VERSION = (REPOSITORY / "VERSION").read_text().strip()
ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "LANG": "C.UTF-8"}

# systemd-nspawn takes over the cgroup that it starts in, so it gets one of its own.
BOOT = """
directory=$1 image=$2 cgroups=$3
shift 3
for cgroup in $cgroups; do echo $$ > "$cgroup/cgroup.procs"; done
mount -t tmpfs tmpfs /run
mkdir -p "$directory/merged" "$directory/upper" "$directory/work"
mount -t overlay overlay "$directory/merged" \
  -o "lowerdir=$image,upperdir=$directory/upper,workdir=$directory/work"
exec systemd-nspawn --quiet --boot --directory "$directory/merged" --register=no --keep-unit \
  --link-journal=no --console=pipe --resolv-conf=off --timezone=off "$@"
"""


def built(pattern):
    (found,) = DIST.glob(pattern)
    return found


def cgroup_hierarchies():
    top = Path("/sys/fs/cgroup")
    hybrid = [top / name for name in ("systemd", "unified") if (top / name).is_dir()]
    return hybrid or [top]


class Container:
    """It sees dist/ as /dist, the first release's packages in /released, and Salt's environment
    where the host has it."""

    def __init__(self, host: Host, root=None, shared=()):
        self.host = host
        self._root = root or os.environ["HOLDFAST_CLEAN_ROOT"]
        self._shared = shared
        self._start()

    def _start(self):
        host = self.host
        name = f"holdfast-{host.directory.parents[1].name}-{host.pid}"
        self._cgroups = [hierarchy / name for hierarchy in cgroup_hierarchies()]
        for cgroup in self._cgroups:
            cgroup.mkdir()
        salt = salt_program("python").parents[1]
        command = [
            *("nsenter", "-t", host.pid, "--net", "unshare", "--mount", "sh", "-ec", BOOT, "-"),
            *(host.directory, self._root, " ".join(map(str, self._cgroups))),
            *(f"--bind-ro={DIST}:/dist", f"--bind-ro={salt}"),
            f"--bind-ro={cache_directory()}/released-packages:/released",
            *(f"--bind-ro={directory}" for directory in self._shared),
        ]
        self._nspawn = Process(list(map(str, command)), host.log("nspawn"), ENVIRONMENT)

    def wait_booted(self):
        self._init = wait_until(self._find_init, "the container's systemd")
        wait_until(lambda: self.path("/run/systemd/private").exists(), "systemd's socket")
        self.run("systemctl is-system-running --wait", check=False)
        follow = self._enter("journalctl --follow --lines=all")
        self.journal = Process(follow, self.host.log("journal"), ENVIRONMENT).log

    def _find_init(self):
        assert self._nspawn.running, self._nspawn.log.text()
        pid = self._nspawn.pid
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            try:
                if Path(f"/proc/{child}/comm").read_text() == "systemd\n":
                    return int(child)
            except OSError:
                continue
        return None

    def _enter(self, script):
        return ["nsenter", "-t", str(self._init), "--all", "sh", "-ec", script]

    def run(self, script, check=True):
        done = subprocess.run(
            self._enter(script),
            env=ENVIRONMENT,
            capture_output=True,
            text=True,
            timeout=DEADLINE * 3,
        )
        assert done.returncode == 0 or not check, f"{script}\n{done.stdout}{done.stderr}"
        return done

    def path(self, path):
        return Path(f"/proc/{self._init}/root{path}")

    def unit(self, name):
        """A property of holdfast.service."""
        return self.run(f"systemctl show holdfast --value --property {name}").stdout.strip()

    def status(self):
        """Empty if holdfast does not answer."""
        done = self.run("timeout 10 holdfast status --json", check=False)
        return json.loads(done.stdout) if '"masters"' in done.stdout else {}

    def power_cut(self):
        self.close()
        self._start()
        self.wait_booted()

    def close(self):
        if self._nspawn.running:
            # nspawn ends once its init has, and the kernel ends the rest of the container.
            os.kill(self._find_init() or self._nspawn.pid, signal.SIGKILL)
            self._nspawn.wait()
        for cgroup in self._cgroups:
            for directory, _, _ in os.walk(cgroup, topdown=False):
                os.rmdir(directory)
