"""Carries packets between two TUN devices: slow_link_program.py FD FD DELAY RATE QUEUE."""

import contextlib
import os
import select
import sys
import time
from collections import deque


class Direction:
    """A queue that drops at its tail, a transmitter of `rate` bits a second, and a long wire."""

    def __init__(self, source: int, sink: int, delay: float, rate: float, queue: float) -> None:
        self.source, self._sink = source, sink
        self._delay, self._rate, self._queue = delay, rate, queue
        self._free_at = 0.0
        self.under_way: deque[tuple[float, bytes]] = deque()

    def take(self, now: float) -> None:
        with contextlib.suppress(BlockingIOError):
            while True:
                packet = os.read(self.source, 65536)
                if self._free_at - now <= self._queue:
                    self._free_at = max(self._free_at, now) + len(packet) * 8 / self._rate
                    self.under_way.append((self._free_at + self._delay, packet))

    def deliver(self, now: float) -> None:
        while self.under_way and self.under_way[0][0] <= now:
            # A device that is down refuses the packet, which is then lost.
            with contextlib.suppress(OSError):
                os.write(self._sink, self.under_way.popleft()[1])


def carry(near: int, far: int, delay: float, rate: float, queue: float) -> None:
    both = [Direction(near, far, delay, rate, queue), Direction(far, near, delay, rate, queue)]
    with select.epoll() as poller:
        for direction in both:
            poller.register(direction.source, select.EPOLLIN)
        os.write(1, b"ready\n")
        while True:
            due = [direction.under_way[0][0] for direction in both if direction.under_way]
            poller.poll(max(0.0, min(due) - time.monotonic()) if due else None)
            now = time.monotonic()
            for direction in both:
                direction.take(now)
                direction.deliver(now)


if __name__ == "__main__":
    # A wire does not wait for a busy machine.
    with contextlib.suppress(PermissionError):
        os.setpriority(os.PRIO_PROCESS, 0, -15)
    carry(int(sys.argv[1]), int(sys.argv[2]), *map(float, sys.argv[3:6]))
