"""Generated targets and calls get from the daemon what they get from Salt's own code."""

import shutil
from pathlib import Path

import msgpack
import pytest

from netns_tests.harness import DEFAULT_RELEASE, RELEASES, salt_program, wait_until
from netns_tests.scenarios.jobs.everyday import GRAINS, PILLAR
from netns_tests.scenarios.jobs.generated import odd_grains
from netns_tests.scenarios.jobs.generated.cases import Cases, ping
from netns_tests.scenarios.jobs.support import typed

ORACLE = Path(__file__).with_name("oracle.py")
# Fewer than the daemon keeps answers to probes for.
BATCH = 250
# These differ between any two processes.
OF_THE_PROCESS = ["pid", "cwd", "pythonpath", "pythonexecutable"]
# Each of these once had a wrong answer.
KNOWN_PATHS = ["osrelease_info:0", "pair:-1", "pairs:inner:1", "bag:0", "rows:0\r", "keys:a\x85b"]
KNOWN_TARGETS = ["pair:0:left", "bag:only", "held:set:7", "*:right", "kernel:[z-a!x]inux"]


def start(lab, release):
    master = lab.master(pillar=PILLAR)
    config = {"grains": GRAINS, "grains_blacklist": OF_THE_PROCESS}
    minion = lab.minion(
        f"web-{release}", exact_id=True, release=release, config=config, start=False
    )
    (minion.root / "grains").mkdir()
    shutil.copy(odd_grains.__file__, minion.root / "grains")
    minion.config["grains_dirs"] = [str(minion.root / "grains")]
    minion.start()
    master.wait_start(minion)
    return master, minion


def unpack(packed):
    return msgpack.unpackb(packed, strict_map_key=False, unicode_errors="surrogateescape")


def ask_salt(minion, loads):
    questions, answers = minion.root / "loads", minion.root / "answers"
    questions.write_bytes(msgpack.packb(loads))
    python = salt_program("python", minion.release)
    minion.host.run(python, "-P", ORACLE, minion.config_dir / "minion", questions, answers)
    return unpack(answers.read_bytes())


def ask_holdfast(master, minion, loads, expected):
    """By number, the returns of the loads. `expected` are the numbers that Salt answers."""
    mark = master.events.mark()
    numbered = [{**load, "metadata": {"n": n}} for n, load in loads.items()]
    # Only Python can match the last, and it takes targets in turn.
    last = {**ping("grain", "weight:0.5"), "fun": "test.version"}
    master.broadcast_loads([{**load, "ret": "", "user": "root"} for load in [*numbered, last]])
    tag = f"salt/job/*/ret/{minion}"
    master.events.wait(tag, mark, where=lambda data: data["fun"] == last["fun"])
    wait_until(lambda: not minion.status()["jobs"]["running"], "the jobs to end")

    def returns():
        events = master.events.matching(tag, mark, where=lambda data: "metadata" in data)
        return {event.data["metadata"]["n"]: event.data for event in events}

    try:
        wait_until(lambda: expected <= returns().keys(), "every return")
    except TimeoutError:
        pytest.fail(f"unanswered: {[loads[n] for n in expected - returns().keys()]}")
    return returns()


@pytest.mark.parametrize(
    ("release", "seed", "targets", "calls"),
    [
        (DEFAULT_RELEASE, 0, 300, 60),
        *(
            pytest.param(release, seed, 4000, 600, marks=pytest.mark.long)
            for seed, release in enumerate(RELEASES, 1)
        ),
    ],
)
def test_targets_and_calls(lab, release, seed, targets, calls):
    master, minion = start(lab, release)
    grains = master.call(minion, "grains.items")
    # In an order of ours, so that a seed gives the same cases each time.
    grains = dict(sorted(grains.items(), key=str))
    cases = Cases(seed, minion.id, grains, PILLAR, [*odd_grains.every_type(), *GRAINS])
    loads = [{**cases.call(), "fun": "grains.get", "arg": [path]} for path in KNOWN_PATHS]
    loads += [ping("grain", target) for target in KNOWN_TARGETS] + [
        ping("grain_pcre", r"texts:x\sy")
    ]
    loads += [cases.target() for _ in range(targets)] + [cases.call() for _ in range(calls)]
    salts = ask_salt(minion, loads)

    wrong = []
    for first in range(0, len(loads), BATCH):
        batch = dict(enumerate(loads[first : first + BATCH], first))
        returns = ask_holdfast(master, minion, batch, {n for n in batch if salts[n] is not None})
        for n, load in batch.items():
            ours = [returns[n]["return"]] if n in returns else None
            agrees = not returns[n]["success"] if salts[n] == [] else typed(ours) == typed(salts[n])
            wrong += [] if agrees else [(load, {"salt": salts[n], "holdfast": ours})]
    assert wrong == []

    # Else Salt was compared with itself, or little was asked.
    assert len(minion.log.lines("asking Salt's Python about the target")) < targets * 0.6
    assert len(minion.log.lines("handing .* to Salt's Python")) < calls * 0.5
    assert targets * 0.2 < salts.count(None) < targets * 0.8
