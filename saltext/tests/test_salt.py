"""The thin parts that meet Salt itself."""

import json
import subprocess
import sys

# In a process of its own, as Salt changes how modules are imported.
CHANGED_SALT = """
import salt.master, salt.utils.channel, salt.version
del salt.utils.channel.iter_transport_opts
salt.version.__version_info__ = (salt.version.__version_info__[0], 99)

import sys
from saltext.holdfast import compat, reports
directory = sys.argv[1]
opts = {"cachedir": directory, "sock_dir": directory, "pki_dir": directory, "root_dir": directory}
with compat.open_extension({**opts, "master_job_cache": "holdfast"}) as ext:
    status = reports.status(ext)
print(*status["problems"], "warnings:", *status["warnings"], sep="\\n")
"""

RETURN_THAT_CALLS_ITSELF_A_PUBLISH = """
from saltext.holdfast.loader.returners import holdfast as cache

class Recorder:
    def job_published(self, jid, load, minions):
        print("recorded", jid)

cache._recorder = Recorder
cache._real = lambda name: lambda jid, *rest: print("cached", jid)
job = {"cmd": "publish", "fun": "cmd.run", "arg": ["true"], "tgt": "db"}
cache.save_load("job", job, minions=["db"])
cache.save_load("return", {**job, "id": "db", "return": None}, minions=["db"])
"""

RUNNERS_WITH_SLIPS = """
import salt.utils.args
from saltext.holdfast.loader.runners import engines, holdfast

for module, name in ((holdfast, "cancel"), (holdfast, "pause"), (engines, "delete")):
    module.__context__, runner = {}, getattr(module, name)
    assert salt.utils.args.get_function_argspec(runner).keywords, "Salt would answer the slip"
    print(runner(id="b", __pub_user="root")["comment"], module.__context__)
"""


def output_of(program, *arguments):
    return subprocess.check_output([sys.executable, "-Bc", program, *arguments], text=True)


def test_status_names_a_feature_that_salt_has_lost_and_a_release_that_is_new(tmp_path):
    problems, warnings = output_of(CHANGED_SALT, tmp_path).split("warnings:")
    assert problems.count("may not work") == 1
    assert "delivery to minions that were away may not work" in problems
    assert "lacks salt.utils.channel:iter_transport_opts" in problems
    assert "is newer than" in warnings


def test_a_return_is_never_recorded_as_a_job():
    """Salt 3008.7 saves the load of a return that has no jid just as it saves a publish."""
    lines = output_of(RETURN_THAT_CALLS_ITSELF_A_PUBLISH).splitlines()
    assert lines == ["recorded job", "cached job", "cached return"]


def test_a_runner_fails_on_an_argument_that_it_does_not_take():
    assert output_of(RUNNERS_WITH_SLIPS).splitlines() == [
        f"got an unexpected keyword argument 'id'. It takes {taken} {{'retcode': 1}}"
        for taken in ("jid, minion, user", "no arguments", "name, test")
    ]


TARGETS_WITHOUT_CACHED_DATA = """
import json, pathlib, sys
import salt.cache, salt.config
from saltext.holdfast import compat

opts = salt.config.apply_master_config({"root_dir": sys.argv[1]})
opts["nodegroups"] = {"front": "web* and G@os:Debian"}
keys = pathlib.Path(opts["pki_dir"], "minions")
keys.mkdir(parents=True)
for minion in ("web1", "web2", "db1"):
    (keys / minion).write_text("a key")
cache = salt.cache.Cache(opts)
cache.store("minions/web1", "data", {"grains": {"os": "Debian"}, "pillar": {}})
cache.store("grains", "web1", {"os": "Debian"})
cache.store("pillar", "web1", {"role": "web"})
for tgt_type, tgt in json.loads(sys.argv[2]):
    print(*compat.SaltMaster(opts).unjudged(tgt, tgt_type))
"""


def test_only_the_minions_that_a_target_may_or_may_not_name_are_unjudged(tmp_path):
    cases = {
        ("glob", "*"): "",
        ("compound", "web* or L@db1"): "",
        ("grain", "os:Debian"): "db1 web2",
        ("pillar", "role:web"): "db1 web2",
        ("ipcidr", "10.0.0.0/8"): "db1 web2",
        ("nodegroup", "front"): "web2",
        ("compound", "web* or G@os:Debian"): "db1",
        ("compound", "web* and not I@role:db"): "web2",
        ("compound", "not ( db* or G|@os|Debian )"): "web2",
        ("compound", "not ( web* and not G@os:Debian ) and P@os:D.*"): "db1 web2",
    }
    found = output_of(TARGETS_WITHOUT_CACHED_DATA, tmp_path, json.dumps(list(cases)))
    assert dict(zip(cases, found.splitlines(), strict=True)) == cases
