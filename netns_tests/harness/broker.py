"""A ZeroMQ broker in front of a master, of the kind that an Uyuni proxy runs."""

from pathlib import Path

from .host import Host
from .installed import salt_program
from .master import PUBLISH_PORT, REQUEST_PORT, Master

# What a master needs to serve through a broker: Salt 3008's pools misread the frame that it adds.
BROKERED_MASTER = {"worker_pools_enabled": False}


class Broker:
    """Give its address to the minion. It ends with its host."""

    def __init__(self, host: Host, master: Master) -> None:
        self.host = host
        self.process = host.spawn(
            salt_program("python", master.release),
            "-I",
            Path(__file__).with_name("broker_program.py"),
            master.address,
            str(PUBLISH_PORT),
            str(REQUEST_PORT),
            log="broker",
        )
        self.process.log.wait("connected to the master", count=2)

    @property
    def address(self) -> str:
        return self.host.address
