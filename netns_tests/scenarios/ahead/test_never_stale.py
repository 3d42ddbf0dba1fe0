"""Whatever changes on the master, before a run or by it, holdfast sees what salt-minion sees.

Both minions are hot/hot with two masters that serve different files. One has the extension.
"""

import shutil

import pytest

from netns_tests.harness import DEFAULT_RELEASE, RELEASES, wait_until
from netns_tests.scenarios.ahead import story
from netns_tests.scenarios.ahead.support import last_counts, written
from netns_tests.scenarios.saltext.support import extended_master
from netns_tests.scenarios.worker.support import Gate, assert_succeeded

ROUND_TRIP = 0.02  # long enough for asking side by side


def both_masters(lab, release, transport, git):
    options = {"release": release, "transport": transport, "start": False, "new": True}
    masters = [lab.master("plain", **options), extended_master(lab, "extended", **options)]
    for master in masters:
        story.configure(master, git=git)
        master.start()
    return masters


def both_minions(lab, masters, release):
    marks = [master.events.mark() for master in masters]
    ours = lab.minion("ours", release=release, start=False)
    lab.slow_link(ours, ROUND_TRIP, rate=100e6)
    ours.start()
    theirs = lab.minion("theirs", kind="salt", release=release)
    for master, mark in zip(masters, marks, strict=True):
        for minion in (ours, theirs):
            master.wait_start(minion, mark)
    master.wait_ping(theirs)
    return ours, theirs


def outcome(master, minion):
    states = master.call(minion, "state.apply")
    assert isinstance(states, dict), states
    results = {
        key.replace(str(minion.root), ""): (state["result"], bool(state["changes"]))
        for key, state in states.items()
    }
    return results, written(minion)


def long(*values):
    return pytest.param(*values, marks=pytest.mark.long)


@pytest.mark.parametrize(
    ("release", "transport", "git", "seeds", "rounds"),
    [
        (DEFAULT_RELEASE, "zeromq", False, range(1), 1),
        long(DEFAULT_RELEASE, "zeromq", False, range(1, 5), 3),
        long(DEFAULT_RELEASE, "tcp", True, range(7, 9), 3),
        long(DEFAULT_RELEASE, "ws", False, range(9, 11), 3),
        *(long(r, "zeromq", True, range(11, 13), 3) for r in RELEASES if r != DEFAULT_RELEASE),
    ],
    ids=lambda value: f"seeds{value.start}" if isinstance(value, range) else None,
)
@pytest.mark.timeout(1800)
def test_changing_trees(lab, release, transport, git, seeds, rounds):
    masters = both_masters(lab, release, transport, git)
    ours, theirs = both_minions(lab, masters, release)
    for seed in seeds:
        # A short test shares the writers out. Only the extension tells one new file from another.
        shares = (story.WRITERS[:7], story.WRITERS[7:]) if rounds == 1 else (story.WRITERS,) * 2
        stories = [story.Story(m, 2 * seed + n, shares[n]) for n, m in enumerate(masters)]
        for number in range(rounds):
            for master, told in zip(masters, stories, strict=True):
                outcomes = []
                for minion in (theirs, ours):
                    told.install()
                    outcomes.append(outcome(master, minion))
                where = f"seed {seed}, round {number}, master {master.name}"
                assert outcomes[1][0] == outcomes[0][0], where
                assert outcomes[1][1] == outcomes[0][1], where
                assert any(b" in round " in content for _, content in outcomes[1][1].values())
                questions, requests = last_counts(ours)
                assert requests < questions, where
                told.next_round()
        for minion in (ours, theirs):
            shutil.rmtree(minion.root / "out")


def copy(name, source):
    target = f"{{{{ opts['root_dir'] }}}}/out/{name}"
    return f"{name}:\n  file.managed: [name: {target}, source: '{source}', makedirs: True]\n"


@pytest.mark.long
@pytest.mark.parametrize("extended", [False, True])
def test_changes_that_the_master_makes_for_a_run_or_while_it_waits(lab, extended):
    make = extended_master if extended else type(lab).master
    config = {"file_recv": True, "fileserver_backend": ["roots", "minionfs"]}
    master = make(lab, config=config)
    minion = lab.minion(release=master.release, start=False)
    lab.slow_link(minion, ROUND_TRIP)
    minion.start()
    master.wait_start(minion)
    gate, pushed = Gate(minion), minion.root / "pushed"
    files = {
        "run.sls": copy("early", "salt://waited")
        + f"wait:\n  loop.until_no_eval: [name: file.file_exists, expected: True, period: 0.1,"
        f" args: [{minion.root}/gate.open]]\n"
        + copy("waited", "salt://waited")
        + f"push:\n  module.run: [cp.push: [path: {pushed}]]\n"
        + copy("pushed", f"salt://{minion}{pushed}")
        + copy("before", "salt://by-pillar")
        + "reload:\n  test.nop: [reload_pillar: True]\n"
        + copy("after", "salt://by-pillar")
    }
    master.write_files(files)
    master.set_pillar(f"{{% do salt['file.append']('{master.file_root}/by-pillar', 'x') %}}")
    for word in ("first", "second"):
        master.write_files({"waited": f"before {word}", "by-pillar": ""})
        pushed.write_text(word)
        (minion.root / "gate.open").unlink(missing_ok=True)
        jid = master.publish(minion, "state.apply", "run")
        early = minion.root / "out/early"
        wait_until(lambda e=early, w=word: e.exists() and e.read_text() == f"before {w}")
        master.write_files({"waited": word})
        gate.open()
        assert_succeeded(master.wait_return(jid, minion)["return"])
        seen = {name: content.decode() for name, (_, content) in written(minion).items()}
        assert seen["waited"] == seen["pushed"] == word
        assert len(seen["after"]) > len(seen["before"]) > 0
