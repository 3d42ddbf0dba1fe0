"""Fetches pillar without holding up the server: a master can take minutes to compile it."""

from __future__ import annotations

import os
import socket
import weakref
from typing import Any

import salt.payload
import salt.pillar
from salt.exceptions import SaltClientError

from holdfast_worker import channel, protocol, salt_pillar
from holdfast_worker.memory import plain
from holdfast_worker.minion import WorkerMinion

_requests: weakref.WeakSet[socket.socket] = weakref.WeakSet()


def _close_requests() -> None:
    for request in _requests:
        request.close()


os.register_at_fork(after_in_child=_close_requests)


def is_remote(opts: Any) -> bool:
    if opts.get("master_type") == "disable":
        return False
    return bool(opts["file_client"] == "remote" or opts.get("use_master_when_local"))


def compile_locally(minion: WorkerMinion) -> Any:
    return plain(salt_pillar.compiler(salt.pillar.Pillar, minion.opts).compile_pillar())


def ask(minion: WorkerMinion, *, clean_cache: bool) -> socket.socket:
    """Ask this group's master. Give the socket to read_reply() once it is readable."""
    load = salt_pillar.request(minion.opts)
    if clean_cache:
        load["clean_cache"] = True
    patience = channel.Channel(minion.daemon, minion.opts).patience()
    request = minion.daemon.begin("request", load, patience)
    _requests.add(request)
    return request


def read_reply(request: socket.socket) -> Any:
    pillar = salt.payload.loads(channel.Daemon.finish(request))
    if not isinstance(pillar, dict):
        raise SaltClientError(f"the master sent a {type(pillar).__name__}, not a dictionary")
    return pillar


def _ask_daemon(minion: WorkerMinion, offered: Any) -> protocol.PillarVerdict:
    request = protocol.PillarOffer(minion.start.group_name, os.getpid(), offered)
    answer = minion.daemon.ask_once("pillar", request, channel.Patience())
    return protocol.decode(answer, protocol.PillarVerdict)


def offer(minion: WorkerMinion, fetched: Any) -> Any:
    """The pillar to use, which the daemon decides. None if it is to be fetched again."""
    answer = _ask_daemon(minion, fetched)
    return fetched if answer.verdict == "yours" else answer.pillar


def in_force(minion: WorkerMinion) -> Any:
    return _ask_daemon(minion, None).pillar


def adopt(minion: WorkerMinion, pillar: Any) -> None:
    minion.opts["pillar"] = salt_pillar.as_kept(minion.opts, pillar)
    minion.load_modules()
    minion.resources.register()
