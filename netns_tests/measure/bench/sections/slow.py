"""A highstate of 150 files over a line of 100 ms and 10 Mbit/s."""

from collections.abc import Iterator

from netns_tests.measure.bench import Row
from netns_tests.measure.bench.far import measure_on


def measure(repeats: int) -> Iterator[Row]:
    return measure_on(0.1, 10e6, repeats)
