import pytest

from holdfast_worker.guarded_states import first_failure, key_of


def state(module, name, sls="firewall", **more):
    return {"state": module, "__id__": name, "name": name, "fun": "f", "__sls__": sls, **more}


GUARD = state("holdfast", "guard")
CHUNKS = [
    GUARD,
    state("file", "/etc/rules.d/ssh", listen_in=[{"service": "told"}]),
    state("file", "/etc/rules.disabled"),
    state("cmd", "route", require=["guard"]),
    state("cmd", "load", onchanges=[{"file": "/etc/rules.d/*"}]),
    state("cmd", "check", require=[{"cmd": "load"}]),
    state("cmd", "app", sls="app", require=[{"sls": "firewall"}]),
    state("service", "told"),
    state("cmd", "other kind", require=[{"pkg": "load"}]),
    state("cmd", "unrelated"),
]


def blamed(*failed_keys):
    results = {key_of(chunk): {"result": True} for chunk in CHUNKS}
    results.update({key: {"result": False} for key in failed_keys})
    found = first_failure(key_of(GUARD), ["/etc/rules.d/"], CHUNKS, results)
    return found and found["name"]


@pytest.mark.parametrize("chunk", CHUNKS[1:], ids=lambda chunk: chunk["name"])
def test_only_a_state_of_the_change_fails_it(chunk):
    apart = chunk["name"] in ("/etc/rules.disabled", "other kind", "unrelated")
    assert blamed(key_of(chunk)) == (None if apart else chunk["name"])


def test_a_listener_counts_as_its_state():
    assert blamed() is None
    assert blamed("service_|-listener_told_|-told_|-mod_watch") == "told"
