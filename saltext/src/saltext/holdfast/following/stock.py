"""Finds the stock minions of a batch whose job will bring no result.

A stock minion is sent the job once, acknowledges nothing, and says nothing of a job that is killed
or cut off by a restart. So it is asked what it runs.
"""

import time
from collections import Counter
from typing import NamedTuple

from ..extension import Extension
from ..orchestration import jobs
from ..store.deliveries import Delivery
from ..store.states import WAITING

_ASK_SECONDS = 5.0
_LAST_ASK_SECONDS = 60.0
_STRIKES = 2  # answers in a row without the job, since its result may be on the way
_SILENCES = 6  # about 30 s of them


class Findings(NamedTuple):
    ended: list[str]
    silent: list[str]  # and never seen to run the job


class StockWatch:
    def __init__(self, ext: Extension, jid: str) -> None:
        self._ext = ext
        self._jid = jid
        self._asked: list[str] = []
        self._answers: jobs.Returns | None = None
        self._strikes: Counter[str] = Counter()
        self._silences: Counter[str] = Counter()
        self._seen_running: set[str] = set()
        self._asked_at = time.monotonic()

    def look(self, in_turn: list[Delivery]) -> Findings:
        sent = {d.minion: d.sent_at for d in in_turn if d.sent_at and self._is_ours(d)}
        age = time.time() - max(sent.values(), default=0)
        is_patient = all(m in self._seen_running and not self._strikes[m] for m in sent)
        pause = min(max(age / 10, _ASK_SECONDS), _LAST_ASK_SECONDS) if is_patient else _ASK_SECONDS
        if time.monotonic() >= self._asked_at + pause:
            self._judge()
            self._asked, self._answers, self._asked_at = list(sent), None, time.monotonic()
            if sent:
                self._answers = jobs.ask(self._ext, self._jid, "saltutil.running", self._asked)
        return Findings(
            [minion for minion in sent if self._strikes[minion] >= _STRIKES],
            [m for m in sent if self._silences[m] >= _SILENCES and m not in self._seen_running],
        )

    def _is_ours(self, delivery: Delivery) -> bool:
        known = self._ext.minions.get(delivery.minion) if delivery.state == WAITING else None
        return known is not None and not known.is_agent and known.master == self._ext.id

    def _judge(self) -> None:
        if self._answers is None:
            return
        answers = dict(self._answers.read_new())
        for minion in self._asked:
            if minion not in answers:
                self._silences[minion] += 1
                continue
            self._silences[minion] = 0
            if jobs.denies_running(answers[minion], self._jid):
                self._strikes[minion] += 1
            else:
                self._strikes[minion] = 0
                self._seen_running.add(minion)
