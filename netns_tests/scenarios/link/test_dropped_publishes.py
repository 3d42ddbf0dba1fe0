"""Connected means that jobs can arrive: a minion that drops them says so everywhere."""

import pytest

from netns_tests.harness import wait_until
from netns_tests.scenarios.operator.support import report, wait_row

from .support import changes, connected_minion, wait_changes


def says(master, minion, kind, dropping, since=0):
    def fits(load):
        return (load["data"]["dropping_publishes"] is not None) == dropping

    return master.events.wait(f"holdfast/minion/{minion}/{kind}", since, fits).data["data"]


def test_a_master_that_does_not_sign_until_it_is_mended(lab):
    master = lab.master(config={"sign_pub_messages": False})
    minion = lab.minion(start=False)
    metrics = minion.root / "holdfast.prom"
    minion.toml["metrics"] = {"file": str(metrics)}
    minion.start()
    says(master, minion, "hello", dropping=False)
    assert report(minion, "status")[0] == 0

    def gauge():
        lines = metrics.read_text().splitlines() if metrics.exists() else []
        return [line[-1] for line in lines if line.startswith("holdfast_master_dropping_pub")]

    master.publish(minion, "test.ping")
    assert "sign_pub_messages" in says(master, minion, "hello", dropping=True)["dropping_publishes"]
    wait_row(minion, master.address, reason="publishes_dropped", publishes_dropped=1)
    shown = minion.holdfast("status", check=False)
    assert shown.returncode == 4
    assert "dropping jobs" in shown.stdout
    assert "sign_pub_messages" in shown.stdout
    code, examined = report(minion, "doctor")
    assert (code, examined["masters"][0]["cause"]) == (1, "publishes_dropped")
    assert "sign_pub_messages" in examined["masters"][0]["remedy"]
    wait_until(lambda: gauge() == ["1"], "the metric to rise")

    wait_until((minion.state_dir / "dropping").exists, "the alarm to be on disk")
    minion.stop()
    mark = master.events.mark()
    minion.start()
    says(master, minion, "hello", dropping=True, since=mark)
    assert report(minion, "status")[0] == 4

    master.config.update(sign_pub_messages=True, publish_signing_algorithm="PSS-SHA384")
    mark = master.events.mark()
    master.restart()
    wait_row(minion, master.address, connected=True, disconnects=1, dropping_publishes=True)
    master.wait_ping(minion)
    # A hello that is not confirmed yet is repeated with the news, in place of a `present`.
    says(master, minion, "*", dropping=False, since=mark)
    hellos = master.events.matching(f"holdfast/minion/{minion}/hello", mark)
    assert len({hello.data["holdfast"]["uid"] for hello in hellos}) == 1
    assert report(minion, "status")[0] == 0
    wait_until(lambda: gauge() == ["0"], "the metric to fall")


def test_a_master_whose_jobs_are_dropped_is_left_for_the_next(lab):
    first, second = lab.master(config={"sign_pub_messages": False}), lab.master("second")
    # Not before the first has been chosen.
    with lab.refuse(second):
        minion = connected_minion(lab, [first, second], master_type="failover")
    first.publish(minion, "test.ping")
    assert wait_changes(minion, 3)[1:] == [
        ("connected", second.address, "failover"),
        ("disconnected", first.address, "publishes_dropped"),
    ]
    second.wait_ping(minion)
    assert report(minion, "status")[0] == 0
    assert len(changes(minion)) == 3


@pytest.mark.long
def test_a_reload_ends_the_alarm_only_if_it_may_have_mended_the_cause(lab):
    master = lab.master(config={"sign_pub_messages": False})
    minion = connected_minion(lab, [master])
    master.publish(minion, "test.ping")
    wait_row(minion, master.address, dropping_publishes=True)
    for change, dropping in [
        ({"tcp_keepalive_idle": 99}, True),
        ({"sign_pub_messages": False}, False),
    ]:
        seen = len(changes(minion))
        minion.config.update(change)
        minion.write_config()
        minion.holdfast("reload", "--no-trial")
        wait_changes(minion, seen + 2)
        wait_row(minion, master.address, connected=True, dropping_publishes=dropping)
    assert master.ping(minion)


@pytest.mark.parametrize("transport", ["zeromq", pytest.param("tcp", marks=pytest.mark.long)])
def test_one_that_is_too_large_shows_until_the_next(lab, transport):
    master = lab.master(transport=transport)
    minion = lab.minion(toml={"link": {"max_message_bytes": 65536}})
    master.wait_start(minion)
    master.publish(minion, "test.echo", "x" * 70_000)
    assert "65536" in wait_row(minion, master.address, dropping_publishes=True)["detail"]
    master.wait_ping(minion)
    wait_row(minion, master.address, dropping_publishes=False, publishes_dropped=1)
