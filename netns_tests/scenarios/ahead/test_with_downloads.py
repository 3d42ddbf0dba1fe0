"""Fetching ahead together with downloads, outages and the profile for metered lines."""

import random
import shutil

import pytest

from netns_tests.harness import wait_until
from netns_tests.scenarios.ahead.support import formulas, written
from netns_tests.scenarios.ahead.test_never_stale import copy
from netns_tests.scenarios.ahead.test_requests import far_minion
from netns_tests.scenarios.link.support import assert_never_left
from netns_tests.scenarios.link.test_metered import CHATTY, METERED, wait_quiet
from netns_tests.scenarios.releases import CURRENT
from netns_tests.scenarios.saltext.support import extended_master
from netns_tests.scenarios.worker.support import assert_succeeded
from netns_tests.scenarios.worker.test_downloads import (
    IMPATIENT,
    MIB,
    kept,
    progress_of,
    wait_downloaded,
)

pytestmark = pytest.mark.long
either_master = pytest.mark.parametrize("extended", [False, True], ids=["plain", "extended"])

ODD_NAMES = ("a b", "100%", "a%20b", "why?", "a#b", "é☃", "a|b", "[a]", "a+b&c=d", "-a", " a")
SIZES = (0, 1, 128 << 10, (128 << 10) + 1, 256 << 10, MIB, MIB + 1)
ODD_STATES = """
{% set out = opts['root_dir'] ~ '/out' %}
{{ out }}/all:
  file.recurse: [source: salt://odd, file_mode: keep]
{{ out }}/links:
  file.recurse: [source: salt://odd, keep_symlinks: True, include_empty: True]
{% for path in salt['cp.list_master'](prefix='odd/') | sort %}
{{ out }}/each/{{ loop.index }}:
  file.managed: [source: {{ ('salt://' ~ path) | json }}, makedirs: True]
{% endfor %}
{{ out }}/zipped:
  module.run: [cp.get_file: [path: salt://odd/size1, dest: {{ out }}/zipped, gzip: 5]]
"""
IDLE_STATES = """
{% set out = opts['root_dir'] ~ '/out' %}
{{ out }}.first:
  file.managed: [source: salt://small]
{% for n in range(10) %}
{{ out }}/page{{ n }}:
  file.managed: [source: salt://site/page{{ n }}, replace: False]
{{ out }}/absent{{ n }}:
  file.managed: [source: salt://site/page{{ n }}, create: False]
{{ out }}/unpacked{{ n }}:
  archive.extracted: [source: salt://site/page{{ n }}, archive_format: tar, if_missing: {{ out }}]
{% endfor %}
{{ out }}:
  file.recurse: [source: salt://site, replace: False]
{{ out }}.last:
  file.managed: [source: salt://idle.sls]
"""
SITE = {"site.sls": "{{ opts['root_dir'] }}/out:\n  file.recurse: [source: salt://site]"}


def make_master(lab, extended, *name, **options):
    return (extended_master if extended else type(lab).master)(lab, *name, **options)


def serve_site(count, size, *masters):
    """Files that do not compress. Gives the content of each."""
    files = {f"page{n}": random.Random(n).randbytes(size) for n in range(count)}
    for master in masters:
        (master.file_root / "site").mkdir()
        for name, data in files.items():
            (master.file_root / "site" / name).write_bytes(data)
        master.write_files(SITE)
    return files


def contents(minion):
    return {name: data for name, (_, data) in written(minion).items()}


def in_cache(minion):
    """Salt gives an empty file another mode than the rest, in a directory that is closed anyway."""
    top = minion.root / "var/cache/salt/minion/files/base"
    modes = {str(path.relative_to(top)): oct(path.lstat().st_mode) for path in top.rglob("*")}
    assert modes["odd"] == "0o40700"
    return {name: name == "odd/size0" or mode for name, mode in modes.items()}


@pytest.mark.parametrize("release", CURRENT)
@either_master
def test_odd_files_arrive_as_with_salt_minion(lab, release, extended):
    master = make_master(lab, extended, release=release, config={"fileserver_list_cache_time": 0})
    odd = master.file_root / "odd"
    (odd / "empty").mkdir(parents=True)
    (odd / "link").symlink_to("size1")
    (odd / "dangling").symlink_to("nothing")
    master.write_files({"odd.sls": ODD_STATES})
    ours = far_minion(lab, master, "ours")
    theirs = far_minion(lab, master, "theirs", 0, kind="salt")
    for turn in range(2):
        for name in ODD_NAMES:
            (odd / name).write_text(f"{name} {turn}")
        for size, other in zip(SIZES, reversed(SIZES), strict=True):
            (odd / f"size{size}").write_bytes(
                random.Random(turn).randbytes(other if turn else size)
            )
        (odd / "a b").chmod(0o750 + turn)
        jids = [master.publish(minion, "state.apply", "odd") for minion in (ours, theirs)]
        seen = []
        for minion, jid in zip((ours, theirs), jids, strict=True):
            states = master.wait_return(jid, minion)["return"].values()
            results = {
                each["__run_num__"]: (each["result"], bool(each["changes"])) for each in states
            }
            seen.append((results, written(minion), in_cache(minion)))
        assert len(seen[0][1]) > 2 * len(ODD_NAMES)
        for mine, salts in zip(*seen, strict=True):
            assert mine == salts
        assert kept(ours) == []


@either_master
def test_a_first_run_on_a_metered_line_gets_its_small_files_from_what_was_fetched_ahead(
    lab, extended
):
    master = make_master(lab, extended, files=formulas(), config=CHATTY)
    data = random.Random(0).randbytes(3 * MIB)
    (master.file_root / "big").write_bytes(data)
    minion = far_minion(lab, master, toml={"link": METERED})
    wait_quiet(master, minion)
    assert_succeeded(master.call(minion, "state.apply"), 51)
    assert int(minion.log.lines("files not fetched ahead")[-1].split()[-1]) <= 15
    assert minion.host.path(master.call(minion, "cp.cache_file", "salt://big")).read_bytes() == data
    wait_quiet(master, minion)
    assert_never_left(master, minion)


@either_master
def test_a_run_goes_on_across_a_restart_an_outage_and_a_failover(lab, extended):
    east, west = make_master(lab, extended, "east"), make_master(lab, not extended, "west")
    files = serve_site(120, 40_000, east, west)
    config = {**IMPATIENT, "master_type": "failover"}
    options = {"config": config, "toml": {"spool": {"copy_after": 1}}}
    minion = lab.minion(masters=[east, west], release=east.release, start=False, **options)
    line = lab.slow_link(minion, 0.03, 4e6)
    minion.start()
    east.wait_start(minion)
    jid = east.publish(minion, "state.apply", "site")
    wait_until(lambda: line.bytes_received() > MIB / 2, "files to be under way")
    minion.kill()
    minion.start()
    wait_until(lambda: line.bytes_received() > 2 * MIB, "files to be under way again")
    with lab.blackhole(minion) as outage:
        outage.wait_hit()
        wait_until(lambda: progress_of(minion, jid).get("waits_for_master"), "the job to wait")
        lab.blackhole(east, source=minion)
    assert_succeeded(west.wait_return(jid, minion)["return"], 1)
    assert contents(minion) == files


def test_a_bundle_may_take_longer_to_arrive_than_a_request_may_wait(lab):
    """Each file alone comes in time, as it would for salt-minion."""
    master = extended_master(lab)
    files = serve_site(24, 40_000, master)
    minion = lab.minion(release=master.release, start=False, config=IMPATIENT)
    line = lab.slow_link(minion, 0.03, 150e3)
    minion.start()
    master.wait_start(minion)
    assert_succeeded(master.call(minion, "state.apply", "site"), 1)
    assert contents(minion) == files
    assert line.bytes_received() < 1.4 * sum(map(len, files.values()))


@either_master
def test_a_file_that_a_state_will_not_use_is_not_fetched(lab, extended):
    master = make_master(lab, extended)
    files = serve_site(10, 100_000, master)
    master.write_files({"idle.sls": IDLE_STATES, "small": "small"})
    minion = lab.minion(release=master.release, start=False)
    line = lab.slow_link(minion, 0.03)
    minion.start()
    master.wait_start(minion)
    (minion.root / "out").mkdir()
    for name in files:
        (minion.root / "out" / name).write_text("edited")
    for name, options in (("idle", {}), ("site", {"test": True})):
        before = line.bytes_received()
        states = master.call(minion, "state.apply", name, **options)
        assert {state["result"] for state in states.values()} == {None if options else True}
        assert line.bytes_received() - before < 100_000, name
        assert set(contents(minion).values()) == (set() if options else {b"edited"})
        shutil.rmtree(minion.root / "out", ignore_errors=True)


@either_master
def test_a_file_that_changes_after_its_hash_has_come_arrives_as_one_version(lab, extended):
    master = make_master(lab, extended)
    minion = lab.minion(release=master.release, start=False)
    lab.slow_link(minion, 0.03, 4e6)
    minion.start()
    master.wait_start(minion)
    sizes = {"grows": (10, MIB + 1), "shrinks": (MIB + 1, 10), "empties": (MIB + 1, 0)}
    names = ["slow", *sizes, "goes"]
    for name, size in {"slow": 3 * MIB, "goes": MIB, **{n: s[0] for n, s in sizes.items()}}.items():
        (master.file_root / name).write_bytes(b"o" * size)
    master.write_files({"run.sls": "".join(copy(name, f"salt://{name}") for name in names)})
    jid = master.publish(minion, "state.apply", "run")
    wait_downloaded(minion, jid, MIB)
    (master.file_root / "goes").unlink()
    for name, (_, size) in sizes.items():
        (master.file_root / name).write_bytes(b"n" * size)
    states = master.wait_return(jid, minion)["return"].values()
    assert [state["__id__"] for state in states if not state["result"]] == ["goes"]
    seen = contents(minion)
    assert seen.pop("slow") == b"o" * 3 * MIB
    assert seen.keys() == sizes.keys()
    # Only a small file can have been fetched before the change.
    assert seen["grows"] in (b"o" * 10, b"n" * (MIB + 1))
    assert (seen["shrinks"], seen["empties"], kept(minion)) == (b"n" * 10, b"", [])
