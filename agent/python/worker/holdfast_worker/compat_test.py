import pytest

from holdfast_worker import compat


@pytest.mark.skipif(compat.release() < (3008, 7), reason="earlier releases are left as they are")
def test_options_are_true_exactly_when_salt_counts_some(monkeypatch):
    kind = compat.find("salt.utils.optsdict:OptsDict")
    monkeypatch.setattr(kind, "__bool__", None, raising=False)
    compat.quicken_truth_of_options()
    parent = kind.from_dict({"id": "web01", "user": "root"})
    child = kind.from_parent(parent)
    seen = [(bool(child), len(child))]
    for key in ("id", "user"):
        del child[key]
        seen.append((bool(child), len(child)))
    assert seen == [(True, 2), (True, 1), (False, 0)]
    assert parent
