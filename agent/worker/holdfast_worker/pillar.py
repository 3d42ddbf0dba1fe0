"""Fetches pillar without holding up the server: a master can take minutes to compile it."""

from __future__ import annotations

import os
import socket
import weakref
from typing import Any

import salt.payload
import salt.pillar
from salt.exceptions import SaltClientError

from holdfast_worker import blackout, channel, compat
from holdfast_worker.minion import WorkerMinion

_requests: weakref.WeakSet[socket.socket] = weakref.WeakSet()


def _close_requests() -> None:
    for request in _requests:
        request.close()


os.register_at_fork(after_in_child=_close_requests)


class _LoadRecorder:
    """A channel that sends nothing: it learns what this release of Salt would ask."""

    def __init__(self) -> None:
        self.load: dict[str, Any] = {}

    def crypted_transfer_decode_dictentry(self, load: dict[str, Any], **_options: Any) -> Any:
        self.load = load
        return {}

    def close(self) -> None:
        """There is nothing to close."""


def is_remote(opts: Any) -> bool:
    if opts.get("master_type") == "disable":
        return False
    return bool(opts["file_client"] == "remote" or opts.get("use_master_when_local"))


def _compiler(kind: Any, opts: Any, **options: Any) -> Any:
    pillarenv = opts.get("pillarenv")
    return kind(opts, opts["grains"], opts["id"], opts["saltenv"], pillarenv=pillarenv, **options)


def compile_locally(minion: WorkerMinion) -> Any:
    return _compiler(salt.pillar.Pillar, minion.opts).compile_pillar()


def ask(minion: WorkerMinion, *, clean_cache: bool) -> socket.socket:
    """Ask this group's master. Give the socket to read_reply() once it is readable."""
    compiler = _compiler(salt.pillar.RemotePillar, minion.opts, **compat.own_pillar_options())
    recorder = compiler.channel = _LoadRecorder()
    compiler.compile_pillar()
    compiler.destroy()
    if clean_cache:
        recorder.load["clean_cache"] = True
    patience = channel.Channel(minion.daemon, minion.opts).patience()
    request = minion.daemon.begin("request", recorder.load, patience)
    _requests.add(request)
    return request


def read_reply(request: socket.socket) -> Any:
    pillar = salt.payload.loads(channel.Daemon.finish(request))
    if not isinstance(pillar, dict):
        raise SaltClientError(f"the master sent a {type(pillar).__name__}, not a dictionary")
    return pillar


def adopt(minion: WorkerMinion, pillar: Any) -> None:
    minion.opts["pillar"] = compat.hide_pillar(pillar)
    minion.has_pillar = True
    blackout.remember(minion.start, pillar)
    minion.load_modules()
    compat.refresh_resources(minion)
