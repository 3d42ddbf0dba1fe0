"""What a target can say of a minion whose grains or pillar the master has not cached.

Salt takes each question about missing data for false. So it leaves such a minion out of `G@a:b`,
and takes it into `not G@a:b`, whatever the truth is.
"""

import re
from collections.abc import Sequence

# A compound target that needs the same data.
ALIKE = {"ipcidr": "S@any"} | dict.fromkeys(("grain", "grain_pcre"), "G@any")
ALIKE |= dict.fromkeys(("pillar", "pillar_pcre", "pillar_exact"), "I@any")
_ASKS_DATA = re.compile(r"[GPIJ].?@.|S@.")
_ALL, _NONE = "E@.", "E@^$"


def needs(words: Sequence[str]) -> set[str]:
    """Which of `grains` and `pillar` a compound target asks."""
    return {"pillar" if word[0] in "IJ" else "grains" for word in words if _ASKS_DATA.match(word)}


def bound(words: Sequence[str], widest: bool) -> list[str]:
    """A target that asks no data, and names every minion that this one could, or must."""
    found = []
    groups = [False]  # for each open bracket, whether what it holds is negated
    is_negated = False
    for word in words:
        found.append(word)
        if word == "not":
            is_negated = not is_negated
            continue
        if word == "(":
            groups.append(is_negated)
        elif word == ")" and len(groups) > 1:
            groups.pop()
        elif _ASKS_DATA.match(word):
            found[-1] = _ALL if widest != is_negated else _NONE
        is_negated = groups[-1]
    return found
