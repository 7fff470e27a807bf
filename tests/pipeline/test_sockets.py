from contextlib import suppress

import pytest
import zmq

from gazepipe import InputError
from gazepipe.pipeline.sockets import Keys, connected, is_local, listening, make_keys
from tests.support import free_port, is_private, wait_until


@pytest.fixture
def keys(tmp_path):
    """The server's, those of a client that it lists, and those of one that knows the server's key but is not listed."""
    public, secret = make_keys(tmp_path / "keys", "server")
    friend, stranger = make_keys(tmp_path / "keys", "friend")[1], make_keys(tmp_path / "elsewhere", "stranger")[1]
    return Keys.beside(secret), Keys(friend, [public]), Keys(stranger, [public])


@pytest.mark.parametrize(
    "address", ["tcp://*:5577", "tcp://0.0.0.0:5577", "tcp://[::]:5577", "tcp://127.0.0.1.example:1"]
)
def test_nothing_listens_beyond_loopback_without_keys(address):
    with pytest.raises(InputError, match="gazepipe keys"), listening(zmq.PUB, address):
        pass


def test_loopback_is_known_in_each_spelling():
    assert all(
        map(is_local, ["tcp://127.0.0.1:1", "tcp://127.9.9.9:1", "tcp://localhost:1", "tcp://[::1]:1", "ipc://x"])
    )


def test_a_port_in_use_is_named():
    address = f"tcp://localhost:{free_port()}"
    with listening(zmq.PUB, address), pytest.raises(InputError, match=address), listening(zmq.PUB, address):
        pass


def test_secret_keys_are_private_and_never_overwritten(tmp_path):
    assert is_private(make_keys(tmp_path, "a")[1])
    with pytest.raises(InputError, match="exists"):
        make_keys(tmp_path, "a")
    with pytest.raises(InputError, match="cannot name"):
        make_keys(tmp_path, "../a")


def test_only_a_listed_client_receives(keys):
    address = f"tcp://127.0.0.1:{free_port()}"
    with (
        listening(zmq.PUB, address, keys[0]) as server,
        connected(zmq.SUB, address, keys[2]) as stranger,
        connected(zmq.SUB, address) as keyless,
        connected(zmq.SUB, address, keys[1]) as friend,
    ):
        for client in (stranger, keyless, friend):
            client.subscribe(b"")
        for _ in range(20):
            wait_until(lambda: server.send(b"secret") or friend.poll(20))
            assert friend.recv() == b"secret"
        assert not stranger.poll(200)
        assert not keyless.poll(0)


def test_only_a_listed_client_sends(keys):
    address = f"tcp://127.0.0.1:{free_port()}"
    with (
        listening(zmq.PULL, address, keys[0]) as server,
        connected(zmq.PUSH, address, keys[2]) as stranger,
        connected(zmq.PUSH, address) as keyless,
        connected(zmq.PUSH, address, keys[1]) as friend,
    ):
        for client in (stranger, keyless):
            with suppress(zmq.Again):  # once it has been refused, a client has no queue to send to
                client.send(b"intruder", zmq.NOBLOCK)
        friend.send(b"friend")
        assert server.recv() == b"friend"
        assert not server.poll(300)


def test_an_oversized_message_costs_only_itself():
    address = f"tcp://127.0.0.1:{free_port()}"
    with listening(zmq.PULL, address, maxmsgsize=1000) as server, connected(zmq.PUSH, address) as client:
        client.send(bytes(100_000))
        wait_until(lambda: client.send(b"small") or server.poll(50))
        assert server.recv() == b"small"
