"""A small network of real Salt masters, DNS servers and minions, in private namespaces.

      master           dns           relay          minion        one Host each, with its own
    10.77.0.10     10.77.0.11     10.77.0.12     10.77.0.13      network, /etc, /run and name
     fd77::a        fd77::b        fd77::c        fd77::d        (IPv6 when asked for)
        | eth0         | eth0         | eth0         | eth0
        |              |              |              |
    +---+--------------+--------------+--------------+---+
    |   router 10.77.0.1: every packet crosses it.       |       No host has a default route,
    |   Faults are nftables rules and tc queues here.    |       and nothing leads out.
    |   An address that no host holds is silent.         |
    +----------------------------------------------------+

The whole run lives in one PID namespace (see isolation.py), so nothing outlasts it, and a test
sees the same process ids as the programs that it starts. Start from Lab, in lab.py.
"""

from .dns import Dns
from .events import Event
from .faults import Fault
from .host import Host
from .installed import (
    DEFAULT_RELEASE,
    EARLIER_RELEASES,
    RELEASES,
    REPOSITORY,
    holdfast_binary,
    salt_program,
)
from .isolation import isolate
from .keys import KeyPair, key_pair
from .lab import Lab
from .master import PUBLISH_PORT, REQUEST_PORT, Master
from .minion import Minion
from .pool import Pool
from .process import Log, Process
from .relay import Relay
from .slow_link import SlowLink
from .waiting import DEADLINE, holds_for, wait_until

__all__ = [
    "DEADLINE",
    "DEFAULT_RELEASE",
    "EARLIER_RELEASES",
    "PUBLISH_PORT",
    "RELEASES",
    "REPOSITORY",
    "REQUEST_PORT",
    "Dns",
    "Event",
    "Fault",
    "Host",
    "KeyPair",
    "Lab",
    "Log",
    "Master",
    "Minion",
    "Pool",
    "Process",
    "Relay",
    "SlowLink",
    "holdfast_binary",
    "holds_for",
    "isolate",
    "key_pair",
    "salt_program",
    "wait_until",
]
