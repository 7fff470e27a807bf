"""Opens ZeroMQ sockets safely: anything beyond this machine is encrypted, and admits only listed keys."""

import ipaddress
import re
import socket as system_sockets
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import zmq

from .errors import InputError
from .files import IRREPLACEABLE, Output, writing

MAX_MESSAGE_BYTES = 256 * 1024 * 1024  # holds the largest frame that sources admit
PUBLIC, SECRET = ".key", ".key_secret"
Socket = zmq.Socket[bytes]


@dataclass(frozen=True)
class Keys:
    """The keys are one machine's secret key file, and the public key files of those that it lets in."""

    own: Path
    allowed: list[Path]

    @classmethod
    def beside(cls, own: Path | None) -> "Keys | None":
        """Lets in every public key in the secret key's folder."""
        return cls(own, sorted(own.parent.glob(f"*{PUBLIC}"))) if own else None


def key_paths(folder: Path, name: str) -> tuple[Path, Path]:
    """Returns where a new pair's public file and secret one go. Other machines trust a key, so none is replaced."""
    if not re.fullmatch(r"[\w-]+", name):
        raise InputError(f"'{name}' cannot name a key. Use letters, digits, '_' and '-'.")
    paths = folder / f"{name}{PUBLIC}", folder / f"{name}{SECRET}"
    for path in paths:
        Output(path, IRREPLACEABLE, makes_folders=True).check()
    return paths


def make_keys(folder: Path, name: str) -> tuple[Path, Path]:
    """Writes a key pair in ZeroMQ's certificate format, and returns the public file and the secret one."""
    paths = key_paths(folder, name)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    public, secret = (key.decode() for key in zmq.curve_keypair())
    certificate = f'metadata\ncurve\n    public-key = "{public}"\n'
    with writing(Output(paths[1], IRREPLACEABLE)) as draft:
        draft.touch(0o600)  # pyzmq's own writer leaves the secret readable by others
        draft.write_text(f'{certificate}    secret-key = "{secret}"\n')
    paths[0].write_text(certificate)
    return paths


def is_local(address: str) -> bool:
    if address.startswith(("ipc://", "inproc://")):
        return True
    try:
        host = urlsplit(address).hostname
        return address.startswith("tcp://") and (host == "localhost" or ipaddress.ip_address(host or "").is_loopback)
    except ValueError:
        return False


@contextmanager
def listening(kind: int, address: str, keys: Keys | None = None, **options: int) -> Iterator[Socket]:
    if keys is None and not is_local(address):
        raise InputError(
            f"{address} is not a loopback address such as tcp://127.0.0.1:5577, so it needs keys. "
            "Run `gazepipe keys NAME` for this machine and for each client, and set this node's "
            f"`key` to this machine's NAME{SECRET}."
        )
    with ExitStack() as stack:
        context = stack.enter_context(zmq.Context())
        if keys:
            stack.enter_context(_admitting_only(context, keys.allowed))
        socket = stack.enter_context(_socket(context, kind, address, keys, options))
        socket.curve_server = bool(keys)
        try:
            socket.bind(_bindable(address))
        except (zmq.ZMQError, OSError, ValueError) as error:
            raise InputError(
                f"Cannot listen on {address}: {getattr(error, 'strerror', error)}. "
                "Give a free address of this machine, as in tcp://127.0.0.1:5578."
            ) from error
        yield socket


@contextmanager
def connected(kind: int, address: str, keys: Keys | None = None, **options: int) -> Iterator[Socket]:
    """Connects a socket. The first of `keys.allowed` is the server's."""
    with zmq.Context() as context, _socket(context, kind, address, keys, options) as socket:
        if keys:
            socket.curve_serverkey = _read_key(keys.allowed[0])[0]
        try:
            socket.connect(address)
        except zmq.ZMQError as error:
            raise InputError(
                f"Cannot connect to {address}: {error.strerror}. Write it as tcp://127.0.0.1:5577."
            ) from error
        yield socket


@contextmanager
def _socket(
    context: zmq.Context[Socket], kind: int, address: str, keys: Keys | None, options: dict[str, int]
) -> Iterator[Socket]:
    with context.socket(kind) as socket:
        for name, value in ({"linger": 0, "maxmsgsize": MAX_MESSAGE_BYTES, "ipv6": "[" in address} | options).items():
            setattr(socket, name, value)
        if keys:
            public, secret = _read_key(keys.own)
            if secret is None:
                raise InputError(f"{keys.own} holds no secret key. Name the file that ends in {SECRET}.")
            socket.curve_publickey, socket.curve_secretkey = public, secret
        yield socket


def _bindable(address: str) -> str:
    """Resolves the host, since ZeroMQ binds to numbers and not to names."""
    parts = urlsplit(address)
    if parts.scheme != "tcp" or parts.hostname in (None, "*") or "[" in address:
        return address
    return f"tcp://{system_sockets.gethostbyname(parts.hostname or '')}:{parts.port}"


def _read_key(path: Path) -> tuple[bytes, bytes | None]:
    from zmq.auth import load_certificate

    try:
        return load_certificate(path)
    except (OSError, ValueError) as error:
        raise InputError(
            f"The key {path} is missing or damaged. Run `gazepipe keys {path.stem} --folder {path.parent}` "
            f"on the machine that it belongs to, and copy its {path.stem}{PUBLIC} into the same folder on the others."
        ) from error


class _AllowList:
    def __init__(self, paths: Iterable[Path]) -> None:
        self._keys = {_read_key(path)[0] for path in paths}

    def callback(self, _domain: str, key: bytes) -> bool:
        return key in self._keys


def _admitting_only(context: zmq.Context[Socket], allowed: list[Path]) -> AbstractContextManager[object]:
    """Runs an authenticator, without which CURVE encrypts but lets anyone in."""
    from asyncio import SelectorEventLoop  # slow to import

    from zmq.auth.asyncio import AsyncioAuthenticator

    from .event_loop import in_background

    @asynccontextmanager
    async def authenticating() -> AsyncIterator[None]:
        authenticator = AsyncioAuthenticator(context)
        authenticator.configure_curve_callback("*", _AllowList(allowed))
        authenticator.start()
        try:
            yield
        finally:
            authenticator.stop()

    return in_background(authenticating(), SelectorEventLoop)  # Windows' usual loop cannot watch a ZeroMQ socket
