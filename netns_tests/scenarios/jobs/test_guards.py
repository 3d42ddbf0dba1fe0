"""A blackout and a negative target hold, whatever goes wrong with pillar or with Python."""

import json

import pytest

from netns_tests.harness import DEADLINE, DEFAULT_RELEASE, RELEASES, wait_until
from netns_tests.scenarios.jobs.support import started

BLACKOUT = "blackout mode"


def test_a_typo_in_pillar_leaves_the_pillar_before_it(shared_lab, master):
    whitelist = ["pillar.item", "test.echo"]
    master.set_pillar(
        {"role": "db", "minion_blackout": True, "minion_blackout_whitelist": whitelist}
    )
    minion = started(shared_lab, master, release=DEFAULT_RELEASE)
    master.set_pillar("role: {{ db")
    master.call(minion, "saltutil.refresh_pillar", wait=True, timeout=DEADLINE)
    minion.log.wait("pillar failed to render, so the one before it stays")
    assert "failed to render" in minion.status()["jobs"]["groups"][0]["problem"]

    assert BLACKOUT in master.call(minion, "cmd.shell", "true")
    # Zero minions in the master's own reckoning would stop the publish.
    other = shared_lab.minion("other", start=False)
    target = f"L@{other} or not I@role:db"
    spared = master.publish(target, "test.echo", "hit", tgt_type="compound")
    assert master.call(minion, "pillar.item", "role")["role"], "Python keeps it too"
    assert not master.events.matching(f"salt/job/{spared}/ret/*")


def test_a_blackout_reaches_python_though_a_grain_crashes_every_refresh(shared_lab, master):
    minion = started(shared_lab, master, release=DEFAULT_RELEASE)
    grain = minion.root / "var/cache/salt/minion/extmods/grains/crash.py"
    grain.parent.mkdir(parents=True, exist_ok=True)
    grain.write_text("import os\n\ndef crash():\n    os._exit(3)\n")
    master.set_pillar({"minion_blackout": True, "minion_blackout_whitelist": ["pillar.item"]})
    master.call(minion, "saltutil.refresh_pillar")
    wait_until(lambda: minion.status()["jobs"]["groups"][0]["native_only"], "the worker to crash")

    for call in [("cmd.run", "true"), ("cmd.shell", "true"), ("state.apply",)]:
        assert BLACKOUT in master.call(minion, *call)
    # Python has the daemon's pillar, so its schedule is under the blackout too.
    assert master.call(minion, "pillar.item", "minion_blackout")["minion_blackout"]


def test_a_blackout_by_a_basic_grain_holds_where_python_never_ran(shared_lab, master):
    master.set_pillar("minion_blackout: {{ grains.get('kernel') == 'Linux' }}")
    minion = started(shared_lab, master)
    assert BLACKOUT in master.call(minion, "cmd.run", "true")


def test_the_basic_grains_are_salts(shared_lab, master):
    minion = shared_lab.minion(masters=[master], start=False)
    name = minion.host.run("uname", "-n").stdout.strip()
    minion.host.write("/etc/hosts", f"127.0.0.1 localhost\n127.0.1.1 {name}.example.com {name}\n")
    minion.start()
    master.wait_start(minion)
    names = [
        "kernel",
        "kernelrelease",
        "kernelversion",
        "cpuarch",
        "nodename",
        "localhost",
        "host",
        "fqdn",
        "domain",
    ]
    names += ["os", "os_family", "osrelease", "osmajorrelease", "osfullname", "oscodename"]
    salts = minion.salt_call("--local", "--out=json", "grains.item", *names).stdout
    assert master.call(minion, "grains.item", *names) == json.loads(salts)["local"]


@pytest.mark.long
def test_a_pillar_of_135_mib_is_within_the_limit(lab):
    release = RELEASES[1]  # From 3008.6 on, Salt itself unpacks less.
    pillar = f"#!py\ndef run():\n    return {{'bulk': 'x' * {135 << 20}}}\n"
    master = lab.master(release=release, pillar=pillar)
    toml = {"link": {"probe_timeout": 120}, "jobs": {"refresh_timeout": 600}}
    minion = started(lab, master, release=release, toml=toml)
    length = ("{{ pillar['bulk'] | length }}", "jinja", {}, {}, "base")
    assert master.call(minion, "file.apply_template_on_contents", *length) == str(135 << 20)
    assert minion.status()["workers"][0]["failures"] == 0
