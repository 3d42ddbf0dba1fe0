"""Returns that landed on another master of the cluster, which this one learns of from the bus.

That master caches them and feeds its returners. This one may hold the job, or wait for it.
"""

import re
from collections.abc import Iterable

from ..extension import Extension
from ..store.journal import Event
from . import recording

RETURN_TAG = re.compile(r"salt/job/([^/]+)/ret/(.+)")
FORWARDED_BY = "__peer_id"  # Salt adds it to an event that another node has fired
_ENVELOPE = (FORWARDED_BY, "_stamp")


def returns_among(ext: Extension, events: Iterable[Event]) -> list[recording.Record]:
    by_jid: dict[str, list[Event]] = {}
    for event in events:
        match, load = RETURN_TAG.fullmatch(event.tag), event.load
        is_return = match and match.groups() == (load.get("jid"), load.get("id"))
        is_from_peer = is_return and FORWARDED_BY in load and "return" in load
        if is_from_peer and ext.master.accepted_key(load["id"]):
            by_jid.setdefault(load["jid"], []).append(event)
    found = []
    for jid, returns in by_jid.items():
        # A delivery that is on record here alone needs its result in this master's cache.
        is_ours = not ext.settings.database and recording.may_be_queued(ext, jid)
        cached = ext.master.cached_results(jid, [e.load["id"] for e in returns]) if is_ours else {}
        for event in returns:
            load = {key: value for key, value in event.load.items() if key not in _ENVELOPE}
            is_cached = not is_ours or load["id"] in cached
            found.append(recording.of_return(load, event.time, is_cached, from_peer=True))
    return found
