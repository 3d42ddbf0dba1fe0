import types

import pytest
import salt.payload

from holdfast_worker import leave
from holdfast_worker.results import Origin, Results


@pytest.mark.parametrize(
    ("answer", "runs", "stays_queued", "words"),
    [
        ("given", True, False, []),
        ("never", False, False, []),
        ("later", False, True, []),
        ("withheld", False, True, [("unbegun", "first")]),
        (ConnectionResetError(), False, True, [("unbegun", "first")]),
    ],
)
def test_what_a_process_does_on_each_answer(tmp_path, answer, runs, stays_queued, words):
    def ask_once(*_request):
        if isinstance(answer, Exception):
            raise answer
        return answer

    daemon = types.SimpleNamespace(ask_once=ask_once)
    results = Results(str(tmp_path), daemon, "web01")
    results.origin = Origin("key", "master", "first")
    queued = tmp_path / "queued.p"
    queued.touch()
    assert leave.obtain(daemon, results, str(queued)) is runs
    assert queued.exists() is stays_queued
    left = [salt.payload.loads(file.read_bytes()) for file in tmp_path.glob("*.result")]
    assert [(word["state"], word["attempt"]) for word in left] == words
