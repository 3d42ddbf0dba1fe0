"""Ends, unrun, the cancelled jobs that an agent holds and has not started.

The master cannot tell these from jobs that run, and those must not be killed. So it asks first.
"""

import time
from dataclasses import dataclass

from ..extension import Extension
from ..orchestration import jobs

_FIRST_PAUSE_SECONDS = 2.0
_LAST_PAUSE_SECONDS = 30.0
_FRESH_SECONDS = 2.0  # of a question. A later answer says too little about the present


@dataclass
class _Recall:
    minions: list[str]
    pause: float = 0.0
    asked: float = 0.0
    answers: jobs.Returns | None = None


class Recalls:
    def __init__(self, ext: Extension) -> None:
        self._ext = ext
        self._recalls: dict[str, _Recall] = {}

    @property
    def has_any(self) -> bool:
        return bool(self._recalls)

    @property
    def is_asking(self) -> bool:
        return any(recall.answers for recall in self._recalls.values())

    def search(self) -> None:
        found = self._ext.deliveries.recalled(self._ext.id, time.time())
        earlier, self._recalls = self._recalls, {}
        for jid, minions in found.items():
            known = earlier.get(jid)
            is_known = known is not None and set(minions) <= set(known.minions)
            self._recalls[jid] = known if known and is_known else _Recall(minions)
            self._recalls[jid].minions = minions

    def step(self) -> None:
        for jid, recall in self._recalls.items():
            now = time.monotonic()
            if now - recall.asked > _FRESH_SECONDS:
                recall.answers = None
            answers = recall.answers.read_new() if recall.answers else ()
            # An agent lists only the jobs that have a process.
            idle = {minion for minion, load in answers if jobs.denies_running(load, jid)}
            if minions := sorted(idle.intersection(recall.minions)):
                self._kill(jid, minions)
            if now >= recall.asked + recall.pause:
                recall.asked = now
                recall.pause = min(recall.pause * 2 or _FIRST_PAUSE_SECONDS, _LAST_PAUSE_SECONDS)
                recall.answers = jobs.ask(self._ext, jid, "saltutil.running", recall.minions)

    def _kill(self, jid: str, minions: list[str]) -> None:
        request = {"tgt": minions, "tgt_type": "list", "fun": "saltutil.kill_job", "arg": [jid]}
        self._ext.master.publish({**request, "metadata": {"holdfast": {"ttl": 0}}})
