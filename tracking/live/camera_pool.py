"""The cameras that the studio offers, and which of them are open."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...operators.sources.devices import Device, ask_for_permission, find_camera, is_identity, list_cameras, name_of
from ...operators.sources.stream import stream_name
from ...pipeline.graph import Graph, Node
from ..inputs import source_for, with_input
from .shared_source import SharedSource

PHONE = "phone"


@dataclass(frozen=True)
class Offer:
    label: str
    given: str  # as for --input. It may hold a password, so it goes to no page and no file.
    identity: str  # by which a set-up knows it in any later run. A camera that has not been seen has only its number.
    present: bool = True

    @property
    def is_device(self) -> bool:
        return is_identity(self.identity) or self.identity.isdecimal()


class CameraPool:
    """A pool gives each camera a key, which it keeps while the studio runs: `camera-N`, `input-N` or `phone`."""

    def __init__(self, inputs: Sequence[str]) -> None:
        self.offers: dict[str, Offer] = {}
        self.shared: dict[str, SharedSource] = {}
        ask_for_permission()
        self.scan()
        self.asked = [self.add(given) for given in inputs]

    @property
    def present(self) -> list[str]:
        """These are the keys of the cameras that could be used now, those of the command line first."""
        return [key for key in dict.fromkeys([*self.asked, *self.offers]) if self.offers[key].present]

    def add(self, given: str) -> str:
        """Returns the key of an input."""
        if given == PHONE:
            return self._put(Offer("Phone", PHONE, PHONE), PHONE)
        if source_for(given)[0] == "camera":
            number = str(int(given))
            known = (key for key, offer in self._devices().items() if offer.present and offer.given == number)
            return next(known, None) or self._awaited(Offer(f"Camera {number}", number, number, present=False))
        label = stream_name(given) if "://" in given else Path(given).name
        return self._put(Offer(label, given, _fingerprint(given)))

    def keys_of(self, identities: Mapping[str, str]) -> dict[str, str]:
        """Finds a set-up's cameras, even those that are unplugged. Inputs that are not offered are left out."""
        keys = {source: self._key_of(identity, [*identities.values()]) for source, identity in identities.items()}
        return {source: key for source, key in keys.items() if key}

    def scan(self) -> list[str]:
        """Notes which cameras are plugged in, and returns the keys of those that have just come."""
        known, found = self._devices(), {each.identity: each for each in list_cameras()}
        here = {key: found.pop(offer.identity) for key, offer in known.items() if offer.identity in found}
        for key, offer in known.items():
            numbered = (each for each in found.values() if str(each.number) == offer.identity)
            if key not in here and (moved := next(numbered, None) or find_camera(offer.identity, found.values())):
                here[key] = found.pop(moved.identity)
        self.offers = self.offers | {
            key: _offer_of(here[key]) if key in here else replace(offer, present=False) for key, offer in known.items()
        }
        return [key for key in here if not known[key].present] + [self._put(_offer_of(each)) for each in found.values()]

    def node(self, key: str, graph: Graph, source: str) -> Node:
        """Returns the graph's source of that name, reading this camera."""
        if key == PHONE:
            kept = {name: value for name, value in graph.nodes[source].parameters.items() if name == "intrinsics"}
            return Node(source, PHONE, parameters=kept)
        offer = self.offers[key]
        node = with_input(graph, {source: offer.given}).nodes[source]
        if is_identity(offer.identity):
            return replace(node, parameters=node.parameters | {"number": 0, "identity": offer.identity})
        return node

    def keep_open(self, nodes: Mapping[str, Node]) -> None:
        """Closes the rest first, as a camera can be opened only once. A phone stays, or it would need a new link."""
        kept = {
            key: camera
            for key, camera in self.shared.items()
            if (camera.node.parameters == nodes[key].parameters if key in nodes else key == PHONE)
        }
        others, self.shared = self.shared, kept
        for key in others.keys() - kept.keys():
            others[key].close()
        self.shared = kept | {key: SharedSource(node) for key, node in nodes.items() if key not in kept}

    def close(self) -> None:
        cameras, self.shared = self.shared, {}
        for camera in cameras.values():
            camera.close()

    def _devices(self) -> dict[str, Offer]:
        return {key: offer for key, offer in self.offers.items() if offer.is_device}

    def _key_of(self, identity: str, companions: Sequence[str]) -> str | None:
        # Version 0.2.0 stored a camera's number, and the key of any other input.
        if identity.isdecimal():
            return self.add(identity)
        if key := next((key for key, offer in self.offers.items() if identity in (offer.identity, key)), None):
            return key
        if not is_identity(identity):
            return None
        plugged = {offer.identity: key for key, offer in self._devices().items() if offer.present}
        free = [Device(0, each) for each in plugged if each not in companions]
        missing = [Device(0, each) for each in companions if each not in plugged and each != identity]
        if (moved := find_camera(identity, free)) and not find_camera(identity, missing):  # or it could be either
            return plugged[moved.identity]
        return self._awaited(Offer(name_of(identity), "0", identity, present=False))

    def _awaited(self, offer: Offer) -> str:
        return next((key for key, each in self.offers.items() if each == offer), None) or self._put(offer)

    def _put(self, offer: Offer, key: str = "") -> str:
        kind = "camera" if offer.is_device else "input"
        key = key or f"{kind}-{1 + sum(each.startswith(kind) for each in self.offers)}"
        self.offers = self.offers | {key: offer}  # a new map, since other threads read the old one
        return key


def _offer_of(device: Device) -> Offer:
    return Offer(name_of(device.identity), str(device.number), device.identity)


def _fingerprint(given: str) -> str:
    """Tells a stream or a file from any other, and keeps no password."""
    place = re.sub(r"(?<=://)[^/]*@", "", given) if "://" in given else str(Path(given).expanduser().resolve())
    return f"source-{hashlib.sha256(place.encode(errors='replace')).hexdigest()[:8]}"
