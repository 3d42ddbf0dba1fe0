"""A master's files, and a highstate over them, which a seed changes between runs and within them.

The states are of two kinds. Readers copy from the master. Writers change what it serves, each in
one of the ways that a run can, and are followed by a reader of the same file.
"""

import random
import shutil
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from netns_tests.harness import Master, salt_program

ENVS = ("base", "dev")
PATHS = [f"d{directory}/f{file}" for directory in range(2) for file in range(4)]
_OUT = "{{ opts['root_dir'] }}/out"
_CUSTOM = {
    "_states/custom.py": (
        "import os\n"
        "def run(name):\n"
        "    os.system(name)\n"
        "    return {'name': name, 'result': True, 'changes': {}, 'comment': ''}\n"
    ),
    "_modules/custom.py": (
        "import os, salt.utils.decorators.jinja as jinja\n"
        "@jinja.jinja_filter('shell')\n"
        "def shell(command):\n"
        "    return os.system(command)\n"
        "def nothing():\n"
        "    return ''\n"
    ),
}
WRITERS = (
    "cmd.run",
    "module.run",
    "unless",
    "check_cmd",
    "slot",
    "parallel",
    "template",
    "py template",
    "filter",
    "custom state",
    "rendering",
    "file.managed",
    "file.absent",
    "link",
)


class Place(NamedTuple):
    saltenv: str
    layer: str  # "upper" hides "lower", and both hide "git"
    path: str


class State(NamedTuple):
    name: str
    kind: str
    place: Place
    removes: bool = False


def configure(master: Master, *, git: bool) -> None:
    """Call before the master starts."""
    roots = {env: [str(master.root / env / layer) for layer in ("upper", "lower")] for env in ENVS}
    # A listing then ends only when the story says so, and not after a number of seconds.
    master.config.update(file_roots=roots, fileserver_list_cache_time=3600)
    master.config["top_file_merging_strategy"] = "same"
    master.config["state_top_saltenv"] = "base"
    if git:
        repository = master.root / "repository"
        repository.mkdir()
        start = "git init -qb master; git config user.name t; git config user.email t@example.org"
        _shell(f"{start}; git commit -qm start --allow-empty; git branch dev", repository)
        master.config.update(
            fileserver_backend=["roots", "gitfs"],
            gitfs_provider="gitpython",
            gitfs_remotes=[f"file://{repository}"],
            gitfs_update_interval=3600,
        )


def _shell(command: str, directory: Path) -> None:
    subprocess.run(["sh", "-ec", command], cwd=directory, check=True)


class Story:
    def __init__(self, master: Master, seed: int, writers: tuple[str, ...]) -> None:
        self._master = master
        self._random = random.Random(seed)
        self._git = "gitfs_remotes" in master.config
        self._round = 0
        self._files: dict[Place, str] = {}
        for _ in range(24):
            self._change_a_file()
        groups = [self._reader() for _ in writers[::2]] + [self._writer(kind) for kind in writers]
        if self._git:
            groups.append(self._writer("cmd.run", "git"))
        self._random.shuffle(groups)
        self._groups = groups

    def next_round(self) -> None:
        self._round += 1
        for _ in range(6):
            self._change_a_file()
        self._groups.insert(self._random.randrange(len(self._groups)), self._reader())
        self._groups.append(self._groups.pop(self._random.randrange(len(self._groups))))

    def _place(self, layers: tuple[str, ...]) -> Place:
        choose = self._random.choice
        return Place(choose(ENVS), choose(layers), choose(PATHS))

    def _change_a_file(self) -> None:
        place = self._place(("upper", "lower", "lower", *(["git"] * 2 if self._git else ())))
        # Empty, small, too large to be fetched ahead, and of two chunks.
        lines = self._random.choices([None, 0, 1, 15_000, 130_000], [8, 1, 24, 1, 0.5])[0]
        if lines is None:
            self._files.pop(place, None)
        else:
            self._files[place] = f"{self._random.getrandbits(32):08x}\n" * lines

    def _name(self) -> str:
        return f"s{self._random.getrandbits(32):08x}"

    def _reader(self, place: Place | None = None) -> list[State]:
        kind = self._random.choice(["plain", "plain", "imports", "choice", "mode", "directory"])
        return [State(self._name(), kind, place or self._place(("upper",)))]

    def _writer(self, kind: str, layer: str = "upper") -> list[State]:
        place = self._place((layer,))
        writer = State(self._name(), kind, place, removes=self._random.random() < 0.25)
        # The same file is read before and after, so that an answer kept too long would show.
        before, after = (State(self._name(), "plain", place) for _ in range(2))
        return [before, writer, after, *self._reader(place)]

    # Putting it on the master

    def install(self) -> None:
        """Make the master's files as they are at the start of this round, whatever a run did."""
        root = self._master.root
        files = dict(self._files)
        texts = {"top.sls": "base: {'*': [first, second]}", **_CUSTOM, **self._highstate()}
        files.update({Place("base", "lower", path): text for path, text in texts.items()})
        # What such a writer makes then hides a file that the run has read already.
        for state in self._states("link", "file.managed"):
            files.setdefault(state.place._replace(layer="lower"), "hidden\n")
        for env in ENVS:
            shutil.rmtree(root / env, ignore_errors=True)
            for layer in ("upper", "lower", "git", "aside"):
                for directory in ("d0", "d1"):
                    (root / env / layer / directory).mkdir(parents=True)
        for place, text in files.items():
            path = root.joinpath(*place)
            path.parent.mkdir(exist_ok=True)
            path.write_text(text)
            path.chmod(0o640 if text[:1] < "8" else 0o755)
        for state in self._states("link"):
            root.joinpath(*state.place).unlink(missing_ok=True)
            root.joinpath(*state.place).symlink_to(self._aside(state))
        if self._git:
            _shell("; ".join(self._commit(env) for env in ENVS), root)
            self._master.runner("fileserver.update", backend="gitfs")
        _shell(self._end_listings(), root)

    def _states(self, *kinds: str) -> list[State]:
        return [state for group in self._groups for state in group if state.kind in kinds]

    def _aside(self, state: State) -> Path:
        return self._master.root / state.place.saltenv / "aside" / state.name

    def _end_listings(self) -> str:
        return f"rm -f {self._master.cache_dir}/file_lists/*/*.p"

    def _commit(self, env: str) -> str:
        root, branch = self._master.root, "master" if env == "base" else env
        return (
            f"cd {root}/repository; git checkout -q {branch}; rm -rf d0 d1;"
            f" cp -r {root}/{env}/git/. .; git add -A; git commit -qm change --allow-empty"
        )

    def _command(self, state: State) -> str:
        path = self._master.root.joinpath(*state.place)
        steps = [f"rm -f {path}"]
        if not state.removes:
            steps.append(f"echo {state.name} in round {self._round} > {path}")
        if state.place.layer == "git":
            program = salt_program("salt-run", self._master.release)
            update = f"{program} -c {self._master.config_dir} fileserver.update backend=gitfs"
            steps += [self._commit(state.place.saltenv), f"{update} > /dev/null 2>&1"]
        return "; ".join([*steps, self._end_listings()])

    def _highstate(self) -> dict[str, str]:
        texts: dict[str, str] = {}
        parts = ["", ""]
        for number, group in enumerate(self._groups):
            previous = None
            for state in group:
                function, arguments, text = self._compose(state, texts)
                if previous and previous.kind == "parallel":
                    arguments["require"] = [previous.name]
                listed = [{key: value} for key, value in arguments.items()]
                dumped = yaml.safe_dump({state.name: {function: listed}}, width=10_000)
                parts[2 * number // len(self._groups)] += text + dumped.replace("OUT", _OUT)
                previous = state
        return {**texts, "first.sls": parts[0], "second/init.sls": "include: [first]\n" + parts[1]}

    def _compose(self, state: State, texts: dict[str, str]) -> tuple[str, dict[str, Any], str]:
        """The state's function, its arguments, and Jinja to go before it. Adds to `texts`."""
        (env, _, path), command = state.place, self._command(state)
        url, on_master = f"salt://{path}?saltenv={env}", self._master.root.joinpath(*state.place)
        copy = {"name": f"OUT/{state.name}", "makedirs": True, "show_changes": False}
        content = {"contents": f"{state.name} in round {self._round}", "show_changes": False}
        read = f"{{{{ salt['cp.hash_file']('{path}', '{env}') | json }}}}"
        templates = {
            "imports": f"{{% include '{path}' ignore missing %}}{read}",
            "template": f"{read}{{{{ salt['cmd.shell']('{command}') }}}}{read}",
            "filter": f"{read}{{{{ '{command}' | shell }}}}{read}",
            "py template": f"import os\ndef run():\n    return str(os.system('{command}'))\n",
        }
        if state.kind in templates:
            texts[f"templates/{state.name}"] = templates[state.kind]
            engine = "py" if state.kind == "py template" else "jinja"
            arguments = {**copy, "source": f"salt://templates/{state.name}", "template": engine}
            loads_filter = "{{ salt['custom.nothing']() }}\n" if state.kind == "filter" else ""
            return "file.managed", arguments, loads_filter
        if state.kind == "rendering":
            shown = f"{{{{ salt['cp.hash_file']('{path}', '{env}') | json | md5 }}}}"
            text = f"# {read} {{{{ salt['cmd.shell']('{command}') }}}}\nread-{state.name}:\n"
            return "test.nop", {}, f"{text}  test.nop: [name: 'x{shown}']\n"
        others = [f"salt://{other}" for other in PATHS[::3]]
        tree = {"name": copy["name"], "source": f"salt://{path[:2]}?saltenv={env}", "clean": True}
        states: dict[str, tuple[str, dict[str, Any]]] = {
            "plain": ("file.managed", {**copy, "source": url}),
            "mode": ("file.managed", {**copy, "source": url, "mode": "keep"}),
            "choice": ("file.managed", {**copy, "source": [url, *others]}),
            "directory": ("file.recurse", {**tree, "show_changes": False}),
            "cmd.run": ("cmd.run", {"name": command}),
            "module.run": ("module.run", {"cmd.shell": [{"cmd": command}]}),
            "unless": ("test.nop", {"unless": command}),
            "check_cmd": ("test.nop", {"check_cmd": [command]}),
            "slot": ("test.nop", {"name": f"__slot__:salt:cmd.shell('{command}')"}),
            "parallel": ("cmd.run", {"name": f"sleep 0.2; {command}", "parallel": True}),
            "custom state": ("custom.run", {"name": command}),
            "file.managed": ("file.managed", {"name": str(on_master), **content}),
            "file.absent": ("file.absent", {"name": str(on_master)}),
            "link": ("file.managed", {"name": str(self._aside(state)), **content}),
        }
        return *states[state.kind], ""
