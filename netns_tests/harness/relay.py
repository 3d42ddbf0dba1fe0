"""A TCP proxy that can be slow, impatient or a liar. It stands in for netem and for middleboxes."""

import asyncio
import contextlib
import socket
import threading
import time
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass, field
from typing import Any

from .host import Host

_CHUNK_BYTES = 65536
_CHUNKS_IN_FLIGHT = 64


@dataclass(eq=False)
class _Flow:
    port: int
    client: socket.socket
    server: socket.socket
    swallowing: bool = False
    last_payload: float = field(default_factory=time.monotonic)


class Relay:
    """Listens at `address` on each port of `routes`, and passes it on to that port elsewhere.

    `routes`, `delay` (seconds, each way) and `idle_timeout` (seconds without payload, after which
    both sides are closed) may be changed at any time. The counters are there to prove a fault.
    """

    def __init__(
        self, host: Host, routes: Mapping[int, str], delay: float, idle_timeout: float | None
    ) -> None:
        self.host = host
        self.routes = dict(routes)
        self.delay = delay
        self.idle_timeout = idle_timeout
        self.accepted = 0
        self.closed_as_idle = 0
        self.swallowed_bytes = 0
        self._flows: set[_Flow] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        for port in routes:
            listener = self._prepare(host.open_socket())
            listener.bind(("0.0.0.0", port))
            listener.listen(128)
            self._loop.call_soon_threadsafe(self._start, self._accept(listener, port))

    @property
    def address(self) -> str:
        return self.host.address

    def swallow(self, port: int | None = None) -> int:
        """Close the master's side of today's connections, but go on reading the minion's.

        New connections work. Returns how many were struck, which is at least one.
        """

        def strike(flow: _Flow) -> None:
            flow.swallowing = True
            _shut(flow.server, socket.SHUT_RDWR)

        return self._for_flows(port, strike)

    def cut(self, port: int | None = None) -> int:
        """Close today's connections on both sides. Returns how many, which is at least one."""
        return self._for_flows(port, _shut_both)

    def close(self) -> None:
        async def cancel_all() -> None:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

        asyncio.run_coroutine_threadsafe(cancel_all(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _for_flows(self, port: int | None, act: Callable[[_Flow], None]) -> int:
        async def on_loop() -> int:
            flows = [flow for flow in self._flows if port in (None, flow.port)]
            for flow in flows:
                act(flow)
            return len(flows)

        count = asyncio.run_coroutine_threadsafe(on_loop(), self._loop).result()
        assert count, "the relay carries no such connection"
        return count

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = self._loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    @staticmethod
    def _prepare(stream: socket.socket) -> socket.socket:
        stream.setblocking(False)
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return stream

    async def _accept(self, listener: socket.socket, port: int) -> None:
        with listener:
            while True:
                client, _ = await self._loop.sock_accept(listener)
                self.accepted += 1
                server = self.host.open_socket()
                self._start(self._serve(_Flow(port, self._prepare(client), self._prepare(server))))

    async def _serve(self, flow: _Flow) -> None:
        self._flows.add(flow)
        watchdog = self._loop.create_task(self._close_when_idle(flow))
        try:
            with flow.client, flow.server, contextlib.suppress(OSError):
                await self._loop.sock_connect(flow.server, (self.routes[flow.port], flow.port))
                await asyncio.gather(
                    self._carry(flow, flow.client, flow.server),
                    self._carry(flow, flow.server, flow.client),
                )
                # Not even the client's own close gets an answer from a relay that swallows.
                if flow.swallowing:
                    await asyncio.Event().wait()
        finally:
            watchdog.cancel()
            self._flows.discard(flow)

    async def _carry(self, flow: _Flow, source: socket.socket, sink: socket.socket) -> None:
        """Reading runs ahead of writing, so that the delay costs no bandwidth."""
        chunks: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue(_CHUNKS_IN_FLIGHT)

        async def read() -> None:
            with contextlib.suppress(OSError):
                while chunk := await self._loop.sock_recv(source, _CHUNK_BYTES):
                    flow.last_payload = time.monotonic()
                    await chunks.put((flow.last_payload + self.delay, chunk))
            await chunks.put((time.monotonic() + self.delay, b""))

        async def write() -> None:
            while True:
                due, chunk = await chunks.get()
                await asyncio.sleep(due - time.monotonic())
                if flow.swallowing:
                    self.swallowed_bytes += len(chunk)
                elif chunk:
                    try:
                        await self._loop.sock_sendall(sink, chunk)
                    except OSError:
                        if not flow.swallowing:
                            _shut_both(flow)
                else:
                    _shut(sink, socket.SHUT_WR)
                if not chunk:
                    return

        await asyncio.gather(read(), write())

    async def _close_when_idle(self, flow: _Flow) -> None:
        while not self.idle_timeout or time.monotonic() - flow.last_payload < self.idle_timeout:
            await asyncio.sleep(0.2)
        self.closed_as_idle += 1
        _shut_both(flow)


def _shut(stream: socket.socket, how: int) -> None:
    with contextlib.suppress(OSError):
        stream.shutdown(how)


def _shut_both(flow: _Flow) -> None:
    _shut(flow.client, socket.SHUT_RDWR)
    _shut(flow.server, socket.SHUT_RDWR)
