import socket
import struct
import threading

import httpx
import pytest

from stillwatch.causes import root_cause
from stillwatch.registry.delivery.destination import Destination


def test_the_cause_of_a_refused_connection_is_named():
    with socket.socket() as deaf, pytest.raises(httpx.ConnectError) as failure:  # noqa: PT012
        deaf.bind(("127.0.0.1", 0))
        httpx.get(f"http://127.0.0.1:{deaf.getsockname()[1]}", trust_env=False)
    vague = OSError("please check your connection")
    vague.__cause__ = failure.value
    assert "Connection refused" in root_cause(vague)


async def test_a_receiver_that_resets_the_connection_is_described_in_words():
    def reset():
        with server.accept()[0] as connection:
            connection.recv(1)
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=reset).start()
        address = f"http://127.0.0.1:{server.getsockname()[1]}"
        async with httpx.AsyncClient(trust_env=False) as client:
            with pytest.raises(httpx.ReadError) as failure:
                await client.get(address)
    assert "reset by peer" in Destination(address, "", False).explain(failure.value)
