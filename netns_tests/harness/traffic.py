"""What a machine's line carries, as a carrier would count it."""

import json

from .faults import Filter
from .host import Host


class Traffic(Filter):
    """No fault: counts the IP packets on the router's port to a host, both ways, with headers."""

    def __init__(self, host: Host) -> None:
        super().__init__(host, [f'{way}ifname "{host.port}" counter name hits' for way in "io"])

    def bytes(self) -> int:
        listed = self._router.run("nft", "-j", "list", "counter", "inet", self._table, "hits")
        return int(json.loads(listed.stdout)["nftables"][-1]["counter"]["bytes"])
