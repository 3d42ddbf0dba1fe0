"""`holdfast check`, and what all commands have in common."""

import json
import re
import subprocess

import pytest

from netns_tests.harness import REPOSITORY, holdfast_binary
from netns_tests.harness.terminal import on_terminal


def holdfast(*arguments):
    return subprocess.run([holdfast_binary(), *arguments], capture_output=True, text=True)


def test_check_shows_each_value_with_its_origin(tmp_path):
    (tmp_path / "minion").write_text("id: a\nmaster_alive_check: 30\nmysql.pass: hunter2\n")
    (tmp_path / "holdfast.toml").write_text("\nping_interval = 2\n")
    done = holdfast("check", "-c", tmp_path)
    assert done.returncode == 0
    assert re.search(
        r"^ping_interval +\S+/holdfast.toml:2 +holdfast +2 minutes$", done.stdout, re.M
    )
    assert re.search(r"^master_tries +default +holdfast +-1$", done.stdout, re.M)
    assert "minion:2: master_alive_check: is not an option; did you mean master_al" in done.stdout
    assert "hunter2" not in done.stdout + holdfast("check", "--json", "-c", tmp_path).stdout
    assert holdfast("check", "--strict", "-c", tmp_path).returncode == 1


def test_check_lists_every_fault(tmp_path):
    (tmp_path / "minion").write_text("id: a\nmaster_port: http\ntransport: raet\n")
    text, as_json = holdfast("check", "-c", tmp_path), holdfast("check", "--json", "-c", tmp_path)
    assert (text.returncode, text.stdout, as_json.returncode) == (1, "", 1)
    errors = [
        f"{tmp_path}/minion:2: master_port: expected a whole number, not 'http'",
        f"{tmp_path}/minion:3: transport: expected zeromq, tcp, ws or detect, not 'raet'",
    ]
    assert text.stderr.splitlines() == [f"holdfast: {error}" for error in errors]
    assert json.loads(as_json.stdout) == {"ok": False, "errors": errors}


def test_check_looks_for_what_the_config_names(tmp_path):
    settings = f"id: a\npki_dir: {tmp_path}\nverify_master_pubkey_sign: True\n"
    (tmp_path / "minion").write_text(settings)
    assert f"cannot read {tmp_path}/master_sign.pub" in holdfast("check", "-qc", tmp_path).stdout
    (tmp_path / "master_sign.pub").touch()
    assert holdfast("check", "-qc", tmp_path).stdout == ""
    (tmp_path / "minion").write_text(settings + "user: no-such-user\n")
    assert "minion:4: user: there is no user" in holdfast("check", "-c", tmp_path).stderr


@pytest.mark.parametrize(("environment", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_is_for_terminals(tmp_path, environment, coloured):
    (tmp_path / "minion").write_text("id: a\nping_interval: 60\n")
    assert "\033" not in holdfast("check", "-c", tmp_path).stdout
    shown = on_terminal([holdfast_binary(), "check", "-qc", tmp_path], environment)
    assert b"warning:" in shown
    assert (b"\033[" in shown) == coloured


def test_every_command_explains_itself():
    names = re.findall(r"^## holdfast (.+)", holdfast("generate", "commands.md").stdout, re.M)
    assert "check" in names
    for name in names:
        usage = holdfast(*name.split(), "--help").stdout
        assert re.search(r"Example:\n.*holdfast ", usage), name
        assert re.search(r"Exit codes:\n  \d  ", usage), name
        assert "--json" in usage, name


@pytest.mark.parametrize("page", ["options.md", "commands.md"])
def test_the_reference_is_what_the_program_knows(page):
    written = (REPOSITORY / "docs/reference" / page).read_text()
    assert written == holdfast("generate", page).stdout, "run ./dev docs"
