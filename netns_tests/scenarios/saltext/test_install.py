"""The package installs, and works with two lines of config, away from the checkout."""

import shutil
import subprocess
import sys

import pytest

from netns_tests.harness import REPOSITORY, wait_until

from .orchestrating import orchestrate, sls
from .support import (
    connected_agent,
    departed_agent,
    extended_master,
    extension_path,
    note_run,
    start_agent,
)


def run(*command, cwd=None):
    subprocess.run(command, cwd=cwd, check=True, timeout=300)


@pytest.mark.parametrize("source", ["git", pytest.param("wheel", marks=pytest.mark.long)])
def test_an_installed_copy_delivers_a_job(lab, tmp_path, source):
    clone, installed = tmp_path / "clone", tmp_path / "installed"
    shutil.copytree(REPOSITORY / "saltext", clone / "saltext")
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.com")
    for step in (("init", "-q"), ("add", "."), ("commit", "-qm", "A copy")):
        run(*git, *step, cwd=clone)
    pip = (sys.executable, "-m", "pip", "-q", "--disable-pip-version-check")
    package = f"git+file://{clone}#subdirectory=saltext"
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", "-w", tmp_path, package)
        (package,) = tmp_path.glob("*.whl")
    run(*pip, "install", "--no-deps", "--target", installed, package)
    shutil.rmtree(clone)

    master = extended_master(lab, pythonpath=[installed], config={"holdfast": None})
    agent = departed_agent(lab, master, "web")
    jid = note_run(master, agent, "installed", metadata={"holdfast": {"ttl": 600}})
    start_agent(master, agent)
    assert master.wait_return(jid, agent)["return"] == "installed"
    assert master.runner("holdfast.status")["problems"] == []
    waiting = {"test.nop": {"wait_for": [{"event": "never/sent", "timeout": 0}]}}
    assert "Timed out" in orchestrate(master, sls({"s": waiting}))["s-wait-1"]["comment"]


@pytest.mark.long
def test_a_mistake_in_the_config_is_named_and_costs_the_master_nothing(lab):
    master = extended_master(lab, delivery={"tll": 60}, start=False)
    master.start()
    master.log.wait("holdfast refuses to start: .*'holdfast:delivery:tll' is not known")
    assert "did you mean 'ttl'" in master.runner("holdfast.status")["comment"]
    agent = start_agent(master, lab.minion(start=False))
    jid = master.publish(agent, "test.echo", "cached")
    master.log.wait("holdfast: cannot record a return")
    assert master.cached_returns(jid)[agent.id]["return"] == "cached"


def test_a_missing_library_costs_the_master_nothing(lab, tmp_path):
    (tmp_path / "peewee.py").write_text("raise ImportError('peewee is gone')")
    master = extended_master(lab, pythonpath=[tmp_path, *extension_path()], start=False)
    master.start()
    agent = connected_agent(lab, master, "web")
    jid = master.publish(agent, "test.echo", "cached")
    master.log.wait("holdfast cannot load")
    assert wait_until(lambda: master.cached_returns(jid))[agent.id]["return"] == "cached"
    assert orchestrate(master, sls({"plain": {"test.nop": {}}}))["plain"]["result"] is True
