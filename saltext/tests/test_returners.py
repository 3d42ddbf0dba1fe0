import logging
import threading
import time

import pytest

from saltext.holdfast import metrics, reports
from saltext.holdfast.delivery import control
from saltext.holdfast.engines import housekeeping
from saltext.holdfast.errors import InputError
from saltext.holdfast.returners.forwarder import Forwarder, HungError

log = logging.getLogger(__name__)

RETURNERS = {"audit": {"functions": ["cmd.*"], "save_load": True, "timeout": 60}, "chat": {}}


class Sink:
    """A returner, and the forwarder that feeds it, on a clock of their own."""

    def __init__(self, rig, name="audit"):
        self.returns, self.loads = [], []
        self.fault = lambda load: None
        self._now = time.time()
        destination = rig.ext.settings.destinations[name]
        self.forwarder = Forwarder(rig.ext, destination, lambda name: getattr(self, name))

    def returner(self, load):
        if not self.fault(load):
            self.returns.append(load)

    def save_load(self, jid, load):
        self.loads.append(load)

    def clock(self):
        self._now += 0.001
        return self._now

    def feed(self, rounds=1):
        for _ in range(rounds):
            self._now += 60
            while self.forwarder.step(self.clock) is not None:
                pass
        return [load["return"] for load in self.returns]


@pytest.fixture
def rig(make_rig):
    return make_rig(returners=RETURNERS)


def summary(rig, name="audit"):
    return reports.returners(rig.ext, with_parked=True)[name]


def test_choice_by_function_or_by_the_recorded_metadata(rig):
    chat = {"holdfast": {"returners": ["chat"]}}
    rig.answer(rig.job(["a"]), "a", "by function", metadata=chat)
    rig.answer(rig.job(["a"], "pkg.list", metadata=chat), "a", "by metadata")
    rig.answer("1", "a", "by a schedule", fun="pkg.list", metadata=chat)
    rig.answer(rig.job(["a"], "saltutil.find_job", metadata=chat), "a", fun="saltutil.find_job")
    assert Sink(rig).feed() == ["by function"]
    assert Sink(rig, "chat").feed() == ["by metadata", "by a schedule"]


def test_a_minion_cannot_redirect_a_returner_and_the_load_is_clean(rig):
    jid = rig.job(["a", "b"], password="s3cret", ret_kwargs={"host": "elsewhere"})
    for minion in "ab":
        rig.answer(jid, minion, ret_kwargs={"host": "elsewhere"}, ret_config="elsewhere")
    sink = Sink(rig)
    assert len(sink.feed()) == 2
    assert [load["minions"] for load in sink.loads] == [["a", "b"]]
    for secret in ("elsewhere", "s3cret", "root-key"):
        assert secret not in str([sink.loads, sink.returns])


def test_a_result_sent_twice_is_passed_on_once(rig):
    sink, jid = Sink(rig), rig.job(["a"])
    for new_jid in "12":
        rig.answer(jid, "a", "stock", signer=None)
        rig.answer(new_jid, "b", "scheduled", uid="f" * 32, tgt="b")
        assert sink.feed() == ["stock", "scheduled"]
    assert [load["jid"] for load in sink.loads] == [jid, "1"]
    assert rig.ext.records.db.value("SELECT COUNT(sealed) FROM returns") == 0


def raises(load):
    raise SystemExit("down")


def only_logs(load):
    log.error("down")
    return True


@pytest.mark.parametrize("fault", [raises, only_logs])
def test_a_returner_that_is_down_loses_and_parks_nothing(rig, fault):
    sink = Sink(rig)
    sink.fault = fault
    for number in range(3):
        rig.answer(str(number), "a", number)
    assert sink.feed(rounds=20) == []
    assert (summary(rig)["queued"], summary(rig)["parked"]) == (3, 0)
    assert "down" in summary(rig)["error"]
    text = metrics.render(reports.status(rig.ext), 0)
    assert 'holdfast_master_returner_queued{returner="audit"} 3.0' in text
    assert 'holdfast_master_returner_lag_seconds{returner="audit"}' in text
    rig.restart()
    sink.fault = lambda load: None
    assert sink.feed() == [0, 1, 2]
    assert rig.fired == ["holdfast/returner/audit/failing", "holdfast/returner/audit/recovered"]


def test_a_hung_call_counts_as_a_failure(make_rig):
    rig = make_rig(returners={"audit": {"functions": "*", "timeout": 0.1}})
    sink, release = Sink(rig), threading.Event()
    sink.fault = lambda load: release.wait(60)
    rig.answer("1", "a")
    with pytest.raises(HungError):
        sink.feed()
    release.set()
    assert (summary(rig)["queued"], summary(rig)["error"]) == (1, "no answer in 0.1 s")


def test_what_fails_while_others_pass_is_parked_then_retried_or_purged(rig):
    sink = Sink(rig)
    sink.fault = lambda load: load["return"] == "poison" and raises(load)
    rig.answer("first", "a", "poison")
    rig.answer("second", "a", "poison")
    for number in range(5):
        rig.answer(str(number), "a", number)
        sink.feed()
    assert sink.feed() == [0, 1, 2, 3, 4]
    assert [item["jid"] for item in summary(rig)["parked_returns"]] == ["first", "second"]
    assert "holdfast/returner/audit/parked" in rig.fired
    sink.fault = lambda load: None
    assert control.purge_returns(rig.ext, "audit", "first", False) == {"purged": 1}
    assert control.retry_returns(rig.ext, "audit", None) == {"retried": 1}
    assert sink.feed()[5:] == ["poison"]
    with pytest.raises(InputError, match="no returner 'audti'"):
        control.retry_returns(rig.ext, "audti", None)


def test_the_log_is_bounded_and_drops_are_counted(make_rig):
    rig = make_rig(returners=RETURNERS, storage={"max_bytes": 1 << 20})
    for number in range(15):
        rig.answer(str(number), "a", "x" * 100_000)
    housekeeping.bound_records(rig.ext, time.time())
    assert rig.ext.records.db.used_bytes() <= 1 << 20
    assert summary(rig)["queued"] > 0
    assert summary(rig)["queued"] + summary(rig)["dropped"] == 15
    rig.job(["a"], "pkg.list")
    housekeeping.bound_records(rig.ext, time.time() + 15 * 86400)
    assert summary(rig)["dropped"] == 15
    for table in ("routes", "returns", "queue"):
        assert rig.ext.records.db.value(f"SELECT COUNT(*) FROM {table}") == 0
