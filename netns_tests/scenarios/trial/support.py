"""A firewall on the minion's own machine, kept in a file as Debian's is."""

import json
from typing import Any

from netns_tests.harness import Master, Minion, Process, holdfast_binary, wait_until

RULES = "/etc/nftables.conf"
LOAD = f"nft -f {RULES}"
OPEN = "flush ruleset\n"


def wall(match: str = "tcp dport { 4505, 4506 } tcp flags syn") -> str:
    """By default it lets through the connections that are there, as most firewalls do."""
    chain = f"chain output {{ type filter hook output priority 0; {match} drop; }}"
    return f"{OPEN}table inet wall {{\n{chain}\n}}\n"


def is_walled(minion: Minion) -> bool:
    return "table inet wall" in minion.host.run("nft", "list", "tables").stdout


def wait_walled(master: Master, minion: Minion, port: int = 4506) -> None:
    wait_until(lambda: is_walled(minion), "the firewall")
    assert minion.host.knock(master.address, port, timeout=0.2) != "open"


def assert_put_back(minion: Minion) -> None:
    assert minion.host.path(RULES).read_text() == OPEN
    assert not is_walled(minion)


def install(minion: Minion, rules: str) -> str:
    """The command that puts these rules in force."""
    minion.host.write("/etc/new.conf", rules)
    return f"cp /etc/new.conf {RULES} && {LOAD}"


def guard_command(minion: Minion, *arguments: Any) -> list[Any]:
    return [holdfast_binary(), "guard", "-c", minion.config_dir, "--json", *arguments]


def start_guard(minion: Minion, script: str, timeout: int = 4, undo: str = LOAD) -> Process:
    options = ["--file", RULES, "--undo", undo, "--timeout", timeout]
    command = guard_command(minion, *options, "--", "sh", "-c", script)
    return minion.host.spawn(*command, log=f"guard-{len(minion.host.logs)}")


def verdict(guard: Process) -> tuple[int, Any]:
    code, text = guard.wait(), guard.log.text()
    return code, json.loads(text[text.index("{") :])


def trial_event(master: Master, minion: Minion, state: str) -> Any:
    tag = f"holdfast/minion/{minion}/trial"
    return master.events.wait(tag, where=lambda data: data["data"]["state"] == state).data["data"]
