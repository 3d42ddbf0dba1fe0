"""holdfast.status, .history and .doctor as Salt functions, and the grain `holdfast`."""

import json

import pytest

from netns_tests.harness import DEFAULT_RELEASE
from netns_tests.harness.proxy import Proxy


@pytest.mark.parametrize(
    "release", [None, pytest.param(DEFAULT_RELEASE, marks=pytest.mark.long)], ids=str
)
def test_they_give_the_data_of_the_commands(lab, release):
    master = lab.master()
    minion = lab.minion(release=release)
    master.wait_start(minion)
    # With Python, a call of several functions is Salt's to make.
    names = [f"holdfast.{name}" for name in ("status", "history", "doctor")]
    answers = [{name: master.call(minion, name) for name in names}]
    if release:
        answers.append(
            master.wait_return(master.publish(minion, names, [], [], []), minion)["return"]
        )
    for answer in answers:
        status, history, doctor = (answer[name] for name in names)
        assert (status["pid"], status["connected"]) == (minion.pid, True)
        assert status.keys() == minion.status().keys()
        assert history.keys() == json.loads(minion.holdfast("history", "--json").stdout).keys()
        assert (doctor["ok"], doctor["masters"][0]["name"]) == (True, master.address)

    version = minion.status()["version"]
    assert master.call(minion, "grains.get", "holdfast:version") == version
    jid = master.publish(
        f"G@holdfast:version:{version} and {minion}", "test.ping", tgt_type="compound"
    )
    assert master.wait_return(jid, minion)["return"] is True
    if release:
        assert master.call(minion, "config.get", "holdfast:version") == version


@pytest.mark.long
def test_they_tell_no_secret(lab):
    master = lab.master(config={"ext_pillar": [{"cmd_yaml": "echo 'db: pillar-secret'"}]})
    proxy = Proxy(lab.host("proxy"), ("ann", "proxy-secret"))
    link = {"proxy": f"http://ann:proxy-secret@{proxy.address}:{Proxy.PORT}"}
    config = {"mysql.pass": "config-secret"}
    minion = lab.minion(release=DEFAULT_RELEASE, toml={"link": link}, config=config)
    master.wait_start(minion)
    assert master.call(minion, "pillar.get", "db") == "pillar-secret"
    master.publish(minion, "cmd.run", "sleep 600 # argument-secret")
    (minion.config_dir / "minion").write_text('mysql.pass: "config-secret\\q\n')
    assert minion.holdfast("reload", check=False).returncode == 1

    word = master.events.wait(
        f"holdfast/minion/{minion}/present",
        where=lambda load: "config_refused" in load["data"]["problems"],
    )
    told = json.dumps([master.call(minion, f"holdfast.{name}") for name in ("status", "history")])
    minion.write_config()
    doctor = master.call(minion, "holdfast.doctor")
    assert doctor["ok"]
    told += json.dumps(doctor)
    assert word.data["data"]["trail"]["secret"] not in told
    assert "-secret" not in told + json.dumps(word.data, default=str)
