"""The outcome that stands in for a job's own, in the shape which that would have had."""

from __future__ import annotations

import dataclasses
from typing import Any

from holdfast_worker.journal import Account, Activity

_MOST_PROGRAMS = 10
_STATES_FAILED = 2  # Salt's return code


@dataclasses.dataclass
class Ending:
    headline: str
    programs: list[str] = dataclasses.field(default_factory=list)
    left: int = 0  # processes that could not be ended

    def lines(self, activity: Activity) -> list[str]:
        lines = [self.headline, *filter(None, [activity.place])]
        if activity.command:
            lines.append(f"Command: {activity.command}")
        elif self.programs:
            lines.append(f"Programs: {', '.join(self.programs[:_MOST_PROGRAMS])}")
        if self.left:
            lines.append(f"Processes that could not be ended: {self.left}")
        return lines


def _output_of(activity: Activity) -> dict[str, str]:
    return {stream: text.rstrip() for stream, text in activity.output.items()}


def of_function(ending: Ending, account: Account) -> dict[str, Any]:
    """A state run keeps its form, with a failure for each state that had not ended."""
    if not account.results and not account.unfinished:
        lines = ending.lines(account.activities[""])
        if output := list(filter(None, _output_of(account.activities[""]).values())):
            lines = [*lines, "Output so far:", *output]
        text = "ERROR: " + "\n".join(lines)
        return {"success": False, "retcode": 1, "return": text, "out": "nested"}
    states = dict(account.results)
    between = {"no_|-job_|-between states_|-None": {"__id__": "job", "name": "between states"}}
    for tag, known in (account.unfinished or between).items():
        states[tag] = {
            **known,
            "result": False,
            "comment": "\n".join(ending.lines(account.activities[tag])),
            "changes": _output_of(account.activities[tag]),
            "__run_num__": len(states),
        }
    return {"success": False, "retcode": _STATES_FAILED, "return": states, "out": "highstate"}


def of_several(
    ending: Ending, account: Account, names: list[str], *, ordered: bool
) -> dict[str, Any]:
    """Each field has an entry for each function: by name, or with `multifunc_ordered` in a list."""
    outcomes = []
    for index in range(len(names)):
        if index == account.function:
            outcomes.append(of_function(ending, account))
            continue
        value, retcode = account.returned.get(index, (f"ERROR: No result. {ending.headline}", 1))
        outcomes.append({"success": retcode == 0, "retcode": retcode, "return": value})
    fields = {key: [each[key] for each in outcomes] for key in ("success", "retcode", "return")}
    if ordered:
        return fields
    # A function that is named twice has one entry, and a call that was never made must not take it.
    places = {name: index for index, name in enumerate(names)}
    places |= {name: index for index, name in enumerate(names[: account.function + 1])}
    return {key: {name: each[at] for name, at in places.items()} for key, each in fields.items()}
