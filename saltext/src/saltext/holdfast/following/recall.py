"""Tells agents that a job which they may hold is cancelled, or, if they ask, that it is not.

Only the agent can know whether the job has started, so the master kills nothing. It says its
verdict, and the agent heeds that if the job has not begun. The publish is aimed at no minion, so
`salt-minion` ignores it.
"""

import time
from dataclasses import dataclass

from ..errors import HoldfastError, one_line
from ..extension import Extension
from ..store import states

_FIRST_PAUSE_SECONDS = 2.0
_LAST_PAUSE_SECONDS = 15.0  # less than an agent waits for an answer, as its question may be held up
_NOBODY = {"tgt": "0.0.0.0/32", "tgt_type": "ipcidr", "fun": "test.true", "arg": [], "ret": ""}


@dataclass
class _Recall:
    minions: list[str]
    pause: float = 0.0
    due: float = 0.0


class Recalls:
    def __init__(self, ext: Extension) -> None:
        self._ext = ext
        self._recalls: dict[str, _Recall] = {}
        self._may_be_asked = False

    @property
    def has_any(self) -> bool:
        return bool(self._recalls)

    def search(self) -> None:
        found = self._ext.deliveries.verdicts.recalled(self._ext.id, time.time())
        earlier, self._recalls = self._recalls, {}
        for jid, minions in found.items():
            known = earlier.get(jid)
            is_known = known is not None and set(minions) <= set(known.minions)
            self._recalls[jid] = known if known and is_known else _Recall(minions)
            self._recalls[jid].minions = minions
        self._may_be_asked = True

    def step(self) -> None:
        if self._may_be_asked:
            self._answer()
            self._may_be_asked = False
        for jid, recall in self._recalls.items():
            if (now := time.monotonic()) >= recall.due:
                recall.pause = min(recall.pause * 2 or _FIRST_PAUSE_SECONDS, _LAST_PAUSE_SECONDS)
                recall.due = now + recall.pause
                self._tell(jid, recall.minions, may_start=False)

    def _answer(self) -> None:
        store, now = self._ext.deliveries, time.time()
        asking = store.verdicts.asking(self._ext.id)
        if not asking:
            return
        answers: dict[tuple[str, bool], list[str]] = {}
        with store.db.transaction():
            for jid, minion in asking:
                delivery = store.get(jid, minion)
                if delivery and delivery.state == states.ACKNOWLEDGED:
                    store.move(delivery, states.ACKNOWLEDGED, "accepted", now)
                    # The agent's own count of the lifetime misses the time that its machine stood.
                    may_start = not delivery.recalled and now < delivery.deadline
                    answers.setdefault((jid, may_start), []).append(minion)
        for (jid, may_start), minions in answers.items():
            self._tell(jid, minions, may_start)

    def _tell(self, jid: str, minions: list[str], may_start: bool) -> None:
        master = self._ext.master
        verdict = {"jid": jid, "minions": sorted(minions), "may_start": may_start}
        load = {**_NOBODY, "jid": master.new_jid(), "user": "holdfast", "holdfast_verdict": verdict}
        try:
            master.republish(load)
        except Exception as error:  # whatever Salt's publisher raises
            raise HoldfastError(one_line(error)) from None
