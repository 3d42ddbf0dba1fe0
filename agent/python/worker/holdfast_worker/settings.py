"""Salt's options, logging and directories, as salt-minion would set them up."""

from __future__ import annotations

import contextlib
import copy
import functools
import logging
import os
import sys
from collections.abc import Callable
from typing import Any

import salt.config
import salt.utils.network
from salt.exceptions import LoggingRuntimeError

from holdfast_worker import compat
from holdfast_worker.log_file import PlainFileHandler
from holdfast_worker.protocol import Master, Start

log = logging.getLogger(__name__)

_OWN_MODULES = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "modules")
_OWN_STATES = os.path.join(os.path.dirname(_OWN_MODULES), "states")


# Salt's minion logs each job's whole load and result under these, whatever secrets they hold.
_JOB_CONTENT_MESSAGES = ("Command details", "minion return:", "Job %s execution finished")


def _is_free_of_job_content(record: logging.LogRecord) -> bool:
    return not str(record.msg).startswith(_JOB_CONTENT_MESSAGES)


def _config_file(start: Start) -> str:
    return str(start.options.get("conf_file") or os.path.join(start.config_dir, "minion"))


def _host_of(name: str) -> str:
    """Modules expect the master's name without the port that may be configured with it."""
    try:
        return str(salt.utils.network.parse_host_port(name)[0])
    except ValueError:
        return name


def guard_rereading(start: Start) -> None:
    """Salt reads its files again, for the grains in them and in some jobs. It gets the options in
    force for files that the daemon has set aside or that Salt cannot read, and holdfast.toml's
    grains still win.
    """
    load_config, include_config = salt.config.load_config, salt.config.include_config

    def is_ours(path: Any) -> bool:
        return bool(path) and os.path.abspath(path) == _config_file(start)

    def read_or_keep(read_files: Callable[[], Any]) -> Any:
        if not start.ignore_files:
            with contextlib.suppress(Exception, SystemExit):
                return read_files()
        return copy.deepcopy(start.options)

    def load(path: str, *args: Any, **kwargs: Any) -> Any:
        read_file = functools.partial(load_config, path, *args, **kwargs)
        return read_or_keep(read_file) if is_ours(path) else read_file()

    def include(patterns: Any, orig_path: str, *args: Any, **kwargs: Any) -> Any:
        if not is_ours(orig_path):
            return include_config(patterns, orig_path, *args, **kwargs)
        # Left to itself, Salt would skip a broken file and lose what was in it.
        included = read_or_keep(
            lambda: include_config(patterns, orig_path, verbose=False, exit_on_config_errors=True)
        )
        if start.own_grains:
            included["grains"] = copy.deepcopy(start.options.get("grains") or {})
        return included

    salt.config.load_config, salt.config.include_config = load, include


def _is_usable(key: str, value: Any) -> bool:
    """The daemon has warned that it does not act on these, so no value of them may end a job."""
    if key == "discovery":
        return value is False
    if key in ("log_fmt_console", "log_fmt_logfile") and isinstance(value, str):
        try:
            logging.Formatter(value)
        except ValueError:
            return False
    if key == "log_granular_levels":
        return isinstance(value, dict)
    if key.startswith(("log_fmt_", "log_datefmt", "return_retry_")):
        return isinstance(value, type(salt.config.DEFAULT_MINION_OPTS.get(key, value)))
    return True


def _usable_options(start: Start) -> dict[str, Any]:
    given = copy.deepcopy(start.options)
    options = {key: value for key, value in given.items() if _is_usable(key, value)}
    # To Salt, whatever is not the name of another kind of run asks for a highstate.
    if options.get("startup_states") and not isinstance(options["startup_states"], str):
        options["startup_states"] = "highstate"
    return options


def read(start: Start) -> Any:
    """Salt's defaults, overridden by the configuration as the daemon read it."""
    opts = salt.config.apply_minion_config(
        _usable_options(start), salt.config.DEFAULT_MINION_OPTS, minion_id=start.minion_id
    )
    salt.config.apply_sdb(opts)
    opts["id"] = start.minion_id
    # Until the daemon has detected one. Salt loads its publish module only for a real transport.
    if str(opts["transport"]).lower() == "detect":
        opts["transport"] = "tcp" if opts.get("ssl") else "zeromq"
    opts["conf_file"] = _config_file(start)
    opts["config_dir"] = start.config_dir
    opts["__cli"] = "salt-minion"
    # A job that was a thread would die with the server.
    opts["multiprocessing"] = True
    opts["run_schedule_jobs_in_background"] = True
    opts["module_dirs"] = [*opts["module_dirs"], _OWN_MODULES]
    opts["states_dirs"] = [*opts["states_dirs"], _OWN_STATES]
    opts["holdfast_run_dir"] = os.path.dirname(start.request_socket)
    opts["schedule"] = dict(opts.get("schedule") or {})
    # The daemon has placed these already, and root_dir does not apply to those of a command line.
    opts.update(
        {key: start.options[key] for key in ("log_file", "pidfile") if key in start.options}
    )
    if start.log_level:
        opts["log_level_logfile"] = opts["log_level_logfile"] or opts["log_level"]
        opts["log_level"] = start.log_level
    if start.masters:
        opts["master"] = _host_of(start.group)
        # Until a master connects. Some modules do nothing without it; the daemon picks the address.
        opts["master_uri"] = Master(start.group, opts["master"], opts["master_port"]).uri
    if len(start.masters) > 1:
        opts["master_list"] = start.masters
    return opts


def _level_number(name: str) -> int:
    number = logging.getLevelName(name.upper())
    return number if isinstance(number, int) else logging.WARNING


def _log_to_file(opts: Any) -> None:
    opts["configure_file_logger"] = False
    level = opts["log_level_logfile"] or opts["log_level"]
    if level == "quiet":
        return
    handler = PlainFileHandler(opts["log_file"])
    handler.setLevel(logging.NOTSET if level == "all" else _level_number(level))
    handler.setFormatter(logging.Formatter(opts["log_fmt_logfile"], opts["log_datefmt_logfile"]))
    logging.root.addHandler(handler)


def activate(opts: Any) -> None:
    """Do to this process what reading the options and starting salt-minion would have done."""
    for directory in opts["utils_dirs"]:
        if directory not in sys.path:
            salt.config.insert_system_path(opts, [directory])
    compat.apply_process_options(opts)
    for key in ("cachedir", "sock_dir", "extension_modules"):
        os.makedirs(opts[key], mode=0o755, exist_ok=True)
    logging.getLogger("salt.minion").addFilter(_is_free_of_job_content)
    if "://" not in opts["log_file"]:
        _log_to_file(opts)
    try:
        compat.set_up_logging(opts)
    except (LoggingRuntimeError, OSError) as error:
        opts["configure_file_logger"] = False
        compat.set_up_logging(opts)
        log.warning("Not logging to %s: %s", opts["log_file"], error)


def set_master(opts: Any, master: Master) -> None:
    opts["master"] = _host_of(master.name)
    opts["master_ip"] = master.ip
    opts["master_port"] = master.port
    opts["master_uri"] = master.uri
    opts["transport"] = master.transport or opts["transport"]
    if "master_list" in opts:
        # Modules send to each entry, and only this one is connected.
        opts["master_uri_list"] = [master.uri]
