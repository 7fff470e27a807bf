"""Chooses the address of this machine that a phone in the same room is likeliest to reach."""

import re
import socket
from ipaddress import ip_address, ip_network

import psutil

from ...pipeline import InputError

LOCAL_NETWORKS = [ip_network(each) for each in ("192.168.0.0/16", "10.0.0.0/8", "172.16.0.0/12")]  # likeliest first
WIRELESS = re.compile(r"wl|wi-?fi", re.IGNORECASE)  # as in wlp2s0, WLAN and Wi-Fi


def likeliest_address() -> str:
    """Never one that the internet can reach. The default route is no guide, since a VPN takes it over."""
    up, ranked = {name for name, state in psutil.net_if_stats().items() if state.isup}, []
    for name, entries in psutil.net_if_addrs().items():
        is_tunnel = not any(each.family == psutil.AF_LINK and each.address.strip("0:-") for each in entries)
        for address in (each.address for each in entries if name in up and each.family == socket.AF_INET):
            is_router = address.endswith(".1")  # as this machine is for its virtual machines and containers
            ranked += [
                (not WIRELESS.match(name), is_tunnel, is_router, rank, address)
                for rank, network in enumerate(LOCAL_NETWORKS)
                if ip_address(address) in network
            ]
    if not ranked:
        raise InputError("This machine is on no local network. Join the phone's, or set GAZEPIPE_PHONE_ADDRESS.")
    return min(ranked)[-1]
