"""Salt Resources: things that this minion manages, and that masters target by ids of their own."""

from __future__ import annotations

import asyncio
import logging
import pathlib
from typing import TYPE_CHECKING, Any

from holdfast_worker import compat

if TYPE_CHECKING:
    from holdfast_worker.minion import WorkerMinion

log = logging.getLogger(__name__)

Load = dict[str, Any]


class Resources:
    def __init__(self, minion: WorkerMinion) -> None:
        self._minion = minion
        # Exists once the minion has had resources. Others spare their masters the registration.
        self._mark = pathlib.Path(minion.start.state_dir, "has-had-resources")
        # These hold for as long as the minion keeps its loader, which every refresh replaces.
        self._functions: Any = None
        self._exist = False
        self._may_be_registered = False

    def exist(self) -> bool:
        self._prepare()
        return self._exist

    def _prepare(self) -> bool:
        """Load the resources' code, if any master may know of a resource here. Returns if so."""
        minion = self._minion
        if self._functions is minion.functions:
            return self._may_be_registered
        self._exist = compat.has_resource_types(minion.opts)
        has_had = self._mark.exists() and compat.can_manage_resources()
        self._may_be_registered = self._exist or has_had
        if self._exist and not has_had:
            try:
                self._mark.touch()
            except OSError as error:
                log.warning("Masters may keep resources that are removed later: %s", error)
        if self._may_be_registered:
            minion.gen_modules()
        self._functions = minion.functions
        return self._may_be_registered

    def register(self) -> None:
        """Discover the resources anew and tell the master, also if none is left."""
        self._functions = None
        if self._prepare():
            asyncio.run(self._minion._register_resources_with_master())

    def is_targeted(self, load: Load) -> bool:
        """Whether a publish is for the minion or for any of its resources."""
        self._prepare()
        return bool(self._minion._target_load(load))

    def split(self, load: Load) -> tuple[Load | None, list[Load]]:
        """The job for the minion itself, if any, and one for each resource that runs apart."""
        if not self._prepare():
            # For the keys that Salt adds, which functions see. The daemon has decided the match.
            self._minion._target_load(load)
            if "minion_is_target" in load:
                load["minion_is_target"] = True
            return load, []
        # Matched again in earnest: what was meant for a resource must never run on the minion.
        loads = self._minion.jobs_for(load)
        if not loads:
            raise LookupError("its target no longer matches this minion or any of its resources")
        own = next((each for each in loads if "resource_target" not in each), None)
        return own, [each for each in loads if each is not own]
