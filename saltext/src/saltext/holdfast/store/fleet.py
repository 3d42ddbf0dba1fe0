"""Each master's sightings of each minion, the verdicts that they add up to, and the timelines."""

import json
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..fleet import verdict
from ..fleet.sighting import DOWN, UP, Sighting
from ..fleet.verdict import Outcome, Period, Verdict, Witness
from .database import Database, Postgres, Row

MOST_AT_ONCE = 500
MOST_PERIODS = 1000  # of one minion, so that one that flaps pushes out no other's
STALE_SECONDS = 15.0
_MARGIN_SECONDS = 3.0  # for a beat to be written
_BYTES_A_PERIOD = 512  # at most, with its indexes
_LOCK = 18


class Fleet:
    def __init__(self, db: Database) -> None:
        self.db = db

    def _now(self) -> float:
        """One clock for all the masters that share the database."""
        if isinstance(self.db, Postgres):
            return float(self.db.value("SELECT EXTRACT(EPOCH FROM clock_timestamp())"))
        return time.time()

    def beat(self, master: str, name: str) -> bool:
        """Gives whether its last beat is so old that it may have been taken for gone."""
        last = self.db.value("SELECT heard FROM holdfast_witnesses WHERE id = ?", master)
        now = self._now()
        self.db.replace("holdfast_witnesses", ("id",), ("name", "heard"), [(master, name, now)])
        return last is not None and abs(now - last) > STALE_SECONDS - _MARGIN_SECONDS

    def witnesses(self) -> dict[str, Witness]:
        now = self._now()
        return {
            master: Witness(name, heard, abs(now - heard) < STALE_SECONDS)
            for master, name, heard in self.db.rows("SELECT * FROM holdfast_witnesses")
        }

    def sightings_of(self, master: str) -> dict[str, Sighting]:
        rows = self.db.rows("SELECT minion, data FROM holdfast_sightings WHERE master = ?", master)
        return {minion: Sighting.decode(data) for minion, data in rows}

    def record(
        self, master: str, changes: Mapping[str, Sighting | None], now: float
    ) -> dict[str, Outcome]:
        """Up to MOST_AT_ONCE of that master's sightings. None is a minion that it has forgotten."""
        with self.db.transaction(_LOCK):
            rows = [(minion, master, seen.encode()) for minion, seen in changes.items() if seen]
            self.db.replace("holdfast_sightings", ("minion", "master"), ("data",), rows)
            for minion in (minion for minion, seen in changes.items() if seen is None):
                self.db.run(
                    "DELETE FROM holdfast_sightings WHERE minion = ? AND master = ?", minion, master
                )
            return self.decide(list(changes), now)

    def decide(self, minions: Sequence[str], now: float) -> dict[str, Outcome]:
        """Bring up to MOST_AT_ONCE verdicts up to date."""
        with self.db.transaction(_LOCK):
            witnesses = self.witnesses()
            sightings: dict[str, dict[str, Sighting]] = defaultdict(dict)
            for minion, master, data in self._of(minions, "* FROM holdfast_sightings"):
                if master in witnesses:
                    sightings[minion][master] = Sighting.decode(data)
            old = _verdicts(self._of(minions, "minion, data FROM holdfast_verdicts"))
            outcomes = {
                minion: verdict.decide(old.get(minion), seen, witnesses, now)
                for minion, seen in sightings.items()
            }
            self._write(outcomes)
            for minion in old.keys() - sightings.keys():
                self.db.run("DELETE FROM holdfast_verdicts WHERE minion = ?", minion)
                self.db.run("DELETE FROM holdfast_periods WHERE minion = ?", minion)
            return outcomes

    def _of(self, minions: Sequence[str], what: str) -> list[Row]:
        marks = ",".join("?" * len(minions))
        return self.db.rows(f"SELECT {what} WHERE minion IN ({marks})", *minions)

    def _write(self, outcomes: Mapping[str, Outcome]) -> None:
        verdicts, periods = [], []
        for minion, outcome in outcomes.items():
            found = outcome.verdict
            data = json.dumps(vars(found), separators=(",", ":"))
            verdicts.append((minion, found.witness, found.period.state, data))
            periods += [(minion, *period) for period in outcome.periods]
            if outcome.periods and (oldest := found.period.number - MOST_PERIODS) > 0:
                self.db.run(
                    "DELETE FROM holdfast_periods WHERE minion = ? AND number <= ?", minion, oldest
                )
        self.db.replace("holdfast_verdicts", ("minion",), ("witness", "state", "data"), verdicts)
        self.db.replace("holdfast_periods", ("minion", "number"), Period._fields[1:], periods)

    def up_by(self, masters: Iterable[str]) -> list[str]:
        """The minions that are up by the word of one of these."""
        sql = "SELECT minion FROM holdfast_verdicts WHERE witness = ? AND state = ?"
        return [row[0] for master in masters for row in self.db.rows(sql, master, UP)]

    def not_up_with(self, master: str) -> list[str]:
        """The minions that this master has sighted, and that are not up."""
        rows = self.db.rows(
            "SELECT minion FROM holdfast_verdicts JOIN holdfast_sightings USING (minion)"
            " WHERE master = ? AND state <> ?",
            *(master, UP),
        )
        return [row[0] for row in rows]

    def verdicts(self) -> dict[str, Verdict]:
        return _verdicts(self.db.rows("SELECT minion, data FROM holdfast_verdicts"))

    def outages_since(self, time: float) -> dict[str, int]:
        rows = self.db.rows(
            "SELECT minion, COUNT(*) FROM holdfast_periods"
            " WHERE state = ? AND (ended > ? OR ended IS NULL) GROUP BY minion",
            *(DOWN, time),
        )
        return {minion: int(count) for minion, count in rows}

    def timeline(self, minion: str) -> list[Period]:
        rows = self.db.rows(
            "SELECT * FROM holdfast_periods WHERE minion = ? ORDER BY number", minion
        )
        return [Period(*row[1:]) for row in rows]

    def prune(self, before: float, max_bytes: int) -> None:
        """The periods that have ended, oldest first; and masters that are long gone."""
        with self.db.transaction(_LOCK):
            last_kept = self.db.value(
                "SELECT ended FROM holdfast_periods WHERE ended IS NOT NULL"
                " ORDER BY ended DESC LIMIT 1 OFFSET ?",
                max_bytes // _BYTES_A_PERIOD,
            )
            self.db.run(
                "DELETE FROM holdfast_periods WHERE ended <= ?", max(before, last_kept or 0)
            )
            for master, witness in self.witnesses().items():
                if witness.heard < before and not witness.is_watching:
                    minions = list(self.sightings_of(master))[:MOST_AT_ONCE]
                    if minions:
                        self.record(master, dict.fromkeys(minions), time.time())
                    else:
                        self.db.run("DELETE FROM holdfast_witnesses WHERE id = ?", master)


def _verdicts(rows: Iterable[Row]) -> dict[str, Verdict]:
    found = {}
    for minion, data in rows:
        fields: dict[str, Any] = json.loads(data)
        fields["period"] = Period(*fields["period"])
        fields["last_outage"] = fields["last_outage"] and Period(*fields["last_outage"])
        found[minion] = Verdict(**fields)
    return found
