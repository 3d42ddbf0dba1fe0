"""Staying signed in through what a master does in its ordinary life."""

import pytest

from netns_tests.harness import DEFAULT_RELEASE, PUBLISH_PORT, RELEASES, wait_until
from netns_tests.scenarios.releases import NEWEST_AND_OLDEST_LINE


@pytest.fixture(scope="module", params=NEWEST_AND_OLDEST_LINE)
def master(module_lab, request):
    with module_lab.scope():
        yield module_lab.master(release=request.param)


def sign_ins(master, minion, since):
    return master.events.matching("salt/auth", since, lambda data: data.get("id") == minion.id)


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_the_master_restarts(master, shared_lab, ending):
    # With no probes, only the closed socket can tell.
    minion = shared_lab.minion(config={"master_alive_interval": 0, "recon_max": 2000})
    master.wait_start(minion)

    getattr(master, ending)()
    minion.log.wait(r"Disconnected from master .*\(closed\)")
    mark = master.events.mark()
    master.start()
    master.wait_start(minion, mark)
    master.wait_ping(minion)


def test_jobs_published_just_after_a_key_rotation_all_run_once(master, shared_lab):
    minion = shared_lab.minion(config={"random_reauth_delay": 1})
    master.wait_start(minion)
    counter = minion.root / "counter"
    mark = master.events.mark()

    master.rotate_key()
    jids = [master.publish(minion, "cmd.run", f"echo {n} >> {counter}") for n in range(5)]
    for jid in jids:
        assert master.wait_return(jid, minion)["retcode"] == 0
    assert sorted(counter.read_text().split()) == ["0", "1", "2", "3", "4"]
    assert len(sign_ins(master, minion, mark)) == 1


def test_a_lost_session_key_is_replaced(lab):
    # Not for 3006, whose workers disagree for good once the file is removed.
    master = lab.master()
    minion = lab.minion()
    master.wait_start(minion)
    mark = master.events.mark()

    (master.cache_dir / "sessions" / minion.id).unlink()
    assert master.call(minion, "cmd.run", "echo still here") == "still here"
    assert sign_ins(master, minion, mark)


def test_the_start_event_waits_for_the_subscription(master, shared_lab):
    fault = shared_lab.blackhole(master, port=PUBLISH_PORT)
    minion = shared_lab.minion(config={"recon_max": 1000})
    fault.wait_hit()
    minion.log.wait("publish_unreachable")
    assert not master.events.matching(f"salt/minion/{minion}/start")

    fault.heal()
    master.wait_start(minion)
    assert master.ping(minion)


def test_an_oversized_publish_runs_nothing(master, shared_lab):
    minion = shared_lab.minion(toml={"link": {"max_message_bytes": 65536}})
    master.wait_start(minion)
    trace = minion.root / "ran"
    mark = minion.log.mark()

    master.publish(minion, "cmd.run", f"touch {trace}", kwarg={"stdin": "x" * 100_000})
    minion.log.wait("65536|64 KiB", since=mark)
    master.wait_ping(minion)
    assert not trace.exists()


def test_a_slow_request_holds_up_no_other(lab):
    # This release deals requests to its workers in turn, so the next three miss the busy one.
    master = lab.master(release=RELEASES[1], config={"worker_threads": 4})
    master.log.wait("Worker binding", count=4)
    minion = lab.minion(release=DEFAULT_RELEASE, config={"mine_enabled": False})
    master.wait_start(minion)

    def stall(name):
        return f"cd {master.root}; touch {name}.began; until test -e {name}.end; do sleep 0.1; done"

    quick = master.publish(minion, "cmd.run", stall("job"))
    master.set_pillar(f"{{% do salt['cmd.shell']('{stall('pillar')}') %}}\nslow: 1")
    slow = master.publish(minion, "pillar.items")
    wait_until((master.root / "pillar.began").exists, "the master to begin on the pillar")

    (master.root / "job.end").touch()
    assert master.wait_return(quick, minion)["retcode"] == 0
    assert not master.events.matching(f"salt/job/{slow}/ret/*")
    (master.root / "pillar.end").touch()
    assert "slow" in master.wait_return(slow, minion)["return"]
