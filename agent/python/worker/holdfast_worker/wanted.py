"""Which engines and beacons the configuration and pillar ask for.

The daemon restarts one when its fingerprint changes, so that must not depend on the order of keys.
"""

from __future__ import annotations

import hashlib
from typing import Any

from holdfast_worker.protocol import Definition

# These change without meaning anything to a beacon, or are its own definition.
_PASSING_GRAINS = ("pid", "master")
_UNRELATED_PILLAR = ("beacons", "engines", "schedule")


def _in_order(value: Any) -> Any:
    if isinstance(value, dict):
        return sorted((repr(key), _in_order(item)) for key, item in value.items())
    if isinstance(value, (list, tuple)):
        return repr([_in_order(item) for item in value])
    return repr(sorted(map(repr, value)) if isinstance(value, (set, frozenset)) else value)


def fingerprint(value: Any) -> str:
    return hashlib.sha256(repr(_in_order(value)).encode()).hexdigest()


def engines(configured: Any, source: str) -> dict[str, Definition]:
    """From any of the shapes that Salt accepts."""
    options: dict[str, Any] = {}
    for entry in configured if isinstance(configured, list) else [configured]:
        if isinstance(entry, dict):
            options.update({str(name): given or {} for name, given in entry.items()})
        elif isinstance(entry, str):
            options[entry] = {}
    return {name: Definition(source, given, fingerprint(given)) for name, given in options.items()}


def pillar_engines(pillar: dict[str, Any]) -> dict[str, Definition] | None:
    """A pillar that failed to render gives None, on which the daemon keeps the last good set."""
    return None if pillar.get("_errors") else engines(pillar.get("engines"), "pillar")


def settings_of(beacon: Any) -> dict[str, Any]:
    """A beacon is configured by a list of small maps."""
    entries = beacon if isinstance(beacon, list) else [beacon]
    return {key: value for each in entries if isinstance(each, dict) for key, value in each.items()}


def _without_enabled(beacon: Any) -> Any:
    """Salt takes the key out only after the beacon's first run has seen it."""
    if not isinstance(beacon, list):
        return beacon
    return [each for each in beacon if not (isinstance(each, dict) and list(each) == ["enabled"])]


def _as_map(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def beacons(
    configured: Any, grains: dict[str, Any], pillar: dict[str, Any]
) -> dict[str, Definition]:
    """Those that are enabled. As in Salt, each starts afresh when grains or pillar change.

    Salt lists those of the config beside pillar's, but runs them only if pillar has none.
    """
    in_pillar = {
        **_as_map(_as_map(pillar.get("master")).get("beacons")),
        **_as_map(pillar.get("beacons")),
    }
    merged = {**_as_map(configured), **in_pillar}
    if not merged or not all(
        each.get("enabled", True) for each in (_as_map(configured), in_pillar)
    ):
        return {}
    surroundings = fingerprint(
        [
            {key: value for key, value in grains.items() if key not in _PASSING_GRAINS},
            {key: value for key, value in pillar.items() if key not in _UNRELATED_PILLAR},
        ]
    )
    return {
        str(name): Definition(
            source="pillar" if name in in_pillar else "config",
            options=_without_enabled(beacon),
            fingerprint=fingerprint([_without_enabled(beacon), surroundings]),
        )
        for name, beacon in merged.items()
        if name != "enabled" and settings_of(beacon).get("enabled", True)
    }
