"""Everyday calls and targets, failures and odd values among them, and the data that they use."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Call:
    fun: Any
    args: tuple[Any, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)  # Those of Master.publish().

    def __str__(self) -> str:
        shown = [self.fun, *map(ascii, self.args), *([ascii(self.options)] if self.options else [])]
        return " ".join(map(str, shown))[:70]


def call(fun: str, /, *args: Any, **keywords: Any) -> Call:
    return Call(fun, args, {"kwarg": keywords} if keywords else {})


GRAINS = {
    "roles": ["web", "cache", {"db": "replica"}],
    "site": {"name": "Oslo", "rack": {"row": 7}},
    "ports": {80: "http"},
    "url": "http://example.test:8080",
    "spare": None,
    "weight": 0.5,
    "city": "Tromsø",
    "health": {"result": False},
}

PILLAR = {
    "tier": "gold",
    "users": {"ann": {"uid": 1001, "groups": ["ops", "dev"]}},
    "numbers": {1: "one"},
    "enabled": True,
    "cmd_blacklist_glob": ["forbidden*"],
}

FILES = {
    "motd.j2": "tier={{ pillar['tier'] }} site={{ grains['site']['name'] }}\n",
    "plain.txt": "plain\n",
    "top.sls": "base:\n  'G@roles:web':\n    - good\n",
    "good.sls": (
        "first:\n  test.succeed_with_changes\n"
        "second:\n  cmd.run:\n    - name: echo {{ pillar['tier'] }}\n    - onchanges: [first]\n"
    ),
    "bad.sls": "bad:\n  test.fail_without_changes\nafter:\n  test.nop:\n    - require: [bad]\n",
    "firing.sls": (
        "plain:\n  test.nop: [fire_event: True]\nnamed:\n  test.nop: [fire_event: till/opened]\n"
        "sent:\n  event.send: [name: twins/state, data: {who: {{ grains['id'] }}}]\n"
    ),
    "batch.j2": (
        "{% set events = [{'tag': 'twins/batch', 'data': {'id': grains['id']}}] %}"
        "{{ salt['event.fire']({'events': events, 'pretag': None, 'tag': '', 'data': None},"
        " 'fire_master') }}"
    ),
    "unparsable.sls": "a: [\n",
    "motd.sls": (
        "motd:\n  file.managed:\n    - name: {{ opts['root_dir'] }}/motd\n"
        "    - source: salt://motd.j2\n    - template: jinja\n"
    ),
}

# The daemon answers these by itself.
NATIVE_CALLS = [
    call("test.ping"),
    call("test.true"),
    call("test.false"),
    Call("test.ping", options={"metadata": {"ticket": 7}}),
    Call("test.ping", options={"metadata": "no map"}),
    *(
        call("test.echo", value)
        for value in [
            "hello",
            "007",
            "blåbær ☃",
            "a == b",
            "two\nlines=2",
            -(2**63),
            2**64 - 1,
            1.5,
            None,
            [1, [2, {"three": 3}]],
            {"result": False},
            b"\xff\x00",
        ]
    ),
    *(
        call("cmd.run", command)
        for command in [
            "echo out; echo err >&2",
            "printf '  padded \\t\\n\\302\\240\\n'",
            "printf 'a\\377b\\342\\202'",
            "printf 'a\\0b\\r\\nc'",
            "exit 3",
            "/bin/false",
            " \tfalse\N{NO-BREAK SPACE}--password 2>/dev/null",
            "echo 'ERROR: only output'",
            "echo first; echo second; false",
            "kill -TERM $$",
            "no-such-program",
            "pwd; umask; echo $0; cat",
            "env | grep -E '^(LC_|LANG|HOME|PATH)' | sort",
            "(sleep 0.1; echo late) & echo early",
            "forbidden fruit",
        ]
    ),
    call("cmd.run_all", "echo out; echo err >&2"),
    call("cmd.run_all", "echo failed >&2; exit 255"),
    call("cmd.run_all", "printf 'a\\377' >&2; echo out; false"),
    call("cmd.retcode", "printf '\\377'"),
    call("cmd.retcode", "echo noise; exit 42"),
    call("cmd.retcode", "forbidden"),
    call("grains.get", "os"),
    call("grains.get", "site:rack:row"),
    call("grains.get", "roles:-2"),
    call("grains.get", "roles:db"),
    call("grains.get", "ports:80"),
    call("grains.get", "spare", "unused"),
    call("grains.get", "absent"),
    call("grains.get", "absent", ["fallback"]),
    call("grains.get", "health"),
    call("grains.item", "kernel", "site:name", "absent"),
    call("grains.items"),
    call("grains.ls"),
    call("saltutil.running"),
    call("saltutil.is_running", "state.*"),
    call("saltutil.find_job", "20200101000000000000"),
    call("saltutil.find_job", 20),
    call("saltutil.kill_job", "../../nothing"),
    call("saltutil.term_all_jobs"),
]

PYTHON_CALLS = [
    call("test.ping", "surplus"),
    call("test.echo"),
    call("test.echo", "text=keyword"),
    call("test.arg_clean", 1, "two", three=[3], four={"x": None}),
    call("test.arg", 1, two=2),
    call("test.version"),
    call("test.retcode", 5),
    call("test.raise_exception", "salt.exceptions.CommandExecutionError", "on purpose"),
    call("test.raise_exception", "KeyError", "on purpose"),
    call("test.no_such_function"),
    call("no_such.module"),
    Call(["test.ping", "cmd.run"], ([], ["exit 2"])),
    Call("test.ping", options={"ret": "no_such_returner"}),
    Call("test.ping", options={"module_executors": ["no_such_executor"]}),
    call("cmd.run", " "),
    call("cmd.run", "pwd", "/etc"),
    call("cmd.run", "echo $GREETING; cat", env={"GREETING": "hei"}, stdin="in"),
    call("cmd.run", "id -un", runas="nobody", cwd="/"),
    call("cmd.run", "LANG=C ls"),
    call("cmd.run", "/bin/false", cwd="/"),
    call("cmd.run_stdout", "forbidden"),
    call("grains.get", "site|name", delimiter="|"),
    call("grains.get", "'os'"),
    call("grains.get", "osrelease_info:0"),
    call("minion.list"),
    call("grains.filter_by", {"Debian": "deb", "default": "other"}),
    call("pillar.items"),
    call("pillar.get", "users:ann:groups"),
    call("config.get", "site:name"),
    call("cp.get_file_str", "salt://plain.txt"),
    call("cp.list_master"),
    call("cp.hash_file", "salt://absent"),
    call("file.file_exists", "/etc/passwd"),
    call("file.read", "/no/such/file"),
    call("user.info", "root"),
    call("network.ip_addrs"),
    call("hashutil.base64_decodestring", "/wA="),
    call("mine.send", "test.true"),
    call("event.send", "app/deployed", {"version": 2}),
    call("schedule.list"),
    call("beacons.list"),
    call("state.apply"),
    call("state.apply", "good", test=True),
    call("state.apply", "bad"),
    call("state.apply", "motd"),
    call("state.apply", "absent"),
    call("state.apply", "unparsable"),
    call("state.show_top"),
    call("saltutil.sync_modules"),
]

# Each with the number of events that it makes, besides its return.
EVENT_CALLS = [
    (1, call("event.send", "twins/spoke", {"version": 2, "raw": b"\xff", 1: (2.0, None)})),
    (1, call("event.send", "twins/till", preload={"ticket": 7, "none": None, 8: "numbered"})),
    (1, call("event.send", "twins/old", preload={"tag": "twins/new", "pretag": "x", "id": None})),
    (1, call("event.fire_master", "", "twins/empty")),
    (1, call("event.fire_master", "", "twins/empty", {"ticket": 8})),
    (1, call("slsutil.renderer", "salt://batch.j2", default_renderer="jinja")),
    (1, call("test.raise_exception", "KeyError", "on purpose")),
    (2, call("state.apply", "good")),
    (4, call("state.apply", "firing")),
]

# Whether each matches, its type, and the target.
TARGETS = [
    (True, "glob", "twin-[a-z]*"),
    (False, "glob", "TWIN*"),
    (True, "pcre", r"twin-\w+$"),
    (False, "pcre", "win"),
    (True, "pcre", r"(?P<name>twin).*\Z"),
    (True, "ipcidr", "10.77.0.0/255.255.0.0"),
    (False, "ipcidr", "10.77.0.1/16"),
    (True, "grain", "kernel:LINUX"),
    (True, "grain", "roles:ca*"),
    (True, "grain", "roles:db:replica"),
    (True, "grain", "site:*:row:7"),
    (True, "grain", "url:http://example.test:*"),
    (True, "grain", "spare:none"),
    (True, "grain", "weight:0.5"),
    (True, "grain", "city:TROMSØ"),
    (False, "grain", "roles:mail"),
    (False, "grain", "absent:*"),
    (True, "grain_pcre", "site:name:(oslo|bergen)"),
    (True, "pillar", "users:ann:groups:ops"),
    (True, "pillar", "numbers:1:one"),
    (True, "pillar", "enabled:True"),
    (True, "pillar_pcre", "tier:g.ld"),
    (False, "pillar_exact", "tier:g*"),
    (True, "compound", "twin* and ( G@roles:mail or I@tier:gold ) not S@192.0.2.0/24"),
    (True, "compound", "G|@site|name|Oslo and not L@db01,db02"),
    (False, "compound", "not twin* or P@kernel:bsd"),
    (False, "compound", "twin* and"),
]
