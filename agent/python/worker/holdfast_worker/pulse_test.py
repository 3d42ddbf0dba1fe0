import sys

import pytest

from holdfast_worker.pulse import step_of


def defined_in(module, source):
    names = {"__name__": module, "here": lambda: step_of(sys._getframe(1))}
    exec(source, names)
    return names


def test_a_grain_is_one_step_whatever_it_calls_and_its_next_call_is_another():
    command = defined_in("salt.loaded.int.module.cmdmod", "def run(): return here()")["run"]
    grain = defined_in("salt.loaded.ext.grains.rack", "def place(run): return run(), run()")
    first, second = grain["place"](command)
    assert first == second
    assert first[0] == "the grain rack.place"
    assert grain["place"](command)[0] != first


@pytest.mark.parametrize(
    ("module", "source", "words"),
    [
        ("salt.loaded.ext.module.db", "step = here()", "the module db"),
        ("salt.loaded.int.module.db", "def f(): return here()\nstep = f()", "the module db"),
        ("salt.minion", "step = here()", "the import of salt.minion"),
    ],
)
def test_the_loading_of_a_module_is_a_step(module, source, words):
    assert defined_in(module, source)["step"][0] == words
