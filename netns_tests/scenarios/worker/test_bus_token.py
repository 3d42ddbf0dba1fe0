"""With ipc_mode: tcp, every local user can connect to the event bus."""

import msgpack

from netns_tests.harness import DEADLINE

from .support import refresh_pillar, started_minion, worker_status

TCP = {"ipc_mode": "tcp"}


def has_token(release):
    return tuple(map(int, release.split("."))) >= (3008, 6)


def connect(minion, port):
    connection = minion.host.open_socket()
    connection.settimeout(DEADLINE)
    connection.connect(("127.0.0.1", port))
    return connection


def fire(writer, tag, data):
    writer.sendall(msgpack.packb({"head": {}, "body": f"{tag}\n\n".encode() + msgpack.packb(data)}))


def test_only_those_who_have_the_token_are_obeyed_or_else_the_operator_is_told(lab, release):
    master = lab.master(release=release)
    minion = started_minion(lab, master, config=TCP)
    if not has_token(release):
        assert "every local user can run anything" in worker_status(minion)["warning"]
        assert minion.salt_call("--local", "event.fire", "{}", "pillar_refresh").returncode == 0
        refresh_pillar(master, minion)
        return
    assert worker_status(minion)["warning"] is None
    (file,) = minion.root.glob("**/ipc_write_token")
    token = file.read_text()

    with connect(minion, 4510) as reader, connect(minion, 4511) as writer:
        # Salt's own clients: a job, and then salt-call.
        refresh_pillar(master, minion)
        minion.salt_call("--local", "event.fire", "{tag: from/salt-call, data: {}}", "fire_master")
        master.events.wait("from/salt-call")

        for tag, given in (("none", None), ("wrong", token[:-1]), ("right", token)):
            fire(writer, "fire_master", {"tag": f"token/{tag}", "data": {}, "_ipc_token": given})
        master.events.wait("token/right")
        assert [event.tag for event in master.events.matching("token/*")] == ["token/right"]
        minion.log.wait("not acting on the local event fire_master")

        heard = b""
        while b"token/right" not in heard:
            heard += (received := reader.recv(1 << 16))
            assert received, "the bus was closed"
        assert b"from/salt-call" in heard
        assert token.encode() not in heard
