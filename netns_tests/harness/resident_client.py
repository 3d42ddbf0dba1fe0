"""Salt's own client library as a small server, so that a publish does not cost a `salt` start.

Run by a master's Python, with the master's config file as its argument. Reads [method, arguments]
in MessagePack from standard input, and answers [error, result] on standard output.
"""

import asyncio
import functools
import os
import sys
import traceback
from typing import Any

import msgpack
import salt.client
import salt.config
import salt.utils.jid


class Client:
    def __init__(self, config_file: str) -> None:
        self._options = salt.config.master_config(config_file)

    @functools.cached_property
    def _local(self) -> Any:
        return salt.client.LocalClient(mopts=self._options)

    @functools.cached_property
    def _runners(self) -> Any:
        from salt.runner import RunnerClient

        return RunnerClient(self._options)

    def wait_for_worker(self, timeout: float) -> None:
        from salt.channel.client import ReqChannel

        # A master makes a new key for its clients at each start.
        self.__dict__.pop("_local", None)
        uri = f"tcp://127.0.0.1:{self._options['ret_port']}"
        with ReqChannel.factory(self._options, crypt="clear", master_uri=uri) as channel:
            channel.send({"cmd": "ping"}, tries=1, timeout=timeout)

    def cached_returns(self, jid: str) -> Any:
        return self._local.returners["local_cache.get_jid"](jid)

    def file_return(self, load: dict[str, Any]) -> None:
        self._local.returners[f"{self._options['master_job_cache']}.returner"](load)

    def publish(self, **arguments: Any) -> Any:
        return self._local.run_job(**arguments)

    @functools.cached_property
    def _publisher(self) -> tuple[asyncio.AbstractEventLoop, Any]:
        import salt.master  # isort: skip (first, or Salt's imports go round in a circle)
        import salt.channel.server

        loop = asyncio.new_event_loop()
        asyncio.set_event_loop(loop)
        return loop, salt.channel.server.PubServerChannel.factory(self._options)

    def broadcast(self, loads: list[dict[str, Any]]) -> None:
        loop, channel = self._publisher
        for load in loads:
            jid = salt.utils.jid.gen_jid(self._options)
            loop.run_until_complete(channel.publish({**load, "jid": jid}))

    def runner(self, fun: str, arg: list[Any], kwarg: dict[str, Any]) -> Any:
        return self._runners.cmd(fun, arg, kwarg=kwarg, print_event=False)

    def start_runner(self, fun: str, kwarg: dict[str, Any]) -> Any:
        return self._runners.master_call(fun=fun, kwarg=kwarg, key=self._local.key)

    def key(self, action: str, name: str, options: dict[str, Any]) -> Any:
        from salt.key import get_key

        with get_key(self._options) as keys:
            return getattr(keys, action)(name, **options)

    def fire(self, tag: str, data: Any) -> Any:
        return self._local.event.fire_event(data, tag)


def main() -> None:
    # Salt prints now and then, which must not land among the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    client = Client(sys.argv[1])
    requests = msgpack.Unpacker(strict_map_key=False, max_buffer_size=0)
    while received := os.read(0, 1 << 20):
        requests.feed(received)
        for method, arguments in requests:
            try:
                answer = [None, getattr(client, method)(**arguments)]
            except Exception:
                answer = [traceback.format_exc(), None]
            answers.write(msgpack.packb(answer, default=str))
            answers.flush()


if __name__ == "__main__":
    main()
