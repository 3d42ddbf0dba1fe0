from holdfast_worker.ahead import clues
from holdfast_worker.ahead.questions import HASH, Question

LISTING = {"web/map.jinja", "web/conf/own.yaml", "web/conf/a.sls", "db/init.sls", "web/b.sls"}


def named(text):
    file = Question(HASH, "base", "web/conf/init.sls")
    return [each.path for each in clues.named_in(file, text.encode(), LISTING)]


def test_imports_are_found_in_the_usual_spellings():
    assert named("{%- from tplroot ~ '/map.jinja' import web %}") == ["web/map.jinja"]
    assert named('{% from "../map.jinja" import web %}') == ["web/map.jinja"]
    assert named("{% import_yaml tpldir ~ '/own.yaml' as own %}") == ["web/conf/own.yaml"]
    assert named("{% include 'not/there' %}") == []


def test_includes_are_asked_for_as_salt_does():
    expected = ["web/conf/a.sls", "db.sls", "db/init.sls", "web/b.sls"]
    assert (
        named("include:\n  - .a\n{% if x %}\n  - db\n{% endif %}\n  - ..b\nx:\n  - y\n") == expected
    )
    assert named("include: [.a, db, ..b]") == expected


def test_a_pattern_in_the_top_file_stands_for_its_files():
    files = clues.files_of_sls("web.*", "base", LISTING)
    assert [file.path for file in files] == ["web/b.sls", "web/conf/a.sls"]


def test_the_source_of_a_state():
    assert clues.source_of({"source": "salt://a?saltenv=dev"}, ()) == (HASH, "dev", "a")
    choices = {"source": [{"x": 1}, "salt://none", "salt://web/b.sls"], "__env__": "qa"}
    assert clues.source_of(choices, LISTING) == (HASH, "qa", "web/b.sls")
    assert clues.source_of({"source": "https://example.org/a"}, ()) is None
