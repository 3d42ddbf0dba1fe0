"""One master's watch over its minions. Pure: words, sockets and the time go in, sightings come out.

A minion is blamed for silence only if the master was there to hear it. The master is excused when

    master_down      the watch has just begun, or stood still, or the clock was set
    master_cut_off   several minions fall silent, and no connection that is as old carries anything
    master_stalled   a minion hangs up, and the publisher or the workers do not answer

Until `grace` after the trouble has ended, those who are missing are unknown; for longer if they
probe slowly. Then they are down, since the end of the trouble.
"""

import ipaddress
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from . import sighting as s
from .kernel import Socket
from .link import CLOSE_GRACE, Link, Standing
from .network import Network, Way
from .sighting import DOWN, UNKNOWN, UP, Sighting
from .trail import Trail
from .word import GOODBYE, HELLO, Word

MOST_LINKS = 8
_MOST_RUNS = 16
_STOOD_STILL_SECONDS = 8.0
_LONGEST_WAIT_FOR_A_HELLO = 45.0  # from a new connection, through a worker that is busy
_LONGEST_WAIT_FOR_WORKERS = 60.0  # of a word on its way
_MOST_STRETCHES = 512
_CERTAINTY_SECONDS = 6.0
_RECHECK_SECONDS = 5.0
# All nodes of a cluster hear a hello. The one that took it tells first, so `up` is fired once.
_HEAD_START_SECONDS = 5.0
_NONE = (None, False)


@dataclass
class _Minion:
    links: dict[str, Link] = field(default_factory=dict)
    sequences: dict[str, int] = field(default_factory=dict)
    other: Sighting | None = None  # from before the watch began, or from its grains


class Watch:
    def __init__(
        self, earlier: Mapping[str, Sighting], until: float, now: float, is_shared: bool
    ) -> None:
        """`earlier` held `until` then. `is_shared`: other masters add their own sightings."""
        self.grace = 45.0
        self.wants_check = False  # see checked()
        self._is_shared = is_shared
        self._minions: dict[str, _Minion] = {}
        self._changed: set[str] = set()
        self._born: dict[int, float] | None = None  # when each socket was first seen
        self._looked = now
        self._checked = 0.0
        self._is_stalled = False
        for name, sighting in earlier.items():
            heard = max(sighting.heard, until) if sighting.state == UP else sighting.heard
            self._take_up(name, replace(sighting, heard=min(heard, now)), now)

    def _take_up(self, name: str, last: Sighting, now: float) -> None:
        minion = self._minions[name] = _Minion(sequences=dict(last.sequences), other=last)
        if last.state == UP or last.reason in (s.UNSEEN, *s.EXCUSES):
            word = Word(name, HELLO, last.heard, facts=last.facts)
            link = Link(replace(word, has_alternatives=last.has_alternatives))
            link.limit = max(link.limit, last.limit)
            link.is_awaited = last.answers_roll_call
            link.excuse = Standing(UNKNOWN, s.MASTER_DOWN, now)
            minion.links[""] = link

    def __contains__(self, minion: str) -> bool:
        return minion in self._minions

    def hear(self, word: Word) -> None:
        minion = self._minions.setdefault(word.minion, _Minion())
        key = f"{word.run} {word.via}"
        if word.run:
            if word.sequence <= minion.sequences.get(key, 0):
                return
            minion.sequences.pop(key, None)
            minion.sequences[key] = word.sequence
            if len(minion.sequences) > _MOST_RUNS:
                del minion.sequences[next(iter(minion.sequences))]
        if key in minion.links:
            minion.links[key].hear(word)
        else:
            self._add_link(minion, key, word)
        self._changed.add(word.minion)

    def _add_link(self, minion: _Minion, key: str, word: Word) -> None:
        awaited = minion.links.pop("", None)
        if word.kind == GOODBYE:  # whose hello was missed
            facts = awaited.word.facts if awaited else None
            link = Link(replace(word, kind=HELLO, facts=facts))
            link.hear(word)
        else:
            link = Link(word)
        # One that is silent may yet speak on the connection that it has.
        others = [(k, old) for k, old in minion.links.items() if not _is_over(old, word.time)]
        others.sort(key=lambda entry: entry[1].heard)
        minion.links = dict([*others[1 - MOST_LINKS :], (key, link)])

    def learn_grains(self, name: str, grains: Mapping[str, Any], time: float, began: bool) -> None:
        """What it sent for its pillar. `began`: salt-minion has just started, with these grains."""
        minion = self._minions.setdefault(name, _Minion())
        is_agent, last = grains["version"] is not None, self.sighting(name)
        was_agent = last.kind == s.AGENT and last.reason != s.NEVER_HEARD if last else minion.links
        if was_agent and (is_agent or not began):  # salt-call sends grains too
            return
        reason, kind = (s.NEVER_HEARD, s.AGENT) if is_agent else (s.NO_AGENT, s.STOCK)
        since = last.since if last and last.reason == reason else time
        minion.other = Sighting(UNKNOWN, reason, since, time, kind, facts=dict(grains))
        self._changed.add(name)

    def keep_only(self, names: Collection[str]) -> list[str]:
        """Gives those that it has forgotten."""
        gone = [name for name in self._minions if name not in names]
        for name in gone:
            del self._minions[name]
            self._changed.discard(name)
        return gone

    def checked(self, workers_answer: bool, now: float) -> None:
        """Whether the master's workers have just answered a request."""
        self._checked, self._is_stalled = now, not workers_answer

    def look(self, sockets: Mapping[int, Socket], now: float) -> dict[str, Sighting]:
        """Gives the sightings that have changed. List the sockets after hearing the words."""
        links = [(name, link) for name, m in self._minions.items() for link in m.links.values()]
        if not 0 <= now - self._looked < _STOOD_STILL_SECONDS:
            self._checked = min(self._checked, now)
            self._born = None
            for _, link in links:
                link.set_back_to(now)
                link.excuse = Standing(UNKNOWN, s.MASTER_DOWN, now)
        self._looked = now
        self._follow([link for _, link in links], sockets, now)
        if self._born is None:  # they are older than the watch
            self._born = dict.fromkeys(sockets, 0.0)
        elif sockets.keys() != self._born.keys():
            self._born = {cookie: self._born.get(cookie, now) for cookie in sockets}
        network = Network([link for _, link in links], sockets, self._born, now)
        self.wants_check = self._is_stalled and now >= self._checked + _RECHECK_SECONDS
        held = set()
        for name, link in links:
            trail, verdict = link.trail, self._judge(link, network)
            connection = (
                (self._peer_of(trail), not trail.closed) if trail and trail.socket else _NONE
            )
            if verdict != link.verdict or connection != link.connection:
                link.verdict, link.connection = verdict, connection
                self._changed.add(name)
            if link.word.is_forwarded and now < link.began + _HEAD_START_SECONDS:
                held.add(name)
        changed, self._changed = self._changed - held, self._changed & held
        return {name: found for name in changed if (found := self.sighting(name))}

    def misses_anyone(self, sockets: Mapping[int, Socket]) -> bool:
        """Whether a roll call could be of use."""
        links = [link for minion in self._minions.values() for link in minion.links.values()]
        followed = sum(link.connection[1] for link in links)
        return len(sockets) > followed or any(link.is_awaited for link in links)

    def sightings(self) -> Iterator[tuple[str, Sighting]]:
        """All but those that a later look will give."""
        given = (name for name in self._minions if name not in self._changed)
        return ((name, found) for name in given if (found := self.sighting(name)))

    def _follow(self, links: list[Link], sockets: Mapping[int, Socket], now: float) -> None:
        for link in links:
            if link.trail and link.trail.socket:
                link.trail.follow(sockets, now)
        sought = [link for link in links if link.is_sought(now)]
        if not sought:
            return
        # Sure ones are spared the search, but for the one that a minion names as its own.
        sure = {link.trail.cookie for link in links if link.trail}
        named = {link.trail.clue.source for link in sought if link.trail}
        by_count = defaultdict(list)
        for cookie, socket in sockets.items():
            if not socket.is_closing and (cookie not in sure or socket[:2] in named):
                by_count[socket.received].append((cookie, socket))
        for link in sought:
            # Its own probes, and its answers to the master's.
            seconds = now - link.word.time + _LONGEST_WAIT_FOR_WORKERS
            steps = seconds / (link.word.probe_interval or seconds) + seconds / 10
            if link.trail:
                link.trail.search(by_count, int(min(2 * steps + 4, _MOST_STRETCHES)), now)

    def _peer_of(self, trail: Trail) -> bytes | None:
        """If the minion may be on another master, even the only lead may be a stranger."""
        return None if self._is_shared and trail.cookie is None else trail.peer

    def _judge(self, link: Link, network: Network) -> Standing:
        standing = link.standing(network.now)
        if link.excuse and link.heard > link.excuse.since:
            link.excuse = None
        is_moving = link.goodbye and standing.reason == s.MOVED and self._is_shared
        if is_moving and not link.is_blamed and network.now < standing.since + CLOSE_GRACE:
            return Standing(UP, link.word.reason, link.began)  # the next master may write later
        if standing.state != DOWN or link.goodbye:
            if link.is_blamed:  # it is back without a hello, and so has noticed nothing
                link.began, link.account, link.is_blamed = link.heard, None, False
                return link.standing(network.now)
            return standing
        if not link.is_blamed and (pardon := self._pardon(link, standing, network)):
            return pardon
        link.is_blamed = True
        return standing._replace(since=max(standing.since, link.excuse.since if link.excuse else 0))

    def _pardon(self, link: Link, standing: Standing, network: Network) -> Standing | None:
        now, as_before = network.now, Standing(UP, link.word.reason, link.began)
        has_closed = standing.reason == s.CLOSED
        way = Way.OPEN if has_closed else network.way_to(link)
        if way == Way.CUT_OFF or (way == Way.REOPENED and not link.excuse):
            link.excuse = Standing(UNKNOWN, s.MASTER_CUT_OFF, now)
        elif has_closed and (self._is_stalled or (link.trail and link.trail.is_left_open)):
            link.excuse = Standing(UNKNOWN, s.MASTER_STALLED, now)
        if excuse := link.excuse:
            # It has had every reason to go to another master, and this one would never learn.
            may_have_left = link.word.has_alternatives and not self._is_shared
            is_excused = may_have_left or now < excuse.since + self.grace + link.slowness
            return excuse._replace(since=link.heard) if is_excused else None
        if way == Way.IN_DOUBT:  # for as long as the others are slow, which is their own choice
            is_brief = now < link.heard + 2 * link.limit
            return as_before if is_brief else Standing(UNKNOWN, s.MASTER_CUT_OFF, link.heard)
        if not has_closed:
            return None
        if now < standing.since + _LONGEST_WAIT_FOR_A_HELLO and network.has_newcomer_at(link):
            return as_before
        is_checked = self._checked >= max(standing.since + CLOSE_GRACE, now - _RECHECK_SECONDS)
        self.wants_check |= not is_checked
        return None if is_checked else as_before

    def sighting(self, name: str) -> Sighting | None:
        minion = self._minions[name]
        shown = [(link, link.verdict) for link in minion.links.values() if link.verdict]
        other = minion.other and replace(minion.other, sequences=dict(minion.sequences))
        if not shown:
            return other
        link, standing = max(shown, key=_rank)
        if other and other.kind == s.STOCK and standing.state != UP and other.heard >= link.heard:
            return other
        address = _address_of(link) or (other.address if other and link.is_awaited else None)
        return Sighting(
            *standing,
            heard=link.heard,
            detail=f"to {link.goodbye.successor}"
            if link.goodbye and link.goodbye.successor
            else None,
            address=address,
            is_followed=bool(link.trail and link.trail.socket),
            limit=link.limit,
            has_alternatives=link.word.has_alternatives,
            answers_roll_call=bool(link.word.run) or link.is_awaited,
            facts=dict(link.word.facts or {}),
            account=link.account,
            daemons={
                one.word.run: _describe_daemon(one, max(link.limit for link, _ in shown))
                for one, its in sorted(shown, key=_rank)
                if its.state == UP and one.word.run and not (one.trail and one.trail.closed)
            },
            sequences=dict(minion.sequences),
        )


def _is_over(link: Link, now: float) -> bool:
    is_open = link.trail and link.trail.socket and not link.trail.closed
    return bool(link.goodbye) or not (is_open or link.is_sought(now))


def _rank(entry: tuple[Link, Standing]) -> tuple[bool, float]:
    link, standing = entry
    return (True, link.began) if standing.state == UP else (False, link.heard)


def _address_of(link: Link) -> str | None:
    peer, _ = link.connection
    return str(ipaddress.ip_address(peer)) if peer else None


def _describe_daemon(link: Link, limit: float) -> dict[str, Any]:
    own = str(ipaddress.ip_address(link.word.clue.source[0])) if link.word.clue else None
    # By then, a daemon that this one merely follows has been found out.
    certain = link.began + limit + _CERTAINTY_SECONDS
    return {"address": _address_of(link), "own_address": own, "certain": certain}
