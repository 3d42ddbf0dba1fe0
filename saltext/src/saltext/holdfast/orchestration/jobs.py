"""Starting a job without waiting, and waiting for it later."""

import re
import signal
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .. import signatures
from ..delivery import selection
from ..delivery.verdict import has_succeeded, parts_of, state_results
from ..errors import InputError, one_line
from ..extension import Extension
from ..fields import Fields
from ..store.runs import Step
from . import values
from .context import Context, Outcome, Tally, listing, timeout_of

FUNCTION = re.compile(r"[\w-]+(\.[\w-]+)+")
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_TARGET_TYPES = (
    *("glob", "list", "pcre", "grain", "grain_pcre", "pillar", "pillar_pcre", "pillar_exact"),
    *("nodegroup", "compound", "ipcidr", "range"),
)
_LOST = "The job was lost:"
# As Python reports them, and as a shell does.
_ENDED_BY_SIGNAL = tuple(
    code for number in (signal.SIGTERM, signal.SIGKILL) for code in (-number, 128 + number)
)
UNSIGNED_HINT = "Stock minions do not sign: for them, set 'unsigned: True'."


@dataclass(frozen=True)
class Target:
    tgt: str | list[str]
    tgt_type: str


def read_target(ext: Extension, fields: Fields) -> Target:
    if not fields.has("tgt"):
        raise fields.error("tgt", "is required")
    is_list = isinstance(fields.get("tgt"), list | tuple)
    tgt_type = fields.text("tgt_type", "list" if is_list else "glob")
    if tgt_type not in _TARGET_TYPES:
        raise fields.error("tgt_type", f"must be one of {', '.join(_TARGET_TYPES)}")
    if is_list and tgt_type != "list":
        raise fields.error("tgt", "can be a list only if 'tgt_type' is list")
    names = fields.texts("tgt")
    if tgt_type == "list":
        listed = list(names) if is_list else names[0].split(",")
        if not listed:
            raise fields.error("tgt", "must not be empty")
        # Salt would leave such a name out, and every wait would then succeed without it.
        if unknown := sorted(set(listed) - set(ext.master.resolve(listed, "list"))):
            is_ambiguous = is_list and len(listed) == 1 and not fields.has("tgt_type")
            hint = f""". For a glob, quote it: '"[{listing(unknown)}]"'""" * is_ambiguous
            raise fields.error("tgt", f"names what is no accepted minion: {listing(unknown)}{hint}")
        return Target(listed, tgt_type)
    if tgt_type == "pcre":
        try:
            re.compile(names[0])
        except re.error as error:
            raise fields.error("tgt", f"is no regular expression: {error}") from None
    return Target(names[0], tgt_type)


@dataclass(frozen=True)
class Work:
    fun: str
    arg: list[Any]
    kwarg: dict[str, Any]
    options: dict[str, Any]


def read_work(context: Context, fields: Fields, is_check: bool = False) -> Work:
    """A check asks about the present, so it never waits for an absent minion."""
    fun, arg, kwarg = fields.text("name"), fields.items("arg"), fields.mapping("kwarg")
    if fields.has("sls"):
        fun, kwarg["mods"] = "state.apply", list(fields.texts("sls"))
        if not kwarg["mods"]:
            raise fields.error("sls", "must name at least one state file")
        if arg:
            raise fields.error("arg", "cannot go with 'sls': use 'kwarg'")
    elif not FUNCTION.fullmatch(fun):
        raise fields.error("name", "must be a function such as cmd.run, unless 'sls' is given")
    if pillar := fields.mapping("pillar") | _read_values(context, fields, "pillar_from"):
        kwarg["pillar"] = fields.section("kwarg").mapping("pillar") | pillar
    if env := _read_values(context, fields, "env_from"):
        for name, value in env.items():
            if not _VARIABLE.fullmatch(name):
                raise fields.error(f"env_from:{name}", "is no name for an environment variable")
            if not isinstance(value, str | int | float) or "\0" in str(value):
                raise fields.error(f"env_from:{name}", "leads to what is neither text nor a number")
        kwarg["env"] = fields.section("kwarg").mapping("env") | {k: str(v) for k, v in env.items()}
    return Work(fun, arg, kwarg, {"ttl": 0} if is_check else read_options(context.ext, fields, fun))


def read_options(ext: Extension, fields: Fields, fun: str) -> dict[str, Any]:
    options: dict[str, Any] = {}
    if fields.has("ttl"):
        ttl = options["ttl"] = fields.number("ttl", 0, 0, ext.settings.delivery.max_ttl)
        if ttl and not selection.lifetime({"fun": fun}, selection.JobOptions(ttl), ext.settings):
            raise fields.error("ttl", f"cannot be kept: {fun} is excluded from offline delivery")
    if fields.has("deadline"):
        options["timeout"] = fields.number("deadline", 0, 0)
    if returners := fields.texts("returners"):
        selection.check_returners(returners, ext.settings)
        options["returners"] = list(returners)
    return options


def _read_values(context: Context, fields: Fields, key: str) -> dict[str, Any]:
    found = {}
    for name in fields.mapping(key):
        source = fields.section(key).section(name)
        step, path = source.text("wait"), source.text("path")
        minion = source.texts("minion")
        source.finish()
        if context.test:
            context.results_of(f"{key}:{name}:wait", step)
        try:
            found[name] = (
                ""  # a test run has waited for nothing
                if context.test
                else values.from_wait(context.ext, context.run, step, path, *minion[:1])
            )
        except InputError as error:
            raise fields.error(f"{key}:{name}", f"has no value: {error}") from None
    return found


def publish(context: Context, work: Work, target: Target, jid: str = "") -> Step:
    context.enter()
    started = time.time()
    jid, minions = context.ext.master.publish(
        {
            "jid": jid,
            "tgt": target.tgt,
            "tgt_type": target.tgt_type,
            "fun": work.fun,
            "arg": work.arg,
            "kwarg": work.kwarg,
            "metadata": {"holdfast": {**work.options, "orchestration": context.run}},
        }
    )
    job = Step(context.step, jid, work.fun, started, minions)
    context.ext.runs.add_step(context.run, job)
    return job


def was_cut_off(load: Mapping[str, Any]) -> bool:
    """Whether the job failed in a way that the shutdown of its machine would explain."""
    ret = load.get("return")
    if has_succeeded(load):
        return False
    if isinstance(ret, str) and ret.startswith(_LOST):
        return True
    failed = [state for state in state_results(load) or () if state.get("result") is False]
    reports = [load, ret, *(state.get("changes") for state in failed)]
    return any(isinstance(r, Mapping) and r.get("retcode") in _ENDED_BY_SIGNAL for r in reports)


def changes_of(returns: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """As `salt.state` and `salt.function` report them. A state run that changed nothing is out."""
    shown = {}
    for minion, load in returns.items():
        states = state_results(load)
        if states is None or any(state.get("changes") for state in states):
            shown[minion] = load.get("return")
    if not shown:
        return {}
    are_states = all(state_results(returns[minion]) is not None for minion in shown)
    return {"out": "highstate", "ret": shown} if are_states else {"ret": shown}


def describe_failure(load: Mapping[str, Any]) -> str:
    parts = [(name, part) for name, part in parts_of(load) if not has_succeeded(part)]
    named = "; ".join(f"{one_line(name)}: {_describe_one(part)}" for name, part in parts)
    return named or _describe_one(load)


def _describe_one(load: Mapping[str, Any]) -> str:
    failed = [state for state in state_results(load) or () if state.get("result") is False]
    if failed:
        return "; ".join(
            f"{state.get('__id__')}: {one_line(state.get('comment'))}" for state in failed
        )
    ret = load.get("return")
    if isinstance(ret, Mapping) and "stderr" in ret:  # as from cmd.run_all
        ret = ret["stderr"] or ret.get("stdout", "")
    elif isinstance(ret, list) and ret:  # as from state files that do not render
        ret = " ".join(str(ret[0]).split())
    # A command's last words, like a traceback's, are those that say what went wrong.
    last = one_line(str(ret).strip().rpartition("\n")[2])
    return f"retcode {load.get('retcode')}: {last or 'no output'}"


class Returns:
    """The returns of one job, each minion's once, as they arrive."""

    def __init__(self, ext: Extension, job: Step, accept_unsigned: bool) -> None:
        self._ext = ext
        self._jid = job.jid
        self._awaited = set(job.minions)
        self._accept_unsigned = accept_unsigned
        self._cursor = 0
        self.refused: set[str] = set()  # for want of a signature

    def read_new(self) -> Iterator[tuple[str, dict[str, Any]]]:
        for seq, load in self._ext.returns.watched(self._jid, self._cursor):
            self._cursor = seq
            minion = str(load["id"])
            if minion not in self._awaited:
                continue
            key = None if self._accept_unsigned else self._ext.master.accepted_key(minion)
            if self._accept_unsigned or signatures.is_signed_return(key, load):
                self._awaited.remove(minion)
                self.refused.discard(minion)
                yield minion, load
            else:
                self.refused.add(minion)


def ask(ext: Extension, owner: str, fun: str, minions: list[str]) -> Returns:
    """A question about the present. Its answers only steer, so they need no signature."""
    started, metadata = time.time(), {"holdfast": {"ttl": 0, "orchestration": owner}}
    jid = ""
    if any(map(ext.master.accepted_key, minions)):  # or Salt refuses it, and they count as silent
        request = {"tgt": minions, "tgt_type": "list", "fun": fun, "metadata": metadata}
        jid, _ = ext.master.publish(request)
    return Returns(ext, Step("", jid, fun, started, minions), accept_unsigned=True)


def listed_jids(load: Mapping[str, Any]) -> set[str]:
    """From an answer to `saltutil.running`."""
    listed = load["return"] if isinstance(load["return"], list) else []
    return {str(job.get("jid")) for job in listed if isinstance(job, Mapping)}


def denies_running(load: Mapping[str, Any], jid: str) -> bool:
    """Of an answer to `saltutil.running`. An error in its place denies nothing."""
    return isinstance(load["return"], list) and jid not in listed_jids(load)


def job_started(context: Context, fields: Fields) -> Outcome:
    work, target = read_work(context, fields), read_target(context.ext, fields)
    fields.finish()
    if context.test:
        return Outcome(None, f"Would start {work.fun} on {target.tgt}", {"fun": work.fun})
    unjudged = context.ext.master.unjudged(target.tgt, target.tgt_type)
    job = publish(context, work, target)
    lines = [f"Started {work.fun} as job {job.jid} on {listing(job.minions)}"]
    lines += describe_unjudged(sorted(set(unjudged) - set(job.minions)))
    return Outcome(True, "\n".join(lines), {"jid": job.jid, "minions": job.minions})


def describe_unjudged(minions: list[str]) -> list[str]:
    why = "The target may name these too, but their data is not cached"
    return [f"{why}: {', '.join(minions)}. Run saltutil.refresh_pillar there."] * bool(minions)


def job_returned(context: Context, fields: Fields) -> Outcome:
    fields.get("name")
    step, need, timeout = fields.text("job"), fields.share("need", "all", 1), timeout_of(fields)
    unsigned = fields.flag("unsigned")
    fields.finish()
    jobs = context.jobs_of("job", step)
    if context.test:
        return Outcome(None, f"Would wait up to {timeout:g} s for the job of {step}")
    if not jobs:
        return no_job(context, step)
    if len(jobs) > 1:
        raise fields.error("job", "names a state that started several jobs: give each its own id")
    tally = Tally(jobs[0].minions, need.at_least(len(jobs[0].minions)))
    returns, loads = Returns(context.ext, jobs[0], unsigned), {}
    with context.waiting(f"job {jobs[0].jid}", timeout, [], for_jobs=True) as wait:
        while True:
            for minion, load in returns.read_new():
                loads[minion] = load
                tally.add(minion, has_succeeded(load))
            if tally.is_over or not wait.sleep(tally.progress()):
                break
    lines = [f"Job {jobs[0].jid}: {tally.summary()}"]
    lines += [f"{minion}: {describe_failure(loads[minion])}" for minion in sorted(tally.failed)]
    if not tally.is_over:
        lines.insert(0, f"Timed out after {timeout:g} s.")
        if returns.refused:
            lines.append(f"Unsigned returns of {listing(sorted(returns.refused))} did not count.")
            lines.append(UNSIGNED_HINT)
    return Outcome(tally.is_met, "\n".join(lines), changes_of(loads))


def no_job(context: Context, step: str) -> Outcome:
    """For a wait whose job was never started, which is fine if it did not need to be."""
    is_fine = all(ret.get("result") for ret in context.results_of("job", step).values())
    return Outcome(is_fine, f"State {step} started no job")
