"""Half the fleet is cut off while jobs are published. Each must still run once everywhere."""

import time
from collections.abc import Iterator

from netns_tests.harness import Lab, wait_until
from netns_tests.measure.bench import Row, progress, quiet_minion
from netns_tests.scenarios.saltext.support import Postgres, extended_master

from .storms import AFTERMATH_SECONDS, DEADLINE, hear_from_all

JOBS = 3
# As pgjsonb's documentation has it.
TABLE = """CREATE TABLE salt_returns (fun varchar(50), jid varchar(255), return jsonb,
           id varchar(255), success varchar(10), full_ret jsonb, alter_time timestamptz)"""


def measure(daemons: int) -> Iterator[Row]:
    with Lab() as lab:
        postgres = Postgres(lab)
        postgres.query(TABLE)
        master = extended_master(
            lab,
            delivery={"functions": ["cmd.run"]},
            holdfast={"returners": {"audit": {"returner": "pgjsonb", "functions": ["cmd.run"]}}},
            config={
                "worker_threads": 5,
                "returner.pgjsonb.host": postgres.host.address,
                "returner.pgjsonb.pass": postgres.password,
            },
        )
        progress(f"making {daemons} machines")
        fleet = [quiet_minion(lab, f"minion{n}", release=None) for n in range(daemons)]
        hear_from_all(master, fleet, "salt/minion/{}/start", 0)

        away, present = fleet[::2], fleet[1::2]
        progress(f"cutting off {len(away)}")
        with lab.scope():
            for minion in away:
                lab.blackhole(minion)
            for minion in away:
                minion.log.wait("Disconnected from master")
            # Each machine has a /run of its own.
            jids = [master.publish("*", "cmd.run", f"echo {n} >> /run/ran") for n in range(JOBS)]
            for jid in jids:
                hear_from_all(master, present, f"salt/job/{jid}/ret/{{}}", 0)
            assert not any(minion.host.path("/run/ran").exists() for minion in away)
            progress("healing")
            began = time.monotonic()

        def stored() -> list[str]:
            return postgres.query("SELECT jid || ' ' || id FROM salt_returns")

        due = {f"{jid} {minion}" for jid in jids for minion in fleet}
        wait_until(lambda: set(stored()) >= due, "every result to be in PostgreSQL", DEADLINE)
        yield Row("from healing until PostgreSQL has every result", "s", [time.monotonic() - began])

        time.sleep(AFTERMATH_SECONDS)
        once = [str(n) for n in range(JOBS)]
        runs = [sorted(minion.host.path("/run/ran").read_text().split()) for minion in fleet]
        wrong = sum(ran != once for ran in runs)
        yield Row("minions where a job did not run exactly once", "", [wrong], limit=0)
        yield Row("results stored twice", "", [len(stored()) - len(due)], limit=0)
