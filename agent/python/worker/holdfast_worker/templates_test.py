"""Each template is rendered by Salt with and without the short cut, and the two must agree."""

import io
import re

import jinja2
import pytest
import salt.config
import salt.utils.hashutils
import salt.utils.templates
from salt.exceptions import SaltRenderError
from salt.utils.decorators.jinja import JinjaFilter

from holdfast_worker import compat, templates


class Machine:
    def __init__(self, cachedir, monkeypatch):
        self.cachedir = cachedir
        self.store = cachedir / "files" / templates.FILE_NAME
        self.files = cachedir / "files/base"
        self.files.mkdir(parents=True)
        self.installation = 1
        self.parsed = 0
        parse = jinja2.Environment._parse

        def counted(*arguments):
            self.parsed += 1
            return parse(*arguments)

        monkeypatch.setattr(jinja2.Environment, "_parse", counted)

    def write(self, name, text):
        (self.files / name).write_text(text)

    def render(self, name, text=None, opts=None, **context):
        """As the renderer does it, which may be given another renderer's output as `text`."""
        path = self.files / name
        opts = {**salt.config.DEFAULT_MINION_OPTS, "cachedir": str(self.cachedir), **(opts or {})}
        source = io.StringIO(path.read_text() if text is None else text)
        context |= {"opts": opts, "saltenv": None, "tmplpath": str(path), "to_str": True}
        try:
            return salt.utils.templates.JINJA(source, **context)["data"]
        except SaltRenderError as error:
            return f"failed: {error}"

    def job(self, *arguments, **options):
        """Gives the output. `parsed` then says how many templates were compiled."""
        expected = self.render(*arguments, **options)
        self.parsed = 0
        with templates.compiled_once(str(self.cachedir), self.installation):
            output = self.render(*arguments, **options)
        assert output == expected
        return output

    def stored(self):
        return self.store.read_bytes() if self.store.exists() else b""


@pytest.fixture
def machine(tmp_path, monkeypatch):
    return Machine(tmp_path, monkeypatch)


def test_code_is_used_again_with_new_values_until_the_text_changes(machine):
    machine.write("map.jinja", "{% set port = 80 %}")
    machine.write("a", "{% from 'map.jinja' import port %}{{ host | upper }}:{{ port }}")
    assert (machine.job("a", host="east"), machine.parsed) == ("EAST:80", 2)
    assert (machine.job("a", host="west"), machine.parsed) == ("WEST:80", 0)
    machine.write("map.jinja", "{% set port = 81 %}")
    assert (machine.job("a", host="west"), machine.parsed) == ("WEST:81", 1)
    machine.installation = 2
    assert (machine.job("a", host="west"), machine.parsed) == ("WEST:81", 2)
    assert b"west" not in machine.stored().lower()


def test_each_option_of_jinjas_has_its_effect(machine):
    machine.write(
        "a", "  {% if true %}\n%% set x = 1\n## a\n<< 1 >><# b #>{% endif %}<% raw %>\n\n"
    )
    machine.write("b", "{{ {}.missing }}")
    settings = [
        {"trim_blocks": True},
        {"lstrip_blocks": True},
        {"keep_trailing_newline": True},
        {"newline_sequence": "\r\n"},
        {"line_statement_prefix": "%%"},
        {"line_comment_prefix": "##"},
        {"variable_start_string": "<<", "variable_end_string": ">>"},
        {"comment_start_string": "<#", "comment_end_string": "#>"},
        {"block_start_string": "<%", "block_end_string": "%>"},
        {},
    ]
    outputs = {machine.job("a", opts={"jinja_env": setting}) for setting in settings}
    assert len(outputs) == len(settings)
    assert machine.job("b", opts={"allow_undefined": True}) == ""
    assert machine.job("b").startswith("failed")


def test_a_filter_with_constant_arguments_is_run_each_time(machine, tmp_path):
    watched = tmp_path / "watched"
    machine.write("a", f"{{{{ '{watched}' | file_hashsum }}}}")
    outputs = set()
    for content in ("one", "two"):
        watched.write_text(content)
        outputs.add(machine.job("a"))
    assert len(outputs) == 2
    assert all(re.fullmatch("[0-9a-f]{64}", output) for output in outputs)


def test_a_filter_that_comes_changes_or_goes_is_seen(machine, monkeypatch):
    machine.write("a", "{% if true %}{{ word | ours }}{{ word | length }}{% endif %}")
    machine.write("b", "{{ word | ours }}")
    filters = JinjaFilter.salt_jinja_filters
    for name, suffix in (("a", "1"), ("b", "")):
        assert machine.job(name, word="x").startswith("failed")
        monkeypatch.setitem(filters, "ours", lambda word: word * 2)
        assert machine.job(name, word="x") == "xx" + suffix
        monkeypatch.setitem(filters, "ours", jinja2.pass_context(lambda _, word: word * 3))
        assert machine.job(name, word="x") == "xxx" + suffix
        monkeypatch.delitem(filters, "ours")
        assert machine.job(name, word="x").startswith("failed")


@pytest.mark.parametrize("text", ["one\n{{ missing }}\n", "one\n{% if %}\n", "one\n{{ 1 / n }}"])
def test_an_error_reads_the_same(machine, text):
    machine.write("a", text)
    first_lines = set()
    for _ in range(2):
        with templates.compiled_once(str(machine.cachedir), 1):
            first_lines.add(machine.render("a", n=0).split("Traceback")[0])
    assert first_lines == {machine.render("a", n=0).split("Traceback")[0]}
    assert first_lines.pop().startswith("failed: Jinja")


def test_only_text_that_is_in_the_cache_of_files_reaches_the_disk(machine, tmp_path):
    machine.write("a", "encrypted")
    assert machine.job("a", text="decrypted {{ 1 }}") == "decrypted 1"
    (tmp_path / "pillar.sls").write_text("masterless {{ 1 }}")
    assert machine.job("../../pillar.sls") == "masterless 1"
    assert machine.stored() == b""

    machine.write("b", "passing")
    machine.job("b")
    assert b"passing" in machine.stored()
    (machine.files / "b").unlink()
    machine.job("a")
    assert b"passing" not in machine.stored()


def test_what_a_run_uses_takes_the_place_of_older_code(machine, monkeypatch):
    monkeypatch.setattr(templates, "_MOST_CODE_BYTES", 25_000)
    for name in "abc":
        machine.write(name, name * 10_000)
        machine.job(name)
    assert [name.encode() * 10_000 in machine.stored() for name in "abc"] == [False, True, True]


def test_without_one_of_salts_names_it_is_off_and_says_so(machine, monkeypatch):
    monkeypatch.delattr(salt.utils.templates, "TEMPLATE_REGISTRY")
    machine.write("a", "text")
    assert (machine.job("a"), machine.stored()) == ("text", b"")
    assert any("compiling each template once" in warning for warning in compat.warnings())
