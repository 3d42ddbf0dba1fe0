"""A highstate skips work that repeats, and still sees each change as salt-minion does."""

import pytest

from netns_tests.harness import wait_until

from .support import assert_succeeded

SHOWN = """
{% from 'map.jinja' import port %}
{% import 'rolled.jinja' as rolled %}
shown:
  test.succeed_without_changes:
    - name: {{ port }} {{ pillar['secret'] }} {{ grains['rack'] }} {{ salt['test.echo']('salts') }}
        {{ rolled.digest[:4] }}
page:
  file.managed:
    - name: {{ opts['root_dir'] }}/page
    - source: salt://page.jinja
    - template: jinja
from pillar:
  file.managed:
    - name: {{ opts['root_dir'] }}/token
    - contents_pillar: secret
    - template: jinja
"""
PAGE = "{% if true %}\n{{ pillar['secret'] }}{% endif %}\n"
ECHO = "__virtualname__ = 'test'\ndef __virtual__(): return 'test'\ndef echo(_): return '{}'\n"
NEEDS_A_PACKAGE = """
try:
    import late_package
except ImportError:
    late_package = None
def __virtual__():
    return late_package is not None
def present(name):
    return {'name': name, 'result': True, 'changes': {}, 'comment': late_package.WORD}
"""
INSTALLS = """
{{ opts['root_dir'] }}/packages/late_package.py:
  file.managed: [{contents: "WORD = 'installed'"}]
use it:
  needy.present: []
"""


class Pair:
    """salt-minion and holdfast, on one machine."""

    def __init__(self, lab, master):
        self.master = master
        host = lab.host("pair")
        self.watched = host.directory / "watched"
        self.minions = self.stock, self.ours = [
            lab.minion(kind, kind=kind, host=host, release=master.release, start=False)
            for kind in ("salt", "holdfast")
        ]
        for minion in self.minions:
            (minion.root / "packages").mkdir()
            minion.env["PYTHONPATH"] = str(minion.root / "packages")
        self.write("etc/salt/grains", "rack: r1")

    def start(self):
        mark = self.master.events.mark()
        for minion in self.minions:
            minion.start()
        for minion in self.minions:
            self.master.wait_start(minion, since=mark)
            self.master.wait_ping(minion)

    def write(self, path, text):
        for minion in self.minions:
            (minion.root / path).parent.mkdir(parents=True, exist_ok=True)
            (minion.root / path).write_text(text)

    def call(self, *job, **options):
        jids = [self.master.publish(minion, *job, **options) for minion in self.minions]
        return [
            self.master.wait_return(jid, minion)["return"]
            for jid, minion in zip(jids, self.minions, strict=True)
        ]

    def highstate(self):
        """What both have made of it: by each state's ID its name or comment, and the page."""
        seen = []
        for minion, states in zip(self.minions, self.call("state.apply"), strict=True):
            assert_succeeded(states)
            by_id = {state["__id__"]: state for state in states.values()}
            comment = by_id.get("use it", {}).get("comment")
            seen.append((by_id["shown"]["name"], (minion.root / "page").read_text(), comment))
        assert seen[0] == seen[1]
        return seen[1]

    def compiled(self):
        store = self.ours.root / "var/cache/salt/minion/files/holdfast-templates.1"
        return store.read_bytes() if store.exists() else b""


@pytest.fixture
def pair(lab, release):
    master = lab.master(
        release=release, pillar={"secret": "hush1"}, config={"fileserver_list_cache_time": 0}
    )
    pair = Pair(lab, master)
    pair.watched.write_text("one")
    master.write_files(
        {
            "top.sls": "base: {'*': [shown]}",
            "shown.sls": SHOWN,
            "map.jinja": "{% set port = 'port80' %}",
            "rolled.jinja": f"{{% set digest = '{pair.watched}' | file_hashsum %}}",
            "page.jinja": PAGE,
        }
    )
    pair.start()
    assert pair.highstate() == ("port80 hush1 r1 salts 7692", "\nhush1\n", None)
    wait_until(lambda: b"port80" in pair.compiled(), "the compiled templates to be kept")
    return pair


def test_changed_templates_pillar_modules_and_packages_are_seen(pair):
    master = pair.master
    master.write_files(
        {
            "top.sls": "base: {'*': [shown, installs]}",
            "installs.sls": INSTALLS,
            "map.jinja": "{% set port = 'port81' %}",
            "_modules/test.py": ECHO.format("added"),
            "_states/needy.py": NEEDS_A_PACKAGE,
        }
    )
    master.set_pillar({"secret": "hush2"})
    pair.watched.write_text("two")
    assert pair.highstate() == ("port81 hush2 r1 added 3fc4", "\nhush2\n", "installed")

    (master.file_root / "_modules/test.py").unlink()
    assert pair.highstate()[0] == "port81 hush2 r1 salts 3fc4"
    wait_until(lambda: b"port81" in pair.compiled(), "the new template to be kept")
    assert b"hush" not in pair.compiled() and b"port80" not in pair.compiled()


@pytest.mark.long
def test_changed_grains_options_and_local_modules_are_seen_and_damage_is_survived(pair):
    master, ours = pair.master, pair.ours
    for word in ("first", "changed"):
        master.write_files({"_modules/test.py": ECHO.format(word)})
        assert pair.highstate()[0] == f"port80 hush1 r1 {word} 7692"
    (master.file_root / "_modules/test.py").unlink()

    pair.write("etc/salt/grains", "rack: r2")
    pair.call("saltutil.refresh_modules")
    wait_until(lambda: pair.call("grains.get", "rack") == ["r2", "r2"], "the new grain")
    assert pair.highstate()[0] == "port80 hush1 r2 salts 7692"

    for minion in pair.minions:
        minion.kill()
        minion.config["module_dirs"] = [str(minion.root / "local")]
        (minion.root / "local/modules").mkdir(parents=True)
    ours.toml["worker"]["idle_time"] = 0
    # A state run takes Jinja's options from the master.
    master.config["jinja_env"] = {"trim_blocks": True}
    master.restart()
    pair.start()
    assert pair.highstate()[:2] == ("port80 hush1 r2 salts 7692", "hush1\n")
    pair.write("local/modules/test.py", ECHO.format("local"))
    assert pair.highstate()[0] == "port80 hush1 r2 local 7692"

    wait_until(lambda: ours.process.family() == [ours.pid], "Python to leave")
    stores = sorted(ours.root.glob("var/cache/salt/minion/**/holdfast-*.1"))
    assert [store.name for store in stores] == ["holdfast-templates.1", "holdfast-worker.1"]
    for store in stores:
        store.write_bytes(store.read_bytes().replace(b"port80", b"port99").replace(b"jid", b"jix"))
    assert pair.highstate()[0] == "port80 hush1 r2 local 7692"
