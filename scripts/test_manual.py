"""The manual's links lead somewhere, and its commands, options and examples are the real ones."""

import ast
import re
import shlex
from pathlib import Path

import pytest
from saltext.holdfast import settings

ROOT = Path(__file__).resolve().parents[1]
REFERENCE = ROOT / "docs/reference"
LOADER = ROOT / "saltext/src/saltext/holdfast/loader"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return FENCED.sub("", page.read_text())


def blocks(*languages):
    found = [block for page in PAGES for block in FENCED.findall(page.read_text())]
    return [text for language, text in found if language in languages]


def shell_lines():
    """What a reader may type: the lines of shell examples, and what stands in backticks."""
    lines = [line for text in blocks("sh") for line in text.replace("\\\n", " ").splitlines()]
    for text in blocks("console"):
        lines += re.findall(r"^\w*[$#] (.*)", text, re.MULTILINE)
    for page in PAGES:
        spans = re.findall(r"(the line )?`([^`]+)`", " ".join(prose(page).split()))
        lines += [span for is_in_a_file, span in spans if not is_in_a_file]
    return [line.split(" # ")[0] for line in lines]


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", prose(page))
    return [target for target in targets if "://" not in target]


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def functions(module):
    names = (n.name for n in ast.parse(module.read_text()).body if isinstance(n, ast.FunctionDef))
    return {f"{module.stem}.{name.rstrip('_')}" for name in names if not name.startswith("_")}


@each_page
def test_every_link_and_anchor_resolves(page):
    broken = {link for link in links(page) if not resolves(page, link)}
    assert broken == set()


def test_the_readme_links_to_every_page():
    linked = {ROOT / link.partition("#")[0] for link in links(PAGES[0])}
    assert set(PAGES[1:]) - linked == set()


def test_every_command_and_flag_is_one_that_the_program_has():
    # A scenario holds this page to the program.
    common, *sections = (REFERENCE / "commands.md").read_text().split("\n## holdfast ")
    usage = {section.partition("\n")[0]: section + common for section in sections}
    calls = [
        call
        for line in shell_lines()
        for call in re.findall(r"(?:^|sudo |&& |\| |')holdfast ([a-z][^'|&]*)", line)
    ]
    assert len(calls) > 50
    for call in calls:
        words = call.split(" -- ")[0].split()
        name = " ".join(words[:2]) if " ".join(words[:2]) in usage else words[0]
        assert name in usage, call
        flags = set(re.findall(r"[` ](--?[a-z-]+)", usage[name]))
        assert {word for word in words if re.match(r"--?[a-z]", word)} <= flags, call


def test_every_dev_command_is_described_and_no_other():
    named = {name for line in shell_lines() for name in re.findall(r"^\./dev ([a-z]+)", line)}
    assert named == {script.stem for script in ROOT.glob("scripts/commands/*.sh")}


def test_every_runner_is_described_and_no_other():
    runners = {name for module in LOADER.glob("runners/*.py") for name in functions(module)}
    pattern = r"\b(?:holdfast|engines)\.\w+"
    called = {name for line in shell_lines() for name in re.findall(f"^salt-run ({pattern})", line)}
    assert called and called <= runners
    assert runners <= set(re.findall(pattern, (REFERENCE / "extension.md").read_text()))


def test_every_shell_example_has_its_quotes_closed():
    assert all(shlex.split(text, comments=True) for text in blocks("sh"))


def test_every_toml_example_sets_real_options():
    known = set(re.findall(r"^\| `([\w.]+)`", (REFERENCE / "options.md").read_text(), re.MULTILINE))
    used = set()
    for text in blocks("toml"):
        prefix = ""
        for table, key in re.findall(r"^\[+([\w.]+)\]|^(\w+) =", text, re.MULTILINE):
            if table:
                prefix = "" if table == "group" else f"{table}."
            else:
                used.add(prefix + key)
    assert used and used <= known


@pytest.mark.parametrize("name", ["two_tier", "rolling_reboot", "wait_for"])
def test_an_orchestration_is_shown_as_the_scenarios_run_it(name):
    assert (ROOT / f"saltext/examples/{name}.sls").read_text() in blocks("yaml")


def test_the_extensions_defaults_are_those_of_the_code():
    def parsed(key, value):
        for part in reversed(key.split(":")):
            value = {part: value}
        # A returner has its defaults only once it is named.
        ours = {"returners": {"NAME": {"returner": "NAME"}}} | value
        return settings.parse({"master_job_cache": "holdfast", "cachedir": "/", "holdfast": ours})

    units = {"": 1, "MiB": 1 << 20, "GiB": 1 << 30}
    page = (REFERENCE / "extension.md").read_text()
    rows = re.findall(r"^\| `([\w:]+)` \| (true|false|\d+) ?(\w*) \|", page, re.MULTILINE)
    assert len(rows) > 10
    for key, text, unit in rows:
        value = int(text) * units[unit] if text.isdigit() else text == "true"
        assert parsed(key, value) == parsed("job_cache", "local_cache"), key
