import collections
import datetime
import enum

import salt.utils.secret

from holdfast_worker import memory


def test_values_keep_their_types():
    value = {
        1: (12, 4),
        "set": {b"\xff"},
        "when": datetime.datetime(2030, 1, 1),
        "no": [None, False],
    }
    assert memory.loads(memory.dumps(value)) == value


def test_nothing_but_built_in_types_is_kept():
    value = collections.OrderedDict(level=enum.IntEnum("Level", "LOW").LOW, odd=range(2))
    assert repr(memory.plain(value)) == "{'level': 1, 'odd': 'range(0, 2)'}"


def test_pillar_is_kept_unmasked():
    pillar = {"users": [{"password": "secret"}]}
    masked = salt.utils.secret.hide(pillar)
    assert repr(memory.plain({"pillar": masked})) == repr({"pillar": pillar})
