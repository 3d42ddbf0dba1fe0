"""Compiles each Jinja template once, where Salt compiles it at every use.

Only the compiling is saved. Salt still fetches and renders each template, and code is found by the
template's text. The disk gets code only for text that is in Salt's cache of the master's files, and
keeps it as long as that file stays: the text of any other template may have come from pillar.
"""

from __future__ import annotations

import contextlib
import contextvars
import functools
import hashlib
import importlib
import marshal
import os
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from holdfast_worker import checked_file, compat

# The number is that of the format.
FILE_NAME = "holdfast-templates.1"
# The rest of the file is left for what is said of each template.
_MOST_CODE_BYTES = checked_file.MOST_BYTES * 3 // 4
_MOST_TEMPLATES = 2000
# All that an environment tells Jinja's compiler, but for its filters and tests.
_SETTINGS = (
    "block_start_string",
    "block_end_string",
    "variable_start_string",
    "variable_end_string",
    "comment_start_string",
    "comment_end_string",
    "line_statement_prefix",
    "line_comment_prefix",
    "trim_blocks",
    "lstrip_blocks",
    "newline_sequence",
    "keep_trailing_newline",
    "optimized",
    "undefined",
    "autoescape",
    "is_async",
)
# How a filter or a test says what it is to be passed, in Jinja 3 and before it.
_MARKS = ("jinja_pass_arg", "contextfilter", "evalcontextfilter", "environmentfilter")

# While Salt renders: the file that it names as the template's, or "".
_rendering: contextvars.ContextVar[str | None] = contextvars.ContextVar("rendering", default=None)


class _Compiled(NamedTuple):
    code: bytes
    calls: dict[tuple[str, str], str]  # by table and name, how it calls each filter and test
    path: str  # the cached file that has its text, or ""
    stamp: tuple[int, ...]  # of that file


def _way_to_call(function: Any) -> str:
    return "missing" if function is None else repr([getattr(function, m, None) for m in _MARKS])


class _Watch:
    """What the compiler does with filters and tests.

    It runs one whose arguments are constant, and puts the answer in the code. Salt has filters that
    read files, ask DNS and roll dice, so such code is good for one use.
    """

    def __init__(self) -> None:
        self.calls: dict[tuple[str, str], str] = {}
        self.has_run_one = False

    @contextlib.contextmanager
    def over(self, environment: Any, table: str) -> Iterator[None]:
        functions = getattr(environment, table)
        watch = self

        class Watched(dict[str, Any]):
            def get(self, name: str, default: Any = None) -> Any:
                return watch.look_up(table, name, functions.get(name)) or default

            def __getitem__(self, name: str) -> Any:
                return watch.look_up(table, name, functions[name])

        setattr(environment, table, Watched(functions))
        try:
            yield
        finally:
            setattr(environment, table, functions)

    def look_up(self, table: str, name: str, function: Any) -> Any:
        self.calls[table, name] = _way_to_call(function)
        if function is None:
            return None

        def run(*arguments: Any, **options: Any) -> Any:
            self.has_run_one = True
            return function(*arguments, **options)

        vars(run).update({m: getattr(function, m) for m in _MARKS if m in dir(function)})
        return run


def _stamp(path: str) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ()
    return status.st_ino, status.st_size, status.st_ctime_ns


class Templates:
    def __init__(self, cachedir: str, made_by: object) -> None:
        self._masters_files = os.path.join(os.path.abspath(cachedir), "files", "")
        # Beside the environments, so that whatever removes the files removes their code.
        self._path = os.path.join(self._masters_files, FILE_NAME)
        self._made_by = made_by
        stored = checked_file.read(self._path, made_by) or {}
        self._stored = {key: _Compiled(*fields) for key, fields in stored.items()}
        self._used: dict[bytes, _Compiled] = {}
        self._used_bytes = 0

    def code_for(
        self, environment: Any, text: str, names: object, path: str, compile_it: Callable[[], Any]
    ) -> Any:
        settings = [getattr(environment, name, None) for name in _SETTINGS]
        described = ascii((names, settings, sorted(environment.extensions)))
        key = hashlib.sha256((described + text).encode(errors="surrogatepass")).digest()
        known = self._used.get(key) or self._stored.get(key)
        if known and all(
            _way_to_call(getattr(environment, table).get(name)) == way
            for (table, name), way in known.calls.items()
        ):
            self._note(key, known)
            return marshal.loads(known.code)
        watch = _Watch()
        with watch.over(environment, "filters"), watch.over(environment, "tests"):
            code = compile_it()
        if not watch.has_run_one:
            self._note(key, _Compiled(marshal.dumps(code), watch.calls, *self._origin(text, path)))
        return code

    def _note(self, key: bytes, compiled: _Compiled) -> None:
        size = self._used_bytes + (0 if key in self._used else len(compiled.code))
        if size <= _MOST_CODE_BYTES and len(self._used) < _MOST_TEMPLATES:
            self._used[key], self._used_bytes = compiled, size

    def _origin(self, text: str, path: str) -> tuple[str, tuple[int, ...]]:
        """A renderer before Jinja, such as gpg, gives it text that the file does not have."""
        stamp = _stamp(path)
        if stamp and os.path.abspath(path).startswith(self._masters_files):
            with contextlib.suppress(OSError, ValueError), open(path, encoding="utf-8") as file:
                if text in file.read():
                    return path, stamp
        return "", ()

    def save(self) -> None:
        """What this run used comes first, and what earlier ones used gets the room that is left."""
        for key, compiled in self._stored.items():
            if key not in self._used:
                self._note(key, compiled)
        kept = {
            key: compiled
            for key, compiled in self._used.items()
            if compiled.path and _stamp(compiled.path) == compiled.stamp
        }
        if kept != self._stored:
            plain = {key: tuple(compiled) for key, compiled in kept.items()}
            checked_file.write(self._path, self._made_by, plain)


@contextlib.contextmanager
def compiled_once(cachedir: str, installation: object) -> Iterator[None]:
    """For the length of a job, in its own process."""
    if not compat.can_keep_templates():
        yield
        return
    renderers: Any = importlib.import_module("salt.utils.templates")
    environments = importlib.import_module("jinja2.sandbox").SandboxedEnvironment
    templates = Templates(cachedir, (installation, importlib.import_module("jinja2").__version__))
    registry, compile_anew = renderers.TEMPLATE_REGISTRY, environments.compile
    before = renderers.JINJA, registry["jinja"]

    def compile_once(environment: Any, source: Any, *names: Any, **options: Any) -> Any:
        """Jinja gives no names for a text, and for an import its name and its file's."""
        anew = functools.partial(compile_anew, environment, source, *names, **options)
        path = _rendering.get()
        is_usual = isinstance(source, str) and len(names) in (0, 2) and not options
        if path is None or not is_usual or not _is_salts(environment):
            return anew()
        return templates.code_for(environment, source, names, str((path, *names)[-1]), anew)

    renderers.JINJA, registry["jinja"] = map(_telling_its_file, before)
    environments.compile = compile_once
    try:
        yield
    finally:
        renderers.JINJA, registry["jinja"] = before
        environments.compile = compile_anew
    templates.save()


def _telling_its_file(render: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(render)
    def render_and_tell(tmplsrc: Any, *arguments: Any, **options: Any) -> Any:
        is_path = isinstance(tmplsrc, str) and not options.get("from_str")
        token = _rendering.set(tmplsrc if is_path else str(options.get("tmplpath") or ""))
        try:
            return render(tmplsrc, *arguments, **options)
        finally:
            _rendering.reset(token)

    return render_and_tell


def _is_salts(environment: Any) -> bool:
    """A module that a template calls can make an environment, with extensions of its own."""
    finalizer = str(getattr(environment.finalize, "__module__", ""))
    makers = [type(environment).__module__, finalizer, *environment.extensions]
    return all(maker.startswith(("jinja2.", "salt.utils.jinja")) for maker in makers)
