"""Who is up and who is down: the rules, in a time of the test's own. See fleet.py."""

import ipaddress
import socket

import pytest

from saltext.holdfast.fleet import kernel, trail, view
from saltext.holdfast.fleet.kernel import Socket
from saltext.holdfast.times import utc

from .fleet import World

NAT = "192.0.2.1"
UP = ("up", "startup")


@pytest.fixture
def world(make_rig, monkeypatch):
    return World(make_rig, monkeypatch)


@pytest.fixture
def master(world):
    return world.master()


@pytest.fixture
def web(world, master):
    """With a neighbour that stays up."""
    world.agent("other", master, address="10.0.0.2")
    agent = world.agent("web", master)
    world.run(7)
    assert master.of(agent) == UP
    return agent


def test_the_marks_are_the_daemons():
    assert [trail.mark(b"secret", n) for n in (0, 1, 2**34)] == [23, 91, 1099511627799]


@pytest.mark.parametrize(
    ("family", "listening", "address"),
    [
        (socket.AF_INET, "127.0.0.1", "127.0.0.1"),
        (socket.AF_INET6, "::1", "::1"),
        (socket.AF_INET6, "::ffff:127.0.0.1", "127.0.0.1"),
    ],
)
def test_the_kernel_counts_the_bytes_of_each_connection(family, listening, address):
    with socket.socket(family) as listener:
        listener.bind((listening, 0))
        listener.listen()
        port = listener.getsockname()[1]
        with socket.create_connection((address, port)) as client, listener.accept()[0] as server:
            client.sendall(b"x" * 777)
            server.recv(777, socket.MSG_WAITALL)
            ((cookie, found),) = kernel.sockets([port]).items()
            assert (str(ipaddress.ip_address(found.peer)), found.port) == client.getsockname()[:2]
            assert (found.received, found.is_local, found.is_closing) == (777, True, False)
            client.shutdown(socket.SHUT_WR)
            assert server.recv(1) == b""
            assert kernel.sockets([port])[cookie].is_closing


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("after", [1, 30])
def test_of_a_hundred_behind_one_address_just_the_silent_are_down(
    make_rig, monkeypatch, seed, after
):
    world = World(make_rig, monkeypatch, seed)
    master = world.master()
    agents = [world.agent(f"web{n}", master, nat=NAT, signer="web") for n in range(100)]
    world.run(after)
    lost = world.random.sample(agents, 40)
    for agent in lost:
        agent.is_cut_off = True
    world.run(15 if after > 1 else 25)  # a young trail may have a stranger on it for a step
    assert set(master.rows(state="down", reason="silent")) == {agent.id for agent in lost}
    assert len(master.rows(state="up")) == 60
    assert master.rows(state="down", group_by="subnet")["192.0.2.0/24"]["addresses"] == [NAT]
    assert {tuple(master.events(agent)) for agent in lost} == {("up", "down")}


def test_none_of_a_crowd_is_shown_at_a_strangers_address(world, master):
    crowd = [world.agent(f"web{n}", master, nat=f"192.0.2.{n}", signer="web") for n in range(100)]
    assert len({agent.sent for agent in crowd}) < len(crowd), "some have the same count of bytes"
    for _ in range(12):
        world.run(1)
        rows = master.rows()
        wrong = [one.id for one in crowd if rows[one.id]["address"] not in (None, one.nat)]
        assert wrong == []
    assert [rows[one.id]["address"] for one in crowd] == [one.nat for one in crowd]


def test_slow_probes_are_followed_more_slowly(world, master, web):
    slow = world.agent("slow", master, interval=60)
    world.run(200)
    slow.is_cut_off = True
    assert master.timeline(slow) == [UP]
    world.run(85)
    assert master.of(slow) == ("down", "silent")


def test_without_probes_only_a_close_or_a_missing_present_tells(world, master, web):
    quiet, closing = (world.agent(name, master, interval=0) for name in ("quiet", "closing"))
    world.run(100)
    closing.hang_up()
    world.run(13)
    assert [master.of(quiet), master.of(closing)] == [UP, ("down", "closed")]
    world.run(1140)
    assert master.of(quiet) == ("down", "silent")


@pytest.mark.parametrize("reason", ["shutdown", "reboot", "poweroff", "upgrade"])
def test_a_goodbye_counts_at_once(world, master, web, reason):
    web.stop(reason)
    left = world.clock.now
    world.run(1)
    assert master.of(web, "state", "reason", "since") == ("down", reason, utc(left))


def test_its_own_account_completes_the_record(world, master, web):
    def comes_back(**told):
        world.run(60)
        web.connect(master, **told)
        world.run(1)
        (outage,) = master.of(web, "last_outage")
        return outage["reason"], outage["cause"], outage["detail"]

    web.is_cut_off = True
    told = {"reason": "reconnect", "outage": 60, "cause": "silent", "detail": "no answer"}
    assert comes_back(**told) == ("silent", "silent", "no answer")
    web.hang_up()
    web.restart()
    assert comes_back(last_run="crash", detail=None) == ("closed", "crash", None)
    web.is_cut_off = True
    web.restart()
    assert comes_back(boot_id="second")[:2] == ("silent", "reboot")
    web.stop("upgrade")
    assert comes_back(last_run="shutdown") == ("upgrade", "upgrade", None)
    assert master.of(web, "outages") == (4,)
    assert master.events(web) == ["up", *["down", "up"] * 4]
    report = view.timeline(master.rig.ext, "web")
    assert report["up_seconds"] + report["down_seconds"] == 7 + 4 * 61
    assert report["availability"] == pytest.approx(report["up_seconds"] / 251)
    assert report["down_seconds"] >= 4 * 59


def test_one_that_was_only_frozen_is_up_again_without_a_hello(world, master, web):
    web.is_cut_off = True
    world.run(30)
    web.is_cut_off = False
    world.run(6)
    assert master.timeline(web) == [UP, ("down", "silent"), UP]


def test_a_new_connection_or_a_quick_restart_is_no_outage(world, master, web):
    old = web.cookie
    web.connect(master, "present")  # a renewal
    del master.connections[old]
    world.run(30)
    web.hang_up()
    web.restart()
    world.run(6)
    web.connect(master)
    world.run(30)
    assert (master.timeline(web), master.events(web)) == ([UP], ["up"])
    web.is_cut_off = True
    world.run(15)
    assert master.of(web) == ("down", "silent")


def test_the_word_of_a_new_connection_may_wait_for_a_busy_worker(world, master, web):
    del master.connections[web.cookie]
    web.connect(master, word=None)
    world.run(40)
    web.say("present")
    world.run(30)
    assert master.timeline(web) == [UP]


@pytest.mark.parametrize("interval", [0.5, 5, 60])
@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_at_any_pace_one_silence_is_the_minions_and_all_are_the_masters(
    world, master, interval, share
):
    agents = []
    for name in ("one", "two", "three"):
        agents.append(world.agent(name, master, interval=interval))
        world.run(round(interval * share) + 1)
    agents[0].is_cut_off = True
    world.run(round(2 * interval) + 15)
    agents[1].is_cut_off = agents[2].is_cut_off = True
    world.run(200)
    assert [master.of(agent)[1] for agent in agents] == ["silent", *["master_cut_off"] * 2]


def test_a_neighbour_that_probes_slowly_keeps_nobody_up(world, master):
    web = world.agent("web", master)
    slow = world.agent("slow", master, interval=10**6)
    world.run(7)
    web.is_cut_off = True
    world.run(30)
    assert master.of(web) == ("unknown", "master_cut_off")
    slow.write()
    world.run(1)
    assert master.of(web) == ("down", "silent")


@pytest.mark.parametrize("step", [-3600, 3600])
@pytest.mark.parametrize("reason", ["silent", "closed"])
def test_setting_the_masters_clock_hides_no_outage_and_makes_none(world, master, web, step, reason):
    web.is_cut_off = True
    if reason == "closed":
        web.hang_up()
    world.run(1)
    world.set_clock(step)
    world.run(50)
    assert master.of(web) == ("down", reason)
    assert (master.of("other"), master.events("other")) == (UP, ["up"])


def test_one_that_went_back_to_the_first_release_is_not_expected_at_a_roll_call(world, master, web):
    web.stop("upgrade")
    world.run(1)
    absent = ("run", "sequence", "trail", "probe_interval", "present_interval")
    web.connect(master, version="0.1.0", **dict.fromkeys(absent))
    world.run(20)
    master.start()
    world.run(100)
    assert master.of(web, "state", "reason", "version") == ("unknown", "unseen", "0.1.0")
    assert master.events(web) == ["up", "down", "up"]


def test_a_master_that_was_down_blames_only_who_stays_away(world, master, web):
    gone = world.agent("gone", master)
    roaming = world.agent("roaming", master, alternatives=1)
    world.run(5)
    master.stop()
    for agent in world.agents:
        agent.hang_up()
    world.run(600)
    assert {master.of(agent) for agent in world.agents} == {("unknown", "master_down")}
    master.start()
    back = world.clock.now
    world.run(30)
    assert master.of(gone) == ("unknown", "master_down")
    web.connect(master, reason="reconnect", outage=630, cause="closed")
    world.run(20)
    assert master.timeline(web) == [UP, ("unknown", "master_down"), ("up", "reconnect")]
    assert master.events(web) == ["up"]
    assert view.timeline(master.rig.ext, "web")["unknown_seconds"] >= 630
    assert master.of(gone, "state", "reason", "since") == ("down", "silent", utc(back))
    assert master.of(roaming) == ("unknown", "master_down")


@pytest.mark.parametrize("trouble", ["down", "cut_off"])
def test_those_who_probe_slowly_get_longer_to_come_back(world, master, web, trouble):
    slow, gone = (world.agent(name, master, interval=60) for name in ("slow", "gone"))
    world.run(5)
    for agent in world.agents:
        agent.is_cut_off = True
    if trouble == "down":
        master.stop()
        master.connections.clear()
    world.run(300)
    if trouble == "down":
        master.start()
    web.connect(master, reason="reconnect")
    world.run(75)
    assert master.of(slow) == ("unknown", f"master_{trouble}")
    slow.connect(master, reason="reconnect")
    world.run(45)
    assert (master.events(slow), master.events(gone)) == (["up"], ["up", "down"])


def test_a_master_that_is_cut_off_blames_nobody(world, master, web):
    local = world.agent("local", master, address="127.0.0.1")
    remote = world.agents[:2]
    world.run(2)
    for agent in remote:
        agent.is_cut_off = True
    world.run(300)
    assert {master.of(agent) for agent in remote} == {("unknown", "master_cut_off")}
    assert master.of(local) == UP
    web.connect(master, reason="reconnect", outage=300, cause="silent")
    world.run(30)
    assert master.of(web, "state", "outages") == ("up", 0)
    assert master.of("other") == ("unknown", "master_cut_off")
    world.run(20)
    assert master.of("other") == ("down", "silent")


def test_a_master_that_moves_blames_only_who_stays_away(world, master, web):
    fleet = [web, *(world.agent(f"db{number}", master) for number in range(30))]
    world.run(10)
    for agent in world.agents:
        agent.is_cut_off = True
    for agent in fleet:  # the first is back long before the last would count as silent
        world.run(1)
        agent.connect(master, reason="address_changed")
    world.run(5)
    assert master.of("other") == ("unknown", "master_cut_off")
    world.run(30)
    assert master.of("other") == ("down", "silent")
    assert {master.of(agent, "state", "outages") for agent in fleet} == {("up", 0)}
    assert not any("down" in master.events(agent) for agent in fleet)


@pytest.mark.parametrize("part", ["workers", "publisher", "all"])
def test_a_master_that_stalls_blames_nobody_who_hangs_up(world, master, web, part):
    held, last = master.connections[web.cookie]
    cookie = web.cookie
    web.hang_up()
    master.rig.has_workers = part != "workers"
    if part == "publisher":
        master.connections[cookie] = (held._replace(is_closing=True), last)
    if part == "all":
        world.clock.now += 200
    world.run(20 if part == "all" else 200)
    assert master.of(web) == ("unknown", "master_down" if part == "all" else "master_stalled")
    master.rig.has_workers = True
    master.connections.pop(cookie, None)
    world.run(20)
    web.connect(master, reason="reconnect")
    world.run(1)
    assert (master.of(web, "state", "outages"), master.events(web)) == (("up", 0), ["up"])


def test_one_whose_connection_ends_elsewhere_is_unknown_between_its_words(world, master, web):
    relayed = world.agent("relayed", master, trail=None)
    world.run(2)
    assert master.of(relayed) == UP
    world.run(1000)
    assert master.of(relayed) == ("unknown", "unseen")
    world.run(250)
    assert master.of(relayed) == ("down", "silent")


def test_clones_are_duplicates_until_one_goes(world, master, web):
    clone = world.agent("web", master, address="10.9.0.1", nat=NAT)
    world.run(22)
    assert master.of(web, "state", "reason") == ("up", "duplicate")
    assert master.of(web, "addresses") == (["10.0.0.1", f"10.9.0.1 behind {NAT}"],)
    assert list(master.rows(problem="duplicate")) == ["web"]
    clone.stop()
    world.run(1)
    assert master.of(web, "state", "problems") == ("up", [])
    assert master.events(web) == ["up", "duplicate"]


def test_neither_a_power_cut_nor_two_names_for_the_master_make_a_duplicate(world, master, web):
    web.is_cut_off = True
    web.restart()
    web.connect(master)
    world.run(60)
    web.say("hello", master="its other name")
    world.run(60)
    assert master.events(web) == ["up"]


def test_no_minion_speaks_for_another(world, master, web):
    hello = web.last_word
    forger = world.agent("web", signer="other")
    forger.connect(master)
    forger.run = web.run
    forger.say("goodbye", sequence=99)
    master.hear("salt/minion/web/start", {"id": "web", "data": "started"})
    world.run(30)
    assert (master.of(web, "state", "kind"), master.events(web)) == (("up", "holdfast"), ["up"])

    web.stop()
    goodbye = web.last_word
    forger.say("hello")
    master.hear(*hello)
    master.hear("salt/minion/web/start", {"id": "web", "data": "started"})
    world.run(2)
    assert master.of(web) == ("down", "shutdown")
    web.connect(master)
    master.hear(*goodbye)
    world.run(2)
    assert master.of(web) == UP


def test_no_minion_takes_or_keeps_up_anothers_connection(world, master, web):
    thief = world.agent("thief", master)
    told = {"secret": "00" * 16, "bytes": web.sent, "address": web.address, "port": web.cookie}
    thief.say("present", trail=told)
    victim = world.agent("victim", nat=NAT)
    victim.connect(master)
    peer = ipaddress.ip_address(NAT).packed
    for second in range(40):  # it has a connection at every count near the victim's
        for n in range(1500):
            count = 400 + n + 64 * (second // 5)
            master.connections[-n] = (Socket(peer, n, count, 0), world.clock.now)
        world.run(1)
        victim.is_cut_off = True
    assert [master.of(web), master.of(victim)] == [UP, ("down", "silent")]


def test_salt_minion_is_known_by_its_grains_alone(world, master, web):
    master.rig.keys.update(stock=master.rig.keys["web"], new=master.rig.keys["web"])
    master.rig.grains["stock"] = ({"saltversion": "3006.9"}, world.clock.now)
    world.run(11)
    fields = ("state", "reason", "kind", "salt_version")
    assert master.of("stock", *fields) == ("unknown", "no_agent", "salt-minion", "3006.9")
    assert master.of("new", *fields) == ("unknown", "never_heard", None, None)

    web.stop()
    master.rig.grains["web"] = ({"saltversion": "3008.7"}, world.clock.now)
    master.hear("minion/refresh/web", {})  # salt-call
    world.run(2)
    assert master.of(web, "state", "kind") == ("down", "holdfast")
    master.hear("salt/minion/web/start", {"id": "web"})
    world.run(2)
    assert master.of(web, *fields) == ("unknown", "no_agent", "salt-minion", "3008.7")
    web.connect(master)
    world.run(1)
    web.stop()
    world.run(1)
    assert master.of(web, "state", "kind") == ("down", "holdfast")


def test_problems_and_whatever_else_a_minion_signs(world, master, web):
    web.told["clock"] = -7200
    problems = {"config_refused": "minion:2: \x1b[2J" + "x" * 9999, "made_up": "label"}
    web.say("present", problems=problems, results_waiting=3, dropping_publishes="not signed")
    world.run(1)
    found, results = master.of(web, "problems", "results_waiting")
    assert found[0].startswith("config_refused: minion:2: ?[2J") and len(found[0]) < 400
    assert found[1:] == [
        "dropping_publishes: not signed",
        "clock_skewed: 120 min behind the master's",
    ]
    assert results == 3
    keys = [key for key in web.last_word[1]["data"] if key not in ("run", "sequence")]
    for odd in (None, -1, 1e308, float("inf"), float("nan"), "\0\ud800", [], {"secret": 1}, True):
        for word in ("hello", "present", "goodbye"):
            web.say(word, **dict.fromkeys([*keys, "fleet", "successor", "detail"], odd))
            world.run(1)
    for odd in (5e-324, 1e-300, 1e308, float("inf"), 2**64 - 1):
        for key in ("probe_interval", "present_interval", "outage", "results_waiting"):
            web.connect(master, word=None)
            web.say("hello", **{key: odd})
            world.run(1)
    assert master.of("other") == UP
    assert master.rig.ext.faults.summary()["count"] == 0


def test_a_deleted_key_takes_its_record_along(world, master, web):
    key = master.rig.keys.pop("web")
    world.run(11)
    assert list(master.rows()) == ["other"]
    master.rig.keys["web"] = key
    assert (master.of(web), master.timeline(web)) == (("unknown", "never_heard"), [])


def test_hellos_are_answered_once_for_all_and_only_while_that_is_news(world, master):
    master.rig.opts["worker_threads"] = 8
    master.start()
    agents = [world.agent(f"web{n}", master, signer="web") for n in range(30)]
    world.run(20)
    (answer,) = (load["holdfast_fleet"] for load in master.rig.sent)
    assert (answer["fleet_size"], answer["workers"]) == (30, 8)
    agents[0].say("hello", fleet={"fleet_size": 29, "workers": 8})
    world.run(20)
    assert len(master.rig.sent) == 1
