"""Each package's table of Salt's private names is whole, and knows the tested releases."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = {
    "agent/python/worker": "holdfast_worker/compat.py",
    "saltext/src": "saltext/holdfast/compat.py",
}
# Python's own, and commands and keys of Salt's protocol, which masters of every release share.
NOT_PRIVATE = {"_current_frames", "_exit", "_fields", "_getframe", "_replace"}
NOT_PRIVATE |= {"_serve_file", "_file_find", "_file_hash"}
NOT_PRIVATE |= {"_return", "_minion_event", "_pillar"}
NOT_PRIVATE |= {"_master_opts", "_master_tops", "_mine_get", "_serve_file", "_file_envs"}
NOT_PRIVATE |= {"_file_find", "_file_hash", "_file_hash_and_stat", "_file_list"}
NOT_PRIVATE |= {"_file_list_emptydirs", "_dir_list", "_symlink_list"}
# Parts of names that are put together.
NOT_PRIVATE |= {"_on_", "_in", "_master", "_seconds"}


def is_private(word: str) -> bool:
    return bool(re.fullmatch(r"_[a-z]\w*", word))


def defined_here(tree: ast.Module) -> set[str]:
    """A private method of a class that extends Salt's is taken to override one of Salt's."""
    overriding = {
        member
        for node in ast.walk(tree)
        if isinstance(node, ast.ClassDef)
        and any(ast.unparse(base).startswith("salt.") for base in node.bases)
        for member in node.body
    }
    own = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node not in overriding:
            own.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            own.add(node.id)
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            own.update([node.attr] if ast.unparse(node.value) == "self" else [])
    return own


def names_in(node: ast.AST, own: set[str]) -> Iterator[str]:
    if isinstance(node, ast.Attribute):
        owner = ast.unparse(node.value)
        is_replaced = isinstance(node.ctx, ast.Store) and owner.startswith("salt.")
        is_own = owner in ("self", "cls") and node.attr in own
        if is_replaced or (is_private(node.attr) and not is_own):
            yield node.attr
    elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        if is_private(node.name) and node.name not in own:
            yield node.name
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield from filter(is_private, [node.value])
    elif isinstance(node, ast.Import | ast.ImportFrom):
        prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        for path in (prefix + alias.name for alias in node.names):
            yield from filter(is_private, path.split(".") if path.startswith("salt.") else [])
    elif isinstance(node, ast.Name) and node.id == "hasattr":
        yield "hasattr, which would hide a removal"


def leaned_on(source: str) -> set[str]:
    tree = ast.parse(source)
    own = defined_here(tree)
    return {name for node in ast.walk(tree) for name in names_in(node, own)} - NOT_PRIVATE


def assigned(package: str, variable: str) -> ast.expr:
    tree = ast.parse((ROOT / package / PACKAGES[package]).read_text())
    (value,) = (
        node.value
        for node in tree.body
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == variable
    )
    return value


@pytest.mark.parametrize("package", PACKAGES)
def test_every_private_name_of_salts_is_in_the_table(package):
    paths = [ast.literal_eval(entry.args[0]) for entry in assigned(package, "NAMES").elts]
    listed = {word for path in paths for word in re.findall(r"\w+", path)}
    sources = [
        path
        for path in (ROOT / package).rglob("*.py")
        if not path.name.endswith(("_test.py", "conftest.py"))
    ]
    assert len(sources) > 20
    unlisted = {path.name: leaned_on(path.read_text()) - listed for path in sources}
    assert {name: words for name, words in unlisted.items() if words} == {}


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("minion._secret()", "_secret"),
        ("self._inherited()", "_inherited"),
        ("class A(salt.minion.Minion):\n def _overridden(self): ...", "_overridden"),
        ("getattr(minion, '_maybe', None)", "_maybe"),
        ("job['_key']", "_key"),
        ("import salt._inner.part", "_inner"),
        ("from salt.utils import _inner", "_inner"),
        ("salt.crypt.Replaced = ours", "Replaced"),
        ("hasattr(minion, 'public')", "hasattr, which would hide a removal"),
    ],
)
def test_each_way_of_leaning_on_salt_is_seen(source, name):
    assert leaned_on(source) == {name}


@pytest.mark.parametrize("package", PACKAGES)
def test_the_newest_tested_releases_are_those_that_the_tests_install(package):
    newest: dict[int, int] = {}
    listing = (ROOT / "scripts/requirements/salt-releases.txt").read_text()
    for line, point in re.findall(r"(\d{4})\.(\d+)", re.sub("#.*", "", listing)):
        newest[int(line)] = max(int(point), newest.get(int(line), 0))
    assert ast.literal_eval(assigned(package, "NEWEST_TESTED")) == newest
