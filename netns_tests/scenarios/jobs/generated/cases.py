"""Makes targets and calls from a minion's own data, so that many nearly match."""

import random
import re
from typing import Any

Load = dict[str, Any]

STRAY_KEYS = [
    "*",
    "",
    "0",
    "1",
    "-1",
    "+1",
    "01",
    " 0",
    "0\r",
    "1_0",
    "\u0660",
    "None",
    "true",
    "~",
]
STRAY_KEYS += ["2.5", "0x1", "absent", "'name'", "name #", "\ufeffname", "a\x85b", "[0]", "{}"]
GLOB_PARTS = ["*", "?", "[a-z]", "[!a]", "[", "]", "[]", "[!]", "[z-a]", "[!z-a]", "[^a]", "\\"]
SET_MEMBERS = "az09--!^]&|\\"
REGEX_PARTS = [".", ".*", "*", "+", "?", "|", "(", ")", "()", "(?:a|.)", "(?i)", "(?=.)", "^", "$"]
REGEX_PARTS += [r"\d", r"\w+", r"\s", r"\S", r"\b", r"\Z", r"\.", "\\", "[a-z]", r"[\w-]", "[^]]"]
REGEX_PARTS += ["{1}", "{0,}", "{,2}", "{2,1}", "{1", "*+", "[[:alpha:]]", "(?P<n>.)", r"\1"]
NETWORKS = ["10.77.0.0", "127.0.0.0", "0.0.0.0", "::", "::1", "0::01", "::ffff:127.0.0.1", "10.77"]
NETWORKS += ["127.0.0.01", "fe80::", "fe80::1%lo", " 127.0.0.1", "2130706433", ""]
MASKS = ["/0", "/8", "/08", "/16", "/32", "/33", "/64", "/128", "/", "/+8", "/8/8", "/255.0.0.0"]
MASKS += ["/0.255.255.255", "/255.0.255.0", "/0.0.0.0", "/255.255.255.255"]
WORDS = ["a=b", "a==b", "=", "1=2", "é=1", "a b=c", "a=b\n", "a=\nb", "_.-=", "", " ", "007", "☃"]
LETTERS = {"grain": "G", "grain_pcre": "P", "pillar": "I", "pillar_pcre": "J", "ipcidr": "S"}
LETTERS |= {"pcre": "E", "list": "L"}


def ping(kind: str, target: Any) -> Load:
    return {"tgt_type": kind, "tgt": target, "fun": "test.ping", "arg": []}


class Cases:
    def __init__(self, seed: int, minion_id: str, grains: Load, pillar: Load, favoured: list[Any]):
        """Half of the paths into grains begin with one of `favoured`."""
        self._random = random.Random(seed)
        self._id = minion_id
        self._grains = grains
        self._favoured = {name: grains[name] for name in favoured}
        self._pillar = pillar

    def target(self) -> Load:
        if self._chance(0.25):
            words = self._expression(2)
            if self._chance(0.15):
                words.insert(
                    self._random.randint(0, len(words)), self._pick(["and", "or", "not", "(", ")"])
                )
            return ping("compound", words if self._chance(0.2) else " ".join(words))
        kind = self._pick([*LETTERS, "glob", "pillar_exact", "grain", "grain", "grain_pcre"])
        delimiter = self._pick([":"] * 6 + ["|", "::"])
        target = self._term(kind, delimiter)
        as_list = kind == "list" and self._chance(0.5)
        return {**ping(kind, target.split(",") if as_list else target), "delimiter": delimiter}

    def call(self) -> Load:
        fun = self._pick(["grains.get"] * 4 + ["grains.item"] * 2 + ["test.echo"])
        if fun == "test.echo":
            arguments = [self._value(2)]
        elif fun == "grains.item":
            arguments = [self._grain_path() for _ in range(self._random.randrange(3))]
        else:
            arguments = [self._grain_path(), *([self._value(1)] if self._chance(0.3) else [])]
        return {"tgt_type": "glob", "tgt": self._id, "fun": fun, "arg": arguments}

    def _chance(self, share: float) -> bool:
        return self._random.random() < share

    def _pick(self, choices: Any) -> Any:
        return self._random.choice(list(choices))

    def _value(self, depth: int) -> Any:
        if depth and self._chance(0.4):
            items = [self._value(depth - 1) for _ in range(self._random.randrange(3))]
            keys = ["result", "success", "retcode", "k", 1]
            return items if self._chance(0.4) else {self._pick(keys): item for item in items}
        return self._pick([*WORDS, None, True, False, 0, -1, 2**64 - 1, 0.0, 1.5, b"\xff"])

    def _some_grains(self) -> Load:
        return self._favoured if self._chance(0.5) else self._grains

    def _grain_path(self) -> str:
        return ":".join(self._walk(self._some_grains())[0])

    def _walk(self, data: Any) -> tuple[list[str], Any]:
        """A path, now and then with a wrong step, and what lies near its end."""
        path: list[str] = []
        while isinstance(data, dict | list) and data and (not path or self._chance(0.8)):
            key = self._pick(data if isinstance(data, dict) else range(-len(data), len(data)))
            if isinstance(data, dict) or self._chance(0.5):
                path.append(self._pick(STRAY_KEYS) if self._chance(0.12) else str(key))
            data = data[key]
        if self._chance(0.05):
            path.append(self._pick(STRAY_KEYS))
        return path, data

    def _mangled(self, text: str, kind: str) -> str:
        is_regex = kind.endswith("pcre")
        pieces = [re.escape(each) if is_regex else each for each in text[:40]]
        for _ in range(self._pick([0, 0, 1, 1, 2, 3])):
            members = "".join(self._random.choices(SET_MEMBERS + text[:3], k=self._pick([1, 3, 5])))
            part = f"[{members}]" if self._chance(0.2) else None
            at = self._random.randint(0, len(pieces))
            end = at + self._pick([0, 1, 1, len(pieces)])
            pieces[at:end] = [part or self._pick(REGEX_PARTS if is_regex else GLOB_PARTS)]
        return "".join(pieces).swapcase() if self._chance(0.1) else "".join(pieces)

    def _term(self, kind: str, delimiter: str) -> str:
        if kind in ("glob", "pcre"):
            return self._mangled(self._id, kind)
        if kind == "list":
            names = [self._id, self._id[1:], f" {self._id}", "other", "*", ""]
            return ",".join(self._random.choices(names, k=self._random.randint(1, 3)))
        if kind == "ipcidr":
            address: str = self._pick([*NETWORKS, *self._grains["ipv4"], *self._grains["ipv6"]])
            return address + (self._pick(MASKS) if self._chance(0.7) else "")
        path, value = self._walk(self._some_grains() if "grain" in kind else self._pillar)
        if isinstance(value, dict) and value and self._chance(0.7):
            value = self._pick(value)
        return delimiter.join([*path, self._mangled(str(value), kind)])

    def _expression(self, depth: int) -> list[str]:
        negation = ["not"] if self._chance(0.25) else []
        if depth and self._chance(0.6):
            joint = self._pick(["and", "or", "or", "not"])
            words = [*self._expression(depth - 1), joint, *self._expression(depth - 1)]
            return [*negation, "(", *words, ")"] if self._chance(0.4) else words
        kind = self._pick([*LETTERS, "glob"])
        delimiter = "|" if kind.startswith(("grain", "pillar")) and self._chance(0.2) else ""
        prefix = f"{LETTERS[kind]}{delimiter}@" if kind in LETTERS else ""
        return [*negation, prefix + self._term(kind, delimiter or ":")]
