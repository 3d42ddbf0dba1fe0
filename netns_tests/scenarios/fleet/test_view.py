"""`salt-run holdfast.minions` on one master."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from netns_tests.harness import DEFAULT_RELEASE, PUBLISH_PORT, REPOSITORY, wait_until
from netns_tests.scenarios.releases import NEWEST_AND_OLDEST_LINE
from netns_tests.scenarios.saltext.support import (
    connected_agent,
    extended_master,
    reboot,
    start_agent,
    wait_for_engine,
)

from .support import Nat, announced, row, timeline, wait_followed, wait_row

PROMTOOL = Path(sys.executable).with_name("promtool")
WITHOUT_PYTHON = {"worker": {"python": False}}
UP = ("up", "startup")
# Stands in for systemd as it takes the machine down.
SYSTEMCTL = "#!/bin/sh\necho ' 812 reboot.target      start waiting'\n"


@pytest.fixture(scope="module", params=NEWEST_AND_OLDEST_LINE)
def master(request, module_lab):
    return extended_master(module_lab, release=request.param, delivery={"functions": ["cmd.run"]})


def agent(lab, master, name, **options):
    return connected_agent(lab, master, name, toml=WITHOUT_PYTHON, **options)


@pytest.mark.calm
def test_the_view_names_who_is_down_since_when_and_why(shared_lab, master, tmp_path):
    lab = shared_lab
    hidden = [lab.minion(f"shop{n}", toml=WITHOUT_PYTHON, start=False) for n in range(3)]
    relay = lab.relay(master)
    relayed = [agent(lab, master, f"far{n}", config={"master": relay.address}) for n in range(2)]
    killed, stopped, original = (agent(lab, master, name) for name in ("killed", "stopped", "web"))
    clone = lab.minion("web", config={"id": original.id}, toml=WITHOUT_PYTHON, accepted=False)
    with Nat(lab, hidden) as nat:
        for minion in hidden:
            start_agent(master, minion)
        wait_followed(master, *hidden, *relayed, killed, stopped)
        assert {row(master, minion)["address"] for minion in hidden} == {nat.address}
        assert {row(master, minion)["address"] for minion in relayed} == {relay.address}

        assert stopped.stop() == 0
        wait_row(master, stopped, state="down", reason="shutdown")
        jid = master.publish(stopped, "cmd.run", "true")
        killed.kill()
        lost = [*hidden[:2], relayed[0]]
        faults = [lab.blackhole(minion) for minion in lost]
        for fault, minion in zip(faults, lost, strict=True):
            fault.wait_hit()
            wait_row(master, minion, state="down", reason="silent")
        wait_row(master, killed, state="down", reason="closed")
        twice = wait_row(master, original, state="up", reason="duplicate")
        assert twice["addresses"] == sorted([original.address, clone.address])

        mark = master.events.mark()
        rows = json.loads(master.cli("salt-run", "holdfast.minions", "--out=json").stdout)
        assert not master.events.matching("salt/job/*/new", mark)
        up = {minion.id for minion in (hidden[2], relayed[1], original)}
        assert {name for name, found in rows.items() if found["state"] == "up"} == up
        assert rows[stopped.id]["jobs_waiting"] == 1
        assert (rows[killed.id]["kind"], rows[killed.id]["master"]) == ("holdfast", master.name)
        shown = master.cli("salt-run", "holdfast.minions", "shop*", "state=down").stdout
        assert shown.split()[:3] == ["MINION", "STATE", "FOR"]
        assert f"UTC (silent), all behind {nat.address}\n2 minions: 0 up, 2 down" in shown

        metrics = master.runner("holdfast.metrics")
        assert 'holdfast_master_minions_down{reason="silent"} 3.0' in metrics
        assert_the_sample_alerts_fire_on(metrics, tmp_path)

        faults[0].heal()
        back = wait_row(master, hidden[0], state="up", outages=1)["last_outage"]
        assert (back["cause"], back["detail"][:12]) == ("silent", "no answer on")
        start_agent(master, killed)
        assert wait_row(master, killed, state="up")["last_outage"]["cause"] == "crash"
    master.events.wait(f"holdfast/minion/{killed}/up", count=2)
    assert announced(master, killed) == announced(master, hidden[0]) == ["up", "down", "up"]
    assert announced(master, hidden[2]) == announced(master, relayed[1]) == ["up"]
    assert announced(master, original) == ["up", "duplicate"]
    master.runner("holdfast.cancel", jid=jid)
    assert master.runner("holdfast.status")["faults"]["count"] == 0


def assert_the_sample_alerts_fire_on(text, tmp_path):
    subprocess.run([PROMTOOL, "check", "metrics"], input=text.encode(), check=True)
    well = {line.rpartition(" ")[0]: 0 for line in text.splitlines() if line[0] != "#"}
    well["holdfast_master_report_time_seconds"] = 29 * 60

    def case(sample, value, *alerts):
        assert f"holdfast_master_{sample}" in well
        samples = well | {f"holdfast_master_{sample}": value}
        series = [{"series": name, "values": f"{value}+0x30"} for name, value in samples.items()]
        fired = [{"labels": f'{{alertname="Holdfast{name}"}}', "value": 1} for name in alerts]
        firing = 'group by (alertname) (ALERTS{alertstate="firing"})'
        test = {"expr": firing, "eval_time": "29m", "exp_samples": fired}
        return {"interval": "1m", "input_series": series, "promql_expr_test": [test]}

    cases = [
        case('minions_down{reason="shutdown"}', 5),
        case('minions_unknown{reason="no_agent"}', 5),
        case('minions_down{reason="silent"}', 1, "MinionsLost"),
        case('minions_down{reason="reboot"}', 1, "MinionsNotBack"),
        case('minions_unknown{reason="master_cut_off"}', 9, "MasterHearsNobody"),
        case('minion_problems{problem="duplicate"}', 1, "Duplicate"),
        case('minion_problems{problem="clock_skewed"}', 1, "MinionProblems"),
        case("report_time_seconds", 0, "ViewStale"),
    ]
    plan = {"rule_files": [str(REPOSITORY / "docs/master-alerts.yml")], "tests": cases}
    (tmp_path / "plan.yml").write_text(yaml.safe_dump(plan))
    subprocess.run([PROMTOOL, "test", "rules", tmp_path / "plan.yml"], check=True)


@pytest.mark.long
def test_a_goodbye_says_why(shared_lab, master):
    web = agent(shared_lab, master, "web")
    (web.root / "run/holdfast/upgrading").touch()
    web.stop()
    wait_row(master, web, state="down", reason="upgrade")
    (web.root / "run/holdfast/upgrading").unlink()

    web.host.run("mkdir", "-p", "/run/systemd/system")
    (web.root / "systemctl").write_text(SYSTEMCTL)
    (web.root / "systemctl").chmod(0o755)
    web.env["PATH"] = f"{web.root}:/usr/bin:/bin"
    start_agent(master, web)
    wait_row(master, web, state="up")
    web.stop()
    wait_row(master, web, state="down", reason="reboot")
    reboot(master, web)
    assert wait_row(master, web, state="up", outages=2)["last_outage"]["cause"] == "reboot"


@pytest.mark.long
def test_problems_come_and_go(shared_lab, master):
    def names(problems):
        return {problem.partition(":")[0] for problem in problems}

    toml = {"jobs": {"long_after": 2}}
    web = shared_lab.minion("web", toml=toml, start=False)
    web.set_clock("-2h")
    start_agent(master, web)
    (web.config_dir / "minion").write_text("master_port: http\n")
    assert web.holdfast("reload", check=False).returncode == 1
    jid = master.publish(web, "cmd.run", "sleep 600")
    wanted = {"clock_skewed", "config_refused", "worker_broken", "job_runs_long"}
    found = wait_row(master, web, problems=lambda problems: names(problems) == wanted)
    assert f"job_runs_long: cmd.run (job {jid})" in found["problems"]

    web.write_config()
    web.holdfast("reload")
    master.call(web, "saltutil.kill_job", jid)
    web.set_clock("+0")
    wait_row(master, web, problems=lambda problems: names(problems) == {"worker_broken"})


@pytest.mark.long
def test_salt_minion_is_listed_with_what_is_known_of_it(shared_lab, master):
    web = connected_agent(shared_lab, master, "web", release=DEFAULT_RELEASE)
    wait_row(master, web, state="up", kind="holdfast", salt_version=DEFAULT_RELEASE, problems=[])
    absent = shared_lab.minion("absent", start=False)
    assert (row(master, absent)["state"], row(master, absent)["kind"]) == ("unknown", None)

    web.stop()
    web.kind = "salt"
    mark = master.events.mark()
    web.start()
    master.wait_start(web, mark)
    found = wait_row(master, web, state="unknown", kind="salt-minion", reason="no_agent")
    assert (found["version"], found["salt_version"]) == (None, DEFAULT_RELEASE)

    # The answer to another's hello reaches it too, and means nothing to it.
    other = agent(shared_lab, master, "other")
    wait_until(lambda: other.status()["masters"][0]["publishes_taken"], "the answer")
    assert master.ping(web)
    assert web.log.lines("holdfast_fleet")
    assert not web.log.lines("Executing command test.true")


@pytest.mark.long
@pytest.mark.calm
@pytest.mark.parametrize("trouble", ["restart", "cut off", "frozen", "publisher", "engine"])
def test_a_master_in_trouble_blames_no_minion(lab, trouble):
    master = extended_master(lab)
    minions = [agent(lab, master, name) for name in ("one", "two", "dead")]
    wait_followed(master, *minions)
    if trouble == "restart":
        master.stop()
        minions[2].kill()
        master.start()
        wait_for_engine(master)
    elif trouble == "engine":
        mark = master.events.mark()
        minions[2].kill()
        master.host.run(
            "kill", "-9", str(master.runner("holdfast.status")["processes"]["fleet"]["pid"])
        )
        master.events.wait(f"holdfast/minion/{minions[0]}/present", mark)
    elif trouble == "cut off":
        with lab.blackhole(master):
            for minion in minions:
                wait_row(master, minion, state="unknown", reason="master_cut_off")
            minions[2].kill()
    else:
        master.freeze("all" if trouble == "frozen" else "publisher")
        for minion in minions:
            wait_until(lambda m=minion: m.status()["masters"][0]["failed_attempts"] > 2, "failures")
        minions[2].kill()
        master.thaw()
    wait_row(master, minions[2], state="down")
    for minion in minions[:2]:
        wait_followed(master, minion)
        assert "down" not in announced(master, minion)
        assert "down" not in dict(timeline(master, minion))
    assert len(master.host.connections(PUBLISH_PORT)) >= 2
