"""Everything that differs between Salt releases. Features are tested for where they can be."""

from __future__ import annotations

import asyncio
import contextlib
import importlib
import inspect
import os
from types import ModuleType
from typing import Any

import salt.loader.context
import salt.minion
import salt.pillar
import salt.transport.frame
import salt.utils.state
import salt.version

KNOWN_RELEASES = (3006, 3007, 3008)


def _optional(name: str) -> ModuleType | None:
    try:
        return importlib.import_module(name)
    except ImportError:
        return None


_SECRET = _optional("salt.utils.secret")
_TRUST_STORE = _optional("salt.utils.ostruststore")


def version() -> str:
    return str(salt.version.__version__)


def release() -> int:
    return int(salt.version.__version_info__[0])


def installation_stamp() -> tuple[int, ...]:
    """Changes when Salt is upgraded or reinstalled; empty while it is absent."""
    stamp: list[int] = []
    for name in ("_version.txt", "minion.py"):
        with contextlib.suppress(OSError):
            status = os.stat(os.path.join(os.path.dirname(salt.minion.__file__), name))
            stamp += (status.st_ino, status.st_size, status.st_mtime_ns)
    return tuple(stamp)


def hide_pillar(pillar: Any) -> Any:
    """3008 keeps pillar in containers that mask their values."""
    return _SECRET.hide(pillar) if _SECRET else pillar


def expose_pillar(pillar: Any) -> Any:
    return _SECRET.expose(pillar) if _SECRET else pillar


def own_pillar_options() -> dict[str, bool]:
    """Later 3008 masters match `salt -I` only against a pillar that was asked for in this way."""
    known = "snapshot" in inspect.signature(salt.pillar.RemotePillar).parameters
    return {"snapshot": True} if known else {}


def unwrap(dunder: Any) -> Any:
    """A module's dunder may be a stand-in, which means something else inside another loader."""
    return dunder.value() if isinstance(dunder, salt.loader.context.NamedLoaderContext) else dunder


def use_system_trust_store(opts: Any) -> None:
    if _TRUST_STORE:
        _TRUST_STORE.apply_if_enabled(opts)


def bus_readers_expect_length() -> bool:
    """Later 3006 releases put a length before each event that they publish; no others do."""
    return release() == 3006 and salt.transport.frame.frame_msg_ipc(b"")[0] != 0x82


def bus_loopback(opts: Any) -> str:
    return "::1" if release() >= 3008 and opts.get("ipv6") else "127.0.0.1"


def call_job_function(minion: Any, load: dict[str, Any]) -> None:
    """Run a job in this process, as a process of salt-minion's would."""
    target = salt.minion.Minion._target
    extra = [None] if "creds_map" in inspect.signature(target).parameters else []
    target(minion, minion.opts, load, True, *extra)


def pin_state_queue(opts: Any, group: str) -> str | None:
    """Keep the queue where it is when the master changes, and return its directory.

    Releases without a queue on disk let a queued job wait in its own process.
    """
    if not hasattr(salt.utils.state, "queue_base_dir"):
        return None
    base = salt.utils.state.queue_base_dir({"cachedir": opts["cachedir"], "master": group})
    salt.utils.state.queue_base_dir = lambda _opts: base
    return str(salt.utils.state.state_queue_dir(opts))


def refresh_resources(minion: Any) -> None:
    """3008 lets pillar name resources that the minion manages, and tells the master of them."""
    if not hasattr(minion, "_discover_resources"):
        return
    before = minion.opts.get("resources")
    minion.opts["resources"] = minion._discover_resources()
    if before or minion.opts["resources"]:
        asyncio.run(minion._register_resources_with_master())


def split_by_resource(minion: Any, load: dict[str, Any]) -> tuple[bool, list[dict[str, Any]]]:
    """Whether the minion itself is to run a job, and a load for each resource that is."""
    if not minion.opts.get("resources") or not minion._target_load(load):
        return True, []
    if not load.get("resource_targets"):
        return True, []
    merged = load["fun"] in minion._MERGE_RESOURCE_FUNS
    resources = [] if merged else load["resource_targets"]
    loads = [{**load, "resource_target": each, "resource_job": True} for each in resources]
    return bool(load["minion_is_target"]), loads
