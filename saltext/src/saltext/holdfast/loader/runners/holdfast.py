"""Look at the fleet; and look at, and steer, offline delivery, returners and orchestrations."""

import getpass
import time
from collections.abc import Callable
from typing import Any

from saltext.holdfast import cluster, compat, reports
from saltext.holdfast import metrics as prometheus
from saltext.holdfast.delivery import control
from saltext.holdfast.errors import HoldfastError
from saltext.holdfast.extension import Extension
from saltext.holdfast.fields import Fields
from saltext.holdfast.fleet import table, view
from saltext.holdfast.following import commands, console
from saltext.holdfast.orchestration import overview
from saltext.holdfast.store.deliveries import Filter

__opts__: dict[str, Any]
__context__: dict[str, Any]

# Salt's command line turns digits into a number.
Name = str | int | None


def _run(action: Callable[[Extension], Any]) -> Any:
    """An expected failure becomes a message and an exit status of 1."""
    try:
        with compat.open_extension(__opts__) as ext:
            answer = action(ext)
    except HoldfastError as error:
        answer = {"result": False, "comment": str(error), "retcode": 1}
    if isinstance(answer, dict) and answer.get("result") is False:
        __context__["retcode"] = 1
    return answer


def _text(name: Name) -> str | None:
    return None if name is None else str(name)


def _filter(jid: Name, minion: Name, user: Name) -> Filter:
    return Filter(_text(jid), _text(minion), _text(user))


@compat.refusing_slips
def status() -> Any:
    """Show problems, the backlog, each returner's lag, the journal and the processes.

    CLI Example: ``salt-run holdfast.status``
    """
    return _run(reports.status)


def _show(name: str, action: Callable[[Extension], dict[str, Any]]) -> Any:
    """As a table, if salt-run was started for this runner and with no ``--out``."""
    is_for_people = __opts__.get("fun") == f"holdfast.{name}" and not __opts__.get("output")
    return _run(lambda ext: table.ForPeople(action(ext)) if is_for_people else action(ext))


@compat.refusing_slips
def minions(
    tgt: Any = "*",
    tgt_type: str = "glob",
    state: Any = None,
    kind: Any = None,
    reason: Any = None,
    problem: Any = None,
    group_by: Any = None,
) -> Any:
    """Show which minions are up or down, since when and why. No minion is asked.

    ``state``, ``kind``, ``reason`` and ``problem`` each take one word or several. ``group_by`` is
    ``cause``, ``subnet``, ``master`` or ``version``.

    CLI Example: ``salt-run holdfast.minions 'web*' state=down group_by=subnet``
    """
    arguments = {"tgt": tgt, "tgt_type": tgt_type, "state": state, "kind": kind, "reason": reason}
    arguments |= {"problem": problem, "group_by": group_by}
    return _show("minions", lambda ext: view.minions(ext, arguments))


@compat.refusing_slips
def timeline(minion: str | int) -> Any:
    """Show when one minion was up or down, and its availability.

    CLI Example: ``salt-run holdfast.timeline web01``
    """
    return _show("timeline", lambda ext: view.timeline(ext, str(minion)))


@compat.refusing_slips
def metrics() -> Any:
    """Give the status in Prometheus's text format.

    CLI Example: ``salt-run holdfast.metrics``
    """
    return _run(lambda ext: prometheus.render(reports.status(ext), time.time()))


@compat.refusing_slips
def pending(jid: Name = None, minion: Name = None, user: Name = None, limit: int = 10000) -> Any:
    """List the jobs that wait for minions. With a jid, show the state of each of its minions.

    CLI Example: ``salt-run holdfast.pending minion=web01``
    """

    def action(ext: Extension) -> Any:
        most = int(Fields({"limit": limit}).number("limit", 0, 1, 1_000_000))
        return cluster.run(ext, "pending", _filter(jid, minion, user), most)

    return _run(action)


@compat.refusing_slips
def cancel(jid: Name = None, minion: Name = None, user: Name = None) -> Any:
    """Cancel the deliveries that match. A job that has started runs on.

    With both ``jid`` and ``minion``, the master also stops waiting for that job's result.

    CLI Example: ``salt-run holdfast.cancel user=alice``
    """
    which = _filter(jid, minion, user)
    return _run(lambda ext: cluster.run(ext, "cancel", which, "by the operator"))


@compat.refusing_slips
def redeliver(jid: Name = None, minion: Name = None, user: Name = None) -> Any:
    """Try the minions of the waiting deliveries that match now, from this master.

    CLI Example: ``salt-run holdfast.redeliver minion=web01``
    """
    return _run(lambda ext: cluster.run(ext, "redeliver", _filter(jid, minion, user)))


@compat.refusing_slips
def pause() -> Any:
    """Stop sending waiting jobs, on every master of the cluster or the database. Lifetimes run on.

    CLI Example: ``salt-run holdfast.pause``
    """
    return _run(lambda ext: cluster.run(ext, "pause", Filter(), True))


@compat.refusing_slips
def resume() -> Any:
    """End a pause.

    CLI Example: ``salt-run holdfast.resume``
    """
    return _run(lambda ext: cluster.run(ext, "pause", Filter(), False))


@compat.refusing_slips
def dismiss() -> Any:
    """Take dropped jobs and lost stores out of the status's problems, once they are dealt with.

    CLI Example: ``salt-run holdfast.dismiss``
    """
    return _run(control.dismiss)


@compat.refusing_slips
def returners() -> Any:
    """Show each master-side returner's queue, with the returns that are parked.

    CLI Example: ``salt-run holdfast.returners``
    """
    return _run(lambda ext: reports.returners(ext, with_parked=True))


@compat.refusing_slips
def returner_retry(name: str, jid: Name = None) -> Any:
    """Offer a returner its parked and failing returns again.

    CLI Example: ``salt-run holdfast.returner_retry audit``
    """
    return _run(lambda ext: control.retry_returns(ext, str(name), _text(jid)))


@compat.refusing_slips
def returner_purge(name: str, jid: Name = None, queued: bool = False) -> Any:
    """Drop a returner's parked returns, and with ``queued=True`` the rest of its queue.

    CLI Example: ``salt-run holdfast.returner_purge audit jid=20260102030405000006``
    """

    def action(ext: Extension) -> Any:
        queued_too = Fields({"queued": queued}).flag("queued")
        return control.purge_returns(ext, str(name), _text(jid), queued_too)

    return _run(action)


@compat.refusing_slips
def orchestrations(jid: Name = None) -> Any:
    """Show what running orchestrations wait for, and those that were cut off. Or show one, in full.

    CLI Example: ``salt-run holdfast.orchestrations``
    """
    return _run(lambda ext: overview.describe(ext, _text(jid)))


def _follow(name: str, command: Callable[[Extension, console.Console], Any]) -> Any:
    with console.opened(compat.plain(__opts__), f"holdfast.{name}") as shown:
        report = _run(lambda ext: command(ext, shown))
    __context__["retcode"] = report["retcode"]  # which an orchestration and the API go by
    compat.hang_up_on_bus(globals())
    return report


def wait(*args: Any, **kwargs: Any) -> Any:
    """Follow a job until every minion has an outcome, or for ``timeout`` seconds.

    The exit status is 0 only if all have succeeded.

    CLI Example: ``salt-run holdfast.wait 20260102030405000006 timeout=600``
    """
    return _follow("wait", lambda ext, shown: commands.wait(ext, shown, args, kwargs))


def run(*args: Any, **kwargs: Any) -> Any:
    """Publish a job, and follow it as ``holdfast.wait`` does. Leaving it does not stop the job.

    It takes ``tgt_type``, ``ttl``, ``deadline``, ``batch``, ``max_failures``, ``timeout``,
    ``returners``, ``repeat`` and ``kwarg``. All other arguments are the function's.

    CLI Example: ``salt-run holdfast.run 'web*' pkg.upgrade ttl=86400 batch=10 max_failures=2``
    """
    user = str(globals().get("__user__") or getpass.getuser())
    return _follow("run", lambda ext, shown: commands.run(ext, shown, args, kwargs, user))


def abort(*args: Any, **kwargs: Any) -> Any:
    """Stop an orchestration or a ``holdfast.run``, and cancel its jobs that still wait.

    CLI Example: ``salt-run holdfast.abort 20260102030405000006``
    """
    return _run(lambda ext: commands.abort(ext, args, kwargs))
