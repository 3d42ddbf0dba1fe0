"""Masters that watch, and agents that leave trails, in a time of the test's own.

The watcher, its database and the signatures are real. The kernel's list of sockets is made up.
"""

import datetime
import ipaddress
import itertools
import random
import time

from saltext.holdfast.fleet import scribe, trail, view, watcher
from saltext.holdfast.fleet.kernel import Socket
from saltext.holdfast.fleet.watcher import Watcher
from saltext.holdfast.store import fleet as store

from .rig import accepted, sign

_NUMBERS = itertools.count(1)


class Clock:
    def __init__(self):
        self.now = time.time()
        self.set_by = 0

    def time(self):
        return self.now

    def monotonic(self):
        return self.now - self.set_by


class World:
    def __init__(self, make_rig, monkeypatch, seed=0):
        self.clock, self.random = Clock(), random.Random(seed)
        self.masters, self.agents = [], []
        self._make_rig = make_rig
        for module in (watcher, scribe, view, store):
            monkeypatch.setattr(module, "time", self.clock)
        monkeypatch.setattr(store.Fleet, "_now", lambda _: self.clock.now)

    def master(self, name="salt", opts=None, **section):
        rig = self._make_rig(**section)
        rig.opts.update(id=name, **(opts or {}))
        self.masters.append(Master(self, rig))
        return self.masters[-1]

    def agent(self, name, master=None, **options):
        for one in self.masters:
            one.rig.keys.setdefault(name, accepted(options.get("signer", name)))
        self.agents.append(Agent(self, name, **options))
        if master:
            self.agents[-1].connect(master)
        return self.agents[-1]

    def set_clock(self, step):
        """The masters' wall clock. The agents' timers and the kernel's do not notice."""
        self.clock.now += step
        self.clock.set_by += step
        for agent in self.agents:
            agent.due += step
        for master in self.masters:
            for cookie, (socket, last) in master.connections.items():
                master.connections[cookie] = (socket, last + step)

    def run(self, seconds):
        for _ in range(seconds):
            self.clock.now += 1
            for agent in self.agents:
                agent.tick()
            for master in self.masters:
                master.tick()


class Master:
    def __init__(self, world, rig):
        self.world, self.rig = world, rig
        self.peers = []  # that share its bus
        self.connections = {}  # by cookie: the socket, and when it last had data
        if not world.masters:
            rig.keys.clear()
        rig.on_fire = self._share
        self.start()

    def start(self):
        self.rig.restart()
        self.watcher = Watcher(self.rig.ext, self._sockets)
        self.watcher.begin(self.world.clock.now)

    def stop(self):
        self.watcher = None

    def tick(self):
        if self.watcher:
            self.watcher.step(self.world.clock.now)

    def hear(self, tag, load):
        stamp = datetime.datetime.fromtimestamp(self.world.clock.now, datetime.timezone.utc)
        load = {**load, "_stamp": stamp.replace(tzinfo=None).isoformat()}
        for master in (self, *self.peers):
            if master.watcher:
                mark = {} if master is self else {"__peer_id": self.rig.opts["id"]}
                master.watcher.hear(tag, load | mark, self.world.clock.now)

    def _share(self, tag, data):
        if tag.startswith("holdfast/fleet/"):
            self.hear(tag, data)

    def _sockets(self):
        now = self.world.clock.now
        return {
            cookie: socket._replace(idle=now - last)
            for cookie, (socket, last) in self.connections.items()
        }

    def rows(self, **arguments):
        return view.minions(self.rig.ext, arguments)

    def of(self, agent, *fields):
        row = self.rows()[str(agent)]
        return tuple(row[field] for field in fields or ("state", "reason"))

    def events(self, agent):
        prefix = f"holdfast/minion/{agent}/"
        return [tag.removeprefix(prefix) for tag in self.rig.fired if tag.startswith(prefix)]

    def timeline(self, agent):
        periods = view.timeline(self.rig.ext, str(agent))["timeline"]
        return [(period["state"], period["reason"]) for period in periods]


class Agent:
    def __init__(self, world, name, address="10.0.0.1", nat=None, interval=5, signer="", **told):
        self.world, self.id, self.signer = world, name, signer or name
        self.address, self.nat, self.interval = address, nat, interval
        self.told = {"boot_id": "first", "present_interval": 900, **told}
        self.master = self.last_word = None
        self.asks = None  # the node that a balancer gives its requests, if that is another
        self.is_cut_off = False
        self.restart()

    def __str__(self):
        return self.id

    def restart(self):
        self.run, self.sequence = f"run{next(_NUMBERS)}", 0

    def connect(self, master, word="hello", **told):
        self.master, self.cookie = master, next(_NUMBERS)
        self.secret, self.is_cut_off = self.world.random.randbytes(16), False
        self.sent = 400 + self.world.random.randrange(1024)
        self.told.update({"reason": "startup", "outage": None, **told})
        self.write()
        if word:
            self.say(word)

    def write(self):
        stretch = (self.sent + 31) // trail.STRIDE
        marks = (trail.mark(self.secret, stretch + more) for more in (0, 1))
        self.sent = next(mark for mark in marks if mark >= self.sent + 31)
        self.due = self.world.clock.now + (self.interval or 1e9)
        if not self.is_cut_off:
            peer = ipaddress.ip_address(self.nat or self.address).packed
            socket = Socket(peer, self.cookie, self.sent, 0, is_local=peer[0] == 127)
            self.master.connections[self.cookie] = (socket, self.world.clock.now)

    def tick(self):
        if self.master and self.world.clock.now >= self.due:
            self.write()

    def say(self, word, **fields):
        self.sequence += 1
        place = {"address": self.address, "port": self.cookie}
        data = {"id": self.id, "run": self.run, "sequence": self.sequence, "version": "0.3.0"}
        data["trail"] = {"secret": self.secret.hex(), "bytes": self.sent, **place}
        data |= {"master": "salt", "probe_interval": self.interval, **self.told, **fields}
        tag = f"holdfast/minion/{self.id}/{word}"
        signed = int(self.world.clock.now + self.told.get("clock", 0))
        proof = sign(self.signer, "event", self.id, tag, data, now=signed)
        self.last_word = (tag, {"id": self.id, "data": data, "holdfast": proof})
        (self.asks or self.master).hear(*self.last_word)

    def hang_up(self):
        self.master.connections.pop(self.cookie, None)
        self.master = None

    def stop(self, reason="shutdown"):
        self.say("goodbye", reason=reason)
        self.hang_up()
        self.restart()
