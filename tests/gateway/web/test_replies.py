"""What takes many seconds on a real clock, with the pauses shortened."""

import asyncio
from types import SimpleNamespace

import httpx
import pytest

from stillwatch.bus.endpoint import Endpoint
from stillwatch.gateway import uploads
from stillwatch.gateway.web import bodies, replies
from stillwatch.gateway.web.app import PublicApp
from stillwatch.runtime.http_server import HttpServer
from stillwatch.v1 import recognition_pb2 as api

LINES = {"Content-Type": "application/x-ndjson"}


async def waits_for_ever(requests):
    await anext(requests)
    await asyncio.Event().wait()
    yield


async def answers_at_length(requests):
    async for _ in requests:
        yield api.BulkIdentifyResponse(failure={"message": "x" * 50_000})


@pytest.fixture
async def http(monkeypatch):
    monkeypatch.setattr(replies, "QUIET_SECONDS", 0.05)
    for module in (bodies, uploads):
        monkeypatch.setattr(module, "MAX_UPLOAD_PAUSE_SECONDS", 1)
    unused = dict.fromkeys(["Identify", "Verify", "Compare"])
    handlers = SimpleNamespace(Screen=waits_for_ever, BulkIdentify=answers_at_length, **unused)
    server = HttpServer(exposed=False, metrics=False)
    server.offer(PublicApp([Endpoint(api, "RecognitionService", handlers)]))
    address = f"http://127.0.0.1:{await server.start('127.0.0.1', 0, '', None)}"
    base = f"{address}/api/v1/RecognitionService/"
    async with httpx.AsyncClient(base_url=base, timeout=30, trust_env=False) as client:
        yield client
    await server.stop(0)


async def test_an_idle_stream_keeps_sending_empty_lines(http):
    async with http.stream("POST", "Screen", json={}) as answer:
        assert answer.headers["x-accel-buffering"] == "no"
        lines = answer.aiter_lines()
        assert [await anext(lines) for _ in range(3)] == ["", "", ""]


async def test_a_client_that_reads_only_after_sending_everything_is_not_left_waiting(http):
    answer = await http.post(
        "BulkIdentify", headers=LINES, content=("{}" + " " * 10**5 + "\n") * 300
    )
    assert answer.text.count("failure") == 300


async def test_a_body_that_stalls_or_that_nobody_reads_ends_the_call(http):
    async def stalling():
        yield b"{"
        await asyncio.sleep(1.5)

    stalled, unread = await asyncio.gather(
        http.post("BulkIdentify", headers=LINES, content=stalling()),
        http.post("Screen", headers=LINES, content="{}\n" * 10**6),
    )
    assert "nothing came" in stalled.json()["message"]
    assert "no use for the rest" in unread.json()["message"]
