"""Finds out which minions are there, so that one that is away takes no place in a batch.

A minion is asked shortly before its turn, since a rollout can last for hours. One that stayed
silent is asked again when the master hears from it, and now and then in case it was not heard.
"""

import contextlib
import math
import time
from collections.abc import Callable, Iterable

from ..errors import StoreError
from ..extension import Extension
from . import jobs

_FRESH_SECONDS = 30.0  # for which an answer holds
_PASS_OVER_SECONDS = 3.0  # of silence, after which those behind it go first
_OFFLINE_SECONDS = 10.0  # of silence, after which it may be given up
_ASK_AGAIN_SECONDS = 60.0
_LISTEN_SECONDS = 1.0
_SPARE_ASKED = 10
_MAX_SPARE_ASKED = 500


class Presence:
    def __init__(
        self, ext: Extension, owner: str, clock: Callable[[], float] = time.monotonic
    ) -> None:
        """`owner` is the jid of what the questions are asked for."""
        self._ext = ext
        self._owner = owner
        self._clock = clock
        self._questions: list[tuple[float, jobs.Returns]] = []
        self._answered: dict[str, float] = {}
        self._silent_since: dict[str, float] = {}
        self._asked: dict[str, float] = {}  # the last time, of those that are silent
        self._heard_until = time.time()
        self._next_listen = 0.0

    def choose(self, minions: Iterable[str], count: int) -> list[str]:
        """The first that are there. Fewer, while one before them may yet answer."""
        now = self._clock()
        self._read_answers(now)
        heard = self._heard(now)
        ahead = count + min(_SPARE_ASKED + len(self._silent_since), _MAX_SPARE_ASKED)
        chosen: list[str] = []
        unknown: list[str] = []
        again: list[str] = []
        is_held_up = False
        for minion in minions:
            if now - self._silent_since.get(minion, now) >= _PASS_OVER_SECONDS:
                if minion in heard or now - self._asked[minion] >= _ASK_AGAIN_SECONDS:
                    again.append(minion)
            elif now - self._answered.get(minion, -math.inf) > _FRESH_SECONDS:
                is_held_up = True
                if minion not in self._silent_since and len(unknown) < ahead:
                    unknown.append(minion)
            elif not is_held_up:
                chosen.append(minion)
            if len(chosen) >= count:
                break
        # Those that were heard, but lie further down the list, must not be forgotten.
        self._asked.update(dict.fromkeys(heard - set(again), now - _ASK_AGAIN_SECONDS))
        has_open_question = any(now - t < _PASS_OVER_SECONDS for t in self._silent_since.values())
        self._ask(again + ([] if has_open_question else unknown), now)
        return chosen

    def are_offline(self, minions: Iterable[str]) -> bool:
        """Whether each of them has just had ample time to answer."""
        now = self._clock()
        return all(now - self._asked.get(minion, now) >= _OFFLINE_SECONDS for minion in minions)

    def _ask(self, minions: list[str], now: float) -> None:
        if minions:
            self._questions.append((now, jobs.ask(self._ext, self._owner, "test.ping", minions)))
        for minion in minions:
            self._asked[minion] = now
            self._silent_since.setdefault(minion, now)

    def _read_answers(self, now: float) -> None:
        self._questions = [pair for pair in self._questions if now - pair[0] < _ASK_AGAIN_SECONDS]
        for _, returns in self._questions:
            for minion, _ in returns.read_new():
                self._answered[minion] = now
                self._silent_since.pop(minion, None)
                self._asked.pop(minion, None)

    def _heard(self, now: float) -> set[str]:
        """The silent minions that the master has heard from since the last call."""
        if self._silent_since and now >= self._next_listen:
            self._next_listen = now + _LISTEN_SECONDS
            with contextlib.suppress(StoreError):  # then they are asked when their time comes
                heard = self._ext.minions.heard_since(self._heard_until)
                self._heard_until = max(heard.values(), default=self._heard_until)
                return heard.keys() & self._silent_since.keys()
        return set()
