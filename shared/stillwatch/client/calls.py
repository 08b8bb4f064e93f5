"""Making blocking gRPC calls that fail with Stillwatch's own errors."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

import grpc

from stillwatch.errors import error_for
from stillwatch.limits import MAX_PAGE_SIZE


def unary[T](method: Callable[[Any], T], request: Any) -> T:
    """The one response to a request, or to an iterator of them."""
    with _calling(method.future, request) as call:  # type: ignore[attr-defined]
        response: T = call.result()
        return response


def stream[T](method: Callable[[Any], Iterator[T]], request: Any) -> Iterator[T]:
    """Yield a streaming call's responses. It is cancelled when the caller stops reading."""
    with _calling(method, request) as call:
        yield from call


@contextmanager
def _calling(start: Callable[[Any], Any], request: Any) -> Iterator[Any]:
    started: Future[Any] = Future()
    errors: list[Exception] = []

    def guarded(requests: Iterator[Any]) -> Iterator[Any]:
        # gRPC reads requests on a thread of its own, and would only log what went wrong there.
        try:
            yield from requests
        except Exception as error:
            errors.append(error)
            started.result().cancel()

    call = start(guarded(request) if isinstance(request, Iterator) else request)
    started.set_result(call)
    try:
        yield call
    except grpc.RpcError, grpc.FutureCancelledError:
        if errors:
            raise errors[0] from None
        # A gateway always sends trailing metadata, so an error without any is the network's.
        origin = "" if call.trailing_metadata() else "the server did not answer: "
        raise error_for(call.code().name, origin + call.details()) from None
    finally:
        call.cancel()


def upload(
    request_class: Callable[..., Any], chunks: Iterable[bytes], **opening: Any
) -> Iterator[Any]:
    """The requests of an upload: one with the `opening` fields, then one for each chunk."""
    yield request_class(**opening)
    yield from (request_class(chunk=chunk) for chunk in chunks)


def pages(method: Any, request: Any) -> Iterator[Any]:
    request.page_size = MAX_PAGE_SIZE
    while True:
        page = unary(method, request)
        yield page
        if not page.next_page_token:
            return
        request.page_token = page.next_page_token
