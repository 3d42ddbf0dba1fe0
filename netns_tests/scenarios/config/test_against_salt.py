"""`holdfast check` and Salt's own loader read the same directories."""

import json
import re
import subprocess

import pytest

from netns_tests.harness import REPOSITORY, holdfast_binary, salt_program
from netns_tests.scenarios.releases import CURRENT

SCALARS = """yes No oN off ~ null None 0 010 -010 089 0o17 0x1F 0b11 1_000 +7 1:30 1:60 0:30 1.5
.5 5. -.5 1e3 1.0e3 1.0e+3 1:30.5 2024-01-02 10.0.0.1 'yes' "010" ::1 a:b a#b"""

DIRECTORIES = {
    "scalars": {"minion": "id: 007\nvalues:\n" + "".join(f"- {s}\n" for s in SCALARS.split())},
    "structures": {
        "minion": "id: 1.10\na: &a {x: 1, y: [2]}\nb:\n  <<: *a\n  y: 3\nc: |+\n  kept\n\n"
        'd: >-\n  one\n  two\ne: "\\u00e9\\t"\nf : \ng: {}\nmysql.host: db\n'
    },
    "order": {
        "minion": "id: a\nmaster: [main]\ninclude: [more/*]\ngrains: {lost: 1}\np: 0\nq: 0\n",
        "minion.d/10.conf": "master: [a, b]\ngrains: {x: {y: 1}}\nschedule: {j: {seconds: 1}}",
        "minion.d/11.conf": "p: 1",
        "minion.d/9.conf": "master: [b, c]\ngrains: {x: {z: 1}}\nschedule: {j: {hours: 1}}\nq: 1",
        "minion.d/Z.conf": "include: deeper/z\nr: outer\n",
        "minion.d/deeper/z": "r: inner\n",
        "more/1": "q: 2\n",
    },
    "paths": {
        "minion": "id: b\npki_dir: keys\ncachedir: /c\nsock_dir: /a/long/way/down\n"
        "append_minionid_config_dirs: [pki_dir, cachedir, pidfile]\nlog_file: /l\n"
    },
    "cached id": {"minion": "append_domain: example.org\n", "minion_id": "cached \r\n"},
    "derived id": {"minion": "minion_id_lowercase: True\n"},
    "short id": {"minion": "minion_id_remove_domain: example.org\n"},
}
ALWAYS = {"id", "pki_dir", "cachedir", "sock_dir", "pidfile", "log_file"}

ASK_SALT = """
import json, sys, salt.config
answers = {}
for path, keys in json.load(sys.stdin).items():
    opts = salt.config.minion_config(path + "/minion")
    opts = opts.to_dict() if hasattr(opts, "to_dict") else opts
    answers[path] = {key: opts[key] for key in keys}
json.dump(answers, sys.stdout)
"""


@pytest.mark.parametrize("release", CURRENT)
def test_values_are_those_that_salt_reads(lab, release):
    host = lab.host("box")
    host.write("/etc/hosts", "127.0.0.1 localhost\n127.0.1.1 Box.Example.org box\n")
    ours = {}
    for name, files in DIRECTORIES.items():
        root = host.directory / name
        directory = root / "etc/salt"
        for path, text in files.items():
            (directory / path).parent.mkdir(parents=True, exist_ok=True)
            (directory / path).write_text(f"root_dir: {root}\n{text}" if path == "minion" else text)
        before = sorted(root.rglob("*"))
        report = json.loads(host.run(holdfast_binary(), "check", "--json", "-c", directory).stdout)
        assert sorted(root.rglob("*")) == before
        ours[str(directory)] = {
            key: option["value"]
            for key, option in report["options"].items()
            if (option["file"] or key in ALWAYS) and key != "include"
        }
    assert {"box.example.org", "Box"} <= {values["id"] for values in ours.values()}

    salts = host.run(salt_program("python", release), "-c", ASK_SALT, input=json.dumps(ours))
    assert ours == json.loads(salts.stdout)


@pytest.mark.parametrize("release", CURRENT)
def test_no_option_of_salts_is_taken_for_a_slip(tmp_path, release):
    listing = "import salt.config as c; print('\\n'.join(k + ':' for k in c.DEFAULT_MINION_OPTS))"
    keys = subprocess.check_output([salt_program("python", release), "-c", listing], text=True)
    (tmp_path / "minion").write_text(keys.replace("\nmaster:", "").replace("\nid:", "\nid: a"))
    report = subprocess.check_output([holdfast_binary(), "check", "-qc", tmp_path], text=True)
    assert "did you mean" not in report


def test_the_manual_lists_every_default_that_differs(tmp_path):
    (tmp_path / "minion").write_text("id: a\n")
    report = subprocess.check_output([holdfast_binary(), "check", "--json", "-c", tmp_path])
    ours = {key: option["value"] for key, option in json.loads(report)["options"].items()}
    listing = (
        "import json, salt.config as c; "
        "print(json.dumps(c.DEFAULT_MINION_OPTS, default=lambda frozen: frozen.copy()))"
    )
    salts = json.loads(subprocess.check_output([salt_program("python"), "-c", listing]))

    def same(mine, theirs):
        return mine in (theirs, [theirs]) or (mine is None and not theirs)

    shared = ours.keys() & salts.keys() - {"id", "user"}
    manual = (REPOSITORY / "docs/reference/differences.md").read_text()
    table = manual.split("## Defaults that differ")[1].split("##")[0]
    listed = set(re.findall(r"^\| `(\w+)`", table, re.M))
    assert {key for key in shared if not same(ours[key], salts[key])} == listed
