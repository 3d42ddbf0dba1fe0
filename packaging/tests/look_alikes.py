"""Look-alikes of Salt's onedir packages and of Uyuni's bundle. They are not the real packages.

They have the real ones' paths, launchers, units and package scripts, as far as those are published.
The Python is a copy of Debian's, and the Salt is the lab's, behind links.
"""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from netns_tests.harness import DEFAULT_RELEASE, salt_program

PYTHON = "python{}.{}".format(*sys.version_info)
ONEDIR_HOME = "/opt/saltstack/salt"
BUNDLE_HOME = "/usr/lib/venv-salt-minion"
EXTRAS = f"{ONEDIR_HOME}/extras-{PYTHON.removeprefix('python')}"

ENTRY_POINT = "import sys, salt.scripts\nsys.exit(salt.scripts.{}())\n"
# A shell script and a Python program in one, as relenv makes them.
RELOCATABLE = """#!/bin/sh
''':'
exec "$(dirname "$(readlink -f "$0")")/bin/python3" "$0" "$@"
'''
"""
ONEDIR_PTH = (
    "import os, pathlib, sys; "
    f"sys.RELENV = pathlib.Path('{ONEDIR_HOME}'); "
    f"sys.path.insert(0, os.environ.get('SALT_EXTRAS_DIR', '{EXTRAS}'))\n"
)
BUNDLE_WRAPPER = f"""#!/bin/sh
export VIRTUAL_ENV={BUNDLE_HOME}
exec {BUNDLE_HOME}/bin/python.original "$@"
"""
BUNDLE_SYSPATHS = """def __getattr__(name):
    if name.startswith("__"):
        raise AttributeError(name)
    return "/etc/venv-salt-minion" if name == "CONFIG_DIR" else None
"""
BUNDLE_SETTINGS = """cachedir: /var/cache/venv-salt-minion
sock_dir: /var/run/venv-salt-minion
pidfile: /var/run/venv-salt-minion.pid
log_file: /var/log/venv-salt-minion.log
"""
UNIT = """[Unit]
After=network.target salt-master.service
[Service]
Type=notify
NotifyAccess=all
KillMode=process
LimitNOFILE=8192
{}
[Install]
WantedBy=multi-user.target
"""
# Salt's own take the owner of the pid file for the minion's user.
KEEP_USER = """#!/bin/sh
if [ "$1" = upgrade ] && [ -f /run/salt-minion.pid ]; then
  chown -R --reference=/run/salt-minion.pid /etc/salt/pki/minion /var/cache/salt/minion
fi
"""
# A first install is left for the test to start, once the config is there.
RESTART = """#!/bin/sh -e
[ -n "$2" ] || exit 0
systemctl daemon-reload
if systemctl --quiet is-active {0}; then systemctl restart {0}; fi
if [ "$(systemctl is-enabled {0})" != disabled ]; then systemctl enable {0}; fi
"""
STOP = '#!/bin/sh -e\n[ "$1" != remove ] || systemctl stop {0}\n'


class Package:
    def __init__(self, directory: Path, name: str, release: str) -> None:
        self.root = directory / f"{name}_{release}"
        self.release = release
        fields = {"Package": name, "Version": release, "Architecture": "all"}
        fields.update(Maintainer="The tests <tests@example.org>", Description="A look-alike")
        self.write("/DEBIAN/control", "".join(f"{k}: {v}\n" for k, v in fields.items()))

    def _place(self, path: str) -> Path:
        place = self.root / path.lstrip("/")
        place.parent.mkdir(parents=True, exist_ok=True)
        return place

    def write(self, path: str, text: str) -> None:
        self._place(path).write_text(text)
        self._place(path).chmod(0o755 if text.startswith("#!") else 0o644)

    def link(self, path: str, target: Path | str) -> None:
        self._place(path).symlink_to(target)

    def add_python(self, home: str, program: str) -> str:
        """With Salt. Gives its site-packages."""
        python = salt_program("python", self.release)
        shutil.copy(python, self._place(f"{home}/bin/{program}"))
        self.write(f"{home}/pyvenv.cfg", "home = /usr/bin\n")
        site = f"{home}/lib/{PYTHON}/site-packages"
        source = python.parents[1] / "lib" / PYTHON / "site-packages"
        for entry in [*source.iterdir(), *(source / "salt").iterdir()]:
            if entry != source / "salt":
                self.link(f"{site}/{entry.relative_to(source)}", entry)
        return site

    def add_service(self, name: str, settings: str) -> None:
        self.write(f"/lib/systemd/system/{name}.service", UNIT.format(settings))
        self.write("/DEBIAN/postinst", RESTART.format(name))
        self.write("/DEBIAN/prerm", STOP.format(name))

    def build(self) -> Path:
        deb = Path(f"{self.root}_all.deb")
        command = ["dpkg-deb", "-Znone", "--root-owner-group", "--build", str(self.root), str(deb)]
        subprocess.run(command, check=True, capture_output=True)
        shutil.rmtree(self.root)
        return deb


def salt_common(directory: Path, release: str = DEFAULT_RELEASE) -> Path:
    package = Package(directory, "salt-common", release)
    site = package.add_python(ONEDIR_HOME, PYTHON)
    package.link(f"{ONEDIR_HOME}/bin/python3", PYTHON)
    package.write(f"{site}/onedir.pth", ONEDIR_PTH)
    for name in ("salt-call", "salt-minion", "salt-pip"):
        entry_point = ENTRY_POINT.format(name.replace("-", "_"))
        package.write(f"{ONEDIR_HOME}/{name}", RELOCATABLE + entry_point)
    for name in ("salt-call", "salt-pip"):
        package.link(f"/usr/bin/{name}", f"{ONEDIR_HOME}/{name}")
    return package.build()


def salt_minion(directory: Path, release: str) -> Path:
    package = Package(directory, "salt-minion", release)
    package.link("/usr/bin/salt-minion", f"{ONEDIR_HOME}/salt-minion")
    package.write("/etc/salt/minion", "#master: salt\n")
    package.write("/DEBIAN/preinst", KEEP_USER)
    settings = 'Environment="RELENV_DATA=/var/cache/salt/.relenv"\nExecStart=/usr/bin/salt-minion'
    package.add_service("salt-minion", settings)
    return package.build()


def venv_salt_minion(directory: Path, release: str) -> Path:
    package = Package(directory, "venv-salt-minion", release)
    site = package.add_python(BUNDLE_HOME, "python.original")
    package.write(f"{BUNDLE_HOME}/bin/python", BUNDLE_WRAPPER)
    package.write(f"{site}/salt/_syspaths.py", BUNDLE_SYSPATHS)
    for name in ("salt-call", "salt-minion"):
        launcher = f"#!{BUNDLE_HOME}/bin/python\n" + ENTRY_POINT.format(name.replace("-", "_"))
        package.write(f"{BUNDLE_HOME}/bin/{name}", launcher)
        package.link(f"/usr/bin/venv-{name}", f"{BUNDLE_HOME}/bin/{name}")
    package.write("/etc/venv-salt-minion/minion", "#master: salt\n")
    package.write("/etc/venv-salt-minion/minion.d/00-venv.conf", BUNDLE_SETTINGS)
    package.add_service("venv-salt-minion", "ExecStart=/usr/bin/venv-salt-minion")
    return package.build()


@dataclass(frozen=True)
class Layout:
    name: str
    config_dir: str
    home: str
    salt_call: str

    def packages(self, directory: Path, release: str) -> list[Path]:
        if self.home == BUNDLE_HOME:
            return [venv_salt_minion(directory, release)]
        return [salt_common(directory, release), salt_minion(directory, release)]


ONEDIR = Layout("salt-minion", "/etc/salt", ONEDIR_HOME, "salt-call")
BUNDLE = Layout("venv-salt-minion", "/etc/venv-salt-minion", BUNDLE_HOME, "venv-salt-call")
