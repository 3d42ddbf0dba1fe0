"""Shows the fleet, and the outcome of ``holdfast.wait`` and ``holdfast.run``: trouble first."""

import time
from typing import Any

import salt.utils.color
import salt.utils.yaml

from saltext.holdfast.fleet import table
from saltext.holdfast.following import summary

__opts__: dict[str, Any]


def output(data: Any, **_: Any) -> str:
    """Any other data comes out as YAML."""
    colours = salt.utils.color.get_colors(__opts__.get("color"), __opts__.get("color_theme"))

    def paint(name: str, text: str) -> str:
        return f"{colours[name]}{text}{colours['ENDC']}"

    if isinstance(data, dict):
        if (text := table.render(data, paint, time.time())) is not None:
            return text
        if data.get("outputter") == "holdfast":
            return summary.render(data, paint)
    return str(salt.utils.yaml.safe_dump(data, default_flow_style=False))
