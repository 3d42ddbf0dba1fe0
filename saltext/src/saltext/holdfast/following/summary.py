"""The report of `holdfast.wait` as text, with failures first."""

from collections.abc import Callable, Mapping
from typing import Any

from ..errors import one_line
from ..orchestration.context import listing
from .entry import FAILED, REFUSED, SUCCEEDED, WORST_FIRST

_COLOURS = {FAILED: "RED", REFUSED: "RED", SUCCEEDED: "GREEN"}

Paint = Callable[[str, str], str]  # Salt's name of a colour, and the text


def render(report: Mapping[str, Any], paint: Paint) -> str:
    groups: dict[str, dict[str, list[str]]] = {outcome: {} for outcome in WORST_FIRST}
    for minion, entry in sorted(report["minions"].items()):
        notes = [entry.get("detail"), entry.get("replaced_by") and f"as job {entry['replaced_by']}"]
        note = "; ".join(one_line(note) for note in notes if note)
        groups[entry["outcome"]].setdefault(note, []).append(one_line(minion))
    lines, total = ["", f"Summary of job {one_line(report['jid'])}"], len(report["minions"])
    lines += [paint("RED", f"Warning: {one_line(problem)}") for problem in report["problems"]]
    for outcome, by_note in groups.items():
        if count := sum(map(len, by_note.values())):
            title = f"{outcome.title()}: {count} of {total}"
            lines.append(paint(_COLOURS.get(outcome, "YELLOW"), title))
        for note, minions in by_note.items():
            # Every minion that needs a look is named.
            names = listing(minions) if outcome == SUCCEEDED else ", ".join(minions)
            lines.append(f"    {names}: {note}" if note else f"    {names}")
    return "\n".join([*lines, "", *map(one_line, report["comment"].splitlines())])
