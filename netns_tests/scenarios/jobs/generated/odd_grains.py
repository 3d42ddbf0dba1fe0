"""A grains module for Salt, with a value of every type that one can return."""

import collections
import datetime


def every_type() -> dict[object, object]:
    return {
        "pair": ("left", "right"),
        "pairs": [("a", 1), {"inner": (2, {"deep": "est"})}],
        "bag": {"only"},
        "held": {"set": {7}},
        "ordered": collections.OrderedDict(z="last", a=["first"]),
        "raw": b"bytes",
        "moment": datetime.datetime(2020, 2, 29, 12, 30),
        "day": datetime.date(2020, 2, 29),
        "numbers": [0, -1, 2**63, 2**64, 1.0, 1e22, float("inf"), True, None],
        "keys": {1: "int", -2: "negative", "3": "text", "a b": "spaced", "": "empty", "*": "star"},
        "odd_keys": {None: "none", False: "false", 2.5: "real", "a:b": "colon"},
        "rows": [{"name": "one", 0: "zero"}, {"name": "two", "more": {"x": "y"}}, ["in", "ner"]],
        "nothing": {"text": "", "list": [], "map": {}, "none": None},
        "texts": ["MiXed", "two\nlines", "end\n", "[a]", "a-b!", "x\x1cy", "\u212a", "İ", "^$"],
        "outcome": {"result": False, "success": True},
        17: "numbered",
    }
