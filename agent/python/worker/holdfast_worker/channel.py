"""Sends Salt's requests through the daemon, which alone is signed in to masters.

Each request has a connection of its own, which is safe across forks and restarts of the daemon.
"""

from __future__ import annotations

import contextlib
import functools
import os
import socket
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import salt.channel.client
import salt.crypt
import salt.payload
from salt.exceptions import SaltClientError, SaltReqTimeoutError

from holdfast_worker import framing, progress, protocol

_REDIAL_SECONDS = 0.25
# The daemon answers when a request's time is up. This much later, the daemon itself is stuck.
_ANSWER_MARGIN_SECONDS = 10.0
# The time of a chunk or a bundle stands still while it waits for its turn, and while it arrives.
_CONTENT_MARGIN_SECONDS = 3600.0


class CutOffError(SaltReqTimeoutError):  # type: ignore[misc]
    """A request's time is up, and for some of it no master at all was connected."""


class Patience(NamedTuple):
    seconds: float = 180.0
    seconds_a_try: float = 60.0


def connect(connection: socket.socket, path: str) -> None:
    # Going through the directory's descriptor lifts the limit of 107 bytes on the path.
    directory, name = os.path.split(path)
    fd = os.open(directory, os.O_PATH | os.O_DIRECTORY)
    try:
        connection.connect(f"/proc/self/fd/{fd}/{name}")
    finally:
        os.close(fd)


def _brings_content(load: Any) -> bool:
    """The key is that of ahead/batch.py."""
    return load.get("cmd") == "_serve_file" or "holdfast" in load


class Daemon:
    """The daemon's request socket, and on whose behalf this process uses it."""

    def __init__(self, path: str, group: str) -> None:
        self._path = path
        # How long an outage is waited out. Only a job's process can afford that.
        self.outage_seconds = 0.0
        self._unanswered_since: float | None = None
        self.group = group
        # The master that asked for the job in this process. If none did, any group may serve.
        self.master: str | None = None
        self.jid: str | None = None
        # Takes a request, and the way to send one. A state run may have the reply already.
        self.shortcut: Callable[[Any, Callable[[Any], bytes]], bytes] = lambda load, ask: ask(load)

    def begin(
        self, kind: protocol.Errand, load: Any, patience: Patience, any_group: bool = False
    ) -> socket.socket:
        """Send one request. The socket turns readable when finish() has something to read."""
        connection = socket.socket(socket.AF_UNIX)
        try:
            is_content = kind in ("request", "ahead") and _brings_content(load)
            margin = _CONTENT_MARGIN_SECONDS if is_content else _ANSWER_MARGIN_SECONDS
            connection.settimeout(patience.seconds + margin)
            connect(connection, self._path)
            request = protocol.Ask(
                version=protocol.SOCKET_VERSION,
                kind=kind,
                group=self.group,
                master=self.master,
                jid=self.jid,
                any_group=any_group,
                timeout=patience.seconds,
                try_timeout=patience.seconds_a_try,
                load=load,
            )
            connection.sendall(framing.pack(request))
        except BaseException:
            connection.close()
            raise
        return connection

    @staticmethod
    def finish(connection: socket.socket) -> bytes:
        """The master's reply, still packed."""
        with connection:
            fields = salt.payload.loads(framing.read(connection))
            outcome = protocol.decode(fields, protocol.Outcome)
            if outcome.cut_off:
                raise CutOffError(outcome.error)
            if outcome.error:
                raise (SaltReqTimeoutError if outcome.timed_out else SaltClientError)(outcome.error)
            return framing.read(connection)

    def ask(
        self,
        kind: protocol.Errand,
        load: Any,
        patience: Patience,
        begun: socket.socket | None = None,
    ) -> bytes:
        """Make a request, and make it again after an outage or a restart of the daemon.

        `begun` is from begin(), if that has sent it already.
        """
        began = time.monotonic()
        deadline = began + patience.seconds
        with contextlib.ExitStack() as waiting:
            while True:
                left = patience._replace(seconds=max(deadline - time.monotonic(), _REDIAL_SECONDS))
                try:
                    reply = self.finish(begun or self.begin(kind, load, left, self.master is None))
                    break
                except CutOffError:
                    if not self._waits_on(began):
                        raise
                    deadline = time.monotonic() + patience.seconds
                    waiting.pop_all()
                    waiting.callback(progress.note, "waits_for_master", None)
                    progress.note("waits_for_master", True)
                except OSError as error:
                    is_restart = kind == "request" and isinstance(error, ConnectionResetError)
                    if is_restart and self._waits_on(began):
                        deadline = time.monotonic() + patience.seconds
                    if time.monotonic() >= deadline:
                        raise SaltReqTimeoutError(f"holdfast is not answering: {error}") from error
                begun = None
                time.sleep(_REDIAL_SECONDS)
        if kind == "request":
            self._unanswered_since = None
        return reply

    def _waits_on(self, began: float) -> bool:
        """A job's requests share the limit, or each of a run's states would wait for all of it."""
        if self._unanswered_since is None:
            self._unanswered_since = began
        return time.monotonic() - self._unanswered_since < self.outage_seconds

    def ask_once(self, kind: protocol.Errand, load: Any, patience: Patience) -> Any:
        """For what only this daemon can answer, and not its successor."""
        return salt.payload.loads(self.finish(self.begin(kind, load, patience)))

    def hand_over(self, kind: protocol.Errand, load: Any) -> None:
        """Give the daemon something that needs no master's reply: an event, or a result."""
        self.ask(kind, load, Patience())


class _Auth:
    """Stands in for Salt's sign-in. The daemon puts the real token into every request."""

    authenticated = True

    def __init__(self, *_args: Any, **_kwargs: Any) -> None:
        pass

    def gen_token(self, _clear: bytes) -> bytes:
        return b""


class Channel:
    """What Salt's ReqChannel.factory gives."""

    def __init__(self, daemon: Daemon, opts: Any) -> None:
        self._daemon = daemon
        self.opts = opts
        self.auth = _Auth()

    def patience(self, tries: int | None = None, timeout: float | None = None) -> Patience:
        """As long as Salt would spend on all of its tries."""
        settings = self.opts if isinstance(self.opts, dict) else {}
        tries = tries or settings.get("request_channel_tries", 3)
        seconds = float(timeout or settings.get("request_channel_timeout", 60))
        return Patience(tries * seconds, seconds)

    def send(
        self, load: Any, tries: int | None = None, timeout: float | None = None, raw: bool = False
    ) -> Any:
        load = {key: value for key, value in load.items() if key != "tok"}
        if load.get("cmd") == "_minion_event":
            self._daemon.hand_over("event", load)
            return None
        ask = functools.partial(self._daemon.ask, "request", patience=self.patience(tries, timeout))
        reply = self._daemon.shortcut(load, ask)
        return salt.payload.loads(reply, raw=raw)

    def crypted_transfer_decode_dictentry(
        self,
        load: Any,
        dictkey: str | None = None,
        tries: int | None = None,
        timeout: float | None = None,
    ) -> Any:
        del dictkey  # Only pillar comes this way, and the daemon unwraps it.
        return self.send(load, tries, timeout)

    def close(self) -> None:
        """There is no connection between requests."""

    def __enter__(self) -> Channel:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()


class AsyncChannel:
    """What AsyncReqChannel.factory gives. Every release's Tornado accepts plain coroutines."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self.auth = channel.auth

    async def connect(self) -> None:
        """There is no connection between requests."""

    async def send(self, load: Any, **options: Any) -> Any:
        return self._channel.send(load, **options)

    async def crypted_transfer_decode_dictentry(self, load: Any, **options: Any) -> Any:
        return self._channel.crypted_transfer_decode_dictentry(load, **options)

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> AsyncChannel:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    async def __aenter__(self) -> AsyncChannel:
        return self

    async def __aexit__(self, *_exception: object) -> None:
        self.close()


def install(daemon: Daemon) -> None:
    """Point Salt at the daemon. This must come before any loader is made."""
    client = salt.channel.client
    stock, stock_async = client.ReqChannel.factory, client.AsyncReqChannel.factory

    # A clear channel (status.ping_master) needs no sign-in and may go to any host, so it is Salt's.
    def factory(opts: Any, **kwargs: Any) -> Any:
        return stock(opts, **kwargs) if kwargs.get("crypt") == "clear" else Channel(daemon, opts)

    def async_factory(opts: Any, **kwargs: Any) -> Any:
        if kwargs.get("crypt") == "clear":
            return stock_async(opts, **kwargs)
        return AsyncChannel(Channel(daemon, opts))

    client.ReqChannel.factory = staticmethod(factory)
    client.AsyncReqChannel.factory = staticmethod(async_factory)
    salt.crypt.SAuth = _Auth
