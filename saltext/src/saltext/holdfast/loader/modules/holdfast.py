"""Gives any state of an orchestration the values of an earlier wait's event, through a slot."""

from typing import Any

from salt.exceptions import CommandExecutionError

from saltext.holdfast import compat
from saltext.holdfast.errors import HoldfastError
from saltext.holdfast.orchestration import values

__opts__: dict[str, Any]


def __virtual__() -> bool | tuple[bool, str]:
    return __opts__.get("__role") == "master" or (False, "it is for orchestrations on a master")


def value(wait: str, path: str, minion: str | None = None) -> Any:
    """Give a value from the event that the ``holdfast.event_received`` state ``wait`` received.

    .. code-block:: yaml

        - contents: __slot__:salt:holdfast.value(app-up, data:version)
    """
    if __opts__.get("test"):
        return ""  # a test run has waited for nothing
    try:
        with compat.open_extension(__opts__) as ext:
            sender = None if minion is None else str(minion)
            return values.from_wait(ext, values.own_run(ext), str(wait), str(path), sender)
    except HoldfastError as error:
        raise CommandExecutionError(f"holdfast.value: {error}") from None
