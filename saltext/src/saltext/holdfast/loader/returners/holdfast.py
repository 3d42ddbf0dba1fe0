"""A job cache that notes jobs and returns for holdfast, and leaves the caching to the real one.

.. code-block:: yaml

    master_job_cache: holdfast
    holdfast:
      job_cache: local_cache
"""

import functools
import logging
import multiprocessing
import os
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import salt.loader.context
import salt.utils.jid

from saltext.holdfast import settings
from saltext.holdfast.returners import complaints

if TYPE_CHECKING:
    from saltext.holdfast.returners.recorder import Recorder

log = logging.getLogger(__name__)

__opts__: dict[str, Any]

_KNOWN_LOAD_SECONDS = 10
_MAX_KNOWN_LOADS = 1000
_known_loads: dict[str, float] = {}  # by jid, until when


@functools.cache
def _recorder() -> "Recorder | None":
    # Imported late: if this file failed to load, say for a missing library, nothing could publish.
    try:
        from saltext.holdfast import compat
        from saltext.holdfast.returners import recorder

        opts = dict(compat.plain(__opts__))
        return recorder.Recorder(opts, compat.SaltMaster(opts))
    except Exception:
        log.exception("holdfast cannot load, so jobs are cached but not recorded")
        return None


@functools.cache
def _real(function: str) -> Any:
    # Without the loader's wrapper: whoever called us has set up that same loader's context.
    returners = salt.loader.context.loader_ctxvar.get()
    return returners[f"{settings.real_job_cache(__opts__)}.{function}"].func


@functools.cache
def _local_cache() -> tuple[str, str] | None:
    """Its directory and its hash type, if it is the real cache."""
    is_local = settings.real_job_cache(__opts__) == "local_cache"
    return (f"{__opts__['cachedir']}/jobs", __opts__["hash_type"]) if is_local else None


def _is_fresh(jid: str, name: str) -> bool:
    """Whether local_cache has just written that file of the job's."""
    if not (cache := _local_cache()):
        return False
    try:
        found = os.stat(f"{salt.utils.jid.jid_dir(jid, *cache)}/{name}")
    except OSError:
        return False
    return found.st_size > 0 and abs(time.time() - found.st_mtime) < _KNOWN_LOAD_SECONDS


def _has_load(jid: str) -> bool:
    """Remembered for a moment: a job's returns come together, and its load lists every minion."""
    now = time.monotonic()
    if now < _known_loads.get(jid, 0):
        return True
    if not (_is_fresh(jid, ".load.p") or _real("get_load")(jid)):
        return False
    if len(_known_loads) >= _MAX_KNOWN_LOADS:
        _known_loads.clear()
    _known_loads[jid] = now + _KNOWN_LOAD_SECONDS
    return True


def _optional(function: str) -> Any:
    """Salt calls these only if a cache has them."""
    try:
        return _real(function)
    except KeyError:
        return lambda *_, **__: None


def save_load(jid: str, load: dict[str, Any], minions: Iterable[str] | None = None) -> Any:
    """Record a job that is being published, then cache it."""
    if minions is None:
        # Salt calls this with every return too, which would overwrite the job.
        return None if _has_load(jid) else _real("save_load")(jid, load)
    # The master's own publish passes `minions`, after it has authorised the job. So, on later 3008
    # releases, does a return without a jid, in which a minion can have written any `cmd`.
    is_publish = load.get("cmd") == "publish" and "return" not in load
    recorder = _recorder() if is_publish else None
    mark = recorder.job_published(jid, load, minions) if recorder else None
    try:
        return _real("save_load")(jid, load, minions)
    finally:
        if mark:  # Salt makes the publish from this same load, once we return
            options = load["kwargs"] = dict(load.get("kwargs") or {})
            metadata = options.get("metadata")
            options["metadata"] = {
                **(metadata if isinstance(metadata, dict) else {}),
                settings.MARK: mark,
            }


def returner(load: dict[str, Any]) -> Any:
    """Cache a return, then record it, so that whoever is woken by it finds it in the cache."""
    load = _unmarked(load)
    recorder = None if _is_mirroring() else _recorder()
    is_cached: bool | None = False
    try:
        real = _real("returner")
        with complaints.of_module(real.__module__) as heard:
            answer = real(dict(load))
        # local_cache says False both to a repeat and to a result that it lost.
        is_cached = None if answer is False else heard.first is None
        return answer
    finally:
        if recorder:
            recorder.job_returned(load, is_cached)


def _unmarked(load: dict[str, Any]) -> dict[str, Any]:
    """Stock minions echo a job's metadata."""
    metadata = load.get("metadata")
    if not isinstance(metadata, dict) or settings.MARK not in metadata:
        return load
    rest = {key: value for key, value in metadata.items() if key != settings.MARK}
    return {**load, "metadata": rest} if rest else {k: load[k] for k in load if k != "metadata"}


def _is_mirroring() -> bool:
    """In a cluster, these processes cache a return that has landed on a peer, which records it."""
    name = multiprocessing.current_process().name
    return bool(__opts__.get("cluster_id")) and name.startswith(("EventMonitor", "EventPublisher"))


def prep_jid(nocache: bool = False, passed_jid: str | None = None) -> Any:
    # Salt calls this with every return. local_cache would write the same file again, whose age
    # tells it when to remove the job.
    if passed_jid and not nocache and _is_fresh(passed_jid, "jid"):
        return passed_jid
    return _real("prep_jid")(nocache=nocache, passed_jid=passed_jid)


def save_minions(jid: str, minions: Iterable[str], syndic_id: str | None = None) -> Any:
    return _real("save_minions")(jid, minions, syndic_id=syndic_id)


def get_load(jid: str) -> Any:
    return _real("get_load")(jid)


def get_jid(jid: str) -> Any:
    """A job that an identical one replaced has that one's results."""
    results, recorder = _real("get_jid")(jid), _recorder()
    successors = recorder.successors(str(jid)) if recorder else {}
    for other in set(successors.values()):
        found = _real("get_jid")(other)
        results = {m: found[m] for m in found if successors.get(m) == other} | results
    return results


def get_jids() -> Any:
    return _real("get_jids")()


def get_jids_filter(count: int, filter_find_job: bool = True) -> Any:
    return _real("get_jids_filter")(count, filter_find_job)


def get_fun(fun: str) -> Any:
    return _real("get_fun")(fun)


def get_minions() -> Any:
    return _real("get_minions")()


def clean_old_jobs() -> Any:
    return _optional("clean_old_jobs")()


def update_endtime(jid: str, time: str) -> Any:
    return _optional("update_endtime")(jid, time)


def get_endtime(jid: str) -> Any:
    return _optional("get_endtime")(jid)
