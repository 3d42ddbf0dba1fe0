"""Few patterns that match all the sections in use, and little else."""

import itertools
import os
import re
from collections.abc import Mapping, Set

# Stands after each name, so that none is the start of another.
_END = "\0"


def patterns_for(sizes: Mapping[str, int], used: Set[str], worth: int) -> list[str]:
    """Each is the start of a name, as short as may be, so that it outlasts changes to the code.

    To save one, `worth` bytes that are not in use may be matched too.
    """
    names = {name + _END: (size, name in used) for name, size in sizes.items()}

    def cover(group: list[str], known: int) -> tuple[int, list[str]]:
        """The cost and the patterns, for names that alone have their first `known` letters."""
        if not any(names[name][1] for name in group):
            return 0, []
        common = os.path.commonprefix(group)  # noqa: RUF071 (these are no paths)
        whole = worth + sum(names[name][0] for name in group if not names[name][1])
        if len(group) > 1:
            branches = itertools.groupby(group, key=lambda name: name[len(common)])
            parts = [cover(list(branch), len(common) + 1) for _, branch in branches]
            if (apart := sum(cost for cost, _ in parts)) < whole:
                return apart, [pattern for _, patterns in parts for pattern in patterns]
        # For the reader's sake it ends with a whole word.
        start = common[:known] + re.split("[^a-z]", common[known:])[0]
        return whole, [start[:-1] if start.endswith(_END) else f"{start}*"]

    return cover(sorted(names), 0)[1]
