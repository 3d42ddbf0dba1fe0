"""Running orchestrations, and a stand-in for the application that the examples deploy."""

import json
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from netns_tests.harness import REPOSITORY, Lab, Master, Minion, holdfast_binary, wait_until

from .support import start_agent

EXAMPLES = REPOSITORY / "saltext/examples"

# Every machine writes what it is asked into one log, so the log shows the order across machines.
_MYAPP = """#!/bin/sh
send() {{ {holdfast} event "$1" "$2" -c {config_dir}; }}
echo "{id} $*" >> {log}
while [ -e {root}/hold-$1 ]; do sleep 0.1; done
case $1 in
  migrate) send myapp/up '{{"ok": true, "schema": "7; $(echo injected) {{{{ 1 }}}}"}}' ;;
  deploy) send myapp/up "{{\\"ok\\": $([ -e {root}/broken ] && echo false || echo true)}}" ;;
  drain-and-reboot) [ ! -e {root}/broken ] || {{ echo cannot drain; exit 3; }} ;;
  terminated) kill -TERM $$ ;;
  warm) send myapp/warm '{{}}' ;;
  send) send "$2" "$3" ;;
esac
"""


def app_log(master: Master) -> Path:
    return master.root / "myapp.log"


def app_agent(lab: Lab, master: Master, name: str) -> Minion:
    """A connected agent with `myapp` on its path."""
    agent = lab.minion(name, exact_id=True, masters=[master], start=False)
    program = agent.root / "bin/myapp"
    program.parent.mkdir()
    places = {"config_dir": agent.config_dir, "root": agent.root, "log": app_log(master)}
    program.write_text(_MYAPP.format(id=name, holdfast=holdfast_binary(), **places))
    program.chmod(0o755)
    agent.env["PATH"] = f"{program.parent}:/usr/bin:/bin"
    return start_agent(master, agent)


def by_id(results: Mapping[str, Any]) -> dict[str, Any]:
    assert isinstance(results, Mapping), results
    return {tag.split("_|-")[1]: state for tag, state in results.items()}


def sls(states: Mapping[str, Any]) -> str:
    """A state file, from ids to `{function: {argument: value}}`, in that order."""
    high = {
        step: {fun: [{k: v} for k, v in arguments.items()] for fun, arguments in body.items()}
        for step, body in states.items()
    }
    return "#!yaml\n" + "".join(f"{step}: {json.dumps(body)}\n" for step, body in high.items())


def started(tgt: str, command: str, **more: Any) -> dict[str, Any]:
    return {"holdfast.job_started": {"name": "cmd.run", "tgt": tgt, "arg": [command], **more}}


def returned(job: str, **more: Any) -> dict[str, Any]:
    return {"holdfast.job_returned": {"job": job, "require": [job], **more}}


def received(tag: str, **more: Any) -> dict[str, Any]:
    return {"holdfast.event_received": {"name": tag, **more}}


def waits_of(master: Master, count: int = 1) -> list[Any]:
    """The open waits of the running orchestrations, once that many have gone to sleep."""

    def enough() -> list[Any] | None:
        runs = master.runner("holdfast.orchestrations").values()
        waits = [w for run in runs if run["state"] == "running" for w in run["waits"]]
        asleep = [wait for wait in waits if wait["progress"]]
        return asleep if len(asleep) >= count else None

    return wait_until(enough, f"{count} open waits")


def orchestrate(master: Master, text: str, **options: Any) -> dict[str, Any]:
    """Run it to its end. Gives each state's result by id."""
    master.write_files({"orchestration.sls": text})
    (results,) = master.runner("state.orchestrate", "orchestration", **options)["data"].values()
    return by_id(results)


class Background:
    """An orchestration that the master itself runs, as it does for a reactor or salt-api."""

    def __init__(self, master: Master, text: str) -> None:
        self._master = master
        name = f"background{uuid.uuid4().hex}"
        master.write_files({f"{name}.sls": text})
        self.jid = master.start_runner("state.orchestrate", mods=name)

    def results(self) -> dict[str, Any]:
        event = self._master.events.wait(f"salt/run/{self.jid}/ret")
        (results,) = event.data["return"]["data"].values()
        return by_id(results)
