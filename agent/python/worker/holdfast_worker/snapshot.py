"""What the daemon needs to know of Salt to answer and match jobs while no Python runs."""

from __future__ import annotations

import hashlib
import os
from typing import Any

from holdfast_worker import bus_token, compat, wanted
from holdfast_worker.memory import plain
from holdfast_worker.minion import WorkerMinion
from holdfast_worker.protocol import Bus, Salt, Snapshot, Start

_NATIVE_MATCHERS = (
    "glob",
    "pcre",
    "list",
    "grain",
    "grain_pcre",
    "pillar",
    "pillar_pcre",
    "pillar_exact",
    "ipcidr",
    "compound",
)
# Each of these changes how every function is called, or what becomes of its result.
_CALL_OPTIONS = ("sudo_user", "return", "cache_jobs", "grains_refresh_pre_exec")


def describe(minion: WorkerMinion) -> Snapshot:
    opts = minion.opts
    grains, pillar = plain(opts["grains"]), plain(opts["pillar"])
    return Snapshot(
        has_pillar=minion.has_pillar,
        grains=grains,
        inexact_grains=[str(name) for name, grain in grains.items() if not _packs_exactly(grain)],
        environment=[b"=".join(variable) for variable in os.environb.items()],
        verdicts=_verdicts(minion),
        native_matching=_matches_natively(minion),
        beacons=wanted.beacons(plain(opts["beacons"]), grains, pillar),
        config_engines=wanted.engines(plain(opts.get("engines")), "config"),
        pillar_engines=wanted.pillar_engines(pillar),
        startup_states=bool(opts["startup_states"]),
        state_queue_dir=minion.state_queue_dir or "",
        memory=minion.remember().pack(),
    )


def _packs_exactly(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_packs_exactly, [*value, *value.values()]))
    if isinstance(value, list):
        return all(map(_packs_exactly, value))
    return not isinstance(value, (tuple, set, frozenset))


def describe_salt(opts: Any, start: Start) -> Salt:
    """The release of Salt, and where and how its clients expect the local event bus."""
    bus = Bus(length_prefix=compat.bus_readers_expect_length())
    warnings = compat.warnings()
    if opts["ipc_mode"] == "tcp":
        bus.token = _token(opts, start, warnings)
        bus.host = compat.bus_loopback(opts)
        bus.pub_port = int(opts["tcp_pub_port"])
        bus.pull_port = int(opts["tcp_pull_port"])
    else:
        digest = hashlib.new(opts["hash_type"], str(opts.get("hash_id", opts["id"])).encode())
        stem = os.path.join(opts["sock_dir"], f"minion_event_{digest.hexdigest()[:10]}")
        bus.pub_path = f"{stem}_pub.ipc"
        bus.pull_path = f"{stem}_pull.ipc"
    return Salt(compat.version(), "; ".join(warnings), bus)


def _token(opts: Any, start: Start, warnings: list[str]) -> str:
    if not compat.bus_clients_send_token():
        warnings.append(
            f"with ipc_mode tcp, every local user can run anything here: Salt {compat.version()} "
            "has no token for its event bus. Remove ipc_mode, or upgrade to Salt 3008.6 or later"
        )
        return ""
    try:
        return str(start.options.get("ipc_write_token") or bus_token.settle(opts["sock_dir"]))
    except OSError as error:
        warnings.append(f"no local event is acted on: cannot store the bus's token: {error}")
        return bus_token.new()


def _is_stock(loader: Any, name: str) -> bool:
    module = str(loader[name].__module__) if name in loader else ""
    return module.startswith("salt.loaded.int.") or module.endswith(".holdfast_reports")


def _verdicts(minion: WorkerMinion) -> dict[str, bool]:
    """For each function that the daemon has, whether Salt would do just the same."""
    opts = minion.opts
    called_plainly = (
        not any(opts.get(option) for option in _CALL_OPTIONS)
        and plain(opts.get("module_executors") or ["direct_call"]) == ["direct_call"]
        and _is_stock(minion.executors, "direct_call.execute")
        and bool(opts["pub_ret"])
    )
    return {
        name: called_plainly and _is_stock(minion.functions, name)
        for name in minion.start.native_functions
    }


def _matches_natively(minion: WorkerMinion) -> bool:
    if minion.resources.exist():
        return False
    return all(_is_stock(minion.matchers, f"{kind}_match.match") for kind in _NATIVE_MATCHERS)
