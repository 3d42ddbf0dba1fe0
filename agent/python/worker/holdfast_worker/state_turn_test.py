import os
import subprocess
import threading
import types

import pytest
import salt.payload
import salt.utils.minion

from holdfast_worker import state_queue, state_turn


@pytest.fixture
def proc(tmp_path):
    (tmp_path / "proc").mkdir()
    return tmp_path / "proc"


@pytest.fixture
def other_run(proc):
    """A state run that takes no turn. It ends when its input does."""
    command = ["sh", "-c", "echo; read -r _", "salt"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        job = {"fun": "state.highstate", "jid": "1", "pid": process.pid, "arg": [b"\xff", {1: 2}]}
        (proc / "1").write_bytes(salt.payload.dumps(job))
        yield process


@pytest.mark.parametrize(
    ("fun", "arg", "needed"),
    [
        ("state.apply", [], True),
        (["pkg.refresh_db", "state.sls"], [[], ["web"]], True),
        ("state.apply", [{"__kwarg__": True, "concurrent": True}], False),
        ("state.soft_kill", ["1"], False),
        ("cmd.shell", ["state.apply"], False),
    ],
)
def test_which_jobs_take_turns(fun, arg, needed):
    assert state_turn.is_needed_for({"fun": fun, "arg": arg}) is needed


def test_one_has_the_turn_at_a_time(proc):
    first, second = state_turn.Turn(proc), state_turn.Turn(proc)
    with first.kept("1"):
        assert not second.take()
    assert second.take()


def test_any_living_run_is_waited_for_and_no_proc_file_is_removed(proc, other_run):
    (proc / "just opened").touch()
    turn = state_turn.Turn(proc)
    assert not turn.take()
    other_run.communicate()
    assert turn.take()
    assert (proc / "just opened").exists()


def test_a_run_that_begins_after_the_turn_is_taken_fails_neither(tmp_path, proc, other_run):
    own = proc / "2"
    content = salt.payload.dumps({"fun": "state.apply", "jid": "2", "pid": os.getpid()})
    own.write_bytes(content)

    def end_once_ours_stands_back():
        for _ in range(6000):
            if not own.exists():
                stood_back.set()
                break
            stood_back.wait(0.01)
        other_run.communicate()

    stood_back = threading.Event()
    ending = threading.Thread(target=end_once_ours_stands_back)
    ending.start()
    with state_turn.Turn(proc).kept("2"):
        seen = salt.utils.minion.running({"cachedir": tmp_path, "multiprocessing": True})
    ending.join()
    assert (seen, stood_back.is_set(), own.read_bytes()) == ([], True, content)


@pytest.mark.usefixtures("other_run")
@pytest.mark.parametrize(
    ("parked", "other_waits", "resumed"),
    [("0", False, False), ("0", True, True), ("2", True, False)],
)
def test_a_parked_run_does_not_wait_for_one_that_waits_for_it(
    tmp_path, parked, other_waits, resumed
):
    (tmp_path / f"queued_5_{parked}.p").write_bytes(salt.payload.dumps({"jid": parked}))
    if other_waits:
        (tmp_path / "1").touch()
    opts = {"cachedir": str(tmp_path), "multiprocessing": True}
    minion = types.SimpleNamespace(opts=opts, state_queue_dir=str(tmp_path), has_pillar=True)
    assert bool(state_queue.next_parked(minion)) is resumed
