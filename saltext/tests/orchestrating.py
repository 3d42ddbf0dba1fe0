import datetime
import time

from saltext.holdfast.engines.listener import MARK
from saltext.holdfast.fields import Fields
from saltext.holdfast.orchestration.context import Context
from saltext.holdfast.orchestration.jobs import job_started


class Orchestration:
    """Calls states as Salt would. A wait gets no time, so it sees just what came before it."""

    def __init__(self, rig, test=False):
        self._rig, self._test, self._running = rig, test, {}
        self.on_mark = lambda: None
        rig.fire = self._fire
        self.jid = datetime.datetime.now(datetime.timezone.utc).strftime("%Y%m%d%H%M%S%f")

    def _fire(self, tag, data):
        if tag == MARK:
            self.on_mark()
            self._rig.listener.write([], time.time())
        else:
            self._rig.fired.append(tag)

    def __call__(self, state, name, id="step", **arguments):
        if state is not job_started:
            arguments.setdefault("timeout", 0)
        low = {"__id__": id, "__orchestration_jid__": self.jid}
        start = datetime.datetime.now().time().isoformat()
        context = Context(self._rig.ext, low, self._running, self._test)
        outcome = state(context, Fields({"name": name, **arguments}))
        tag = f"holdfast_|-{id}_|-{name}_|-{state.__name__}"
        self._running[tag] = {**vars(outcome), "start_time": start}
        return outcome

    def start(self, tgt="*", **arguments):
        return self(job_started, "cmd.run", "deploy", tgt=tgt, **arguments).changes["jid"]
