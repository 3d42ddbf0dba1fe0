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
TRUTHY = ["-1", "1.5", "True", "'5'", *COLLECTIONS]
LISTS_THAT_GUARD = [
    "disable_modules",
    "whitelist_modules",
    "disable_returners",
    "cmd_blacklist_glob",
    "cmd_whitelist_glob",
]
ALGORITHMS = ["encryption_algorithm", "signing_algorithm", "symmetric_algorithm", "key_type"]

# What holdfast refuses of all that Salt's loader takes. First, what salt-minion then ends on, or
# never connects with, by its source.
SALT_FAILS = {
    # resolve_dns() ends on '', parse_host_port() on what is not text, and [] makes no minion.
    "master": [*EMPTY, "0", "-1", "True", "{x: 1}"],
    # eval_master() exits: "Invalid keyword".
    "master_type": TRUTHY,
    # int() of it fails in resolve_dns() and AsyncPubChannel.connect(), or gives port 1 or less.
    "master_port": [*NUMBERS, "True", *COLLECTIONS],
    "publish_port": [*NUMBERS, "True", *COLLECTIONS],
    # salt.transport's factories know no such transport.
    "transport": TRUTHY,
    # AsyncAuth exits on a fingerprint that is not the master's.
    "master_finger": ["None", *TRUTHY],
    # check_user() exits on a user that does not exist.
    "user": ["None", *TRUTHY],
    # resolve_dns() looks it up for ever.
    "source_address": ["None", *TRUTHY],
    # SaltEvent finds no such function in hashlib.
    "hash_type": ["'5'"],
}
# Then what asks for a guard that would be missing, or leaves the id or the keys to a guess.
WOULD_WEAKEN = {
    "id": COLLECTIONS,
    "pki_dir": ["''"],
    "keysize": ["1.5", "True", *COLLECTIONS],
    "master_sign_key_name": COLLECTIONS,
    "source_interface_name": COLLECTIONS,
    "sudo_user": COLLECTIONS,
    "umask": ["-1", "1.5", "True", *COLLECTIONS],
    # There is no TLS on ZeroMQ, no signature without verify_master_pubkey_sign, no FIPS with SHA-1.
    "ssl": ["{}", "True", "{x: 1}"],
    "always_verify_signature": ["None", *TRUTHY],
    "fips_mode": ["None", *TRUTHY],
    # "All", or "yes"?
    **{key: ["True"] for key in LISTS_THAT_GUARD},
    # Releases before 3008.7 do not check these.
    **dict.fromkeys(ALGORITHMS, TRUTHY),
}
# All other options are tried together.
ALONE = [*SALT_FAILS, *WOULD_WEAKEN, "root_dir", "open_mode", "include", "default_include"]

TRY_EACH = """
import json, logging, pathlib, subprocess, sys, tempfile, salt.config
logging.disable()
holdfast, root = sys.argv[1:]
values, alone = json.load(sys.stdin)

def write(keys, value):
    directory = pathlib.Path(tempfile.mkdtemp(dir=root))
    lines = {"id": "a", "root_dir": root, **dict.fromkeys(keys, value)}
    (directory / "minion").write_text("".join(f"{k}: {v}\\n" for k, v in lines.items()))
    return directory

def salt_takes(keys, value):
    try:
        salt.config.minion_config(str(write(keys, value) / "minion"))
    except (Exception, SystemExit):
        half = len(keys) // 2
        return salt_takes(keys[:half], value) + salt_takes(keys[half:], value) if half else []
    return keys

def check(keys, value):
    command = [holdfast, "check", "--json", "-c", write(keys, value)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)

ours = {key for key in check([], "")["options"] if "." not in key}
others = sorted(ours.union(salt.config.DEFAULT_MINION_OPTS).difference(alone))
taken, errors = {}, {}
for value in values:
    sets = [salt_takes(keys, value) for keys in [others, *([key] for key in alone)]]
    taken[value] = sum(sets, [])
    errors[value] = [error for keys in sets if keys for error in check(keys, value)["errors"]]
json.dump({"taken": taken, "errors": errors}, sys.stdout)
"""


@pytest.mark.parametrize("release", CURRENT)
def test_what_salts_loader_takes_is_refused_only_for_cause(lab, release):
    host = lab.host("box")
    command = [salt_program("python", release), "-c", TRY_EACH, holdfast_binary()]
    done = host.run(*command, host.directory, input=json.dumps([VALUES, ALONE]))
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
    assert not refused - expected, str(sorted(refused - expected))
    assert not expected - refused, str(sorted(expected - refused))


# Salt's own code raises on an odd value of these, as it loads modules or runs a job, and so it does
# in salt-minion.
ENDS_SALT = (
    r"\w+_dirs|optimization_order|grains_blacklist|extension_modules|fileserver_backend|features"
    r"|modules_max_memory|renderer\w*|tracing|metrics|whitelist_state_modules"
)
# Any value of these does what it says, and would leave no job to try.
MEANT = (
    r"cachedir|sock_dir|conf_file|file_client|enable_\w+_grains|verify_master_pubkey_sign"
    r"|ipc_write_buffer|pub_ret|pillarenv|saltenv|module_executors|max_event_size"
)
LIST_OPTIONS = "import salt.config as c; print(*c.DEFAULT_MINION_OPTS)"


@pytest.mark.parametrize(
    "value",
    [pytest.param(v, marks=() if v == "null" else pytest.mark.long) for v in VALUES],
)
def test_python_runs_with_every_option_at_an_odd_value(lab, value):
    master = lab.master()
    minion = lab.minion(release=DEFAULT_RELEASE, start=False)
    names = minion.host.run(salt_program("python"), "-c", LIST_OPTIONS).stdout.split()
    left_out = "|".join([ENDS_SALT, MEANT, *ALONE])
    odd = [name for name in names if not re.fullmatch(left_out, name)]
    assert len(odd) > 250
    minion.config.update(dict.fromkeys(odd, yaml.safe_load(value)))
    minion.config["beacons"] = {"status": [{"time": ["all"]}, {"interval": 1}]}
    minion.start()

    master.wait_start(minion)
    assert master.call(minion, "config.get", "snapper_states_config", "gone") == yaml.safe_load(
        value
    )
    master.events.wait(f"salt/beacon/{minion}/status/*")
    assert minion.status()["workers"][0]["failures"] == 0


FROM_THE_FIELD = {
    "grains": [],
    "ping_interval": -1,
    "master_alive_interval": -1,
    "retry_dns": -1,
    "acceptance_wait_time_max": "None",
    "source_ret_port": 49017,
    "default_include": "minion.d/*.conf",
    "hash_type": "sha3_256",
}


@pytest.mark.long
@pytest.mark.parametrize(
    ("kind", "keys"),
    [("holdfast", [*FROM_THE_FIELD]), *(("salt", [key]) for key in FROM_THE_FIELD)],
    ids=str,
)
def test_both_minions_run_on_values_from_the_field(lab, kind, keys):
    config = {key: FROM_THE_FIELD[key] for key in keys}
    # With 0, salt-minion stays up but no sign-in ever has time to succeed.
    if kind == "holdfast":
        config["auth_timeout"] = 0
    master = lab.master()
    minion = lab.minion(kind=kind, release=DEFAULT_RELEASE, config=config)
    master.wait_start(minion)
    assert master.call(minion, "schedule.add", "tick", function="test.ping", hours=1)["result"]
    assert "tick" in (minion.config_dir / "minion.d/_schedule.conf").read_text()


@pytest.mark.long
def test_sdb_can_name_the_master(lab):
    master = lab.master()
    config = {"master": "sdb://variables/THE_MASTER", "variables": {"driver": "env"}}
    minion = lab.minion(release=DEFAULT_RELEASE, config=config, start=False)
    minion.env["THE_MASTER"] = master.address
    minion.start()
    master.wait_start(minion)
    assert master.call(minion, "config.get", "master") == master.address


def test_the_manuals_way_to_name_a_master_works_for_salt_call_too(lab):
    master = lab.master(pillar={"role": "web"})
    minion = lab.minion(release=DEFAULT_RELEASE, start=False)
    del minion.config["master"]
    manual = (REPOSITORY / "docs/install.md").read_text()
    line, path = re.search(r"echo '(master.*)' \| sudo tee /(\S+)", manual).groups()
    (minion.root / path).parent.mkdir()
    (minion.root / path).write_text(line)
    minion.host.set_hosts({"salt.example.com": master.address})
    minion.start()
    master.wait_start(minion)
    assert "web" in minion.salt_call("pillar.get", "role").stdout
