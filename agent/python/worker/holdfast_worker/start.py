"""The daemon's first message to every Python process."""

from __future__ import annotations

import dataclasses
from typing import Any

from holdfast_worker.framing import LINK_PROTOCOL_VERSION


@dataclasses.dataclass(frozen=True)
class Master:
    """The master that a group is connected to, or was last."""

    name: str
    ip: str
    port: int
    transport: str = ""

    @property
    def uri(self) -> str:
        host = f"[{self.ip}]" if ":" in self.ip else self.ip
        return f"tcp://{host}:{self.port}"


@dataclasses.dataclass(frozen=True)
class Start:
    config_dir: str
    minion_id: str
    options: dict[str, Any]  # those of Salt's options that the configuration sets
    own_grains: bool  # the grains among them are from holdfast.toml
    log_level: str  # empty: as Salt's configuration says
    state_dir: str
    results_dir: str
    request_socket: str
    idle_seconds: float
    native_functions: list[str]  # those that the daemon can answer itself
    group_name: str  # as the daemon knows it
    masters: list[str]  # of this group, as configured
    first_group: bool  # schedules, beacons and engines belong to the first group
    master: Master | None
    pillar: dict[str, Any]  # the one in force, or until there is one its last known guards
    has_pillar: bool  # a server has fetched one since the daemon started
    snapshot: bytes | None
    timetable: bytes | None
    reload: bool  # the configuration has changed since the snapshot was made

    @classmethod
    def parse(cls, message: dict[str, Any]) -> Start:
        if message.get("version") != LINK_PROTOCOL_VERSION:
            raise RuntimeError(
                f"the daemon speaks version {message.get('version')} of the worker's protocol and "
                f"the installed worker version {LINK_PROTOCOL_VERSION}: restart holdfast"
            )
        values = {field.name: message[field.name] for field in dataclasses.fields(cls)}
        values["master"] = Master(**message["master"]) if message["master"] else None
        return cls(**values)

    @property
    def group(self) -> str:
        """A name for the group that a failover does not change."""
        return self.masters[0] if self.masters else ""
