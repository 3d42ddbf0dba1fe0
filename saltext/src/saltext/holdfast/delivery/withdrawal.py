"""Cancels the waiting jobs that their publishers may no longer run.

A master reads its config once, so this is needed only at a start with other rights than before.
"""

from ..errors import StoreError
from ..extension import Extension
from ..settings import GRANT
from ..store import states
from ..store.deliveries import Filter, Job
from . import control

_FACT = "rights"
_OPEN = (states.HELD, states.WAITING, states.ACKNOWLEDGED)
_MAX_MINIONS = 100_000


def cancel_forbidden(ext: Extension) -> None:
    digest = ext.master.rights.digest()
    if ext.records.db.fact(_FACT) == digest:
        return
    for job in ext.deliveries.jobs_with(_OPEN):
        try:
            _judge(ext, job)
        except StoreError:
            raise
        except Exception as error:  # a slip in an ACL must not stop every delivery
            ext.faults.add("check a waiting job's rights", error)
    ext.records.db.set_fact(_FACT, digest)


def _judge(ext: Extension, job: Job) -> None:
    # Masters that share a database need not give the same rights.
    if ext.settings.database and job.load.get(GRANT, {}).get("master") != ext.settings.master_name:
        return
    which = Filter(jid=job.load["jid"])
    minions = [delivery.minion for delivery in ext.deliveries.find(which, _OPEN, _MAX_MINIONS)]
    if minions and (reason := ext.master.rights.objection(job.load, minions)):
        control.cancel(ext, which, reason)
