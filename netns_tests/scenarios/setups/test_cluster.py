"""A master cluster behind HAProxy, with the config that the manual gives."""

import pytest

from netns_tests.harness import (
    DEFAULT_RELEASE,
    PUBLISH_PORT,
    RELEASES,
    REPOSITORY,
    REQUEST_PORT,
    wait_until,
)
from netns_tests.scenarios.releases import needs_salt

from .cluster import HAPROXY_CONFIG, PEER_PORT, Cluster

SERVED = {
    "pillar": {"motto": "hold fast"},
    "files": {
        "motto.sls": "{{ opts.root_dir }}/motto:\n  file.managed:\n"
        "    - source: salt://motto.txt\n    - template: jinja\n",
        "motto.txt": "{{ pillar.motto }}\n",
    },
}


def test_the_manual_shows_the_config_that_is_tested():
    assert HAPROXY_CONFIG.read_text() in (REPOSITORY / "docs/outages.md").read_text()


def run_once(node, minion, word):
    """One publish, not repeated, whose return must reach the node that sent it."""
    command = f"echo {word} >> {minion.root}/ran; echo {word}"
    assert node.call(minion, "cmd.run", command) == word


@pytest.mark.long
@pytest.mark.parametrize(
    ("release", "isolated", "transport", "lost_port"),
    [
        pytest.param(DEFAULT_RELEASE, False, "zeromq", REQUEST_PORT, id="shared"),
        pytest.param(DEFAULT_RELEASE, True, "zeromq", REQUEST_PORT, id="isolated"),
        pytest.param(DEFAULT_RELEASE, True, "tcp", PUBLISH_PORT, id="isolated-tcp"),
        pytest.param(RELEASES[1], False, "zeromq", PUBLISH_PORT, id="shared-3007"),
    ],
)
@needs_salt("3008.7")
def test_jobs_run_through_a_rotation_and_the_loss_of_a_node(
    lab, release, isolated, transport, lost_port
):
    cluster = Cluster(lab, release, isolated, transport=transport, **SERVED)
    cluster.start()
    one, two, three = cluster.nodes
    cluster.wait_joined(one, two, three)
    cluster.steer(PUBLISH_PORT, three)
    cluster.steer(REQUEST_PORT, two)
    minion = cluster.minion(release=release)
    one.wait_ping(minion)
    assert (cluster.serving(PUBLISH_PORT), cluster.serving(REQUEST_PORT)) == ([three], [two])

    for node in cluster.nodes:
        run_once(node, minion, node.name)
    assert one.job(minion, "state.apply", "motto")["retcode"] == 0
    assert (minion.root / "motto").read_text() == "hold fast\n"

    cluster.rotate_key(one)
    wait_until(lambda: len(set(map(cluster.shared_key, cluster.nodes))) == 1, "the key to spread")
    one.wait_ping(minion)
    minion.log.wait("has changed its shared key")
    run_once(one, minion, "rotated")

    cluster.steer(PUBLISH_PORT, *cluster.nodes)
    cluster.steer(REQUEST_PORT, *cluster.nodes)
    go = minion.root / "go"
    waiting = f"touch {minion.root}/began; until [ -e {go} ]; do sleep 0.2; done; echo kept"
    jid = one.publish(minion, "cmd.run", waiting)
    wait_until((minion.root / "began").exists, "the job to begin")
    lost, left = (two, three) if lost_port == REQUEST_PORT else (three, two)
    assert lost in cluster.serving(lost_port)
    lost.kill()
    go.touch()
    assert one.wait_return(jid, minion)["return"] == "kept"
    one.wait_ping(minion)
    run_once(left, minion, "afterwards")

    ran = (minion.root / "ran").read_text().split()
    assert ran == ["node1", "node2", "node3", "rotated", "afterwards"]
    assert minion.log.lines("Dropped a publish") == []


@pytest.mark.long
@needs_salt("3008.7")
def test_a_node_that_has_not_joined_fails_no_job(lab):
    cluster = Cluster(lab, DEFAULT_RELEASE, isolated=False, **SERVED)
    one, two, stranger = cluster.nodes
    for node in (one, two):
        node.config["cluster_peers"].remove(stranger.name)
    faults = [lab.refuse(node, source=stranger, port=PEER_PORT) for node in (one, two)]
    cluster.start()
    cluster.wait_joined(one, two)
    faults[0].wait_hit()
    cluster.steer(PUBLISH_PORT, one)
    cluster.steer(REQUEST_PORT, stranger)
    minion = cluster.minion(release=DEFAULT_RELEASE)

    assert "clock" not in minion.log.wait(r"requests_refused.*has not joined its cluster")
    assert not minion.status()["connected"]
    cluster.steer(REQUEST_PORT, two)
    one.wait_ping(minion)

    # While the first connection waits for an answer, each further one is sent to the stranger.
    mark = minion.log.mark()
    two.freeze("workers")
    cluster.steer(REQUEST_PORT, stranger)
    jids = [one.publish(minion, "pillar.items") for _ in range(6)]
    wait_until(lambda: stranger in cluster.serving(REQUEST_PORT), "a request to the stranger")
    minion.log.wait("has not joined its cluster", since=mark, count=4)
    two.thaw()
    assert [one.wait_return(jid, minion)["return"] for jid in jids] == [SERVED["pillar"]] * 6
