import heapq

import pytest

from holdfast_worker.ahead.pace import WIDEST, Pace


def widths(minions, round_trip, service, answers=20_000):
    """Minions that each keep their own question and all that they may before one worker."""
    paces, under_way = [Pace() for _ in range(minions)], [0] * minions
    due, now, free_at, seen = [], 0.0, 0.0, []

    def fill(number, most):
        nonlocal free_at
        while under_way[number] < most:
            free_at = max(free_at, now + round_trip / 2) + service
            heapq.heappush(due, (free_at + round_trip / 2, number, now))
            under_way[number] += 1

    for number in range(minions):
        fill(number, 1)
    for _ in range(answers):
        now, number, since = heapq.heappop(due)
        under_way[number] -= 1
        paces[number].answered(now - since)
        fill(number, 1 + paces[number].width)
        seen.append(sum(under_way) / minions)
    return seen[answers // 2 :]


def test_a_long_line_to_an_idle_master_is_filled():
    assert min(widths(1, 0.1, 0.003)) == 1 + WIDEST


def test_nothing_is_guessed_on_a_short_line():
    assert max(widths(1, 0.001, 0.003)) == 1


@pytest.mark.parametrize(("minions", "service"), [(1, 0.2), (50, 0.01), (500, 0.003)])
def test_a_master_that_cannot_keep_up_has_few_questions_from_each(minions, service):
    seen = widths(minions, 0.1, service)
    assert sum(seen) / len(seen) < 3


def test_the_handshakes_of_new_connections_are_no_sign_of_a_slow_master():
    pace = Pace()
    pace.answered(0.1)
    width = pace.width
    for _ in range(width):
        pace.answered(0.3)
    assert pace.width == width


def test_after_a_failure_it_waits_for_a_timely_answer():
    pace = Pace()
    pace.answered(0.1)
    pace.failed()
    pace.answered(5)
    assert pace.width == 0
    pace.answered(0.1)
    assert pace.width == 1
