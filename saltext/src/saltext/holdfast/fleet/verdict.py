"""What all masters' sightings of a minion add up to, and what a change of that leaves. Pure."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from . import sighting as s
from .sighting import DOWN, UNKNOWN, UP, Sighting

# A minion that was without any master for no longer than this has merely changed masters.
_FAILOVER_SECONDS = 14.0
_CHANGES_OF_MASTER = ("failover", "failback")
_MOST_ADDRESSES = 8


class Witness(NamedTuple):
    """A master."""

    name: str
    heard: float
    is_watching: bool


class Period(NamedTuple):
    """A line of the timeline. It lasts until the next one begins."""

    number: int
    began: float
    state: str
    reason: str
    master: str
    ended: float | None = None
    cause: str | None = None  # by the minion's own account
    detail: str | None = None


@dataclass(frozen=True)
class Verdict:
    witness: str  # the id of the master whose sighting decides
    period: Period
    since: float  # a change of master begins a period, but not a new state
    shown: dict[str, Any]  # the rest of its row in the view
    boot_id: str = ""
    announced: str = ""  # the last of the events `up` and `down`
    last_outage: Period | None = None


@dataclass
class Outcome:
    verdict: Verdict
    periods: list[Period] = field(default_factory=list)  # to be written
    events: list[str] = field(default_factory=list)
    again: float | None = None  # when to decide again, even if no sighting changes


def decide(
    old: Verdict | None,
    sightings: Mapping[str, Sighting],
    witnesses: Mapping[str, Witness],
    now: float,
) -> Outcome:
    current = {key: _discounted(one, witnesses[key]) for key, one in sightings.items()}
    witness = _best(current)
    seen = current[witness]
    addresses, again = _duplicates(current, now)
    shown = {"kind": seen.kind, "address": seen.address, "heard": seen.heard, **seen.facts}
    shown |= {"detail": seen.detail, "addresses": addresses}
    boot_id = (seen.account or {}).get("boot_id") or (old.boot_id if old else "")
    period = Period(1, seen.since, seen.state, seen.reason, witnesses[witness].name)
    outcome = Outcome(Verdict(witness, period, seen.since, shown, boot_id), [period], again=again)
    if old:
        _carry_on(outcome, old, seen)
    if seen.state not in (UNKNOWN, outcome.verdict.announced):
        outcome.verdict = replace(outcome.verdict, announced=seen.state)
        outcome.events.append(seen.state)
    if addresses and not (old and old.shown["addresses"]):
        outcome.events.append(s.DUPLICATE)
    return outcome


def _discounted(seen: Sighting, witness: Witness) -> Sighting:
    if witness.is_watching or seen.state != UP:
        return seen
    last = max(witness.heard, seen.heard)
    return replace(seen, state=UNKNOWN, reason=s.MASTER_DOWN, since=last, heard=last, daemons={})


def _best(sightings: Mapping[str, Sighting]) -> str:
    """Any master that has it up is right. Else the last to hear it is."""
    if up := [key for key, seen in sightings.items() if seen.state == UP]:
        return max(up, key=lambda key: (*_rank_when_up(sightings[key]), key))
    last = max(sightings, key=lambda key: (sightings[key].heard, key))
    if sightings[last].state == UNKNOWN and sightings[last].reason not in (s.NO_AGENT, s.MOVED):
        # One that lost it at about the same time, and was able to tell, knows more.
        for key, seen in sorted(sightings.items()):
            if seen.state == DOWN and seen.heard + seen.limit >= sightings[last].heard:
                return key
    return last


def _rank_when_up(seen: Sighting) -> tuple[bool, float, bool]:
    return seen.is_followed, seen.since, seen.address is not None


def _duplicates(sightings: Mapping[str, Sighting], now: float) -> tuple[list[str], float | None]:
    daemons: dict[str, dict[str, Any]] = {}
    for seen in sorted(sightings.values(), key=lambda seen: seen.is_followed):
        for run, daemon in seen.daemons.items():
            if daemon["address"] or run not in daemons:
                daemons[run] = daemon
    if len(daemons) < 2:
        return [], None
    # The slowest of the masters decides how long a predecessor can look alive.
    limits = [seen.limit for seen in sightings.values() if seen.daemons]
    certain = sorted(one["certain"] for one in daemons.values())[1] + max(limits) - min(limits)
    if now < certain:
        return [], certain
    return sorted(map(_place_of, daemons.values()))[:_MOST_ADDRESSES], None


def _place_of(daemon: Mapping[str, Any]) -> str:
    seen, own = daemon["address"], daemon["own_address"]
    return f"{own} behind {seen}" if seen and own and seen != own else str(seen or own or "?")


def _carry_on(outcome: Outcome, old: Verdict, seen: Sighting) -> None:
    last, new = old.period, outcome.verdict.period
    since, last_outage = old.since, old.last_outage
    # Every node of a cluster hears a hello, before any is sure that it has the connection.
    is_correction = old.shown["address"] is None and new.began <= last.began
    if new.state == last.state and (new.state != UP or new.master == last.master or is_correction):
        new = last._replace(
            reason=last.reason if new.state == UP else new.reason, master=new.master
        )
        outcome.periods = [new] * (new != last)
    else:
        new = new._replace(number=last.number + 1, began=max(new.began, last.began))
        last = last._replace(ended=new.began)
        if last.state == DOWN and new.state == UP and seen.account:
            last = _completed(last, seen.account, old.boot_id)
        since = since if new.state == old.period.state else new.began
        last_outage = last if last.state == DOWN else last_outage
        outcome.periods = [last, new]
    outcome.verdict = replace(
        outcome.verdict, period=new, since=since, announced=old.announced, last_outage=last_outage
    )


def _completed(outage: Period, account: Mapping[str, Any], boot_id: str) -> Period:
    cause, detail, seconds = account["cause"], account["detail"], account["outage"]
    is_brief = seconds is not None and seconds <= _FAILOVER_SECONDS
    has_rebooted = boot_id and account["boot_id"] and account["boot_id"] != boot_id
    has_stopped = has_rebooted or outage.reason not in (s.SILENT, s.CLOSED)
    if account["reason"] in _CHANGES_OF_MASTER and is_brief and not has_stopped:
        return outage._replace(state=UP, reason="failover", detail="it was on another master")
    if has_rebooted:
        detail = "the machine restarted without notice" if cause == "crash" else None
        cause = "reboot"
    elif cause == "shutdown" and outage.reason not in (s.SILENT, s.CLOSED):
        cause = outage.reason  # its goodbye said more
    return outage._replace(cause=cause, detail=detail)
