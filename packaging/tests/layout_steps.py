"""What an operator does to a machine that has one of the look-alikes."""

import json
import tempfile
from pathlib import Path

from netns_tests.harness import DEFAULT_RELEASE

from .container import ID

PROCESS_OF_JOB = "cat /proc/self/cgroup"


def bring_packages(machine, layout, release=DEFAULT_RELEASE):
    """Gives the command that installs them."""
    directory = tempfile.mkdtemp(dir=machine.path("/var/tmp"))
    names = [deb.name for deb in layout.packages(Path(directory), release)]
    return f"cd /var/tmp/{Path(directory).name} && dpkg --install {' '.join(names)}"


def set_up(machine, master, layout, minion_id=ID, release=DEFAULT_RELEASE, **more):
    """The id is in the file in which Salt caches it, so it is found only in the right directory."""
    machine.run(bring_packages(machine, layout, release))
    settings = {"master": master.address, "acceptance_wait_time": 1, **more}
    settings.update(enable_fqdns_grains=False, enable_gpu_grains=False)
    machine.path(f"{layout.config_dir}/minion.d").mkdir(exist_ok=True)
    machine.path(f"{layout.config_dir}/minion.d/master.conf").write_text(json.dumps(settings))
    machine.path(f"{layout.config_dir}/minion_id").write_text(minion_id)


def accept(master, minion_id=ID):
    master.wait_key(minion_id, "pending")
    master.accept_key(minion_id)
    master.wait_start(minion_id)


def start(machine, master, layout, minion_id=ID, **more):
    set_up(machine, master, layout, minion_id, **more)
    machine.run(f"systemctl enable --now {layout.name}")
    accept(master, minion_id)


def unit_that_answers(master, minion_id=ID):
    master.wait_ping(minion_id)
    cgroups = master.call(minion_id, "cmd.run", PROCESS_OF_JOB)
    return cgroups.splitlines()[-1].rpartition("/")[2].removesuffix(".service")


def state_of(machine, unit):
    ask = f"systemctl is-active {unit} || true; systemctl is-enabled {unit}"
    return machine.run(ask, check=False).stdout.split()
