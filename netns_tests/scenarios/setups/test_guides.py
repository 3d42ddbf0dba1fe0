"""The guides' commands, cut from their pages and typed into a shell on the master."""

import json
import re

import pytest

from netns_tests.harness import DEFAULT_RELEASE, REPOSITORY, salt_program, wait_until
from netns_tests.scenarios.saltext.support import connected_agent, extended_master, start_agent
from netns_tests.scenarios.trial.support import OPEN, RULES, assert_put_back, wall

DOCS = REPOSITORY / "docs"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", (DOCS / page).read_text(), re.M | re.S)


def line(page, words):
    """The one line of the page's shell examples that has these words."""
    lines = [one for text in blocks(page, "(?:sh|console)") for one in text.splitlines()]
    (found,) = [one.removeprefix("$ ") for one in lines if words in one]
    return found


def typed(master, text):
    programs = salt_program("salt", master.release).parent
    return ["sh", "-c", f"export PATH={programs}:$PATH SALT_CONFIG_DIR={master.config_dir}\n{text}"]


def run(master, text):
    return master.host.run(*typed(master, text), env=master.env).stdout


def start(master, text):
    log = f"shell-{len(master.host.logs)}"
    return master.host.spawn(*typed(master, text), log=log, env=master.env)


def web01(lab, master, **options):
    return connected_agent(lab, master, "web01", exact_id=True, **options)


def test_every_toml_example_passes_the_check(lab):
    minion = lab.minion(config={"master": "salt"}, accepted=False, start=False)
    pages = [page.relative_to(DOCS) for page in DOCS.glob("**/*.md")]
    examples = [text for page in pages for text in blocks(page, "toml")]
    assert len(examples) > 5
    file = minion.config_dir / "holdfast.toml"
    for text in examples:
        file.write_text(text)
        file.chmod(0o640)  # as packaged
        minion.holdfast("check", "--strict")


@pytest.mark.long
def test_see_the_fleet_and_patch_a_machine_that_is_offline(lab):
    master = extended_master(lab)
    master.write_files({"patch.sls": "patched: test.succeed_with_changes\n"})
    minion = web01(lab, master, release=DEFAULT_RELEASE)
    laggard = lab.minion("laggard", kind="salt")
    master.wait_start(laggard)
    unswitched = run(master, line("switch.md", "yet to switch"))
    assert unswitched.split() == [f"{laggard}:", "True"]
    laggard.stop()
    master.remove_key(laggard)

    assert "connected" in run(master, line("monitoring.md", "holdfast.status"))
    assert minion.id not in run(master, line("monitoring.md", "problem=any"))

    minion.stop()
    down = line("monitoring.md", "state=down,unknown")
    wait_until(lambda: minion.id in run(master, down), "the minion to be listed")
    assert "/24" in run(master, line("monitoring.md", "group_by"))
    assert "shutdown" in run(master, line("monitoring.md", "timeline"))

    jid = re.search(r"\d{20}", run(master, line("offline.md", "--async"))).group()
    assert jid in run(master, line("offline.md", "holdfast.pending"))
    run(master, line("offline.md", "holdfast.cancel").replace("JID", jid))
    assert jid not in run(master, line("offline.md", "holdfast.pending"))

    # The lab shares this machine's packages.
    upgrade = start(master, line("offline.md", "batch=10%").replace("pkg.upgrade", "test.true"))
    upgrade.log.wait("Still to come")
    jid = re.search(r"\d{20}", upgrade.log.text()).group()
    run(master, line("offline.md", "holdfast.abort").replace("JID", jid))
    assert upgrade.wait() == 1

    patch = start(master, line("offline.md", "state.apply patch"))
    patch.log.wait("Still to come")
    start_agent(master, minion)
    assert patch.wait() == 0
    jid = re.search(r"\d{20}", patch.log.text()).group()
    report = run(master, line("offline.md", "holdfast.wait").replace("JID", f"{jid} --out=json"))
    assert json.loads(report)["counts"] == {"succeeded": 1}


@pytest.mark.long
def test_guard_a_firewall_then_rotate_the_key_and_move(lab):
    old, new = lab.master("old", new=True), lab.master("new", key="next")
    minion = web01(lab, old, release=DEFAULT_RELEASE)
    page = "safe-changes.md"

    minion.host.write(RULES, OPEN)
    (guarded,) = blocks(page, "yaml")
    old.write_files({"wall.sls": guarded.replace(": 60", ": 4"), "nftables.conf": wall()})
    states = old.job(minion, "state.apply", "wall")["return"]
    assert states["holdfast_|-guard_|-guard_|-guarded"]["comment"].startswith("Undone")
    assert_put_back(minion)

    keys = old.host.directory
    run(old, line(page, "--gen-keys").replace("/root", str(keys)))
    finger = run(old, line(page, "sha256sum").replace("/root", str(keys))).split()[0]
    assert "True" in run(old, line(page, "holdfast.trust").replace("FINGERPRINT", finger))
    for suffix in ("pem", "pub"):
        copy = line(page, f"cp /root/next.{suffix}").replace("/root", str(keys))
        run(old, copy.replace("/etc/salt/pki/master", str(old.pki_dir)))
    old.restart()
    old.wait_ping(minion)
    pinned = minion.pki_dir / "minion_master.pub"
    wanted = (keys / "next.pub").read_text().strip()
    wait_until(lambda: pinned.read_text().strip() == wanted, "the new key to be pinned")

    finger = re.search(r"\.pub: +(\S+)", run(new, line(page, "salt-key -F"))).group(1)
    command = line(page, "holdfast.move").replace("FINGERPRINT", finger)
    move = start(old, command.replace("salt2.example", new.address))
    new.wait_key(minion, "pending")
    run(new, "yes | " + line(page, "salt-key -A"))
    assert move.wait() == 0
    new.wait_ping(minion)
