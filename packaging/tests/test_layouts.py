"""holdfast on look-alikes of Salt's onedir packages and of Uyuni's bundle, under a real systemd."""

import zipfile

import pytest

from netns_tests.harness import DEFAULT_RELEASE, RELEASES, salt_program, wait_until

from .container import ID, Container
from .layout_steps import accept, bring_packages, set_up, start, state_of, unit_that_answers
from .look_alikes import BUNDLE, EXTRAS, ONEDIR
from .steps import HELLO, INSTALL_DEB, INSTALL_RELEASED_DEB, adopt

RUNS, RESTS = ["active", "enabled"], ["inactive", "disabled"]
CONFIG_LINK = "/etc/holdfast-config"


@pytest.fixture
def machine(master, shared_lab):
    """It also sees the release of Salt that is upgraded from."""
    lender = shared_lab.minion(ID, exact_id=True, accepted=False, start=False)
    container = Container(lender.host, shared=[salt_program("python", RELEASES[1]).parents[1]])
    try:
        container.wait_booted()
        yield container
    finally:
        container.close()


def wait_for_the_switch(machine, outcome):
    wait_until(lambda: outcome in machine.run("journalctl -u holdfast-adopt").stdout, outcome)


def grains(master, *names):
    return list(master.call(ID, "grains.item", *names).values())


@pytest.mark.parametrize("layout", [ONEDIR, BUNDLE], ids=["onedir", "bundle"])
def test_there_through_an_upgrade_of_salt_and_back(machine, master, layout):
    start(machine, master, layout, release=RELEASES[1])
    key = machine.path(f"{layout.config_dir}/pki/minion/minion.pem").read_text()
    machine.run(INSTALL_DEB)
    assert machine.unit("ActiveState") == "inactive"
    refused = machine.run("holdfast run", check=False)
    assert f" {layout.name} is already running with this config" in refused.stderr

    assert "once this job has returned" in master.call(ID, "cmd.run", "holdfast adopt")
    wait_for_the_switch(machine, "holdfast has taken over")
    assert unit_that_answers(master) == "holdfast"
    python, version = grains(master, "pythonexecutable", "saltversion")
    assert (python.startswith(f"{layout.home}/bin/python"), version) == (True, RELEASES[1])
    running = {"name": layout.name, "enable": True}
    (state,) = master.call(ID, "state.single", "service.running", **running).values()
    assert (state["result"], state["changes"]) == (True, {})

    # Salt's side of the guard, and its own client on the daemon's bus.
    second = machine.run(f"timeout 100 {layout.name} -l info", check=False)
    assert "already running" in second.stderr
    listed = machine.run(
        f"{layout.salt_call} --local --out=json schedule.add j function=test.true seconds=9999"
    )
    assert "Added job" in listed.stdout

    mark = master.events.mark()
    upgrade = master.job(ID, "cmd.run", bring_packages(machine, layout))
    assert upgrade["retcode"] == 0, upgrade
    master.events.wait(HELLO, mark)
    assert master.call(ID, "test.version") == DEFAULT_RELEASE
    assert unit_that_answers(master) == "holdfast"
    machine.power_cut()
    assert unit_that_answers(master) == "holdfast"
    assert state_of(machine, layout.name)[0] == "active"

    assert "once this job has returned" in master.call(ID, "cmd.run", "holdfast adopt --revert")
    wait_for_the_switch(machine, f" {layout.name} is back")
    assert unit_that_answers(master) == layout.name
    assert (state_of(machine, layout.name), state_of(machine, "holdfast")) == (RUNS, RESTS)
    assert machine.path(f"{layout.config_dir}/pki/minion/minion.pem").read_text() == key
    assert master.key_states(ID) == {"accepted"}
    assert not machine.path(CONFIG_LINK).is_symlink()
    assert layout is ONEDIR or not machine.path("/etc/salt/pki").exists()


def test_onedirs_extras_environment_and_user_are_kept(machine, master):
    parents = " ".join(map(str, salt_program("python").parents[2:]))
    machine.run(f"useradd --system --create-home salt; chmod o+x {parents}")
    set_up(machine, master, ONEDIR, user="salt")
    with zipfile.ZipFile(machine.path("/var/tmp/extra-1-py3-none-any.whl"), "w") as wheel:
        wheel.writestr("extra.py", "WORD = 'from the extras'\n")
        wheel.writestr(
            "extra-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: extra\nVersion: 1"
        )
        wheel.writestr("extra-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("extra-1.dist-info/RECORD", "")
    machine.run(
        f"install -d -o salt {EXTRAS} /var/log/salt /var/cache/salt; chown -R salt /etc/salt"
    )
    machine.run("systemctl enable --now salt-minion")
    accept(master)
    machine.run(INSTALL_DEB)
    assert adopt(machine)[:2] == (0, "adopted")

    machine.run("salt-pip install --no-index /var/tmp/extra-1-py3-none-any.whl")
    assert machine.path(f"{EXTRAS}/extra.py").exists()
    master.write_files({"_modules/local.py": "import extra\ndef word():\n    return extra.WORD\n"})
    master.call(ID, "saltutil.sync_modules")
    assert master.call(ID, "local.word") == "from the extras"
    assert master.call(ID, "environ.get", "RELENV_DATA") == "/var/cache/salt/.relenv"

    owners = "stat -c %U /run/salt-minion.pid /etc/salt/pki/minion/minion.pem"
    assert machine.run(owners).stdout.split() == ["salt", "salt"]
    mark = master.events.mark()
    machine.run(bring_packages(machine, ONEDIR))
    master.events.wait(HELLO, mark)
    assert machine.run(owners).stdout.split() == ["salt", "salt"]
    assert master.call(ID, "cmd.run", "id -un") == "salt"
    assert master.call(ID, "local.word") == "from the extras"


def test_the_bundle_with_salts_old_config_and_the_same_key(machine, master):
    """As Uyuni leaves a machine that it has moved to its bundle."""
    start(machine, master, BUNDLE)
    set_up(machine, master, ONEDIR)
    machine.run(f"cp -a {BUNDLE.config_dir}/pki /etc/salt; {INSTALL_DEB}")
    assert machine.unit("ActiveState") == "inactive"
    machine.journal.wait("not starting: venv-salt-minion.service is enabled")
    refused = machine.run("holdfast run", check=False)
    assert "venv-salt-minion is already running with this key" in refused.stderr

    # A default that only Salt knows would part the daemon from its Python.
    settings = machine.path(f"{BUNDLE.config_dir}/minion.d/00-venv.conf")
    syspaths = next(machine.path(BUNDLE.home).glob("lib/*/site-packages/salt/_syspaths.py"))
    before = {file: file.read_text() for file in (settings, syspaths)}
    settings.write_text(before[settings].partition("\n")[2])
    syspaths.write_text(before[syspaths] + "CACHE_DIR = '/var/cache/other'\n")
    assert "Add `cachedir: /var/cache/other/minion`" in adopt(machine)[2]
    for file, text in before.items():
        file.write_text(text)

    machine.run("mkdir -p /etc/systemd/system/holdfast.service.d")
    fault = machine.path("/etc/systemd/system/holdfast.service.d/fault.conf")
    fault.write_text("[Service]\nRestrictAddressFamilies=AF_UNIX\n")
    assert adopt(machine, "--timeout 3")[:2] == (4, "rolled_back")
    assert unit_that_answers(master) == BUNDLE.name
    fault.unlink()

    assert adopt(machine)[:2] == (0, "adopted")
    assert adopt(machine)[:2] == (0, "unchanged")
    assert adopt(machine, "-c /etc/salt")[:2] == (1, "refused")
    assert master.call(ID, "config.get", "config_dir") == BUNDLE.config_dir
    assert grains(master, "pythonexecutable")[0].startswith(BUNDLE.home)
    assert master.call(ID, "service.stop", BUNDLE.name) is True
    machine.journal.wait("holdfast runs on")
    wait_until(lambda: state_of(machine, BUNDLE.name)[0] == "active", "the stand-in to be back")

    machine.run("dpkg --remove holdfast")
    assert unit_that_answers(master) == BUNDLE.name
    assert (state_of(machine, BUNDLE.name), state_of(machine, ONEDIR.name)) == (RUNS, RESTS)
    assert not machine.path(CONFIG_LINK).is_symlink()


def test_of_two_minions_one_is_switched_and_the_other_left_alone(machine, master):
    # The manual's recipe for salt-bootstrap, which leaves salt-minion installed and enabled.
    set_up(machine, master, ONEDIR)
    machine.run(f"systemctl enable salt-minion; {INSTALL_DEB}")
    machine.run("systemctl disable --now salt-minion; systemctl enable --now holdfast")
    accept(master)
    start(machine, master, BUNDLE, "bundled")
    machine.run("systemctl restart holdfast")
    assert unit_that_answers(master) == "holdfast"
    status, result, message = adopt(machine)
    assert (status, result, "two minions" in message) == (1, "refused", True)

    assert adopt(machine, "-c /etc/salt")[:2] == (0, "adopted")
    assert unit_that_answers(master) == "holdfast"
    assert unit_that_answers(master, "bundled") == BUNDLE.name


def test_a_version_that_does_not_know_the_bundle_gives_it_back(machine, master):
    start(machine, master, BUNDLE)
    machine.run(INSTALL_DEB)
    assert adopt(machine)[:2] == (0, "adopted")
    machine.run(INSTALL_RELEASED_DEB)
    assert unit_that_answers(master) == BUNDLE.name
    assert (state_of(machine, BUNDLE.name), state_of(machine, "holdfast")) == (RUNS, RESTS)
