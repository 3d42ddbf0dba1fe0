"""The linker's script names what a run has used."""

import random
from fnmatch import fnmatchcase

import pytest

from netns_tests.measure.order.patterns import patterns_for
from netns_tests.measure.order.script import script_for
from netns_tests.measure.order.sections import addresses_in, holding, load_address, sections_in

MAP = """
Discarded input sections
 .text.dropped  0x0000000000000000       0x10 /lib/libcrypto.a(dropped.o)

Linker script and memory map
.init           0x0000000000001000       0x20
 .text.probe    0x0000000000001100      0x100 /tmp/cc1.ltrans0.ltrans.o
 .text.print_the_manual
                0x0000000000001200      0x800 /tmp/cc1.ltrans0.ltrans.o
 .text          0x0000000000001a00      0x100 /lib/libcrypto.a(sha1.o)
 .text          0x0000000000001b00      0x100 /lib/libcrypto.a(md5.o)
 .rodata.curves
                0x0000000000002000      0x800 /lib/libcrypto.a(ec.o)
 .rodata.names  0x0000000000002800        0x1 /lib/libcrypto.a(objects.o)
"""
LOG = """
start_code  0x0000004000001000
0x4000001100:  48 8d 35 f9 16 00 00     leaq     0x16f9(%rip), %rsi
0x4000001a10:  55                       pushq    %rbp
0x4003066770:  55                       pushq    %rbp
"""


def test_the_script_has_what_ran_and_what_that_read():
    sections = sections_in(MAP)
    used = holding(addresses_in(LOG, load_address(MAP, LOG)), sections)
    assert [section.name for section in sorted(used)] == [".text.probe", ".text", ".rodata.names"]

    script = script_for(sections, {"Rest": used})
    assert "/* Rest */\n*libcrypto.a:sha1.o(.text)\n*(.text.probe*)\n" in script
    assert "/* Rest */\n*(.rodata.names*)\n" in script


@pytest.mark.parametrize("seed", range(20))
def test_patterns_match_all_that_is_used_and_no_more_than_they_are_worth(seed):
    chance = random.Random(seed)
    names = {"".join(chance.choices("abC_", k=chance.randint(1, 6))) for _ in range(200)}
    sizes = {name: chance.randint(1, 300) for name in sorted(names)}
    used = set(chance.sample(sorted(names), 50))

    patterns = patterns_for(sizes, used, worth=100)

    matched = {name for name in names if any(fnmatchcase(name, one) for one in patterns)}
    assert used <= matched
    assert sum(sizes[name] for name in matched - used) <= 100 * (len(used) - len(patterns))
