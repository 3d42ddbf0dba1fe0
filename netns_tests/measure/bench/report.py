"""Rows as a table, as JSON and as a chart."""

import html
import math
from collections.abc import Mapping, Sequence
from typing import Any

from .row import Row

Results = Mapping[str, Sequence[Row]]

_VERDICTS = {True: "met", False: "MISSED", None: ""}
_AIM_VERDICTS = {True: "reached", False: "not reached", None: ""}


def table(rows: Sequence[Row]) -> str:
    """Markdown, aligned so that it reads well in a terminal too."""
    peers = list(dict.fromkeys(name for row in rows for name in row.peers))
    lines = [["", "holdfast", *peers, "ratio", "must", "", "aim", ""]]
    for row in rows:
        figures = [_spread(row, row.peers.get(name, [])) for name in peers]
        ratio = "" if row.ratio in (None, 0, math.inf) else _fraction(row.ratio or 0)
        must = [_target(row.max_ratio, row.limit, row.unit), _VERDICTS[row.met]]
        aim = [_target(row.aim_ratio, row.aim_limit, row.unit), _AIM_VERDICTS[row.aim_met]]
        lines.append([row.name, _spread(row, row.ours), *figures, ratio, *must, *aim])
    if all(row.aim_met is None for row in rows):
        lines = [line[:-2] for line in lines]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    text = ["| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines]
    notes = [f"- {row.name}: {row.note}" for row in rows if row.note]
    return "\n".join([*text, *([""] if notes else []), *notes])


def as_json(results: Results, machine: Mapping[str, Any]) -> dict[str, Any]:
    """What never finished is null."""

    def finite(value: float | None) -> float | None:
        return value if value is not None and math.isfinite(value) else None

    rows = [
        {
            "section": section,
            "name": row.name,
            "unit": row.unit,
            "holdfast": list(map(finite, row.ours)),
            "peers": {name: list(map(finite, samples)) for name, samples in row.peers.items()},
            "ratio": finite(row.ratio),
            "max_ratio": row.max_ratio,
            "limit": row.limit,
            "met": row.met,
            "aim_ratio": row.aim_ratio,
            "aim_limit": row.aim_limit,
            "aim_met": row.aim_met,
            "note": row.note,
        }
        for section, section_rows in results.items()
        for row in section_rows
    ]
    return {"version": 1, "machine": dict(machine), "rows": rows}


def chart(results: Results) -> str:
    """A group of bars for each row that asks for one, each group on a linear scale of its own."""
    left, longest, width = 250, 330, 760
    shapes = []
    y = 16
    for row in (row for rows in results.values() for row in rows if row.chart):
        values = {name: row.typical(s) for name, s in {"holdfast": row.ours, **row.peers}.items()}
        finite = [value for value in values.values() if math.isfinite(value)]
        scale = (max(finite, default=0) or 1) * (1 if len(finite) == len(values) else 1.5)
        name = html.escape(row.name)
        shapes.append(f'<text x="{left - 12}" y="{y + 12}" text-anchor="end">{name}</text>')
        for index, (who, value) in enumerate(values.items()):
            length = max(1.5, longest * min(value / scale, 1))
            colour = "#b4bcc4" if index else "#0b7a75"
            label = html.escape(f"{_quantity(value, row.unit)}, {who}")
            shapes.append(
                f'<rect x="{left}" y="{y}" width="{length:.1f}" height="14" fill="{colour}"/>'
                f'<text x="{left + length + 6:.1f}" y="{y + 11}" font-size="12">{label}</text>'
            )
            y += 17
        y += 14
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {y}" width="{width}"'
            ' font-family="sans-serif" font-size="13" fill="#1f2328">',
            "<title>holdfast beside salt-minion. Shorter is better.</title>",
            f'<rect width="{width}" height="{y}" fill="white"/>',
            *shapes,
            "</svg>\n",
        ]
    )


def _number(value: float) -> str:
    if math.isinf(value):
        return "never"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _quantity(value: float, unit: str) -> str:
    return "never" if math.isinf(value) else f"{_number(value)} {unit}".strip()


def _spread(row: Row, samples: Sequence[float]) -> str:
    if not samples:
        return ""
    text = _quantity(row.typical(samples), row.unit)
    least, most = _number(min(samples)), _number(max(samples))
    return text if least == most else f"{text} ({least} to {most})"


def _fraction(ratio: float) -> str:
    return f"1/{_number(1 / ratio)}" if ratio <= 0.5 else f"{ratio:.3g}"


def _target(ratio: float | None, limit: float | None, unit: str) -> str:
    parts = [] if ratio is None else [f"ratio {_fraction(ratio)}"]
    if limit is not None:
        parts.append(_quantity(limit, unit))
    return ", ".join(parts)
