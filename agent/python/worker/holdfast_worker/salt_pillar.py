"""Runs Salt's own pillar client with no master, so that each release does things its own way."""

from __future__ import annotations

from typing import Any

import salt.pillar

from holdfast_worker import compat


class _CannedChannel:
    """Sends nothing: it notes the request, and gives the reply that it was made with."""

    def __init__(self, reply: Any) -> None:
        self.load: dict[str, Any] = {}
        self._reply = reply

    def crypted_transfer_decode_dictentry(self, load: dict[str, Any], **_options: Any) -> Any:
        self.load = load
        return self._reply

    def close(self) -> None:
        """There is nothing to close."""


def compiler(kind: Any, opts: Any, **options: Any) -> Any:
    grains, pillarenv = opts.get("grains", {}), opts.get("pillarenv")
    return kind(opts, grains, opts["id"], opts["saltenv"], pillarenv=pillarenv, **options)


def _compile(opts: Any, channel: _CannedChannel) -> Any:
    client = compiler(salt.pillar.RemotePillar, opts, **compat.own_pillar_options())
    client.channel = channel
    try:
        return client.compile_pillar()
    finally:
        client.destroy()


def request(opts: Any) -> dict[str, Any]:
    """What salt-minion would ask its master."""
    channel = _CannedChannel({})
    _compile(opts, channel)
    return channel.load


def as_kept(opts: Any, pillar: Any) -> Any:
    """The pillar as salt-minion holds it. Some releases mask it, or keep its values out of logs."""
    return _compile(opts, _CannedChannel(pillar))
