"""What the server does about the events on the local bus that the daemon passes on."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from holdfast_worker.memory import plain

if TYPE_CHECKING:
    from holdfast_worker.server import Server

Data = dict[str, Any]


def _refresh_modules(server: Server, _tag: str, data: Data) -> None:
    force = data.get("force_refresh", False)
    server.minion.load_modules(grains=True, force=force, notify=data.get("notify", False))


def _refresh_pillar(server: Server, _tag: str, data: Data) -> None:
    server.minion.load_modules(grains=True, force=data.get("force_refresh", False))
    server.want_pillar(clean_cache=data.get("clean_cache", False))


def _refresh_grains(server: Server, _tag: str, data: Data) -> None:
    def lasting_grains() -> Any:
        return {**plain(server.minion.opts["grains"]), "pid": None}

    before = lasting_grains()
    server.minion.load_modules(grains=True, force=True)
    if data.get("force_refresh") or lasting_grains() != before:
        server.want_pillar(clean_cache=False)


def _reload(server: Server, _tag: str, _data: Data) -> None:
    server.minion.load_modules()


# By the start of the tag. The daemon's table of which events to pass on is in event_routes.cpp.
HANDLERS: dict[str, Callable[[Server, str, Data], object]] = {
    "module_refresh": _refresh_modules,
    "pillar_refresh": _refresh_pillar,
    "grains_refresh": _refresh_grains,
    "beacons_refresh": _reload,
    "matchers_refresh": _reload,
    "resource_refresh": lambda server, _tag, _data: server.minion.resources.register(),
    "environ_setenv": lambda server, tag, data: server.minion.environ_setenv(tag, data),
    "manage_beacons": lambda server, tag, data: server.minion.manage_beacons(tag, data),
    "manage_schedule": lambda server, tag, data: server.timetable.manage(tag, data),
}


def handle(server: Server, tag: str, data: Data) -> None:
    for prefix, handler in HANDLERS.items():
        if tag.startswith(prefix):
            handler(server, tag, data)
            return
