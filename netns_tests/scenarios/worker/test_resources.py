"""Salt Resources. The same story is told to salt-minion, which is what makes its values right."""

import pytest

from netns_tests.harness import DEFAULT_RELEASE, EARLIER_RELEASES, RELEASES, wait_until

from .support import assert_succeeded, refresh_pillar, wait_no_python

WITH_RESOURCES = [release for release in (*RELEASES, *EARLIER_RELEASES) if release >= "3008"]
EVERYDAY = ("holdfast", DEFAULT_RELEASE)
CASES = [
    pytest.param(kind, release, marks=() if (kind, release) == EVERYDAY else pytest.mark.long)
    for release in WITH_RESOURCES
    for kind in ("holdfast", "salt")
]


def registered(master, minion):
    rows = master.runner("resource.list_grains")
    return sorted(name.removeprefix("dummy:") for name in rows if f":{minion}-" in name)


def returns(master, expected, target, fun, *args, **options):
    """The job's id, and the value that each of those expected has returned."""
    jid = master.publish(target, fun, *args, **options)
    return jid, {name: master.wait_return(jid, name)["return"] for name in expected}


@pytest.mark.parametrize(("kind", "release"), CASES)
def test_resources_are_registered_targeted_run_and_withdrawn(lab, kind, release):
    master = lab.master(release=release)
    minion = lab.minion(kind=kind, release=release, start=False)
    ids = first, second = [f"{minion}-dummy-{number:07}" for number in (1, 2)]
    # Releases differ in where their example type finds its ids.
    minion.config.update(dummy_resource_count=2, dummy_resource_id_prefix=f"{minion}-")
    master.set_pillar({"resources": {"dummy": {"resource_ids": ids}}})
    if kind == "holdfast":
        minion.toml["worker"]["idle_time"] = 2
        # So that the second resource has to wait for its turn.
        minion.config["process_count_max"] = 1
    minion.start()
    master.wait_start(minion)
    wait_until(lambda: registered(master, minion) == ids, "the master to know the resources")
    if kind == "holdfast":
        wait_no_python(minion)

    by_grain = returns(master, [second], f"resource_id:{second}", "test.ping", tgt_type="grain")
    by_type = returns(master, ids, "T@dummy", "test.ping", tgt_type="compound")
    everyone = returns(master, [minion.id, *ids], f"{minion}*", "test.ping")
    jobs = [by_grain, by_type, everyone]
    for _, values in jobs:
        assert set(values.values()) == {True}

    trace = minion.root / "ran-on-the-minion"
    # Earlier releases lend a resource the minion's own functions, or give it no states.
    if tuple(map(int, release.split("."))) >= (3008, 7):
        command = returns(master, [first], first, "cmd.run", f"touch {trace}")
        assert "not supported for resource type 'dummy'" in command[1][first]
        states = returns(master, [first], first, "state.single", "test.nop", "nothing")
        assert_succeeded(states[1][first], count=1)
        jobs += [command, states]

    master.set_pillar({})
    refresh_pillar(master, minion)
    wait_until(lambda: registered(master, minion) == [], "the master to forget the resources")
    for jid, values in jobs:
        answers = master.events.matching(f"salt/job/{jid}/ret/*")
        assert sorted(answer.data["id"] for answer in answers) == sorted(values)
    assert not trace.exists()
