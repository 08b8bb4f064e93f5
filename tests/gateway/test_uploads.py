import asyncio
import shutil
from types import SimpleNamespace

import pytest

from stillwatch.errors import BusyError, TooLargeError, UnavailableError
from stillwatch.gateway import uploads
from stillwatch.gateway.uploads import Uploads
from stillwatch.v1.recognition_pb2 import ScreenRequest
from stillwatch.v1.upload_pb2 import ReadUploadRequest


async def chunks(*sizes, pause=0):
    for size in sizes:
        yield ScreenRequest(chunk=b"x" * size)
        await asyncio.sleep(pause)


async def take(holder, *sizes, pause=0):
    async with holder.receive(chunks(*sizes, pause=pause)) as upload:
        read = await holder.ReadUpload(ReadUploadRequest(upload_id=upload.upload_id, length=999))
        return len(read.data)


@pytest.mark.parametrize(("limit", "value"), [("MAX_UPLOADED_BYTES", 100), ("MAX_UPLOADS", 1)])
async def test_uploads_share_a_limit_and_give_their_part_back(monkeypatch, limit, value):
    monkeypatch.setattr(uploads, limit, value)
    holder = Uploads("gateway")
    async with holder.receive(chunks(60)):
        with pytest.raises(BusyError, match="try again later"):
            await take(holder, 30, 30)
    assert await take(holder, 50, 50) == 100


async def test_one_upload_is_refused_at_the_chunk_that_passes_its_limit(monkeypatch):
    monkeypatch.setattr(uploads, "MAX_VIDEO_BYTES", 100)
    rest = chunks(60, 60, 1)
    with pytest.raises(TooLargeError, match="over the limit"):
        async with Uploads("gateway").receive(rest):
            pass
    assert len((await anext(rest)).chunk) == 1


async def test_a_caller_who_goes_quiet_is_dropped(monkeypatch):
    monkeypatch.setattr(uploads, "MAX_UPLOAD_PAUSE_SECONDS", 0.01)
    with pytest.raises(TooLargeError, match="nothing came"):
        await take(Uploads("gateway"), 1, 1, pause=60)


async def test_uploads_leave_the_last_of_the_disk_to_the_database(monkeypatch):
    disk = SimpleNamespace(total=1000, free=100)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk)
    assert await take(Uploads("gateway"), 50) == 50
    with pytest.raises(UnavailableError, match="its disk is nearly full"):
        await take(Uploads("gateway"), 51)
