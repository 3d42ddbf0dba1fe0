"""Each part once, on the pairs of release and transport that the other scenarios leave out."""

import pytest

from netns_tests.harness import EARLIER_RELEASES, RELEASES, wait_until

from .support import departed_agent, extended_master, json_lines, note_run, start_agent


@pytest.mark.long
@pytest.mark.parametrize(
    ("release", "transport"),
    [(RELEASES[1], "zeromq"), (RELEASES[2], "tcp"), *((old, "zeromq") for old in EARLIER_RELEASES)],
)
def test_delivery_a_returner_and_an_engine(lab, tmp_path, release, transport):
    returns = tmp_path / "returns.json"
    file = {"functions": "cmd.run", "options": {"rawfile_json.filename": str(returns)}}
    master = extended_master(
        lab,
        release=release,
        transport=transport,
        delivery={"functions": ["cmd.run"]},
        holdfast={"returners": {"rawfile_json": file}},
    )
    agent = departed_agent(lab, master, "web")
    jid = note_run(master, agent, "late")
    start_agent(master, agent)
    (load,) = wait_until(lambda: json_lines(returns), "the returner to get it")
    assert (load["jid"], load["return"]) == (jid, "late")

    master.runner("engines.add", "webhook", address="127.0.0.1", port=5000)
    wait_until(lambda: master.host.knock("127.0.0.1", 5000) == "open", "the webhook to listen")
