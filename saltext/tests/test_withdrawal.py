from saltext.holdfast.settings import GRANT


def test_a_job_is_not_delivered_once_its_publisher_has_lost_the_right(make_either):
    rig = make_either(delivery={"functions": ["cmd.*"]})
    alices, bobs = (rig.job(["a"], user=user) for user in ("alice", "bob"))
    assert rig.deliver() == []
    rig.rights.withdrawn.append("alice")
    rig.restart()
    rig.hello("a")
    assert rig.deliver() == [(bobs, ["a"])]
    assert GRANT not in rig.sent[0]
    assert rig.states(alices) == {"a": "cancelled"}
    assert rig.states(alices, "detail") == {"a": "withdrawn"}


def test_only_the_master_that_published_a_job_judges_it(make_rig, postgres):
    section = {"database": postgres.new_database(), "delivery": {"functions": ["cmd.*"]}}
    first, second = make_rig(**section), make_rig(**section)
    second.opts["id"] = "second"
    second.rights.withdrawn.append("alice")
    second.restart()
    jid = first.job(["a"], user="alice")
    first.deliver()
    second.hello("a")
    assert second.deliver() == [(jid, ["a"])]
