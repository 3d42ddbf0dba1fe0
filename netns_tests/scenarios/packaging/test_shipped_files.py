"""The quick checks of what is packaged. `./dev package --test` has the slow ones."""

import json
import re
import subprocess

import pytest

from netns_tests.harness import REPOSITORY, holdfast_binary

PACKAGING = REPOSITORY / "packaging"


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options)


def test_systemd_accepts_the_unit(tmp_path):
    unit = (PACKAGING / "holdfast.service.in").read_text()
    path = tmp_path / "holdfast.service"
    path.write_text(unit.replace("@CMAKE_INSTALL_PREFIX@/bin/holdfast", str(holdfast_binary())))
    assert "holdfast" not in run("systemd-analyze", "verify", "--man=no", path).stderr


def test_the_sample_config_sets_nothing_and_is_valid_once_uncommented(tmp_path):
    def check(text):
        (tmp_path / "holdfast.toml").write_text(text)
        return json.loads(
            run(holdfast_binary(), "check", "--strict", "--json", "-c", tmp_path).stdout
        )

    sample = (PACKAGING / "holdfast.toml").read_text()
    assert all(line.startswith("#") for line in sample.splitlines() if line)
    (tmp_path / "minion").write_text("id: a\nmaster: [one, two]\n")
    with_masters = re.sub(r"^#(?=[\w\[])", "", sample, flags=re.M)
    assert len(check(with_masters)["groups"][0]["masters"]) == 2
    with_groups = re.sub(r"^##", "", with_masters, flags=re.M)
    assert check(with_groups)["groups"][0]["name"] == "europe"


@pytest.mark.parametrize(
    ("page", "phrase"), [("holdfast.8", "--config-dir DIR"), ("holdfast.toml.5", "master_finger")]
)
def test_manual_pages_render_without_a_warning(page, phrase):
    source = run(holdfast_binary(), "generate", page).stdout
    rendered = run("groff", "-man", "-ww", "-Tascii", "-P-cbu", input=source)
    assert rendered.stderr == ""
    assert phrase in rendered.stdout


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("che", "check"), ("-c /x check --st", "--strict"), ("check -c /us", "/usr")],
)
def test_bash_completes(typed, offered):
    script = run(holdfast_binary(), "generate", "holdfast.bash").stdout
    script += 'COMP_WORDS=("$0" "$@"); COMP_CWORD=$#; _holdfast; echo "${COMPREPLY[@]}"'
    assert run("bash", "-c", script, "holdfast", *typed.split()).stdout == f"{offered}\n"
