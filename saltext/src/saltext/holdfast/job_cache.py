"""The real job cache, as the extension's own processes use it."""

import os
import shutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import salt.payload
import salt.utils.jid

from . import faults
from .errors import HoldfastError
from .returners import complaints
from .settings import GRANT, real_job_cache


class JobCache:
    """local_cache's files are read directly: its `get_jid` reads every minion's result, and never
    returns if a power cut has left one empty."""

    def __init__(self, opts: Mapping[str, Any], lookup: Callable[[str], Any]) -> None:
        self._opts = opts
        self._lookup = lookup
        self._is_local = real_job_cache(opts) == "local_cache"

    def restore_load(self, load: Mapping[str, Any], minions: list[str]) -> None:
        jid = load["jid"]
        if self._is_local:
            is_there = _read(self._directory(jid) / ".load.p") is not None
        else:
            is_there = bool(self._lookup("get_load")(jid))
        if not is_there:
            self._lookup("prep_jid")(passed_jid=jid)
            job = {key: value for key, value in load.items() if key != GRANT}
            self._lookup("save_load")(jid, job, minions)

    def results(self, jid: str, minions: Iterable[str]) -> dict[str, dict[str, Any]]:
        """A cache that cannot be read has none."""
        if self._is_local:
            directory = self._directory(jid)
            found = {m: _read(directory / m / "return.p") for m in minions if _is_file_name(m)}
        else:
            try:
                every = self._lookup("get_jid")(jid)
                found = {minion: every.get(minion) for minion in minions}
            except Exception:
                return {}
        return {minion: result for minion, result in found.items() if isinstance(result, dict)}

    def give(self, load: Mapping[str, Any]) -> None:
        """Raises HoldfastError unless the cache has the result afterwards."""
        jid, minion = str(load["jid"]), str(load["id"])
        if self.results(jid, [minion]):
            return
        try:
            self.restore_load(load, [minion])
            if self._is_local and _is_file_name(minion):
                # What a failed write left behind would make it refuse this as a repeat.
                shutil.rmtree(self._directory(jid) / minion, ignore_errors=True)
            returner = self._lookup("returner")
            with complaints.of_module(returner.func.__module__) as heard:
                returner(dict(load))
        except Exception as error:
            raise HoldfastError(faults.describe(error)) from None
        if heard.first:
            raise HoldfastError(heard.first)

    def _directory(self, jid: str) -> Path:
        jobs = os.path.join(self._opts["cachedir"], "jobs")
        return Path(salt.utils.jid.jid_dir(jid, jobs, self._opts["hash_type"]))


def _is_file_name(minion: str) -> bool:
    return bool(minion) and "/" not in minion and "\0" not in minion and minion[0] != "."


def _read(path: Path) -> Any:
    try:
        content = path.read_bytes()
        return salt.payload.loads(content) if content else None
    except Exception:  # whatever a damaged file causes
        return None
