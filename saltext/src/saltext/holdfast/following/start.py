"""Reads the arguments of `holdfast.run`, and publishes its job."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .. import wakeup
from ..delivery import control, selection
from ..errors import InputError
from ..extension import Extension
from ..fields import Fields, Share
from ..orchestration import jobs
from .batches import Plan

USAGE = "holdfast.run TARGET FUNCTION [ARGUMENT ...]"
_OPTIONS = (
    *("tgt_type", "ttl", "deadline", "batch", "max_failures"),
    *("timeout", "returners", "repeat", "kwarg"),
)
# With a slip in one of these, the job would go to every machine at once, or to the wrong ones.
_GUARDED = ("batch", "max_failures", "tgt_type")
_LIKENESS = 0.8


@dataclass(frozen=True)
class Request:
    target: jobs.Target
    work: jobs.Work
    batch: Share | None
    max_failures: Share


def split(arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Fields:
    """Keywords that are not ours are the function's, as with `salt`."""
    if len(arguments) < 2:
        raise InputError(f"give a target and a function: {USAGE}")
    theirs = {key: value for key, value in keywords.items() if key not in _OPTIONS}
    for key in theirs:
        meant = "batch" if key == "batch_size" else key  # as `salt` also spells it
        close = difflib.get_close_matches(meant, _GUARDED, 1, _LIKENESS)
        if close:
            raise InputError(
                f"'{key}' is not known; did you mean '{close[0]}'?"
                f" If it is for the function, write kwarg='{{{key}: ...}}'"
            )
    ours = {key: keywords[key] for key in _OPTIONS if key in keywords}
    kwarg = Fields(ours).mapping("kwarg") | theirs
    tgt, fun, *arg = arguments
    return Fields(ours | {"tgt": tgt, "function": fun, "arg": arg, "kwarg": kwarg})


def read_request(ext: Extension, fields: Fields) -> Request:
    fun = fields.text("function")
    if not jobs.FUNCTION.fullmatch(fun):
        raise fields.error("function", f"must be one such as cmd.run: {USAGE}")
    options = jobs.read_options(ext, fields, fun) | (
        {"repeat": True} if fields.flag("repeat") else {}
    )
    if fields.has("max_failures") and not fields.has("batch"):
        raise fields.error("max_failures", "needs 'batch'")
    return Request(
        jobs.read_target(ext, fields),
        jobs.Work(fun, fields.items("arg"), fields.mapping("kwarg"), options),
        fields.share("batch", 1, 1) if fields.has("batch") else None,
        fields.share("max_failures", 0, 0),
    )


def lifetime(ext: Extension, load: dict[str, Any], options: selection.JobOptions) -> float:
    """A batched job that waits for no absent minion still waits for its turns, however late."""
    ttl = selection.lifetime(load, options, ext.settings)
    return ttl if ttl or options.batch is None else ext.settings.delivery.max_ttl


def publish(ext: Extension, request: Request, jid: str, user: str) -> dict[str, Any]:
    """Returns the job as the job cache would give it, with the minions that it lacks data of."""
    work, target, options = request.work, request.target, dict(request.work.options)
    job: dict[str, Any] = {"jid": jid, "fun": work.fun, "arg": work.arg, "kwarg": work.kwarg}
    job |= {"tgt": target.tgt, "tgt_type": target.tgt_type, "metadata": {"holdfast": options}}
    unjudged = ext.master.unjudged(target.tgt, target.tgt_type)
    if request.batch is None:
        minions = ext.master.publish(job)[1]
        return job | {"Minions": minions, "Unjudged": sorted(set(unjudged) - set(minions))}
    minions = sorted(set(ext.master.resolve(target.tgt, target.tgt_type)) - set(unjudged))
    if not minions and not unjudged:
        raise InputError("no minion matches the target")
    ttl = selection.lifetime(job, selection.options_of(job["metadata"]), ext.settings)
    size = max(request.batch.at_most(len(minions)), 1)
    plan = Plan(size, request.max_failures.at_most(len(minions)), ttl > 0, ext.id)
    options["batch"] = plan.as_metadata()
    load = ext.master.authorise(job, user)
    ttl = lifetime(ext, load, selection.options_of(load["metadata"]))
    ext.master.restore_in_cache(load, minions)
    control.hold(ext, load, minions, ttl, unjudged)
    ext.master.fire(f"salt/job/{jid}/new", {**load, "minions": minions, "missing": []})
    ext.wakeups.wake(wakeup.BATCHES)
    return job | {"Minions": minions, "Unjudged": unjudged}
