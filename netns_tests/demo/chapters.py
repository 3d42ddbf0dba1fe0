"""The story. Each chapter starts and ends with the minion connected."""

import textwrap
from typing import Any

from netns_tests.harness import wait_until
from netns_tests.scenarios.fleet.support import Nat, wait_followed, wait_row
from netns_tests.scenarios.saltext.support import delivery_states, wait_for_engine
from netns_tests.scenarios.trial.support import OPEN, RULES, wait_walled, wall

from .stage import MASTER_NAME, Stage

# Each machine of a lab has a /run of its own.
DEPLOY = """
build:
  cmd.run:
    - name: touch /run/building; sleep 2
/run/motd:
  file.managed:
    - source: salt://motd
    - require: [build]
"""
FIREWALL = """
guard:
  holdfast.guarded:
    - files: [/etc/nftables.conf]
    - undo: nft -f /etc/nftables.conf
    - timeout: 5
/etc/nftables.conf:
  file.managed:
    - source: salt://nftables.conf
nft -f /etc/nftables.conf:
  cmd.run:
    - onchanges: [/etc/nftables.conf]
"""


def first_ping(stage: Stage) -> None:
    master, minion = stage.master, stage.minion
    master.start()
    wait_for_engine(master)
    stage.heading(f"An unmodified salt-master {master.release} meets holdfast")
    minion.start()
    stage.say(f"holdfast starts, with `master: {MASTER_NAME}`, which is {master.address}")
    master.wait_start(minion)
    stage.say("it has signed in, and loaded its grains and pillar")
    stage.type_on_master("salt", minion.id, "test.ping")


def move(stage: Stage) -> None:
    master, minion = stage.master, stage.minion
    mark = minion.log.mark()
    stage.heading("The master moves, and tells nobody")
    old = master.address
    stage.dns.set(MASTER_NAME, master.renumber())
    stage.say(f"{old} falls silent, and DNS now says {master.address}")
    line = minion.log.wait("Master ip address changed", since=mark)
    stage.say(f"holdfast logs: {line[line.index('Master ip') :]}")
    stage.say("test.ping is answered again, with no restart", at=master.wait_ping(minion).time)
    stage.quote("web01$ holdfast status")
    stage.quote(minion.holdfast("status").stdout)


def state_survives_a_move(stage: Stage) -> None:
    master, minion = stage.master, stage.minion
    master.write_files({"deploy.sls": DEPLOY, "motd": "deployed\n"})
    stage.heading("It moves again, in the middle of a state run")
    jid = master.publish(minion, "state.apply", "deploy")
    wait_until(minion.host.path("/run/building").exists, "the first state to begin")
    stage.say("state.apply is in the first of two states; the second needs salt://motd")
    stage.dns.set(MASTER_NAME, master.renumber())
    stage.say(f"the master moves to {master.address}")
    states = master.wait_return(jid, minion)["return"].values()
    assert all(state["result"] for state in states), states
    stage.say(f"{len(states)} states succeeded, and the file came from the new address")


def job_waits_for_its_minion(stage: Stage) -> None:
    master, minion = stage.master, stage.minion
    mark = minion.log.mark()
    stage.heading("A job is sent while the minion is offline (with the master's extension)")
    with stage.lab.blackhole(minion):
        stage.say(f"{minion} is cut off")
        minion.log.wait("Disconnected from master", since=mark)
        stage.say("holdfast has noticed")
        jid = master.publish(minion, "cmd.run", "echo better late")
        state = wait_until(lambda: delivery_states(master, jid).get(minion.id), "the job's record")
        stage.say(f"job {jid} is published; `salt-run holdfast.pending` has it as {state}")
    stage.say("the network is back")
    answer = master.wait_return(jid, minion)["return"]
    stage.say(f"the job has run under the same jid, and returned {answer!r}")


def firewall_undoes_itself(stage: Stage) -> None:
    master, minion = stage.master, stage.minion
    minion.host.write(RULES, OPEN)
    master.write_files({"firewall.sls": FIREWALL, "nftables.conf": wall("oifname eth0")})
    stage.heading("A state firewalls the minion off, under a guard")
    stage.quote(FIREWALL.strip())
    jid = master.publish(minion, "state.apply", "firewall")
    wait_walled(master, minion)
    stage.say("the new rules are in force, and nothing gets out")
    states = master.wait_return(jid, minion)["return"].values()
    (failed,) = (state for state in states if not state["result"])
    stage.say("the old rules are back, with nobody's help, and the job has returned a failure:")
    stage.quote(textwrap.fill(failed["comment"], 88))
    stage.say("test.ping is answered again", at=master.wait_ping(minion).time)


def who_is_down(stage: Stage) -> None:
    lab, master = stage.lab, stage.master
    stage.heading("Which minions are down? (with the master's extension)")
    plain: Any = {"exact_id": True, "toml": {"worker": {"python": False}}, "start": False}
    shops = [lab.minion(f"shop{number}", **plain) for number in (1, 2, 3)]
    database = lab.minion("db01", **plain)
    with Nat(lab, shops) as nat:
        for minion in (*shops, database):
            minion.start()
        wait_followed(master, *shops, database)
        stage.say(f"four more minions connect; three share the address {nat.address}")
        database.stop()
        wait_row(master, database, state="down")
        stage.say(f"{database} is stopped, and has said goodbye")
        for shop in shops:
            lab.blackhole(shop)
        stage.say("the shops' line goes dead")
        for shop in shops:
            master.events.wait(f"holdfast/minion/{shop}/down")
        stage.say("the master has fired holdfast/minion/shop*/down, with no ping")
        stage.type_on_master("salt-run", "holdfast.minions")


CHAPTERS = [
    first_ping,
    move,
    state_survives_a_move,
    job_waits_for_its_minion,
    firewall_undoes_itself,
    who_is_down,
]
