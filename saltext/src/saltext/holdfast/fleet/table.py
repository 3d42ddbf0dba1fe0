"""The view as text for people: what needs a look comes first, and the summary last."""

import datetime
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..errors import one_line
from ..following.summary import Paint
from ..orchestration.context import listing
from .sighting import DOWN, STATES, UNKNOWN, UP
from .view import Rows, subnet_of

_COLOURS = {UP: "GREEN", DOWN: "RED", UNKNOWN: "YELLOW"}
_ORDER = {DOWN: 0, UNKNOWN: 2, UP: 3}
_TOGETHER_SECONDS = 30
_UNITS = (("d", 86400), ("h", 3600), ("min", 60), ("s", 1))


class ForPeople(dict[str, Any]):
    """salt-run asks a result for its `outputter`. As a key, that would be taken for a minion."""

    def get(self, key: str, default: Any = None) -> Any:
        return "holdfast" if key == "outputter" else super().get(key, default)


def render(data: Mapping[str, Any], paint: Paint, now: float) -> str | None:
    """None if it is nothing that the view gave."""
    first = next(iter(data.values()), None)
    if isinstance(data.get("timeline"), list):
        lines = _timeline(data, paint)
    elif not data:
        lines = ["No minion matches."]
    elif isinstance(first, dict) and "last_outage" in first:
        lines = _minions(dict(data), paint, now)
    elif isinstance(first, dict) and {"minions", *STATES} <= first.keys():
        lines = _groups(data)
    else:
        return None
    return "\n".join(lines)


def _minions(rows: Rows, paint: Paint, now: float) -> list[str]:
    def rank(minion: str) -> tuple[int, str]:
        row = rows[minion]
        return (1 if row["problems"] and row["state"] != DOWN else _ORDER[row["state"]]), minion

    names = sorted(rows, key=rank)
    titles = "MINION STATE FOR REASON ADDRESS MASTER VERSION SALT OUTAGES WAITING"
    header, *table = _table(titles.split(), [_cells(name, rows[name], now) for name in names])
    lines = [header]
    for name, line in zip(names, table, strict=True):
        row = rows[name]
        lines.append(line if row["state"] == UP else paint(_COLOURS[row["state"]], line))
        lines += [paint("YELLOW", f"    {one_line(problem)}") for problem in row["problems"]]
    states = Counter(row["state"] for row in rows.values())
    counts = [f"{states[state]} {state}" for state in STATES if states[state] or state != UNKNOWN]
    troubled = sum(bool(row["problems"]) for row in rows.values())
    summary = f"{_count(len(rows), 'minion')}: {', '.join(counts)}"
    return [*lines, "", *_waves(rows), summary + f"; {troubled} with problems" * bool(troubled)]


def _cells(minion: str, row: Mapping[str, Any], now: float) -> list[Any]:
    waiting = [(row["jobs_waiting"], "job"), (row["results_waiting"], "result")]
    return [
        minion,
        row["state"],
        row["since"] and _duration(now - _seconds(row["since"])),
        " ".join(filter(None, (row["reason"], row["detail"]))),
        row["address"],
        row["master"],
        row["version"] or row["kind"],
        row["salt_version"],
        row["outages"],
        ", ".join(_count(count, noun) for count, noun in waiting if count),
    ]


def _waves(rows: Rows) -> Iterator[str]:
    """Minions that went down together, for one reason."""
    waves: list[list[Mapping[str, Any]]] = []
    down = [row for row in rows.values() if row["state"] == DOWN]
    for row in sorted(down, key=lambda row: (row["reason"], row["since"])):
        last = waves[-1][-1] if waves else row
        is_close = _seconds(row["since"]) - _seconds(last["since"]) <= _TOGETHER_SECONDS
        if waves and is_close and row["reason"] == last["reason"]:
            waves[-1].append(row)
        else:
            waves.append([row])
    for wave in sorted((wave for wave in waves if len(wave) > 1), key=len, reverse=True):
        by_address = {row["address"]: row for row in wave}
        addresses, subnets = set(by_address), set(map(subnet_of, by_address.values()))
        where = ""
        if None not in addresses and len(subnets) == 1:
            is_one = len(addresses) == 1
            where = f", all behind {addresses.pop()}" if is_one else f", all in {subnets.pop()}"
        when = _moment(wave[0]["since"])
        yield one_line(f"{len(wave)} went down at {when} UTC ({wave[0]['reason']}){where}")


def _groups(groups: Mapping[str, Any]) -> list[str]:
    def cells(label: str, group: Mapping[str, Any]) -> list[Any]:
        addresses = group["addresses"]
        where = addresses[0] if len(addresses) == 1 else len(addresses) or None
        times = [group[key] and _moment(group[key]) for key in ("first", "last")]
        return [label, *(group[s] for s in STATES), *times, where, listing(group["minions"])]

    titles = ["GROUP", "UP", "DOWN", "UNKNOWN", "FIRST (UTC)", "LAST", "ADDRESSES", "MINIONS"]
    return _table(titles, [cells(label, group) for label, group in groups.items()])


def _timeline(report: Mapping[str, Any], paint: Paint) -> list[str]:
    periods = report["timeline"]
    if not periods:
        return [f"Nothing is on record of {one_line(report['id'])}."]
    rows = [
        [
            *(_moment(one["since"]), one["state"], _duration(one["seconds"])),
            *(one["reason"], one["master"], ": ".join(filter(None, (one["cause"], one["detail"])))),
        ]
        for one in periods
    ]
    header, *table = _table(
        ["SINCE (UTC)", "STATE", "FOR", "REASON", "MASTER", "ITS ACCOUNT"], rows
    )
    lines = [paint(_COLOURS[one["state"]], line) for one, line in zip(periods, table, strict=True)]
    share = report["availability"]
    # Rounded down, so that only one that was never down shows 100%.
    available = "unknown" if share is None else f"{math.floor(share * 100_000) / 1000:g}%"
    outages = _count(report["outages"], "outage")
    return [header, *lines, "", f"{one_line(report['id'])}: availability {available}, {outages}"]


def _table(titles: Sequence[str], rows: Sequence[Sequence[Any]]) -> list[str]:
    texts = [titles, *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in texts]


def _cell(value: object) -> str:
    text = "-" if value is None or value == "" else str(value)
    return text if text.isprintable() else one_line(text)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _seconds(moment: str) -> float:
    return datetime.datetime.fromisoformat(moment.replace("Z", "+00:00")).timestamp()


def _moment(moment: str) -> str:
    return moment.replace("T", " ").removesuffix("Z")


def _duration(seconds: float) -> str:
    unit, size = next(((unit, size) for unit, size in _UNITS if seconds >= 2 * size), _UNITS[-1])
    return f"{max(int(seconds // size), 0)} {unit}"
