"""The benchmark's verdicts and output, on made-up samples. Nothing is timed here."""

import json
import math
import re
from xml.etree import ElementTree

import pytest

from netns_tests.harness import REPOSITORY
from netns_tests.measure.bench import SALT, Row, report
from netns_tests.measure.bench.sections import probes

NEVER = math.inf


@pytest.mark.parametrize(
    ("ours", "theirs", "targets", "met"),
    [
        ([1, 1, 9], [10], {"max_ratio": 0.1}, True),
        ([1, 2, 2], [10], {"max_ratio": 0.1}, False),
        ([1, 1, 9], [10], {"limit": 8}, False),
        ([1, 1, 9], [10], {"max_ratio": 1, "limit": 8}, False),
        ([5], [NEVER], {"max_ratio": 1, "limit": 8}, True),
        ([NEVER], [NEVER], {"max_ratio": 1}, False),
        ([1], [0], {"max_ratio": 1}, False),
        ([1], [10], {}, None),
    ],
)
def test_a_verdict(ours, theirs, targets, met):
    assert Row("row", "s", ours, {SALT: theirs}, **targets).met is met


def test_every_form_of_output_shows_a_miss_and_a_minion_that_never_answered():
    rows = [
        Row("memory", "MiB", [7.5, 8, 9], {SALT: [64]}, max_ratio=0.1, chart=True),
        Row("a <frozen> master", "s", [6], {SALT: [NEVER]}, limit=8, chart=True),
    ]
    lines = [re.split(r"\s*\|\s*", line)[1:-1] for line in report.table(rows).splitlines()]
    assert lines[2] == ["memory", "8 MiB (7.5 to 9)", "64 MiB", "1/8", "ratio 1/10", "MISSED"]
    assert lines[3] == ["a <frozen> master", "6 s", "never", "", "8 s", "met"]

    saved = json.loads(json.dumps(report.as_json({"all": rows}, {}), allow_nan=False))["rows"]
    assert [row["met"] for row in saved] == [False, True]
    assert saved[1]["peers"] == {SALT: [None]}

    assert "never, salt-minion" in ElementTree.fromstring(report.chart({"all": rows})).itertext()


def test_an_aim_is_shown_beside_the_must_and_decides_no_verdict():
    rows = [
        Row("memory", "MiB", [5], {SALT: [60]}, max_ratio=1 / 10, aim_ratio=1 / 15),
        Row("share", "ms", [0.5, 0.9], aim_limit=1),
    ]
    lines = [re.split(r"\s*\|\s*", line)[-5:-1] for line in report.table(rows).splitlines()]
    assert lines[2] == ["ratio 1/10", "met", "ratio 1/15", "not reached"]
    assert lines[3] == ["", "", "1 ms", "reached"]
    assert [row.met for row in rows] == [True, None]


def test_the_cost_of_probes_is_measured_at_the_documented_defaults():
    manual = (REPOSITORY / "docs/reference/options.md").read_text()
    defaults = {f"link.{name}": value for name, value in probes.LINK_INTERVALS.items()}
    for name, value in (defaults | {"master_alive_interval": probes.ALIVE_INTERVAL}).items():
        assert re.search(rf"^\| `{name}` .*\| `?{value}`? \|", manual, re.MULTILINE), name
