"""The states of a delivery, which is one job for one minion.

held -> waiting                                     when its batch has room
waiting -> acknowledged -> finished -> returned     by the agent's signed word
waiting -> skipped, refused                         likewise
acknowledged -> waiting, expired, cancelled         likewise, if it could not be started
acknowledged -> refused                             likewise, if it has lost its ledger
waiting -> returned, unproven                       by an unsigned return
unproven -> returned, waiting                       by a hello, which shows if it was forged
held, waiting -> expired, cancelled                 by us; a later signed word still corrects it
acknowledged -> cancelled                           likewise, if its minion is written off
waiting -> replaced                                 by an identical job, whose end it shares
replaced -> waiting                                 if that job expires first, or is skipped
"""

HELD = "held"
WAITING = "waiting"
REPLACED = "replaced"
ACKNOWLEDGED = "acknowledged"
FINISHED = "finished"  # the job has ended, and its result is on its way to the job cache
RETURNED = "returned"
UNPROVEN = "unproven"  # returned without a signature, by what may not be a stock minion
SKIPPED = "skipped"
REFUSED = "refused"
EXPIRED = "expired"
CANCELLED = "cancelled"

SHOWN = (WAITING, REPLACED, ACKNOWLEDGED, RETURNED, SKIPPED, REFUSED, EXPIRED, CANCELLED)
SHOWN_AS = {HELD: WAITING, FINISHED: ACKNOWLEDGED, UNPROVEN: RETURNED}
SETTLED = (RETURNED, SKIPPED, REFUSED, EXPIRED, CANCELLED)

WRITTEN_OFF = "it was written off, though its minion had taken it"  # a detail of CANCELLED
ASKING = "awaits_master"  # a detail of ACKNOWLEDGED: the agent asks whether it may start the job
# Details of SKIPPED, for a minion whose grains or pillar the master lacked.
UNJUDGED = "the target may name it, but its data is not cached: run saltutil.refresh_pillar there"
UNTARGETED = "the target does not name it"
