"""`holdfast.wait`, `holdfast.run` and `holdfast.abort`.

They take whatever Salt hands over and check it themselves: Salt answers a slip in a runner's
arguments with exit status 0, which here would mean that every minion has succeeded.
"""

import math
import re
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from .. import cluster
from ..errors import InputError, one_line
from ..extension import Extension
from ..fields import Fields
from ..store.deliveries import Filter
from ..store.states import UNTARGETED
from . import start
from .console import Console
from .entry import SUCCEEDED, WORST_FIRST
from .tracker import Tracker

OUTPUTTER = "holdfast"
_JID = re.compile(r"[\w.:-]{1,200}", re.ASCII)
_POLL_SECONDS = 0.1

Report = dict[str, Any]


def _jid_and_fields(arguments: Sequence[Any], keywords: Mapping[str, Any]) -> tuple[str, Fields]:
    fields = Fields(_own(keywords))
    jids = [*arguments, *fields.texts("jid")]
    if len(jids) != 1:
        raise InputError("give one jid")
    if not _JID.fullmatch(str(jids[0])):
        raise InputError(f"{one_line(jids[0])!r} is no jid")
    return str(jids[0]), fields


def wait(
    ext: Extension, console: Console, arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> Report:
    jid, fields = _jid_and_fields(arguments, keywords)
    timeout = _timeout(fields)
    fields.finish()
    return _follow(Tracker(ext, jid), console, timeout)


def run(
    ext: Extension,
    console: Console,
    arguments: Sequence[Any],
    keywords: Mapping[str, Any],
    user: str,
) -> Report:
    fields = start.split(arguments, _own(keywords))
    request, timeout = start.read_request(ext, fields), _timeout(fields)
    jid = ext.master.new_jid()
    if console.is_left:
        raise InputError("interrupted before anything was published")
    load = start.publish(ext, request, jid, user)
    console.published(jid, len(load["Minions"]))
    return _follow(Tracker(ext, jid, load), console, timeout)


def abort(ext: Extension, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Report:
    jid, fields = _jid_and_fields(arguments, keywords)
    fields.finish()
    return cluster.run(ext, "abort", Filter(jid))


def _own(keywords: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in keywords.items() if not key.startswith("__")}


def _timeout(fields: Fields) -> float:
    return fields.number("timeout", 0, 0) if fields.has("timeout") else math.inf


def _follow(tracker: Tracker, console: Console, timeout: float) -> Report:
    deadline = time.monotonic() + timeout
    while True:
        console.show(tracker, tracker.update())
        left = deadline - time.monotonic()
        if tracker.is_over or left <= 0 or console.is_left:
            break
        time.sleep(min(left, _POLL_SECONDS))
    comment = f"Results: salt-run jobs.lookup_jid {tracker.jid}"
    if tracker.open:
        why = "Interrupted" if console.is_left else f"Timed out after {timeout:g} s"
        comment = (
            f"{why}. The job goes on.\n"
            f"Follow it again: salt-run holdfast.wait {tracker.jid}\n"
            f"Cancel what waits: salt-run holdfast.abort {tracker.jid}"
        )
    return _report(tracker, comment)


def _report(tracker: Tracker, comment: str) -> Report:
    entries = {m: e for m, e in tracker.with_jobs_ahead().items() if e.detail != UNTARGETED}
    counts = Counter(entry.outcome for entry in entries.values())
    has_succeeded = set(counts) == {SUCCEEDED}
    ordered = sorted(entries.items(), key=lambda p: (WORST_FIRST.index(p[1].outcome), p[0]))
    return {
        "jid": tracker.jid,
        "result": has_succeeded,
        "counts": {outcome: counts[outcome] for outcome in WORST_FIRST if counts[outcome]},
        "minions": {minion: entry.shown() for minion, entry in ordered},
        "problems": tracker.problems,
        "comment": comment,
        # salt-run reads these two. Its other form, with `data`, would count every run as failed.
        "retcode": int(not has_succeeded),
        "outputter": OUTPUTTER,
    }
