"""The same job goes to salt-minion and to holdfast, on one machine, and the answers agree."""

import contextlib
import re
from dataclasses import dataclass

import pytest

from netns_tests.harness import REPOSITORY, Master, Minion, wait_until
from netns_tests.scenarios.jobs.everyday import (
    EVENT_CALLS,
    FILES,
    GRAINS,
    NATIVE_CALLS,
    PILLAR,
    PYTHON_CALLS,
    TARGETS,
    Call,
)
from netns_tests.scenarios.jobs.support import Gate
from netns_tests.scenarios.releases import CURRENT_AND_EARLIER, numbers

# Of the transport and the master, not of the job.
ENVELOPE = {"_stamp", "holdfast", "ts", "nonce", "tok", "ttl"}
# These differ between any two minions, or any two runs.
INCIDENTAL = {"pid", "start_time", "duration", "server_id", "pythonpath", "pythonexecutable"}
INCIDENTAL |= {"__pub_pid", "_stamp"}
# It ties Python's lines to their job. The daemon's begin with the date.
LOG_FORMAT = "%(name)s %(jid)s [%(levelname)s] %(message)s"
# A message ends at its first line break here, since the daemon escapes those.
LOG_LINE = r"(?m)^(\d{4}-\S+|salt\.\S+) (.*?)\[(INFO|WARNING|ERROR|CRITICAL) *\] ([^\\\x00-\x1f]*)"
INCIDENTAL_IN_LOGS = r"twin-(salt|ours)|(PID|'pid':) \d+|\d\d:\d\d:[\d.]+|_ms=[\d.]+"
# The daemon has lines of its own too.
SALTS_WORDS = (
    r"User |Starting a new|Executing|Returning|Command|A command|Problem|The meta|Failed to dec"
)
SALTS_WORDS += "|(stdout|stderr|retcode|output): "
# holdfast keeps results out of its log.
NOT_ALIKE_IN_LOGS = "execution finished, return_data"


@dataclass
class Twins:
    master: Master
    stock: Minion
    ours: Minion

    def publish(self, fun, *args, **options):
        return self.master.publish("twin-*", fun, *args, **options)

    def returns(self, jid):
        return [self.master.wait_return(jid, minion) for minion in (self.stock, self.ours)]

    def assert_agree(self, jid):
        stock, ours = (comparable(without_envelope(answer)) for answer in self.returns(jid))
        assert ours == stock

    def run_alike(self, call):
        """Its returns agree, and so do the lines that are logged. Gives the jid."""
        marks = [minion.log.mark() for minion in (self.stock, self.ours)]
        jid = self.publish(call.fun, *call.args, **call.options)
        self.assert_agree(jid)
        assert len(logged(self.stock, marks[0], jid)) >= 2
        assert_come_to_agree(lambda: map(logged, (self.stock, self.ours), marks, [jid] * 2))
        return jid

    def assert_events_agree(self, count, call):
        mark = self.master.events.mark()
        self.returns(self.publish(call.fun, *call.args, **call.options))

        def sent_by(minion):
            found = self.master.events.matching("*", mark, lambda load: load.get("id") == minion.id)
            events = [(e.tag, e.data) for e in found if not re.search("/ret/|^salt/auth", e.tag)]
            events.sort(key=lambda event: event[0])
            return [(comparable(tag), comparable(without_envelope(load))) for tag, load in events]

        wait_until(lambda: len(sent_by(self.stock)) >= count, "salt-minion's events")
        assert_come_to_agree(lambda: map(sent_by, (self.stock, self.ours)))


def assert_come_to_agree(observe):
    def agree():
        stock, ours = observe()
        return ours == stock

    with contextlib.suppress(TimeoutError):
        wait_until(agree, "the twins to agree")
    stock, ours = observe()
    assert ours == stock


def without_envelope(load):
    return {key: value for key, value in load.items() if key not in ENVELOPE}


def logged(minion, since, jid):
    return sorted(
        (level, re.sub(INCIDENTAL_IN_LOGS, "", text))
        for source, job, level, text in re.findall(LOG_LINE, minion.log.text(since))
        if (re.match(SALTS_WORDS, text) if source[0].isdigit() else jid in job + text)
        and not re.search(NOT_ALIKE_IN_LOGS, text)
    )


def comparable(value):
    if isinstance(value, dict):
        return {
            comparable(key): type(item) if key in INCIDENTAL else comparable(item)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [comparable(item) for item in value]
    if isinstance(value, str):
        value = re.sub(r"(?s)(Traceback \(most recent call last\):).*\n(?=\w)", r"\1", value)
        return re.sub(r"twin-(salt|ours)|(?<=at pid )\d+", "", value)
    # To Python, True is 1 and 1 is 1.0.
    return type(value), value


@pytest.fixture(
    scope="module",
    params=CURRENT_AND_EARLIER,
)
def twins(request, module_lab):
    release = request.param
    with module_lab.scope():
        # With syndics in mind, a master publishes even what it thinks that no minion matches.
        master = module_lab.master(
            release=release, pillar=PILLAR, files=FILES, config={"order_masters": True}
        )
        shared = {
            "host": module_lab.host("twins"),
            "release": release,
            "config": {"grains": GRAINS, "state_events": True, "log_fmt_console": LOG_FORMAT},
        }
        stock = module_lab.minion("twin-salt", exact_id=True, kind="salt", start=False, **shared)
        # The one grain that holdfast adds.
        version = (REPOSITORY / "VERSION").read_text().strip()
        stock.config["grains"] = {**GRAINS, "holdfast": {"version": version}}
        stock.start()
        ours = module_lab.minion("twin-ours", exact_id=True, **shared)
        master.wait_start(ours)
        master.wait_ping(stock)
        yield Twins(master, stock, ours)


@pytest.mark.parametrize("call", NATIVE_CALLS, ids=str)
def test_native_call(twins, call):
    jid = twins.run_alike(call)
    assert not twins.ours.log.lines(f"job {jid}.* to Salt's Python")


@pytest.mark.parametrize("call", PYTHON_CALLS, ids=str)
def test_call_through_python(twins, call):
    jid = twins.run_alike(call)
    assert twins.ours.log.lines(f"job {jid}.* to Salt's Python")


@pytest.mark.parametrize(("count", "call"), EVENT_CALLS, ids=str)
def test_events(twins, count, call):
    twins.assert_events_agree(count, call)


@pytest.mark.parametrize("function", ["test.true", "test.version"])
def test_the_start_event_of_a_job(twins, function):
    if numbers(twins.stock.release) < (3008, 7):
        pytest.skip("this salt-minion may fire none")
    options = {"start_event": True, "metadata": {"ticket": 7}}
    twins.assert_events_agree(1, Call(function, options=options))


def test_the_start_event_of_the_minion(twins):
    stock, ours = (
        comparable(without_envelope(twins.master.wait_start(minion).data) | {"data": None})
        for minion in (twins.stock, twins.ours)
    )
    assert ours == stock


@pytest.mark.parametrize(("matches", "kind", "target"), TARGETS, ids=ascii)
def test_target(twins, matches, kind, target):
    jid = twins.master.publish(target, "test.ping", tgt_type=kind)
    if matches:
        twins.assert_agree(jid)
        return
    # Only Python can match this target, so its answer comes after any that the first could get.
    twins.returns(twins.master.publish("weight:0.5", "test.ping", tgt_type="grain"))
    assert not twins.master.events.matching(f"salt/job/{jid}/ret/*")


@pytest.mark.parametrize("signalling", [("term_job",), ("kill_job",), ("signal_job", 1)], ids=str)
def test_finding_and_signalling_a_running_job(twins, signalling):
    gate = Gate(twins.ours.root, signalling[0])
    jid = twins.publish("cmd.run", gate.then())
    gate.wait_arrivals(2)
    stock, ours = (
        found["return"] for found in twins.returns(twins.publish("saltutil.find_job", jid))
    )
    for key in ("jid", "fun", "arg", "tgt", "tgt_type", "user", "ret"):
        assert ours[key] == stock[key]
    twins.assert_agree(twins.publish(f"saltutil.{signalling[0]}", jid, *signalling[1:]))
    for minion in (twins.stock, twins.ours):
        wait_until(lambda m=minion: not twins.master.call(m, "saltutil.find_job", jid), "its end")
    gate.open()


def test_blackout(twins):
    twins.master.set_pillar({**PILLAR, "minion_blackout": True})
    twins.returns(twins.publish("saltutil.refresh_pillar", kwarg={"wait": True}))
    try:
        for function in ("test.ping", "test.version"):
            jid = twins.run_alike(Call(function))
            assert "blackout" in twins.returns(jid)[0]["return"]
    finally:
        twins.master.set_pillar(PILLAR)
        twins.returns(twins.publish("saltutil.refresh_pillar", kwarg={"wait": True}))
