"""Shows the outcome of ``holdfast.wait`` and ``holdfast.run``, with failures first."""

from typing import Any

import salt.utils.color
import salt.utils.yaml

from saltext.holdfast.following import summary

__opts__: dict[str, Any]


def output(data: Any, **_: Any) -> str:
    """Any other data comes out as YAML."""
    colours = salt.utils.color.get_colors(__opts__.get("color"), __opts__.get("color_theme"))
    if not isinstance(data, dict) or data.get("outputter") != "holdfast":
        return str(salt.utils.yaml.safe_dump(data, default_flow_style=False))
    return summary.render(data, lambda name, text: f"{colours[name]}{text}{colours['ENDC']}")
