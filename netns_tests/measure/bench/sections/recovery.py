"""From a fault, or a move of the master, until the minion answers a ping again."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Literal

from netns_tests.harness import PUBLISH_PORT, REQUEST_PORT, Fault, Lab, Minion
from netns_tests.harness.broker import BROKERED_MASTER, Broker
from netns_tests.measure.bench import Row, first_answers, progress, quiet_master, quiet_minion
from netns_tests.measure.bench.dns_move import times_to_follow

CAP_SECONDS = 120
# A trial has the machine to itself for this long. After that, only its deaf minions wait on.
ALONE_SECONDS = 9
INTERVAL = 5
QUICK_INTERVAL = 0.25
NAME = "salt.example.test"
DNS_MOVE = "master moves, by DNS"

TUNED = {
    "master_alive_interval": INTERVAL,
    "master_tries": -1,
    "tcp_keepalive_idle": INTERVAL,
    "tcp_keepalive_intvl": 1,
    "tcp_keepalive_cnt": 2,
    "auth_timeout": 2,
    "auth_tries": 1,
    "acceptance_wait_time": 1,
    "random_reauth_delay": 1,
    "recon_default": 100,
    "recon_max": 500,
    "request_channel_timeout": 2,
    "return_retry_timer": 2,
    "return_retry_timer_max": 2,
    "ping_interval": 1,
}
CONTENDERS: dict[str, dict[str, Any]] = {
    "holdfast": {"config": {"master_alive_interval": INTERVAL}},
    "quick": {
        "config": {"master_alive_interval": QUICK_INTERVAL},
        "toml": {"link": {"probe_timeout": QUICK_INTERVAL}},
    },
    "tuned": {"kind": "salt", "config": TUNED},
    "default": {"kind": "salt", "config": {"master_alive_interval": INTERVAL}},
}

# "chatty" fails over from a master with quick heartbeats, and "broker" from one behind a broker.
Route = Literal["direct", "failover", "chatty", "broker", "proxy", "hosts"]
MASTER_CONFIGS: dict[Route, dict[str, Any]] = {
    "chatty": {"zmq_heartbeat_ivl": 1000},
    "broker": BROKERED_MASTER,
}
BROKER_SECONDS = 20


class Trial:
    """A lab with some contenders in it, connected by one kind of route."""

    def __init__(self, lab: Lab, route: Route, repeats: int, contenders: Sequence[str]) -> None:
        self.lab = lab
        self.master = self.survivor = quiet_master(lab, config=MASTER_CONFIGS.get(route, {}))
        config: dict[str, Any] = {}
        hosts = {NAME: self.master.address} if route == "hosts" else None
        if route in ("failover", "chatty", "broker"):
            self.survivor = quiet_master(lab, "standby")
            config = {"master_type": "failover", "retry_dns": 0}
            if route == "broker":
                broker = Broker(lab.host("broker"), self.master)
                config["master"] = [broker.address, self.survivor.address]
        elif route == "proxy":
            self.relay = lab.relay(self.master)
            config = {"master": self.relay.address}
        elif route == "hosts":
            lab.dns(ttl=300).set(NAME, self.master.address)
            config = {"master": NAME}

        # The repeats stand side by side, and start spread over the interval: when a fault comes
        # in a minion's round of probes decides how long it goes unnoticed.
        self.minions: list[Minion] = []
        began = time.monotonic()
        for repeat in range(repeats):
            time.sleep(max(0, began + INTERVAL * repeat / repeats - time.monotonic()))
            for name in contenders:
                if name != "default" or repeat == 0:
                    options = CONTENDERS[name]
                    options = options | {"config": options["config"] | config, "hosts": hosts}
                    self.minions.append(quiet_minion(lab, f"{name}-{repeat}", **options))
        for minion in self.minions:
            self.master.wait_start(minion)
            assert self.master.ping(minion), f"{minion} was not well before the fault"

    def move_by_hosts_file(self) -> None:
        address = self.master.renumber()
        for minion in self.minions:
            minion.host.set_hosts({NAME: address})

    def renumber_minions(self) -> None:
        for minion in self.minions:
            minion.host.renumber()


def usual_limit(interval: float) -> float:
    return interval + 3


@dataclass(frozen=True)
class Case:
    name: str
    route: Route
    strike: Callable[[Trial], object]
    limit: Callable[[float], float] = usual_limit
    chart: bool = False
    jobs_still_arrive: bool = False
    # For a fault that all notice at once: side by side, they would time one another's CPU.
    one_at_a_time: bool = False


CASES = [
    Case("workers frozen", "failover", lambda t: t.master.freeze("workers"), lambda _: CAP_SECONDS),
    Case("master frozen", "failover", lambda t: t.master.freeze(), chart=True),
    Case("master in a black hole", "failover", lambda t: t.lab.blackhole(t.master), chart=True),
    Case(
        "only the minion's packets lost", "failover", lambda t: t.lab.drop_one_way(t.master, "to")
    ),
    Case(
        "only the minion's data lost, master talks on",
        "chatty",
        lambda t: t.lab.drop_one_way(t.master, "to", spare_acknowledgements=True),
    ),
    Case(
        "master killed behind a broker",
        "broker",
        lambda t: t.master.kill(),
        lambda _: BROKER_SECONDS,
    ),
    Case("proxy swallows", "proxy", lambda t: t.relay.swallow()),
    Case("firewall forgets", "direct", lambda t: t.lab.drop_established(t.master)),
    Case(
        "publishes dropped", "direct", lambda t: t.lab.drop_established(t.master, port=PUBLISH_PORT)
    ),
    Case(
        "requests dropped",
        "direct",
        lambda t: t.lab.drop_established(t.master, port=REQUEST_PORT),
        jobs_still_arrive=True,
    ),
    Case("minion renumbered", "direct", Trial.renumber_minions),
    Case("master moves, by hosts file", "hosts", Trial.move_by_hosts_file, lambda i: i + 1),
    Case("master killed", "failover", lambda t: t.master.kill(), lambda _: 1, one_at_a_time=True),
]


def measure(repeats: int) -> Iterator[Row]:
    progress(DNS_MOVE)
    counts = {name: 1 if name == "default" else repeats for name in CONTENDERS}
    by_dns = times_to_follow(
        {name: (CONTENDERS[name], counts[name]) for name in counts}, CAP_SECONDS
    )

    turns = [threading.Event() for _ in range(len(CASES) + 1)]
    turns[0].set()
    pool = ThreadPoolExecutor(len(CASES))
    trials = [pool.submit(run, case, repeats, *turns[n : n + 2]) for n, case in enumerate(CASES)]
    results = [
        (case.name, case.limit, case.chart, trial.result())
        for case, trial in zip(CASES, trials, strict=True)
    ]
    results.append((DNS_MOVE, usual_limit, True, by_dns))

    for name, limit, chart, times in results:
        peers = {"salt-minion, tuned": times["tuned"], "salt-minion": times["default"]}
        yield Row(name, "s", times["holdfast"], peers, 1, limit(INTERVAL), chart=chart)
    for name, limit, _, times in results:
        must = limit(QUICK_INTERVAL)
        # Workers get their time whatever the interval.
        aim = None if must >= BROKER_SECONDS else 1
        name = f"{name}, interval {QUICK_INTERVAL}"
        yield Row(name, "s", times["quick"], limit=must, aim_limit=aim)


def run(
    case: Case, repeats: int, my_turn: threading.Event, next_turn: threading.Event
) -> dict[str, list[float]]:
    my_turn.wait()
    try:
        progress(case.name)
        if case.one_at_a_time:
            return {
                name: [
                    seconds
                    for _ in range(1 if name == "default" else repeats)
                    for seconds in strike(case, 1, [name], lambda: None)[name]
                ]
                for name in CONTENDERS
            }
        return strike(
            case, repeats, list(CONTENDERS), threading.Timer(ALONE_SECONDS, next_turn.set).start
        )
    finally:
        next_turn.set()


def strike(
    case: Case, repeats: int, contenders: Sequence[str], on_struck: Callable[[], None]
) -> dict[str, list[float]]:
    with Lab() as lab:
        trial = Trial(lab, case.route, repeats, contenders)
        began = time.monotonic()
        fault = case.strike(trial)
        on_struck()
        # A minion that has answered is switched off, so that it disturbs no other.
        times = first_answers(
            trial.survivor,
            trial.minions,
            began,
            CAP_SECONDS,
            lambda one: one.host.kill_all(),
            spare_salt=case.jobs_still_arrive,
        )
        if isinstance(fault, Fault):
            assert fault.packets(), f"{case.name}: the fault struck no packet"
    return {
        name: [seconds for minion, seconds in times.items() if minion.startswith(f"{name}-")]
        for name in contenders
    }
