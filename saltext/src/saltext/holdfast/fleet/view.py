"""What the runners show of the fleet. It reads the record, and asks no minion."""

import ipaddress
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from ..errors import InputError
from ..extension import Extension
from ..fields import Fields
from ..settings import DAY
from ..times import utc
from . import sighting as s
from .sighting import DOWN, UNKNOWN, UP
from .verdict import Period, Verdict, Witness
from .word import PROBLEMS

Rows = dict[str, dict[str, Any]]
ALL_PROBLEMS = (*PROBLEMS, s.DUPLICATE)
_NEVER_HEARD = Verdict("", Period(0, 0, UNKNOWN, s.NEVER_HEARD, ""), 0, {})


def row_of(verdict: Verdict) -> dict[str, Any]:
    period, shown, outage = verdict.period, verdict.shown, verdict.last_outage
    addresses, problems = shown.get("addresses") or [], shown.get("problems", [])
    if addresses:
        problems = [f"{s.DUPLICATE}: at {' and '.join(addresses)}", *problems]
    return {
        "state": period.state,
        "since": utc(verdict.since) if verdict.since else None,
        "reason": s.DUPLICATE if addresses else period.reason,
        "detail": shown.get("detail"),
        "kind": shown.get("kind"),
        "version": shown.get("version"),
        "salt_version": shown.get("salt_version"),
        "master": period.master or None,
        "address": shown.get("address"),
        "addresses": addresses,
        "last_heard": utc(shown["heard"]) if shown and period.state != UP else None,
        "last_outage": _describe(outage) if outage else None,
        "results_waiting": shown.get("results_waiting"),
        "problems": problems,
    }


def _describe(period: Period) -> dict[str, Any]:
    return {
        "since": utc(period.began),
        "seconds": round((period.ended or max(time.time(), period.began)) - period.began),
        "reason": period.reason,
        "cause": period.cause,
        "detail": period.detail,
    }


def _as_of_now(verdict: Verdict, witnesses: Mapping[str, Witness]) -> Verdict:
    """A master that has stopped watching could not write that down."""
    witness = witnesses.get(verdict.witness)
    if verdict.period.state != UP or witness is None or witness.is_watching:
        return verdict
    last = max(witness.heard, verdict.period.began)
    period = verdict.period._replace(began=last, state=UNKNOWN, reason=s.MASTER_DOWN)
    shown = {**verdict.shown, "heard": last, "addresses": []}
    return replace(verdict, period=period, since=last, shown=shown)


def _current(ext: Extension, minions: Iterable[str]) -> dict[str, Verdict]:
    verdicts, witnesses = ext.fleet.verdicts(), ext.fleet.witnesses()
    return {m: _as_of_now(verdicts.get(m, _NEVER_HEARD), witnesses) for m in sorted(minions)}


def minions(ext: Extension, arguments: Mapping[str, Any]) -> Rows:
    """Or their groups."""
    fields = Fields(arguments)
    wanted = [
        _test(fields, "state", s.STATES, lambda row: [row["state"]]),
        _test(fields, "kind", s.KINDS, lambda row: [row["kind"]]),
        _test(fields, "reason", s.REASONS, lambda row: [row["reason"]]),
        _test(fields, "problem", (*ALL_PROBLEMS, "any"), _problem_names),
    ]
    tests = [test for test in wanted if test]
    group_by = fields.get("group_by")
    if group_by is not None and str(group_by) not in _GROUPS:
        raise fields.error("group_by", f"must be one of {', '.join(_GROUPS)}")
    names = _targeted(ext, fields.get("tgt", "*"), fields.text("tgt_type", "glob"))
    outages, jobs = ext.fleet.outages_since(time.time() - DAY), ext.deliveries.waiting_by_minion()
    rows = {}
    for minion, verdict in _current(ext, names).items():
        row = row_of(verdict)
        if all(test(row) for test in tests):
            row.update(outages=outages.get(minion, 0), jobs_waiting=jobs.get(minion, 0))
            rows[minion] = row
    return groups(rows, _GROUPS[group_by]) if group_by else rows


def _targeted(ext: Extension, target: object, kind: str) -> Iterable[str]:
    accepted = ext.master.accepted()
    if (target, kind) == ("*", "glob"):
        return accepted
    if kind not in _TARGET_TYPES:
        raise InputError(f"'tgt_type' must be one of {', '.join(_TARGET_TYPES)}")
    target = [str(one) for one in target] if isinstance(target, list) else str(target)
    return set(accepted).intersection(ext.master.resolve(target, kind))


def _test(
    fields: Fields,
    key: str,
    known: tuple[str, ...],
    values_of: Callable[[Mapping[str, Any]], list[str]],
) -> Callable[[Mapping[str, Any]], bool] | None:
    wanted = {word for text in fields.texts(key) for word in text.split(",")}
    if not wanted.issubset(known):
        raise fields.error(key, f"must be one of {', '.join(known)}")
    return (lambda row: not wanted.isdisjoint(values_of(row))) if wanted else None


def _problem_names(row: Mapping[str, Any]) -> list[str]:
    names = [problem.partition(":")[0] for problem in row["problems"]]
    return [*names, "any"] if names else []


def subnet_of(row: Mapping[str, Any]) -> str:
    if not row["address"]:
        return UNKNOWN
    length = 64 if ":" in row["address"] else 24
    return str(ipaddress.ip_network((row["address"], length), strict=False))


def _cause_of(row: Mapping[str, Any]) -> str:
    return UP if row["state"] == UP and row["reason"] != s.DUPLICATE else str(row["reason"])


_GROUPS: dict[str, Callable[[Mapping[str, Any]], str]] = {
    "cause": _cause_of,
    "reason": _cause_of,
    "subnet": subnet_of,
    "master": lambda row: row["master"] or UNKNOWN,
    "version": lambda row: row["version"] or row["kind"] or UNKNOWN,
}
_TARGET_TYPES = (
    *("glob", "pcre", "list", "grain", "grain_pcre", "pillar", "pillar_pcre"),
    *("ipcidr", "compound", "nodegroup"),
)


def groups(rows: Rows, label_of: Callable[[Mapping[str, Any]], str]) -> Rows:
    members: dict[str, Rows] = {}
    for minion, row in rows.items():
        members.setdefault(label_of(row), {})[minion] = row
    found = {}
    for label, group in sorted(members.items(), key=lambda entry: (-len(entry[1]), entry[0])):
        states = Counter(row["state"] for row in group.values())
        # Where some are down, it is their times that matter.
        telling = [row for row in group.values() if row["state"] == DOWN] or group.values()
        times = [row["since"] for row in telling if row["since"]]
        found[label] = {
            **{state: states[state] for state in s.STATES},
            "first": min(times, default=None),
            "last": max(times, default=None),
            "addresses": sorted({row["address"] for row in group.values() if row["address"]}),
            "minions": list(group),
        }
    return found


def timeline(ext: Extension, minion: str) -> dict[str, Any]:
    if ext.master.accepted_key(minion) is None:
        raise InputError(f"no key of {minion!r} is accepted")
    periods, now = ext.fleet.timeline(minion), time.time()
    latest = _current(ext, [minion])[minion].period
    if periods and latest.state != periods[-1].state:
        periods[-1:] = [periods[-1]._replace(ended=latest.began), latest]
    start = now - ext.settings.fleet.keep_seconds
    seconds = dict.fromkeys(s.STATES, 0.0)
    for period in periods:
        seconds[period.state] += max((period.ended or now) - max(period.began, start), 0)
    known = seconds[UP] + seconds[DOWN]
    return {
        "id": minion,
        "availability": seconds[UP] / known if known else None,
        **{f"{state}_seconds": round(total) for state, total in seconds.items()},
        "outages": sum(period.state == DOWN for period in periods),
        "timeline": [{"state": p.state, "master": p.master, **_describe(p)} for p in periods],
    }


def summary(ext: Extension) -> dict[str, Any]:
    """Counts, each under a name from a fixed list."""
    verdicts = _current(ext, ext.master.accepted()).values()
    states = Counter(verdict.period.state for verdict in verdicts)
    reasons = Counter((verdict.period.state, verdict.period.reason) for verdict in verdicts)
    kinds = Counter(verdict.shown.get("kind") for verdict in verdicts)
    problems = Counter(
        problem.partition(":")[0] for one in verdicts for problem in one.shown.get("problems", ())
    )
    problems[s.DUPLICATE] = sum(bool(verdict.shown.get("addresses")) for verdict in verdicts)
    return {
        "states": {state: states[state] for state in s.STATES},
        "kinds": {kind: kinds[kind] for kind in s.KINDS},
        DOWN: {reason: reasons[DOWN, reason] for reason in s.DOWN_REASONS},
        UNKNOWN: {reason: reasons[UNKNOWN, reason] for reason in s.UNKNOWN_REASONS},
        "problems": {name: problems[name] for name in ALL_PROBLEMS},
    }
