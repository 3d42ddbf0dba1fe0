"""States for ``state.orchestrate`` that start work without blocking, and wait without races.

Every wait takes ``timeout`` (seconds, 300). Those on minions take ``need`` (``all``, a count or a
percentage), and count only signed messages unless ``unsigned`` is true.
"""

from collections.abc import Callable
from typing import Any

from saltext.holdfast import compat
from saltext.holdfast.errors import HoldfastError
from saltext.holdfast.fields import Fields
from saltext.holdfast.orchestration import events, jobs, owner, rolling
from saltext.holdfast.orchestration.context import Context, Outcome

__opts__: dict[str, Any]
__low__: dict[str, Any]
__running__: dict[str, Any]


def __virtual__() -> bool | tuple[bool, str]:
    return __opts__.get("__role") == "master" or (False, "it is for orchestrations on a master")


def __init__(opts: dict[str, Any]) -> None:
    # If every step is parallel, nothing else of ours runs in the orchestration's own process.
    if opts.get("__role") == "master":
        owner.expect_end(opts.get("runner_returns", True), lambda: compat.open_extension(opts))


def _run(
    state: Callable[[Context, Fields], Outcome], name: str, keywords: dict[str, Any]
) -> dict[str, Any]:
    fields = Fields({"name": name, **compat.own_state_arguments(keywords)})
    try:
        with compat.open_extension(__opts__) as ext:
            test = fields.flag("test") or bool(__opts__.get("test"))
            outcome = state(Context(ext, __low__, __running__, test), fields)
    except HoldfastError as error:
        outcome = Outcome(False, str(error))
    return {"name": name, **vars(outcome)}


def job_started(name: str, **kwargs: Any) -> dict[str, Any]:
    """Publish the function ``name``, or the state files ``sls``, and go on at once.

    Takes ``tgt``, ``tgt_type``, ``arg``, ``kwarg``, ``pillar``, ``ttl``, ``returners``,
    ``pillar_from`` and ``env_from``.
    """
    return _run(jobs.job_started, name, kwargs)


def job_returned(name: str, **kwargs: Any) -> dict[str, Any]:
    """Wait for the job of the ``job_started`` state whose id is ``job``, and take its results."""
    return _run(jobs.job_returned, name, kwargs)


def event_received(name: str, **kwargs: Any) -> dict[str, Any]:
    """Wait for an event whose tag matches ``name``, fired since the orchestration began.

    Takes ``minions``, ``job``, ``after``, ``match``, ``result_from``, ``comment_from`` and
    ``changes_from``.
    """
    return _run(events.event_received, name, kwargs)


def minion_rebooted(name: str, **kwargs: Any) -> dict[str, Any]:
    """Wait until the minion ``name``, or ``minions``, or those of ``job``, have a new boot id."""
    return _run(events.minion_rebooted, name, kwargs)


def rolled_out(name: str, **kwargs: Any) -> dict[str, Any]:
    """Run work as ``job_started`` does, on ``batch`` machines at a time.

    A machine is up after ``up_reboot``, ``up_event`` and ``up_check``, as far as they are given. No
    more are started once more than ``max_failures`` have failed. ``timeout`` is for each machine.
    ``offline`` is ``wait``, ``last`` or ``skip``. ``resume`` leaves out the machines that are done.
    """
    return _run(rolling.rolled_out, name, kwargs)
