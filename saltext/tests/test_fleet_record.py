"""The fleet's record: shared by masters, bounded, and shown."""

import pytest

from saltext.holdfast import metrics, reports
from saltext.holdfast.engines import housekeeping
from saltext.holdfast.errors import InputError, StoreError
from saltext.holdfast.fleet import table, view
from saltext.holdfast.store import fleet as store

from .fleet import World

UP = ("up", "startup")


@pytest.fixture
def world(make_rig, monkeypatch):
    return World(make_rig, monkeypatch)


@pytest.fixture(params=["postgresql", "cluster"])
def pair(request, world):
    """Two masters with one view, each with a minion that stays."""
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres").new_database()
        masters = [world.master(name, database=url) for name in "ab"]
    else:
        masters = []
        for name in "ab":
            masters.append(world.master(name))
            rig = masters[-1].rig
            (rig.directory / "cluster.pem").write_text("the cluster's key")
            rig.opts.update(cluster_id="lab", cluster_pki_dir=str(rig.directory))
            masters[-1].start()
        masters[0].peers, masters[1].peers = [masters[1]], [masters[0]]
    for master in masters:
        world.agent(f"on-{master.rig.opts['id']}", master)
    return masters


def events(masters, agent):
    return sorted(event for master in masters for event in master.events(agent))


def test_none_of_a_crowd_is_shown_at_a_strangers_address_or_master(world, pair):
    crowd = [
        world.agent(f"web{n}", pair[n % 2], nat=f"192.0.2.{n}", signer="web") for n in range(100)
    ]
    places = {one.id: (one.nat, one.master.rig.opts["id"]) for one in crowd}
    assert {one.sent for one in crowd[::2]} & {one.sent for one in crowd[1::2]}
    for _ in range(22):
        world.run(1)
        rows = pair[0].rows()
        shown = {name: (rows[name]["address"], rows[name]["master"]) for name in places}
        assert [name for name, place in shown.items() if place[0] and place != places[name]] == []
    assert shown == places
    assert [one.id for one in crowd if pair[0].timeline(one) != [UP]] == []
    assert [one.id for one in crowd if events(pair, one) != ["up"]] == []


@pytest.mark.parametrize("pair", ["cluster"], indirect=True)
@pytest.mark.parametrize("asked", range(2))
@pytest.mark.parametrize("subscribed", range(2))
@pytest.mark.parametrize("nat", [None, "192.0.2.1"])
def test_in_a_cluster_it_comes_up_once_whichever_nodes_it_has(world, pair, asked, subscribed, nat):
    web = world.agent("web", nat=nat)
    web.asks = pair[asked]
    web.connect(pair[subscribed])
    world.run(1)
    assert pair[asked].events(web) == ["up"]
    world.run(30)
    assert events(pair, web) == ["up"]
    for node in pair:
        assert node.timeline(web) == [UP]
        assert node.of(web, "master", "address") == ("ab"[subscribed], nat or web.address)


def test_a_failover_is_no_outage(world, pair):
    a, b = pair
    web = world.agent("web", a, alternatives=1)
    world.run(20)
    (since,) = b.of(web, "since")
    assert b.of(web, "state", "master") == ("up", "a")
    web.is_cut_off = True
    world.run(8)
    web.connect(b, reason="failover", outage=8, cause="silent")
    world.run(60)
    assert a.of(web, "state", "master", "since", "outages") == ("up", "b", since, 0)
    assert a.timeline(web) == [UP, ("up", "failover")]
    web.is_cut_off = True
    world.run(16)
    assert a.rows() == b.rows()
    assert a.of(web, "state", "reason", "master") == ("down", "silent", "b")
    assert events(pair, web).count("down") == 1


def test_a_failback_leaves_no_gap_if_the_goodbye_is_written_before_the_hello(world, pair):
    a, b = pair
    web = world.agent("web", b, alternatives=1)
    world.run(20)
    (since,), before = a.of(web, "since"), a.timeline(web)
    web.say("goodbye", reason="failback", successor="first")
    web.hang_up()
    world.run(2)
    web.told["master"] = "first"
    web.connect(a, reason="failback", outage=0)
    world.run(30)
    assert a.of(web, "state", "master", "since") == ("up", "a", since)
    assert a.timeline(web) == [*before, ("up", "failback")]


def test_the_minions_of_a_dead_master_are_unknown_until_another_has_them(world, pair):
    a, b = pair
    web = world.agent("web", a)
    world.run(20)
    a.stop()
    web.hang_up()
    world.run(100)
    assert b.of(web) == ("unknown", "master_down")
    web.connect(b, reason="failover", outage=100)
    world.run(2)
    a.start()
    world.run(100)
    assert a.of(web, "state", "master", "outages") == b.of(web, "state", "master", "outages")
    assert b.timeline(web) == [UP, ("unknown", "master_down"), ("up", "failover")]
    assert "down" not in events(pair, web)


def test_the_minions_of_a_master_that_stood_still_are_up_again_with_it(world, pair):
    a, b = pair
    world.run(20)
    watcher, a.watcher = a.watcher, None
    b.peers = []
    world.run(30)
    assert b.of("on-a") == ("unknown", "master_down")
    a.watcher = watcher
    world.run(5)
    assert b.of("on-a") == UP


def test_an_outage_of_postgresql_leaves_no_mark_on_any_masters_minions(world, postgres):
    url = postgres.new_database()
    masters = [world.master(name, database=url) for name in "ab"]
    agents = [world.agent(f"web{n}", master) for n, master in enumerate(masters)]
    world.run(5)
    postgres.stop()
    try:
        world.run(20)
    finally:
        postgres.start()
    world.run(30)
    assert [masters[0].timeline(agent) for agent in agents] == [[UP], [UP]]


def test_clones_on_two_masters_are_duplicates(world, pair):
    a, b = pair
    world.agent("web", a)
    world.agent("web", b, address="10.0.0.2")
    world.run(25)
    assert a.of("web", "addresses") == b.of("web", "addresses") == (["10.0.0.1", "10.0.0.2"],)
    assert events(pair, "web").count("duplicate") == 1


def test_a_master_alone_learns_afterwards_that_it_was_a_failover(world):
    master = world.master()
    world.agent("other", master)
    web = world.agent("web", master, alternatives=1)
    world.run(5)
    web.is_cut_off = True
    world.run(100)
    web.connect(master, reason="failback", outage=0)
    world.run(1)
    assert master.of(web, "state", "outages", "last_outage") == ("up", 0, None)
    web.say("goodbye", reason="failback", successor="salt2")
    world.run(1)
    assert master.of(web, "state", "reason", "detail") == ("unknown", "moved", "to salt2")


@pytest.mark.parametrize("how", ["goodbye", "power cut"])
def test_a_stop_stays_an_outage_if_the_minion_returns_by_another_master(world, how):
    master = world.master()
    web = world.agent("web", master, alternatives=1)
    world.run(5)
    if how == "goodbye":
        web.stop()
    else:
        web.is_cut_off = True
        web.told["boot_id"] = "second"
        web.restart()
    world.run(100)
    web.connect(master, reason="failback", outage=0)
    world.run(1)
    assert master.of(web, "state", "outages") == ("up", 1)


def test_what_happens_while_postgresql_is_away_is_written_afterwards(world, postgres):
    master = world.master(database=postgres.new_database())
    web = world.agent("web", master)
    world.run(2)
    postgres.stop()
    try:
        web.stop()
        world.run(3)
        web.connect(master)
        world.run(3)
        with pytest.raises(StoreError):
            master.rows()
    finally:
        postgres.start()
    world.run(2)
    assert master.timeline(web) == [UP, ("down", "shutdown"), UP]
    assert master.events(web) == ["up", "down", "up"]


def test_a_newer_format_is_refused_and_the_deliveries_keep_their_own(make_either):
    rig = make_either()
    rig.ext.deliveries.check_key()
    assert rig.ext.fleet.verdicts() == {}
    assert rig.ext.deliveries.db.fact("version") == "2"
    rig.ext.fleet.db.set_fact("fleet_version", 99)
    rig.restart()
    with pytest.raises(StoreError, match="has format 99"):
        view.minions(rig.ext, {})
    assert any("format 99" in problem for problem in reports.status(rig.ext)["problems"])
    rig.ext.deliveries.check_key()


def test_the_record_is_bounded(make_either, monkeypatch):
    world = World(make_either, monkeypatch)
    monkeypatch.setattr(store, "MOST_PERIODS", 6)
    master = world.master(fleet={"keep_seconds": 3600})
    web, steady = world.agent("web", master), world.agent("steady", master)
    for _ in range(5):
        world.run(1)
        web.stop()
        world.run(1)
        web.connect(master)
    world.run(1)
    assert len(master.timeline(web)) == 6
    master.rig.ext.fleet.prune(0, 3 * 512)
    assert len(master.timeline(web)) == 4
    housekeeping.bound_timelines(master.rig.ext, world.clock.now + 3601)
    assert [master.timeline(web), master.timeline(steady)] == [[UP], [UP]]
    master.stop()
    world.clock.now += 3601
    for _ in range(2):
        housekeeping.bound_timelines(master.rig.ext, world.clock.now)
    assert (master.rig.ext.fleet.witnesses(), master.rig.ext.fleet.verdicts()) == ({}, {})


@pytest.fixture
def mixed(world):
    world.clock.now = 1800000000.0
    master = world.master()
    shops = [world.agent(f"shop{n}", master, nat="192.0.2.1", signer="shop") for n in range(3)]
    world.agent("db", master, address="10.0.1.5", problems={"worker_broken": "hung"})
    world.agent("web", master, salt_version="3008.7")
    master.rig.keys["new"] = master.rig.keys["web"]
    master.rig.job(["shop0"], metadata={"holdfast": {"ttl": 600}})
    master.rig.deliver()
    world.run(1)
    for shop in shops:
        shop.is_cut_off = True
    world.run(179)
    return master


def shown(world, data):
    return table.render(data, lambda _, text: text, world.clock.now).splitlines()


def test_the_table_shows_trouble_first_and_who_went_together(world, mixed):
    assert shown(world, mixed.rows()) == [
        "MINION  STATE    FOR    REASON       ADDRESS    MASTER  VERSION  SALT    OUTAGES  WAITING",
        "shop0   down     3 min  silent       192.0.2.1  salt    0.3.0    -       1        1 job",
        "shop1   down     3 min  silent       192.0.2.1  salt    0.3.0    -       1        -",
        "shop2   down     3 min  silent       192.0.2.1  salt    0.3.0    -       1        -",
        "db      up       3 min  startup      10.0.1.5   salt    0.3.0    -       0        -",
        "    worker_broken: hung",
        "new     unknown  -      never_heard  -          -       -        -       0        -",
        "web     up       3 min  startup      10.0.0.1   salt    0.3.0    3008.7  0        -",
        "",
        "3 went down at 2027-01-15 08:00:00 UTC (silent), all behind 192.0.2.1",
        "6 minions: 2 up, 3 down, 1 unknown; 1 with problems",
    ]
    assert shown(world, mixed.rows(group_by="cause"))[1].split()[:4] == ["silent", "0", "3", "0"]
    assert shown(world, view.timeline(mixed.rig.ext, "web"))[-1] == (
        "web: availability 100%, 0 outages"
    )
    assert shown(world, mixed.rows(kind="salt-minion")) == ["No minion matches."]


def test_filters_combine_and_slips_are_refused(mixed):
    assert list(mixed.rows(state="up,unknown", kind="holdfast")) == ["db", "web"]
    assert list(mixed.rows(problem="any")) == ["db"]
    assert list(mixed.rows(tgt=["web", "shop1"], tgt_type="list", state=["down"])) == ["shop1"]
    assert list(mixed.rows(reason="startup,never_heard")) == ["db", "new", "web"]
    slips = {"state": "dead", "kind": 1, "reason": "slient", "group_by": ["x"], "tgt_type": "regex"}
    for key, slip in slips.items():
        with pytest.raises(InputError, match="must be one of"):
            mixed.rows(**{key: slip})


def test_the_metrics_count_minions_and_name_none(mixed):
    text = metrics.render(reports.status(mixed.rig.ext), 0)
    assert 'holdfast_master_minions{state="down"} 3.0' in text
    assert 'holdfast_master_minions_down{reason="silent"} 3.0' in text
    assert 'holdfast_master_minion_problems{problem="worker_broken"} 1.0' in text
    assert "shop" not in text
