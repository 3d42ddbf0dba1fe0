"""The tree of the benchmark, and what scenarios read from a run."""

import re
from pathlib import Path
from typing import Any

from netns_tests.harness import Minion

_MAP = """\
{{% import_yaml "{name}/defaults.yaml" as defaults %}}
{{% set settings = salt['pillar.get']('{name}', defaults, merge=True) %}}
{{% set home = opts['root_dir'] ~ '/out/{name}' %}}
"""
_MANAGED = """
{{{{ home }}}}/{file}:
  file.managed:
    - source: salt://{name}/files/{file}
    - makedirs: True
"""
_RECURSE = """\
{{ opts['root_dir'] }}/out/site:
  file.recurse:
    - source: salt://site/files
"""


def formulas(count: int = 10, recursed: int = 100) -> dict[str, str]:
    """Each has a map, defaults, two templates that import the map, and three plain files."""
    names = [f"formula{number}" for number in range(count)]
    files = {"top.sls": f"base:\n  '*': [{', '.join(names)}, site]\n", "site/init.sls": _RECURSE}
    for name in names:
        imports = f'{{% from "{name}/map.jinja" import home, settings with context %}}\n'
        files[f"{name}/defaults.yaml"] = f"port: 8000\nuser: {name}\n"
        files[f"{name}/map.jinja"] = _MAP.format(name=name)
        files[f"{name}/init.sls"] = imports
        for number in range(5):
            file = f"{name}-{number}.conf"
            files[f"{name}/init.sls"] += _MANAGED.format(name=name, file=file)
            files[f"{name}/files/{file}"] = _text(file)
            if number < 2:
                files[f"{name}/init.sls"] += "    - template: jinja\n"
                files[f"{name}/files/{file}"] += imports + "port = {{ settings.port }}\n"
    for number in range(recursed):
        files[f"site/files/part{number % 5}/page{number}.html"] = _text(f"page{number}")
    return files


def _text(name: str) -> str:
    return "".join(f"{name}.setting{line} = {line * 7919 % 1000}\n" for line in range(40))


def written(minion: Minion) -> dict[str, Any]:
    """The mode and content of every file that states have put under `out`."""
    out: Path = minion.root / "out"
    files = (path for path in sorted(out.rglob("*")) if path.is_file())
    return {str(p.relative_to(out)): (oct(p.stat().st_mode), p.read_bytes()) for p in files}


def last_counts(minion: Minion) -> tuple[int, int]:
    """The questions of holdfast's last run, and the requests that they took."""
    line = minion.log.lines("questions for the fileserver took")[-1]
    questions, requests = map(int, re.findall(r"(\d+) (?:questions|requests)", line))
    return questions, requests
