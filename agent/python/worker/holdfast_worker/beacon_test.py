import random

from holdfast_worker.beacon import Rhythm


def test_a_beacon_that_is_restarted_more_often_than_its_interval_keeps_its_beat():
    chance, beats, fired = random.Random(1), [None], []
    for second in range(125):
        if second % 10 == 0:
            rhythm = Rhythm(beats[-1], beats.append)
        if rhythm.is_due(second + chance.uniform(0, 0.05), interval=30, turn=1):
            fired.append(second)
    assert fired == [30, 60, 90, 120]
