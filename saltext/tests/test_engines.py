"""The supervisor with real processes, on a clock of the test's."""

import multiprocessing
import signal
import time

import pytest

from saltext.holdfast.engines.live import MasterHost, configured
from saltext.holdfast.engines.rules import Engines, RefusedError
from saltext.holdfast.engines.supervisor import Supervisor
from saltext.holdfast.errors import InputError

FORK = multiprocessing.get_context("fork")


def find_start(module):
    if module != "ticker":
        raise InputError(f"no module {module}")
    return lambda interval, label="": None


class Bench:
    def __init__(self, rig):
        self.rig = rig
        self.engines = Engines(MasterHost(rig.ext, {"reactor": {"key": "s3cret"}}, find_start))
        self.supervisor = Supervisor(rig.ext, [], self._spawn)
        self.processes = []

    def _spawn(self, kind, name):
        ready = FORK.Event()

        def body():
            if name == "stubborn":
                signal.signal(signal.SIGTERM, signal.SIG_IGN)
            ready.set()
            time.sleep(0 if name == "crasher" else 60)

        process = FORK.Process(target=body, daemon=True)
        process.start()
        assert ready.wait(60)
        self.processes.append(process)
        return process

    def put(self, name):
        self.rig.ext.processes.put_engine(name, {"engine_module": "ticker", "interval": 1})

    def step(self, now, after_exit_of=None):
        if after_exit_of is not None:
            self.processes[after_exit_of].join(60)
        self.supervisor.step(now)
        return self.engines.describe()


@pytest.fixture
def bench(make_rig):
    return Bench(make_rig())


def test_only_a_changed_engine_restarts_and_the_old_one_ends_first(bench):
    bench.put("one")
    bench.put("two")
    before = bench.step(0)
    bench.put("one")
    assert bench.step(1)["one"]["state"] in ("stopping", "stopped")
    assert len(bench.processes) == 2
    after = bench.step(2, after_exit_of=0)
    assert after["one"]["pid"] != before["one"]["pid"]
    assert after["two"]["pid"] == before["two"]["pid"]
    assert bench.rig.fired[2:] == ["holdfast/engine/one/stopped", "holdfast/engine/one/started"]


def test_sigkill_follows_after_the_timeout(bench):
    bench.put("stubborn")
    bench.step(0)
    bench.rig.ext.processes.delete_engine("stubborn")
    bench.step(1)
    bench.step(10.9)
    assert bench.processes[0].is_alive()
    bench.step(11)
    bench.step(12, after_exit_of=0)
    assert bench.rig.fired[-1] == "holdfast/engine/stubborn/stopped"


def test_a_crash_loop_backs_off(bench):
    bench.put("crasher")
    starts = []
    for second in range(16):
        bench.step(second)
        if len(bench.processes) > len(starts):
            starts.append(second)
            shown = bench.step(second, after_exit_of=-1)["crasher"]
    assert starts == [0, 1, 3, 7, 15]
    assert (shown["state"], shown["restarts"]) == ("failed", 4)


def test_changes_are_validated_first_and_a_test_changes_nothing(bench):
    engines, store = bench.engines, bench.rig.ext.processes
    options = {"engine_module": "ticker", "interval": 1, "label": "s3cret"}
    assert engines.add("t", options, test=True)["result"] is None
    assert store.engines() == {}
    engines.add("t", options, test=False)
    revisions = store.engines()
    for refused, complaint in [
        (lambda: engines.modify("t", {"intervall": 2}, False), "intervall"),
        (lambda: engines.modify("t", {"interval": None}, False), "missing"),
        (lambda: engines.modify("t", {"engine_module": "none"}, False), "no module"),
        (lambda: engines.add("t", {}, False), "use engines.modify"),
        (lambda: engines.add("../t", options, False), "name must be"),
        (lambda: engines.add("again", {"engine_module": "holdfast"}, False), "itself"),
        (lambda: engines.delete("reactor", False), "defined in config"),
        (lambda: engines.restart("reactor", True), "defined in config"),
        (lambda: engines.add("x" * 201, options, False), "name must be"),
        (lambda: engines.delete("", False), "Give the engine's name"),
        (lambda: engines.delete("t", "maybe"), "'test' must be"),
        (lambda: engines.restart("none", False), "no engine none"),
    ]:
        with pytest.raises((InputError, RefusedError), match=complaint):
            refused()
    assert engines.add("t", options, False)["changes"] == {}
    assert engines.modify("t", {"interval": 1}, False)["changes"] == {}
    assert engines.delete("none", False)["result"] is True
    assert store.engines() == revisions
    assert "s3cret" not in str(engines.describe())
    engines.modify("t", {"label": None}, False)
    assert store.engine_options("t") == {"engine_module": "ticker", "interval": 1}


def test_the_forms_of_salts_engines_key():
    wanted = {"a": {}, "b": {"x": 1}}
    assert configured(["a", {"b": {"x": 1}}]) == configured({"a": None, "b": {"x": 1}}) == wanted
