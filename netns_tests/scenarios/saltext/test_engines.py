"""The master's engines change while it runs."""

import os
import signal

import pytest

from netns_tests.harness import wait_until
from netns_tests.harness.process import process_stat, process_title

from .support import extended_master, wait_for_engine

TICKER = """
import os, time

def note(word):
    with open(os.path.join(__opts__["root_dir"], "ticker.log"), "a") as log:
        log.write(f"{word}\\n")

def start(label, crash=False):
    global LABEL
    LABEL = label
    note(f"start {label} EDITION")
    assert not crash
    time.sleep(600)

def stop():
    note(f"stop {LABEL}")
"""


def write_ticker(master, edition):
    (master.root / "engines").mkdir(exist_ok=True)
    (master.root / "engines/ticker.py").write_text(TICKER.replace("EDITION", edition))


def wait_notes(master, *wanted):
    path = master.root / "ticker.log"
    wait_until(lambda: path.read_text().splitlines() == list(wanted), f"the notes {wanted}")
    path.write_text("")


def pid_of(master, name):
    return master.runner("engines.list")[name]["pid"]


def is_gone(pid):
    return process_stat(pid)[:1] in ([], ["Z"])


@pytest.fixture(scope="module")
def shared_master(module_lab, release):
    with module_lab.scope():
        master = extended_master(module_lab, release=release, start=False)
        master.config["engines_dirs"] = [str(master.root / "engines")]
        write_ticker(master, "first")
        master.start()
        wait_for_engine(master)
        yield master


@pytest.fixture
def master(shared_master):
    write_ticker(shared_master, "first")
    (shared_master.root / "ticker.log").write_text("")
    yield shared_master
    for name, engine in shared_master.runner("engines.list").items():
        if engine["managed"]:
            shared_master.runner("engines.delete", name)


def add_ticker(master, name, **options):
    outcome = master.runner("engines.add", name, engine_module="ticker", label=name, **options)
    assert outcome["comment"] == f"Engine {name} was added"
    wait_notes(master, f"start {name} first")


def test_only_the_changed_engine_restarts_and_stop_comes_first(master):
    add_ticker(master, "one")
    add_ticker(master, "two")
    bystander = pid_of(master, "two")
    assert "Engine(ticker, name=two)" in process_title(bystander)

    assert master.runner("engines.modify", "one", label="new", test=True)["result"] is None
    master.runner("engines.modify", "one", label="new")
    wait_notes(master, "stop one", "start new first")

    write_ticker(master, "edited")
    master.runner("engines.restart", "one")
    wait_notes(master, "stop new", "start new edited")

    master.runner("engines.delete", "one")
    wait_notes(master, "stop new")
    master.events.wait("holdfast/engine/one/stopped", count=3)
    assert set(master.runner("engines.list")) == {"holdfast", "two"}
    assert pid_of(master, "two") == bystander


def test_a_bad_change_leaves_the_old_engine_running(master):
    add_ticker(master, "kept")
    pid = pid_of(master, "kept")
    refused = master.cli("salt-run", "engines.modify", "kept", "lable=x", check=False)
    assert refused.returncode == 1
    assert "lable" in refused.stdout
    write_ticker(master, '" broken (')
    assert master.runner("engines.restart", "kept")["result"] is False
    assert pid_of(master, "kept") == pid


def test_a_crash_loop_backs_off(master):
    master.runner("engines.add", "crasher", engine_module="ticker", label="x", crash=True)
    master.events.wait("holdfast/engine/crasher/crashed", count=2)
    crashes = master.events.matching("holdfast/engine/crasher/crashed")
    assert [event.data["retry_seconds"] for event in crashes[:2]] == [1, 2]


def test_a_stock_engine_runs_unmodified(master):
    master.runner("engines.add", "webhook", address="127.0.0.1", port=5000)
    wait_until(lambda: master.host.knock("127.0.0.1", 5000) == "open", "the webhook to listen")
    master.runner("engines.delete", "webhook")
    assert master.host.knock("127.0.0.1", 5000) == "refused"


def test_engines_come_back_after_a_master_restart(master):
    add_ticker(master, "lasting")
    master.restart()
    wait_notes(master, "stop lasting", "start lasting first")


@pytest.mark.long
def test_a_killed_supervisor_leaves_no_orphan(master):
    add_ticker(master, "orphan")
    old = pid_of(master, "orphan")
    os.kill(master.runner("holdfast.status")["processes"]["supervisor"]["pid"], signal.SIGKILL)
    wait_until(lambda: is_gone(old), "the engine to die with its supervisor")
    wait_notes(master, "start orphan first")
