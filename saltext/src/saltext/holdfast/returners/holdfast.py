"""A job cache that notes jobs and returns for holdfast, and leaves the caching to the real one.

.. code-block:: yaml

    master_job_cache: holdfast
    holdfast:
      job_cache: local_cache
"""

import functools
import logging
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import salt.loader.context

from saltext.holdfast import settings

if TYPE_CHECKING:
    from saltext.holdfast.recorder import Recorder

log = logging.getLogger(__name__)

__opts__: dict[str, Any]


@functools.cache
def _recorder() -> "Recorder | None":
    # Imported late: if this file failed to load, say for a missing library, nothing could publish.
    try:
        from saltext.holdfast import compat, recorder

        opts = dict(compat.plain(__opts__))
        return recorder.Recorder(opts, compat.SaltMaster(opts))
    except Exception:
        log.exception("holdfast cannot load, so jobs are cached but not recorded")
        return None


def _real(function: str) -> Any:
    returners = salt.loader.context.loader_ctxvar.get()
    return returners[f"{settings.real_job_cache(__opts__)}.{function}"]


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
        return None if _real("get_load")(jid) else _real("save_load")(jid, load)
    # Only the master's own publish passes `minions`, after it has authorised the job.
    if load.get("cmd") == "publish" and (recorder := _recorder()):
        recorder.job_published(jid, load, minions)
    return _real("save_load")(jid, load, minions)


def returner(load: dict[str, Any]) -> Any:
    """Cache a return, then record it, so that whoever is woken by it finds it in the cache."""
    try:
        return _real("returner")(dict(load))
    finally:
        if recorder := _recorder():
            recorder.job_returned(load)


def prep_jid(nocache: bool = False, passed_jid: str | None = None) -> Any:
    return _real("prep_jid")(nocache=nocache, passed_jid=passed_jid)


def save_minions(jid: str, minions: Iterable[str], syndic_id: str | None = None) -> Any:
    return _real("save_minions")(jid, minions, syndic_id=syndic_id)


def get_load(jid: str) -> Any:
    return _real("get_load")(jid)


def get_jid(jid: str) -> Any:
    return _real("get_jid")(jid)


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
