"""The text of the linker's script."""

import collections
import re
import textwrap
from collections.abc import Mapping, Set
from pathlib import Path

from .patterns import patterns_for
from .sections import Section

# What a pattern is worth in bytes: for the first stage, which every daemon has, and for the others.
FIRST_WORTH = 50
LATER_WORTH = 1000

SCRIPT = """\
/* Written by ./dev order. What a daemon uses lies together, and so takes fewer pages of memory.
   Whatever no pattern matches is linked as usual. */
SECTIONS {{
.text.used : {{
/* qemu has no io_uring. */
*(.text.uv__iou_init* .text.uv__io_uring* .text.uv__epoll_ctl*)
{text}
/* Nor has it AVX-512. */
*libcrypto.a:*rsaz*(.text .text.*)
}}
}} INSERT BEFORE .text;

SECTIONS {{
/* On a page of its own, or it would be executable. */
.rodata.used ALIGN(CONSTANT(MAXPAGESIZE)) : {{
/* The linker merges these, so a run cannot tell them apart. */
EXCLUDE_FILE(*err.o *libssl.a:* *libpcre2-8.a:*) *(.rodata*.str1.* .rodata.cst*)
/* Read through pointers, which a run does not show. */
*obj_dat.o(.rodata.so)
*libsqlite3.a:*(.rodata .rodata.*)
/* Read for some numbers only. */
*floating_to_chars.o(.rodata.*DIGIT_TABLE* .rodata.*DOUBLE_POW5*)
{rodata}
}}
}} INSERT BEFORE .rodata;
"""


def script_for(sections: list[Section], stages: Mapping[str, Set[Section]]) -> str:
    apart = [section for section in sections if not re.search(r"\.str1\.|\.cst\d", section.name)]
    return SCRIPT.format(
        text=_statements(".text", apart, stages), rodata=_statements(".rodata", apart, stages)
    )


def _statements(kind: str, sections: list[Section], stages: Mapping[str, Set[Section]]) -> str:
    left = {section for section in sections if section.name.startswith(kind)}
    lines = []
    for number, (stage, in_use) in enumerate(stages.items()):
        used = left & in_use
        sizes: collections.Counter[str] = collections.Counter()
        for section in left:
            sizes[section.name] += section.size
        del sizes[kind]
        worth = LATER_WORTH if number else FIRST_WORTH
        patterns = patterns_for(sizes, {section.name for section in used}, worth)
        # Assembly has no section for each function.
        files = {_file_pattern(section.file) for section in used if section.name == kind}
        lines += [f"/* {stage} */", *(f"{file}({kind})" for file in sorted(files))]
        if patterns:
            lines += textwrap.wrap(f"*({' '.join(patterns)})", 100, break_long_words=False)
        starts = tuple(pattern[:-1] for pattern in patterns if pattern.endswith("*"))
        left = {section for section in left - used if not section.name.startswith(starts)}
    return "\n".join(lines)


def _file_pattern(file: str) -> str:
    if ".ltrans" in file:
        return "*.ltrans*"
    return "*" + Path(file).name.replace("(", ":").removesuffix(")")
