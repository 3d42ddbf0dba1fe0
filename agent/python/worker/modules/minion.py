"""List the keys of a master on this machine; stop or restart the holdfast daemon."""

# ruff: noqa: F821  (Salt's loader fills in the dunders)

from __future__ import annotations

from typing import Any

import salt.loader
import salt.utils.systemd
from holdfast_worker import compat, control, daemon_process
from salt.defaults import exitcodes
from salt.exceptions import CommandExecutionError

__opts__: dict[str, Any]
__salt__: Any

__func_alias__ = {"list_": "list"}

Report = dict[str, Any]

_STOP_SECONDS = 15


def list_() -> Any:
    """Show the accepted, denied, unaccepted and rejected keys, as ``salt-key -L`` does.

    CLI Example: ``salt master minion.list``
    """
    without_ours = {**compat.unwrap(__opts__), "module_dirs": []}
    return salt.loader.minion_mods(without_ours)["minion.list"]()


def kill(timeout: float = _STOP_SECONDS, **job: Any) -> Report:
    """Stop the daemon. As a job of its own, this returns first. Running jobs go on.

    timeout
        Seconds to wait for the daemon's end, when it is called from a state or a module.

    CLI Example: ``salt web01 minion.kill``
    """
    run_dir = __opts__["holdfast_run_dir"]
    pid = daemon_process.current_pid(run_dir)
    if pid is None:
        return {"killed": None, "retcode": exitcodes.EX_GENERIC, "comment": ["No daemon runs"]}
    if job.get("__pub_fun") in ("minion.kill", "minion.restart"):
        daemon_process.stop_after(run_dir, pid, str(job.get("__pub_jid")))
    elif not daemon_process.stop(run_dir, pid, float(timeout)):
        comment = ["Timed out waiting for minion to exit"]
        return {"killed": None, "retcode": exitcodes.EX_TEMPFAIL, "comment": comment}
    return {"killed": pid, "retcode": exitcodes.EX_OK}


def restart(
    systemd: bool = True,
    win_service: bool = True,
    schedule_retry: bool = False,
    retry_delay: int = 180,
    **job: Any,
) -> Report:
    """Restart the daemon, by the first of these that applies.

    1. ``minion_restart_command`` is set: stop the daemon, and run that.
    2. It is a systemd service, and ``systemd`` is not False: restart that unit. With
       ``schedule_retry``, also start it ``retry_delay`` seconds later if it is down then.
    3. It was started with ``-d``: stop it, and run its command line again.
    4. Stop it, for its supervisor to start again.

    CLI Example: ``salt web01 minion.restart``
    """
    del win_service
    report = {"killed": None, "restart": {}, "service_restart": {}, "retcode": exitcodes.EX_OK}
    run_dir = __opts__["holdfast_run_dir"]
    try:
        launch = daemon_process.Launch(run_dir)
    except control.ControlError as error:
        raise CommandExecutionError(str(error)) from error
    launch.prepare_successor()
    if command := __salt__["config.get"]("minion_restart_command"):
        return report | _replace("Using configuration minion_restart_command:", command, None)
    under_systemd = systemd and salt.utils.systemd.booted()
    if under_systemd and (unit := daemon_process.systemd_unit(run_dir)):
        return report | _restart_unit(unit, retry_delay if schedule_retry else None)
    if launch.background:
        return report | _replace("Restart using process argv:", launch.command, launch.directory)
    if under_systemd:
        raise CommandExecutionError(
            "holdfast is not a systemd service here, so nothing may start it again. "
            "To stop it all the same, pass systemd=False"
        )
    stopped = kill(**job)
    comment = ["Not running in daemon mode - will not restart process after killing"]
    return report | stopped | {"comment": comment + stopped.get("comment", [])}


def _replace(heading: str, command: Any, directory: str | None) -> Report:
    report = kill()
    words = command if isinstance(command, list) else [command]
    comment = [heading, *(f"    {word}" for word in words), *report.get("comment", [])]
    if report["retcode"]:
        return report | {"comment": [*comment, "Kill failed - not restarting"]}
    ran = __salt__["cmd.run_all"](command, cwd=directory, reset_system_locale=False)
    return report | {
        "restart": {"stdout": ran["stdout"], "stderr": ran["stderr"]},
        "retcode": ran["retcode"],
        "comment": [*comment, "Restart failed"] if ran["retcode"] else comment,
    }


def _restart_unit(unit: str, retry_delay: int | None) -> Report:
    outcome: Report = {}
    comment = [f"Using systemctl to restart {unit}"]
    try:
        if retry_delay is not None:
            later = ["systemd-run", f"--on-active={retry_delay}", "systemctl", "start", unit]
            ran = __salt__["cmd.run_all"](later)
            if ran["retcode"]:
                raise CommandExecutionError(ran["stderr"])
            outcome["schedule_retry"] = {"detail": ran["stderr"], "delay": retry_delay}
            comment.append(f"Scheduled retry for minion restart in {retry_delay} seconds")
        outcome["result"] = __salt__["service.restart"](unit, no_block=True)
    except CommandExecutionError as error:
        return {
            "service_restart": outcome | {"result": False, "stderr": str(error)},
            "retcode": exitcodes.EX_SOFTWARE,
            "comment": [*comment, "Service restart failed"],
        }
    return {"service_restart": outcome, "comment": [*comment, "Service restart successful"]}
