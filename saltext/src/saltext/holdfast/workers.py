"""What the extension adds to the master's workers: more answers, and a check of each sender."""

import logging
from collections.abc import Mapping
from functools import cache, wraps
from typing import Any

import salt.fileserver
import salt.payload
import salt.utils.verify

from . import compat, fileserver
from .errors import StoreError
from .gate import Gate

log = logging.getLogger(__name__)


@cache
def extend() -> None:
    """Call in the master's main process, before it forks its workers."""
    if compat.has_names_for(compat.FILES):
        _extend_file_envs(can_count=compat.has_names_for(compat.COUNT))
    if compat.has_names_for(compat.GRAINS):
        _extend_pillar()
    if compat.has_names_for(compat.GATE):
        _screen_requests()


def _screen_requests() -> None:
    import salt.master

    usual = salt.master.MWorker._handle_aes

    @cache
    def gate_of(worker: Any) -> Gate:
        return Gate(worker.opts, compat.SaltMaster(worker.opts))

    @wraps(usual)
    def handle(worker: Any, request: Any) -> Any:  # later releases await what this returns
        return usual(worker, gate_of(worker).screen(request))

    salt.master.MWorker._handle_aes = handle


def _extend_file_envs(*, can_count: bool) -> None:
    usual = salt.fileserver.Fileserver.file_envs

    @wraps(usual)
    def file_envs(server: Any, load: Any = None) -> Any:
        if can_count and isinstance(load, dict) and load.get("holdfast") == "publishes":
            return {"publishes": _publishes_to_all(server.opts)}
        asked = fileserver.questions_in(load)
        if asked is None:
            return usual(server, load)
        return fileserver.answer(server, load.get("id"), asked, salt.payload.dumps)

    salt.fileserver.Fileserver.file_envs = file_envs


def _publishes_to_all(opts: Mapping[str, Any]) -> int | None:
    """How many were made under this shared key. None unless every subscriber gets each."""
    import salt.master

    if any(opts.get(name) for name in ("zmq_filtering", "cluster_id", "transport_opts")):
        return None
    serial = salt.master.SMaster.secrets.get("aes", {}).get("serial")
    return None if serial is None else int(serial.value)


def _extend_pillar() -> None:
    import salt.master

    usual = salt.master.AESFuncs.run_func

    @wraps(usual)
    def run_func(functions: Any, func: Any, load: Any) -> Any:
        if func == "_pillar" and load.get("holdfast") == "basic_grains":
            _add_cached_grains(functions, load)
        return usual(functions, func, load)

    salt.master.AESFuncs.run_func = run_func


def _add_cached_grains(functions: Any, load: dict[str, Any]) -> None:
    """Salt compiles pillar on the grains of the request, and caches them in place of all others."""
    minion, basic = load.get("id"), load.get("grains")
    if not (isinstance(minion, str) and isinstance(basic, dict)):
        return
    if not salt.utils.verify.valid_id(functions.opts, minion):
        return
    try:
        cached, _ = compat.cached_grains(functions.masterapi.cache, minion) or ({}, 0)
    except StoreError as error:
        log.warning("holdfast: %s has only its basic grains: %s", minion, error)
        return
    # Any others are an earlier request's, and one that has since left the config must go.
    if "saltversion" in cached:
        load["grains"] = {**cached, **basic}
