"""Where every probe is answered and yet no job arrives, the extension counts the publishes."""

import pytest

from netns_tests.harness import PUBLISH_PORT, holds_for, wait_until
from netns_tests.harness.broker import BROKERED_MASTER, Broker
from netns_tests.scenarios.operator.support import rows, wait_row
from netns_tests.scenarios.releases import NEWEST_AND_OLDEST_LINE
from netns_tests.scenarios.saltext.support import extended_master

from .support import WS_RELEASES, changes, connected_minion

pytestmark = pytest.mark.long

OFTEN = {"worker_probe_interval": 1, "probe_timeout": 20}
# A question, the grace, and another question.
A_WHOLE_CHECK = 18


def publish_until(master, minion, condition, what):
    def published():
        master.publish(minion, "test.ping")
        return condition()

    wait_until(published, what)


@pytest.mark.parametrize("release", NEWEST_AND_OLDEST_LINE)
def test_a_broker_that_has_lost_only_its_publish_side(lab, release):
    master = extended_master(lab, release=release, config=BROKERED_MASTER)
    broker = Broker(lab.host("broker"), master)
    minion = connected_minion(lab, [master], OFTEN, master=broker.address)

    def is_alarmed():
        return rows(minion)[broker.address]["dropping_publishes"]

    master.wait_ping(minion)
    holds_for(lambda: not is_alarmed(), "no alarm", A_WHOLE_CHECK)
    with lab.refuse(master, source=broker.host, port=PUBLISH_PORT) as fault:
        master.publish(minion, "test.ping")
        fault.wait_hit()
        publish_until(master, minion, is_alarmed, "the alarm")
        assert "ZeroMQ broker" in rows(minion)[broker.address]["detail"]
    # Left to itself, the broker would never learn that the master has closed its side.
    master.wait_ping(minion)
    wait_row(minion, broker.address, dropping_publishes=False)
    assert len(changes(minion)) == 1


def test_a_master_that_filters_raises_no_alarm(lab):
    master = extended_master(lab, config={**BROKERED_MASTER, "zmq_filtering": True})
    broker = Broker(lab.host("broker"), master)
    minion = connected_minion(lab, [master], OFTEN, master=broker.address)
    other = lab.minion("other", start=False)

    def stays_calm():
        master.publish([other.id], "test.ping", tgt_type="list")
        return not rows(minion)[broker.address]["dropping_publishes"]

    holds_for(stays_calm, "no alarm", 2 * A_WHOLE_CHECK)


@pytest.mark.parametrize("release", [name for name in WS_RELEASES if name.startswith("3007.")])
def test_a_proxy_that_swallows_a_websocket_without_pings(lab, release):
    master = extended_master(lab, release=release, transport="ws")
    relay = lab.relay(master)
    minion = connected_minion(lab, [master], OFTEN, master=relay.address)
    master.wait_ping(minion)
    relay.swallow(PUBLISH_PORT)
    wait_until(lambda: relay.swallowed_bytes, "the relay to swallow a probe")
    publish_until(master, minion, lambda: len(changes(minion)) > 2, "a new connection")
    minion.log.wait("silent.*publishes do not arrive")
    master.wait_ping(minion)
