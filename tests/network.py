"""Two test hosts in network namespaces, joined through a third where the link can be spoiled."""

import os
import subprocess
import time
from contextlib import ExitStack

from tests.support import wait_until

ADDRESSES = {"desk": "10.77.0.1", "lab": "10.77.0.2"}


class Network(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._folder = folder
        self._names = {place: f"gazepipe-{os.getpid()}-{place}" for place in (*ADDRESSES, "wire")}

    def on(self, place):
        """A prefix that runs a command there."""
        return ["ip", "netns", "exec", self._names[place]]

    def build(self):
        for name in self._names.values():
            subprocess.run(["ip", "netns", "add", name], check=True)
            self.callback(subprocess.run, ["ip", "netns", "delete", name], check=True)
        self._ip("wire", "link add near up type bridge")
        for host, address in ADDRESSES.items():
            self._ip("wire", f"link add {host} master near up type veth peer name eth0 netns {self._names[host]}")
            self._ip(host, f"address add {address}/24 dev eth0", "link set eth0 up", "link set lo up")
        return self

    def spoil(self, delay_ms, loss_percent):
        self._ip("wire", "link add far up type bridge", "link set lab master far")
        for tap, bridge in (("tapnear", "near"), ("tapfar", "far")):
            self._ip("wire", f"tuntap add {tap} mode tap", f"link set {tap} master {bridge} up")
        switch = self._folder / "switch"
        self._start("vde_switch", "--hub", "--tap", "tapnear", "--sock", switch)
        wait_until((switch / "ctl").exists)
        self._start("wirefilter", "-v", f"{switch}:tap://tapfar", "-d", str(delay_ms), "-l", str(loss_percent))
        time.sleep(0.3)

    def cut(self, match=""):
        """Drops all traffic, or that which nftables' words match."""
        rules = f"table bridge cut {{ chain traffic {{ type filter hook forward priority 0; {match} drop; }}; }}\n"
        subprocess.run([*self.on("wire"), "nft", "-f", "-"], input=rules, text=True, check=True)

    def heal(self):
        subprocess.run([*self.on("wire"), "nft", "delete table bridge cut"], check=True)

    def _ip(self, place, *commands):
        for command in commands:
            subprocess.run(["ip", "-n", self._names[place], *command.split()], check=True)

    def _start(self, *command):
        quiet = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.callback(self.enter_context(subprocess.Popen([*self.on("wire"), *command], **quiet)).kill)
