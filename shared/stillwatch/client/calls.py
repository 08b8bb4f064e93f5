"""Making blocking gRPC calls that fail with Stillwatch's own errors."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

import grpc

from stillwatch.errors import error_for
from stillwatch.limits import MAX_PAGE_SIZE


class Calls:
    """Some of a client's calls."""

    _channel: grpc.Channel


def ask[T](method: Callable[[Any], T], request: Any) -> T:
    """The one response to a request, or to an iterator of them."""
    with _calling(method.future, request) as call:  # type: ignore[attr-defined]
        response: T = call.result()
        return response


def stream[T](method: Callable[[Any], Iterator[T]], request: Any) -> Iterator[T]:
    """The responses. The call ends when the caller stops reading them."""
    with _calling(method, request) as call:
        yield from call


@contextmanager
def _calling(start: Callable[[Any], Any], request: Any) -> Iterator[Any]:
    started: Future[Any] = Future()
    faults: list[Exception] = []

    def guarded(requests: Iterator[Any]) -> Iterator[Any]:
        # gRPC reads requests on a thread of its own, and would only log what went wrong there.
        try:
            yield from requests
        except Exception as error:
            faults.append(error)
            started.result().cancel()

    call = start(guarded(request) if isinstance(request, Iterator) else request)
    started.set_result(call)
    try:
        yield call
    except grpc.RpcError, grpc.FutureCancelledError:
        if faults:
            raise faults[0] from None
        # A gateway's own answers always carry a trailer.
        origin = "" if call.trailing_metadata() else "the server did not answer: "
        raise error_for(call.code().name, origin + call.details()) from None
    finally:
        call.cancel()


def upload(kind: Callable[..., Any], chunks: Iterable[bytes], **opening: Any) -> Iterator[Any]:
    yield kind(**opening)
    yield from (kind(chunk=chunk) for chunk in chunks)


def pages(method: Any, request: Any) -> Iterator[Any]:
    request.page_size = MAX_PAGE_SIZE
    while True:
        page = ask(method, request)
        yield page
        if not page.next_page_token:
            return
        request.page_token = page.next_page_token
