"""Which files a listing, a text or a compiled state points to. All of it is guesswork."""

from __future__ import annotations

import fnmatch
import os
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import salt.utils.url

from holdfast_worker.ahead import questions
from holdfast_worker.ahead.questions import Question

_SYNCED = re.compile(
    r"_(beacons|clouds|engines|executors|grains|log_handlers|matchers|modules|output|proxy"
    r"|renderers|resources|returners|sdb|serializers|states|thorium|utils)/.*\.(pyx?|so|zip)"
)
# With the usual ways of naming the formula's own directory before the text.
_IMPORT = re.compile(
    r"\{%[-+]?\s*(?:from|import(?:_yaml|_json|_text)?|include|extends)\s+"
    r"(?:(tplroot|tpldir|slspath)\s*[~+]\s*)?[\"']([^\"'\n]{1,300})[\"']"
)
_INCLUDES = re.compile(r"^include:[ \t]*(\[.*\]|(?:\n(?:[ \t-].*|[#{].*|))+)", re.MULTILINE)
_INCLUDED = re.compile(r"(?:^[ \t]*-|[\[,])[ \t]*([\w.*-]+)[ \t]*(?=$|[,\]])", re.MULTILINE)


def file_at(url: Any, saltenv: str) -> Question | None:
    if not isinstance(url, str) or not url.startswith("salt://"):
        return None
    path, named = salt.utils.url.parse(url)
    return Question(questions.HASH, named or saltenv, path) if path else None


def modules_in(saltenv: str, listing: Iterable[str]) -> list[Question]:
    return [
        Question(questions.HASH, saltenv, p) for p in sorted(filter(_SYNCED.fullmatch, listing))
    ]


def files_of_sls(pattern: str, saltenv: str, listing: Collection[str]) -> Iterator[Question]:
    """Salt asks for NAME.sls first, even if the listing shows that there is none."""
    stem = pattern.replace(".", "/")
    stems = [stem]
    if any(mark in stem for mark in "*?["):
        found = sorted(fnmatch.filter(listing, f"{stem}.sls"))
        stems = [path.removesuffix(".sls").removesuffix("/init") for path in found]
    for each in stems:
        for path in (f"{each}.sls", f"{each}/init.sls"):
            yield Question(questions.HASH, saltenv, path)
            if path in listing:
                break


def named_in(file: Question, content: bytes, listing: Collection[str]) -> Iterator[Question]:
    """What a template imports, and an SLS file includes. An empty listing is an unknown one."""
    text, directory = content.decode(errors="replace"), posixpath.dirname(file.path)
    for variable, name in _IMPORT.findall(text):
        if variable:
            path = (directory.partition("/")[0] if variable == "tplroot" else directory) + name
        elif name.startswith(("./", "../")):
            path = posixpath.normpath(posixpath.join(directory, name))
        else:
            path = name
        if path in listing or not listing:
            yield Question(questions.HASH, file.saltenv, path)
    for block in _INCLUDES.findall(text) if file.path.endswith(".sls") else ():
        for name in _INCLUDED.findall(block):
            rest = name.lstrip(".")
            levels = len(name) - len(rest)
            parents = file.path.split("/")[:-levels] if levels else []
            yield from files_of_sls(".".join([*parents, rest]), file.saltenv, listing)


def saltenv_of(low: Mapping[str, Any]) -> str:
    return str(low.get("saltenv") or low.get("__env__") or "base")


def leaves_alone(low: Mapping[str, Any], target: str) -> bool:
    """Whether the state will end before it looks at its source."""
    if low.get("if_missing") and os.path.exists(str(low["if_missing"])):
        return True
    if low.get("replace", True) and low.get("create", True):
        return False
    return not low.get("replace" if os.path.exists(target) else "create", True)


def source_of(low: Mapping[str, Any], listing: Collection[str]) -> Question | None:
    """The one file that a compiled state takes from the master."""
    source, saltenv = low.get("source"), saltenv_of(low)
    if low.get("fun") == "recurse" or leaves_alone(low, str(low.get("name"))):
        return None
    if not isinstance(source, list):
        return file_at(source, saltenv)
    choices = (file_at(url, saltenv) for url in source)
    return next((file for file in choices if file and file.path in listing), None)
