"""Masters that share PostgreSQL, and clusters, give one view."""

import pytest

from netns_tests.harness import DEFAULT_RELEASE, PUBLISH_PORT, RELEASES, REQUEST_PORT
from netns_tests.scenarios.releases import needs_salt
from netns_tests.scenarios.saltext.support import (
    Postgres,
    connected_agent,
    extended_master,
    extension_path,
    wait_for_engine,
)
from netns_tests.scenarios.setups.cluster import Cluster

from .support import announced, timeline, wait_followed, wait_row

pytestmark = [pytest.mark.long, pytest.mark.calm]


def test_a_failover_and_a_failback_are_no_outage(lab):
    section = {"database": Postgres(lab).url}
    first, second = (extended_master(lab, name, holdfast=section) for name in ("first", "second"))
    config = {"master_type": "failover", "master_failback": True}
    web, other, stays = (
        connected_agent(lab, first, name, masters=[first, second], config=config)
        for name in ("web", "other", "stays")
    )
    wait_followed(second, web, other, stays)
    since = wait_row(second, web, master="first")["since"]

    with lab.blackhole(first, source=web) as fault:
        fault.wait_hit()
        wait_row(first, web, state="up", master="second", reason="failover")
        with lab.blackhole(other):  # by the time that this shows, the first has given up on both
            wait_row(second, other, state="down", reason="silent", master="first")
    wait_row(second, web, state="up", master="first", since=since, outages=0)
    assert timeline(second, web) == [("up", "startup"), ("up", "failover"), ("up", "failback")]

    first.kill()
    wait_row(second, web, state="up", master="second", outages=0)
    assert announced(first, web) + announced(second, web) == ["up"]


@pytest.mark.parametrize(
    ("release", "database"),
    [(DEFAULT_RELEASE, "sqlite"), (DEFAULT_RELEASE, "postgresql"), (RELEASES[1], "sqlite")],
)
@needs_salt("3008.7")
def test_every_node_of_a_cluster_has_the_whole_view(lab, release, database):
    section = {"database": Postgres(lab).url if database == "postgresql" else None}
    cluster = Cluster(lab, release, False, pythonpath=extension_path())
    one, two, three = cluster.nodes
    for node in cluster.nodes:
        node.config.update(master_job_cache="holdfast", engines=["holdfast"], holdfast=section)
    cluster.start()
    cluster.wait_joined(one, two, three)
    for node in cluster.nodes:
        wait_for_engine(node)
    cluster.steer(PUBLISH_PORT, two)
    cluster.steer(REQUEST_PORT, three)
    stays, goes = cluster.minion(name="stays"), cluster.minion(name="goes")
    wait_followed(one, stays, goes)

    with lab.blackhole(goes) as fault:
        fault.wait_hit()
        for node in cluster.nodes:
            wait_row(node, goes, state="down", reason="silent")
            wait_row(node, stays, state="up", master=two.name, outages=0)
        one.events.wait(f"holdfast/minion/{goes}/down")
    assert announced(one, goes) == ["up", "down"]
    assert [timeline(node, stays) for node in cluster.nodes] == [[("up", "startup")]] * 3
