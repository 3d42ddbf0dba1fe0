"""The tables. To change one, append a migration.

There are four databases, so that no writer waits for another's bulk work:

- records: local. What the master's workers write, and this master's own state.
- deliveries: local, or shared by several masters. Who is owed which job.
- journal: local. Recent events.
- fleet: local, or shared with the deliveries. Who is up, and who was down when.

Columns named `sealed` are encrypted. Times are Unix seconds.
"""

from .database import Schema

RECORDS = Schema(
    "records",
    (
        (
            # Where a job's returns must go. It holds no arguments.
            "CREATE TABLE routes (jid TEXT PRIMARY KEY, published {real} NOT NULL,"
            " queued INTEGER NOT NULL, watched INTEGER NOT NULL, destinations TEXT NOT NULL)",
            "CREATE INDEX routes_by_age ON routes (published)",
            # Jobs, returns, acks and hellos on their way to the deliveries database.
            "CREATE TABLE intake (seq INTEGER PRIMARY KEY AUTOINCREMENT, time {real} NOT NULL,"
            " kind TEXT NOT NULL, sealed {blob} NOT NULL)",
            "CREATE INDEX intake_publishes ON intake (seq) WHERE kind = 'publish'",
            # A row outlives its content, so that a repeat is still recognised.
            "CREATE TABLE returns (seq INTEGER PRIMARY KEY AUTOINCREMENT, identity TEXT UNIQUE,"
            " time {real} NOT NULL, jid TEXT NOT NULL, minion TEXT NOT NULL,"
            " watched INTEGER NOT NULL, sealed {blob})",
            "CREATE INDEX watched_returns ON returns (jid, seq) WHERE watched = 1",
            "CREATE TABLE queue (destination TEXT NOT NULL, seq INTEGER NOT NULL,"
            " parked INTEGER NOT NULL DEFAULT 0, attempts INTEGER NOT NULL DEFAULT 0,"
            " strikes INTEGER NOT NULL DEFAULT 0, failed_at {real}, retry_at {real}, error TEXT,"
            " PRIMARY KEY (seq, destination)) WITHOUT ROWID",
            "CREATE INDEX queue_in_order ON queue (destination, parked, seq)",
            "CREATE TABLE destinations (name TEXT PRIMARY KEY, passed INTEGER NOT NULL DEFAULT 0,"
            " dropped INTEGER NOT NULL DEFAULT 0, passed_at {real}, error TEXT)",
            "CREATE TABLE engines (name TEXT PRIMARY KEY, revision TEXT NOT NULL,"
            " sealed {blob} NOT NULL)",
            "CREATE TABLE processes (kind TEXT NOT NULL, name TEXT NOT NULL, revision TEXT,"
            " state TEXT NOT NULL, process TEXT, since {real}, restarts INTEGER, error TEXT,"
            " PRIMARY KEY (kind, name))",
            "CREATE TABLE runs (run TEXT PRIMARY KEY, process TEXT NOT NULL, state TEXT NOT NULL,"
            " sls TEXT NOT NULL, started {real} NOT NULL)",
            "CREATE TABLE steps (run TEXT NOT NULL, step TEXT NOT NULL, jid TEXT NOT NULL,"
            " fun TEXT NOT NULL, started {real} NOT NULL, minions {blob} NOT NULL)",
            "CREATE INDEX steps_by_run ON steps (run)",
            "CREATE TABLE waits (id INTEGER PRIMARY KEY AUTOINCREMENT, run TEXT NOT NULL,"
            " step TEXT NOT NULL, what TEXT NOT NULL, topics {blob} NOT NULL,"
            " began {real} NOT NULL, deadline {real} NOT NULL, progress TEXT, ended {real},"
            " sealed {blob})",
            "CREATE INDEX waits_by_run ON waits (run)",
        ),
        (
            "CREATE TABLE turns (run TEXT NOT NULL, step TEXT NOT NULL, plan TEXT NOT NULL,"
            " minion TEXT NOT NULL, jid TEXT NOT NULL, outcome TEXT NOT NULL,"
            " started {real} NOT NULL, reboots INTEGER NOT NULL,"
            " PRIMARY KEY (run, step, plan, minion))",
            "CREATE INDEX open_turns ON turns (run) WHERE outcome = 'started'",
            "CREATE TABLE uncached (seq INTEGER PRIMARY KEY AUTOINCREMENT, time {real} NOT NULL,"
            " jid TEXT NOT NULL, minion TEXT NOT NULL, sealed {blob} NOT NULL)",
            # Overflow files that were taken in, and that a crash may have left behind.
            "CREATE TABLE replayed (name TEXT PRIMARY KEY, time {real} NOT NULL)",
            # One row: the shared database's tails, for while it is away.
            "CREATE TABLE last_tails (id INTEGER PRIMARY KEY, sealed {blob} NOT NULL)",
        ),
    ),
)

# These may share a database with other tables, hence the prefix.
DELIVERIES = Schema(
    "deliveries",
    (
        (
            "CREATE TABLE holdfast_jobs (id BIGINT PRIMARY KEY, jid TEXT NOT NULL,"
            " fun TEXT NOT NULL, publisher TEXT NOT NULL, published {real} NOT NULL,"
            " deadline {real} NOT NULL, size BIGINT NOT NULL, sealed {blob})",
            "CREATE INDEX holdfast_jobs_by_jid ON holdfast_jobs (jid)",
            "CREATE INDEX holdfast_jobs_by_age ON holdfast_jobs (published)",
            "CREATE INDEX holdfast_open_jobs ON holdfast_jobs (deadline) WHERE sealed IS NOT NULL",
            "CREATE TABLE holdfast_deliveries (job BIGINT NOT NULL, minion TEXT NOT NULL,"
            " place BIGINT NOT NULL, fingerprint TEXT NOT NULL, mac TEXT NOT NULL,"
            " state TEXT NOT NULL, updated {real} NOT NULL, detail TEXT,"
            " attempts INTEGER NOT NULL DEFAULT 0, sent_at {real}, PRIMARY KEY (job, minion))",
            "CREATE INDEX holdfast_deliveries_by_job ON holdfast_deliveries (job, state)",
            "CREATE INDEX holdfast_deliveries_in_order"
            " ON holdfast_deliveries (minion, state, place)",
            "CREATE TABLE holdfast_minions (id TEXT PRIMARY KEY, is_agent INTEGER NOT NULL,"
            " has_signed INTEGER NOT NULL, master TEXT NOT NULL, heard {real} NOT NULL,"
            " tries INTEGER NOT NULL, due {real})",
            "CREATE INDEX holdfast_minions_due ON holdfast_minions (master, due)"
            " WHERE due IS NOT NULL",
        ),
        (
            "ALTER TABLE holdfast_deliveries ADD COLUMN outcome TEXT",
            "ALTER TABLE holdfast_deliveries ADD COLUMN retcode INTEGER",
            # The job that took this one's place.
            "ALTER TABLE holdfast_deliveries ADD COLUMN successor BIGINT",
            "ALTER TABLE holdfast_deliveries ADD COLUMN revision BIGINT NOT NULL DEFAULT 1",
            "INSERT INTO holdfast_facts VALUES ('revision', '1')",
            # Why it was cancelled. It outlasts that state, since the agent may have the job.
            "ALTER TABLE holdfast_deliveries ADD COLUMN recalled TEXT",
            "CREATE INDEX holdfast_recalled ON holdfast_deliveries (state)"
            " WHERE recalled IS NOT NULL",
            # The master could not tell whether the target names the minion.
            "ALTER TABLE holdfast_deliveries ADD COLUMN unjudged INTEGER NOT NULL DEFAULT 0",
            "CREATE INDEX holdfast_asking ON holdfast_deliveries (state)"
            " WHERE detail = 'awaits_master'",
            "CREATE INDEX holdfast_replaced ON holdfast_deliveries (successor, minion)"
            " WHERE successor IS NOT NULL",
            "CREATE TABLE holdfast_tails (minion TEXT PRIMARY KEY, job BIGINT NOT NULL,"
            " place BIGINT NOT NULL, state TEXT NOT NULL)",
            *(
                "INSERT INTO holdfast_tails SELECT d.minion, d.job, d.place, d.state FROM (SELECT"
                f" minion, MAX(place) AS place FROM holdfast_deliveries WHERE state = '{state}'"
                " GROUP BY minion) t JOIN holdfast_deliveries d ON d.minion = t.minion"
                f" AND d.place = t.place WHERE d.state = '{state}' ON CONFLICT DO NOTHING"
                for state in ("waiting", "acknowledged")
            ),
            "CREATE TABLE holdfast_arrivals (job BIGINT PRIMARY KEY, place BIGINT NOT NULL,"
            " sealed {blob} NOT NULL)",
        ),
    ),
)

JOURNAL = Schema(
    "journal",
    (
        (
            "CREATE TABLE events (seq INTEGER PRIMARY KEY AUTOINCREMENT, time {real} NOT NULL,"
            " tag TEXT NOT NULL, sealed {blob} NOT NULL)",
            "CREATE INDEX events_by_time ON events (time)",
            # The spans of time in which the listener was on the bus.
            "CREATE TABLE coverage (since {real} PRIMARY KEY, until {real} NOT NULL)",
            "CREATE TABLE boots (minion TEXT PRIMARY KEY, boot_id TEXT NOT NULL,"
            " changed {real}, heard {real} NOT NULL)",
        ),
    ),
    is_synced=False,  # what a power cut takes is a hole, which the coverage shows
)

FLEET = Schema(
    "fleet",
    (
        (
            # The masters, and when each last said that it was watching.
            "CREATE TABLE holdfast_witnesses (id TEXT PRIMARY KEY, name TEXT NOT NULL,"
            " heard {real} NOT NULL)",
            "CREATE TABLE holdfast_sightings (minion TEXT NOT NULL, master TEXT NOT NULL,"
            " data TEXT NOT NULL, PRIMARY KEY (minion, master))",
            "CREATE TABLE holdfast_verdicts (minion TEXT PRIMARY KEY, witness TEXT NOT NULL,"
            " state TEXT NOT NULL, data TEXT NOT NULL)",
            "CREATE INDEX holdfast_verdicts_by_witness ON holdfast_verdicts (witness, state)",
            "CREATE TABLE holdfast_periods (minion TEXT NOT NULL, number BIGINT NOT NULL,"
            " began {real} NOT NULL, state TEXT NOT NULL, reason TEXT NOT NULL,"
            " master TEXT NOT NULL, ended {real}, cause TEXT, detail TEXT,"
            " PRIMARY KEY (minion, number))",
            "CREATE INDEX holdfast_periods_by_end ON holdfast_periods (ended)",
        ),
    ),
    is_synced=False,  # after a power cut, every minion is heard anew
    version_fact="fleet_version",
)
