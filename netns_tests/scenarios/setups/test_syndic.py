"""holdfast under a master that is itself under another, through salt-syndic."""

import pytest
import yaml

from netns_tests.harness import DEFAULT_RELEASE, RELEASES, key_pair, salt_program

pytestmark = pytest.mark.long

FILES = {"motto.sls": "{{ opts.root_dir }}/motto:\n  file.managed:\n    - contents_pillar: motto\n"}


def start_syndic(top, middle):
    pki_dir = middle.config_dir / "pki/minion"
    key_pair("syndic").install(pki_dir, "minion")
    (top.pki_dir / "minions/syndic").write_text(key_pair("syndic").public)
    config = {"id": "syndic", "root_dir": str(middle.root), "pki_dir": "etc/salt/pki/minion"}
    # salt-syndic lays the minion's defaults over the master's config.
    config.update(sock_dir=str(middle.root / "run"), enable_fqdns_grains=False)
    (middle.config_dir / "minion").write_text(yaml.safe_dump(config))
    program = salt_program("salt-syndic", middle.release)
    middle.host.spawn(program, "-c", middle.config_dir, log="salt-syndic")
    top.events.wait("salt/syndic/syndic/start")


@pytest.mark.parametrize("release", [DEFAULT_RELEASE, RELEASES[-1]])
def test_the_top_master_sees_what_it_sees_of_salt_minion(lab, release):
    top = lab.master("top", release=release, config={"order_masters": True, "master_id": "top"})
    middle = lab.master(
        "middle",
        release=release,
        key="middle",
        config={"syndic_master": top.address},
        pillar={"motto": "hold fast"},
        files=FILES,
    )
    start_syndic(top, middle)
    ours = lab.minion(masters=[middle], release=release)
    stock = lab.minion("stock", masters=[middle], release=release, kind="salt")
    for minion in (ours, stock):
        middle.wait_start(minion)
        top.wait_ping(minion)

    def from_both(fun, *args):
        """What the top master hears of one job, once it is clear that both returns are alike."""
        jid = top.publish([ours.id, stock.id], fun, *args, tgt_type="list")
        for master in (middle, top):
            mine, theirs = (master.wait_return(jid, minion) for minion in (ours, stock))
            for field in ("fun", "fun_args", "retcode", "success", "master_id", "user"):
                assert mine.get(field) == theirs.get(field), (master.name, fun, field)
        assert middle.wait_return(jid, ours)["master_id"] == "top"
        return mine["return"], theirs["return"]

    assert from_both("test.ping") == (True, True)
    assert from_both("cmd.run", "echo native; exit 3") == ("native", "native")
    assert from_both("pillar.get", "motto") == ("hold fast", "hold fast")
    from_both("state.apply", "motto")
    assert (ours.root / "motto").read_text() == "hold fast\n"

    from_both("event.send", "lab/hello", {"word": "up"})
    for minion in (ours, stock):
        heard = top.events.wait("*lab/hello", where=lambda data, m=minion: data["id"] == m.id)
        assert heard.data["data"]["word"] == "up"

    assert (
        top.cli("salt", "--out=txt", "-t", "30", ours.id, "test.ping").stdout == f"{ours}: True\n"
    )
