"""A highstate of 150 files over a line of 600 ms and 1 Mbit/s."""

from collections.abc import Iterator

from netns_tests.measure.bench import Row
from netns_tests.measure.bench.far import measure_on


def measure(repeats: int) -> Iterator[Row]:
    return measure_on(0.6, 1e6, repeats)
