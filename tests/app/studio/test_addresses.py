import socket
from types import SimpleNamespace

import psutil
import pytest

from gazepipe import InputError
from gazepipe.app.studio.addresses import likeliest_address

CARD = "3C-22-FB-00-11-22"


@pytest.fixture
def join(monkeypatch):
    def join(interfaces):
        held = {
            name: [SimpleNamespace(family=socket.AF_INET, address=address)]
            + [SimpleNamespace(family=psutil.AF_LINK, address=card)] * bool(card)
            for name, address, card in interfaces
        }
        monkeypatch.setattr(psutil, "net_if_addrs", lambda: held)
        monkeypatch.setattr(
            psutil, "net_if_stats", lambda: {name: SimpleNamespace(isup=name != "off") for name in held}
        )

    return join


@pytest.mark.parametrize(
    "interfaces",
    [
        [("Ethernet 2", "192.168.200.7", CARD), ("Wi-Fi", "10.4.0.9", CARD)],  # a VPN that poses as a card
        [("utun4", "192.168.200.7", None), ("en0", "172.20.10.2", CARD)],
        [("Ethernet 3", "192.168.56.1", CARD), ("off", "192.168.0.5", CARD), ("Ethernet", "10.4.0.9", CARD)],
        [("docker0", "172.17.0.1", CARD), ("tun0", "10.8.0.2", None), ("eth0", "172.30.1.9", CARD)],
    ],
)
def test_a_phone_is_offered_the_real_network_and_not_a_vpn_or_a_virtual_one(join, interfaces):
    join(interfaces)
    assert likeliest_address() == interfaces[-1][1]


def test_a_public_address_is_never_offered(join):
    join([("Wi-Fi", "203.0.113.5", CARD)])
    with pytest.raises(InputError, match="no local network"):
        likeliest_address()
