"""A network whose router advertises itself as the name server, by its link-local address."""

from netns_tests.harness import wait_until
from netns_tests.harness.host import GATEWAY_V6


def test_a_link_local_name_server_is_asked(lab):
    host = lab.host("machine", ipv6=True)
    target = lab.host("target")
    lab.router.spawn(
        *("dnsmasq", "--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts"),
        *("--local=/#/", f"--host-record=salt.example.test,{target.address}"),
        log="dnsmasq",
    ).log.wait("started")
    host.set_nameservers(f"{GATEWAY_V6}%eth0")
    wait_until(lambda: host.run("getent", "ahosts", "salt.example.test", check=False).stdout)

    minion = lab.minion(config={"master": "salt.example.test"}, host=host)
    minion.log.wait(rf"\(refused\).*{target.address}")
