"""Which of a program's sections a run has used, from the linker's map and qemu's log."""

import bisect
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_SECTION = re.compile(r"^ (\.(?:text|rodata)\S*)\s+0x(\w+) +0x(\w+) (\S+)$", re.MULTILINE)
_INSTRUCTION = re.compile(r"^0x(\w+):  ((?:\w\w )+) *(.*)", re.MULTILINE)
_RELATIVE = re.compile(r"(-?\w+)\(%rip\)")


@dataclass(frozen=True, order=True)
class Section:
    address: int
    size: int
    name: str
    file: str


def sections_in(link_map: str) -> list[Section]:
    """Those with code or constants, by address."""
    kept = link_map.partition("Linker script and memory map")[2]
    found = (Section(int(a, 16), int(s, 16), name, f) for name, a, s, f in _SECTION.findall(kept))
    return sorted(section for section in found if section.size)


def load_address(link_map: str, log: str) -> int:
    linked = re.search(r"^\.init +0x(\w+)", link_map, re.MULTILINE)
    loaded = re.search(r"^start_code +0x(\w+)", log, re.MULTILINE)
    assert linked and loaded, "the map or the log does not say where the code starts"
    return int(loaded[1], 16) - int(linked[1], 16)


def addresses_in(log: str, loaded_at: int) -> Iterator[int]:
    """Of each instruction that ran, and of what it names."""
    for where, code, words in _INSTRUCTION.findall(log):
        address = int(where, 16) - loaded_at
        yield address
        if relative := _RELATIVE.search(words):
            yield address + len(code.split()) + int(relative[1], 0)


def holding(addresses: Iterable[int], sections: list[Section]) -> set[Section]:
    starts = [section.address for section in sections]
    nearest = ((at, sections[bisect.bisect(starts, at) - 1]) for at in set(addresses))
    return {section for at, section in nearest if 0 <= at - section.address < section.size}
