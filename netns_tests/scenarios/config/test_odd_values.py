"""Each of Salt's options as empty, None, negative and of a neighbouring type."""

import json
import re

import pytest
import yaml

from netns_tests.harness import DEFAULT_RELEASE, REPOSITORY, holdfast_binary, salt_program
from netns_tests.scenarios.releases import CURRENT

EMPTY = ["null", "''", "[]", "{}"]
NUMBERS = ["0", "-1", "1.5"]
COLLECTIONS = ["[x]", "{x: 1}"]
VALUES = [*EMPTY, "None", *NUMBERS, "True", "'5'", *COLLECTIONS]

# What holdfast refuses of all that Salt's loader takes. First, what salt-minion then ends on, or
# never connects with, by its source.
SALT_FAILS = {
    # resolve_dns() ends on '', parse_host_port() on what is not text, and [] makes no minion.
    "master": [*EMPTY, "0", "True", "{x: 1}"],
    # eval_master() exits: "Invalid keyword".
    "master_type": ["-1", "1.5", "True", "'5'", *COLLECTIONS],
    # int() of it fails in resolve_dns() and AsyncPubChannel.connect(), or gives port 1 or less.
    "master_port": [*NUMBERS, "True", *COLLECTIONS],
    "publish_port": [*NUMBERS, "True", *COLLECTIONS],
    # salt.transport's factories know no such transport.
    "transport": ["-1", "1.5", "True", "'5'", *COLLECTIONS],
    # AsyncAuth exits on a fingerprint that is not the master's.
    "master_finger": ["None", "-1", "1.5", "True", "'5'", *COLLECTIONS],
    # check_user() exits on a user that does not exist.
    "user": ["None", "-1", "1.5", "True", "'5'", *COLLECTIONS],
    # resolve_dns() looks it up for ever.
    "source_address": ["None", "-1", "1.5", "True", "'5'", *COLLECTIONS],
    # SaltEvent finds no such function in hashlib.
    "hash_type": ["'5'"],
}
# Then what asks for a guard that would be missing, or leaves the id or the keys to a guess.
WOULD_WEAKEN = {
}

TRY_EACH = """
import json, logging, pathlib, subprocess, sys, salt.config
logging.disable()
holdfast, root, values = sys.argv[1], pathlib.Path(sys.argv[2]), json.load(sys.stdin)

def write(name, lines):
    (root / name).mkdir(parents=True)
    lines = {"id": "a", "root_dir": root, **lines}
    (root / name / "minion").write_text("".join(f"{k}: {v}\\n" for k, v in lines.items()))
    return root / name

def salt_takes(directory):
    try:
        salt.config.minion_config(str(directory / "minion"))
    except (Exception, SystemExit):
        return False
    return True

def check(directory):
    command = [holdfast, "check", "--json", "-c", directory]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)

ours = [key for key in check(write("plain", {}))["options"] if "." not in key]
others = [key for key in salt.config.DEFAULT_MINION_OPTS if key not in ours]
taken, errors = {}, {}
for number, value in enumerate(values):
    taken[value] = [k for k in ours + others if salt_takes(write(f"{k}{number}", {k: value}))]
    # holdfast's rules join none of the others, so they can be tried all at once.
    together = write(f"all{number}", {k: value for k in others if k in taken[value]})
    directories = [root / f"{k}{number}" for k in ours if k in taken[value]] + [together]
    errors[value] = [error for each in directories for error in check(each)["errors"]]
json.dump({"taken": taken, "errors": errors}, sys.stdout)
"""


@pytest.mark.parametrize("release", CURRENT)
def test_what_salts_loader_takes_is_refused_only_for_cause(lab, release):
    host = lab.host("box")
    command = [salt_program("python", release), "-c", TRY_EACH, holdfast_binary()]
    done = host.run(*command, host.directory / "odd", input=json.dumps(VALUES))
    answer = json.loads(done.stdout)
    assert min(map(len, answer["taken"].values())) > 250

    def key_of(error):
        return re.match(r"\S+/minion:\d+: (\w+)[.:]", error)[1]

    refused = {(key_of(error), value) for value in VALUES for error in answer["errors"][value]}
    expected = {
        (key, value)
        for key, values in (SALT_FAILS | WOULD_WEAKEN).items()
        for value in values
        if key in answer["taken"][value]
    }
    assert refused == expected


# Salt's loader, or its loader of modules, ends on an odd value of these in salt-minion too.
ENDS_SALT = (
    r"\w+_dirs|optimization_order|grains_blacklist|extension_modules|fileserver_backend|features"
)
# Any value of these does what it says, and would leave no job to try.
MEANT = r"id|root_dir|pki_dir|cachedir|sock_dir|conf_file|file_client|enable_\w+_grains"
LIST_OPTIONS = "import salt.config as c; print(*c.DEFAULT_MINION_OPTS)"


@pytest.mark.parametrize(
    "value", [pytest.param(v, marks=() if v in ("null", "-1") else pytest.mark.long) for v in VALUES]
)
def test_python_runs_with_every_option_at_an_odd_value(lab, value):
    master = lab.master()
    minion = lab.minion(release=DEFAULT_RELEASE, start=False)
    names = minion.host.run(salt_program("python"), "-c", LIST_OPTIONS).stdout.split()
    left_out = "|".join([ENDS_SALT, MEANT, *SALT_FAILS, *WOULD_WEAKEN])
    odd = [name for name in names if not re.fullmatch(left_out, name)]
    assert len(odd) > 250
    minion.config.update(dict.fromkeys(odd, yaml.safe_load(value)))
    minion.config["beacons"] = {"status": [{"time": ["all"]}, {"interval": 1}]}
    minion.start()

    master.wait_start(minion)
    assert master.call(minion, "config.get", "snapper_states_config", "gone") == yaml.safe_load(value)
    master.events.wait(f"salt/beacon/{minion}/status/*")
    assert minion.status()["workers"][0]["failures"] == 0


@pytest.mark.long
@pytest.mark.parametrize("kind", ["salt", "holdfast"])
def test_both_minions_run_on_values_from_the_field(lab, kind):
    config = {
        "grains": [],
        "ping_interval": -1,
        "master_alive_interval": -1,
        "retry_dns": -1,
        "auth_timeout": 0,
        "acceptance_wait_time_max": "None",
        "source_ret_port": 49017,
        "default_include": "minion.d/*.conf",
        "hash_type": "sha3_256",
    }
    master = lab.master()
    minion = lab.minion(kind=kind, release=DEFAULT_RELEASE, config=config)
    master.wait_start(minion)
    assert master.call(minion, "schedule.add", "tick", function="test.ping", hours=1)["result"]
    assert "tick" in (minion.config_dir / "minion.d/_schedule.conf").read_text()


def test_the_manuals_way_to_name_a_master_works_for_salt_call_too(lab):
    master = lab.master(pillar={"role": "web"})
    minion = lab.minion(release=DEFAULT_RELEASE, start=False)
    del minion.config["master"]
    manual = (REPOSITORY / "docs/install.md").read_text()
    line, path = re.search(r"echo '(master.*)' \| sudo tee /(\S+)", manual).groups()
    minion.host.write(minion.root / path, line)
    minion.host.set_hosts({"salt.example.com": master.address})
    minion.start()
    master.wait_start(minion)
    assert "web" in minion.salt_call("pillar.get", "role").stdout
