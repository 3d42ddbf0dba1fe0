"""A config at each limit is read. One past it, or far past it, is refused with the cause."""

import pytest

from .support import MIB, run_capped

HEAD = "id: a\n"


def comment(size):
    return "#" * (size - 1) + "\n"


def file_bytes(size):
    return {"minion": HEAD + comment(size - len(HEAD))}


def total_bytes(size):
    whole, rest = divmod(size - len(HEAD), 8 * MIB)
    sizes = [8 * MIB] * whole + [rest] * bool(rest)
    return {f"minion.d/{i}.conf": comment(each) for i, each in enumerate(sizes)}


def files(count):
    return {f"minion.d/{i}.conf": f"k{i}: 1\n" for i in range(count - 1)}


def yaml_depth(depth):
    return {"minion": f"{HEAD}x: {'[' * depth}{']' * depth}\n"}


def toml_depth(depth):
    return {"holdfast.toml": f"x{'.x' * (depth - 1)} = 1\n"}


def include_depth(depth):
    chain = {f"{i}.inc": f"include: {i + 1}.inc\n" for i in range(1, depth)}
    return {"minion": f"{HEAD}include: 1.inc\n", **chain, f"{depth}.inc": "x: 1\n"}


def options(count):
    return {"minion": HEAD + "".join(f"k{i}: 1\n" for i in range(count - 1))}


def masters(count):
    return {"minion": f"{HEAD}master: {[f'm{i}' for i in range(count)]}\n"}


def groups(count):
    return {"holdfast.toml": "".join(f"[[group]]\nmasters = 'm{i}'\n" for i in range(count))}


def id_bytes(size):
    return {"minion": f"id: {'x' * size}\n"}


def host_name_bytes(size):
    return {"minion": f"{HEAD}master: {'x' * (size - 1)}.\n"}


def days(count):
    return {"holdfast.toml": f"worker.idle_time = '{count}d'\n"}


def message_mebibytes(count):
    return {"holdfast.toml": f"link.max_message_bytes = '{count}MiB'\n"}


def punctuation(count):
    return {"holdfast.toml": f"# {',' * count}\n"}


def open_brackets(count):
    return {"minion": f"{HEAD}x: {'[' * count}"}


def yaml_values(count):
    return {"minion": f"{HEAD}x: [[{'1,' * count}]]\n"}


def toml_values(count):
    return {"holdfast.toml": f"x = [{'1,' * count}]\n"}


def files_of_aliases(count):
    """Each is small, and expands to about 6 MiB."""
    doublings = "".join(f"  - &a{i + 1} [*a{i}, *a{i}]\n" for i in range(9))
    text = f"  - &a0 {'x' * 6000}\n{doublings}"
    return {f"minion.d/{i}.conf": f"k{i}:\n{text}" for i in range(count)}


# What is made, the most that is accepted, amounts that are refused, and a part of the refusal.
LIMITS = [
    (file_bytes, 8 * MIB, [8 * MIB + 1, 64 * MIB], "larger than 8 MiB"),
    (yaml_depth, 48, [49, 100_000], "deeper than 48"),
    (toml_depth, 48, [49, 400_000], "deeper than 48"),
    (include_depth, 16, [17, 500], "deeper than 16"),
    (options, 20_000, [20_001, 100_000], "more than 20000 options"),
    (masters, 256, [257, 50_000], "1 to 256 masters"),
    (groups, 256, [257, 20_000], "1 to 256 masters"),
    (id_bytes, 255, [256, MIB], "can be a file's name"),
    (host_name_bytes, 254, [255, MIB], "neither a host name"),
    (days, 3650, [3651, 10**30], "at most 315360000"),
    (message_mebibytes, 256, [257, 10**9], "at most 268435456"),
    (punctuation, 500_000, [500_001, 8_000_000], "more than 500000 punctuation marks"),
    (files_of_aliases, 9, [12, 1000], "too many values"),
]
SLOW_LIMITS = [
    (total_bytes, 32 * MIB, [32 * MIB + 1, 256 * MIB], "more than 32 MiB"),
    (files, 2000, [2001, 20_000], "more than 2000 files"),
    (yaml_values, 250_000, [499_000, 4_000_000], "too many values"),
    (toml_values, 250_000, [499_000, 4_000_000], "too many values"),
]


def check(directory, contents):
    (directory / "minion.d").mkdir(parents=True)
    for name, text in {"minion": HEAD, **contents}.items():
        (directory / name).write_text(text)
    outcome = run_capped("check", "-qc", directory)
    for name in contents:
        (directory / name).unlink()
    return outcome


@pytest.mark.parametrize(
    ("make", "most", "too_many", "cause"),
    [pytest.param(*row, id=row[0].__name__) for row in LIMITS]
    + [pytest.param(*row, id=row[0].__name__, marks=pytest.mark.long) for row in SLOW_LIMITS],
)
def test_limit(tmp_path, make, most, too_many, cause):
    status, output = check(tmp_path / "most", make(most))
    assert status == 0, output
    for amount in too_many:
        status, output = check(tmp_path / str(amount), make(amount))
        assert (status, cause in output) == (1, True), (amount, output[:500])
        assert len(output) < 2000


@pytest.mark.parametrize(
    ("count", "cause"), [(499_000, "never closed|deeper"), (8_000_000, "too many values")]
)
def test_brackets_that_are_never_closed(tmp_path, count, cause):
    status, output = check(tmp_path, open_brackets(count))
    assert (status, any(words in output for words in cause.split("|"))) == (1, True), output


def test_only_the_first_hundred_faults_are_listed(tmp_path):
    text = "[link]\n" + "".join(f"k{i} = 1\n" for i in range(5000))
    status, output = check(tmp_path, {"holdfast.toml": text})
    assert (status, len(output.splitlines())) == (1, 101)
    assert output.endswith("and more like these\n")
