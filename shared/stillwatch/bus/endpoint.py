"""Binding a protobuf service to the objects that implement it, for any transport."""

import logging
import re
import time
import uuid
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any, Self, cast

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from prometheus_client import Counter, Histogram

from stillwatch.bus.callers import Credentials, credentials
from stillwatch.bus.logs import request_id
from stillwatch.errors import StillwatchError
from stillwatch.v1 import access_pb2

CALLS = Counter("stillwatch_calls", "Calls answered", ["method", "code"])
SECONDS = Histogram("stillwatch_call_seconds", "Time to answer a call", ["method"])

REQUEST_ID_HEADER = "x-request-id"

log = logging.getLogger("stillwatch.calls")


def begin_call(headers: Mapping[str, Any], address: str) -> str:
    """Put an external call's credentials and request id in the context. Returns the id."""
    given = str(headers.get(REQUEST_ID_HEADER, ""))
    request_id.set(given if re.fullmatch(r"[\w.-]{1,64}", given, re.ASCII) else uuid.uuid4().hex)
    credentials.set(Credentials(str(headers.get("authorization", "")), address))
    return request_id.get()


@dataclass(frozen=True)
class Method:
    path: str
    """The gRPC path, /package.Service/Method."""
    request_class: type[Message]
    streams_requests: bool
    streams_responses: bool
    handler: Callable[[Any], Any]
    """A coroutine function or async generator that takes the request, or an iterator of them."""
    descriptor: MethodDescriptor
    admit: Callable[[], Awaitable[object]] | None = None
    """Authenticates an external caller before the request's body is read."""

    @cached_property
    def access(self) -> access_pb2.Access:
        options: Any = self.descriptor.GetOptions()
        return cast(access_pb2.Access, options.Extensions[access_pb2.access])

    @contextmanager
    def observed(self) -> Iterator[None]:
        """Count, time and log a call. Any other exception is turned into a StillwatchError."""
        start, code = time.perf_counter(), "CANCELLED"
        try:
            yield
            code = "OK"
        except StillwatchError as error:
            code = error.code
            raise
        except Exception as error:
            code = StillwatchError.code
            log.exception("%s failed", self.path)
            raise StillwatchError(
                f"an internal error occurred; the log has it under request {request_id.get()}"
            ) from error
        finally:
            seconds = time.perf_counter() - start
            CALLS.labels(self.path, code).inc()
            SECONDS.labels(self.path).observe(seconds)
            # Heartbeats and other background tasks belong to no request, and would drown the rest.
            level = logging.INFO if request_id.get() else logging.DEBUG
            fields = {"method": self.path, "code": code, "seconds": round(seconds, 4)}
            log.log(level, "call", extra=fields)


class Endpoint:
    """One service of a generated module, such as `Endpoint(fusion_pb2, "FusionService", ...)`."""

    def __init__(
        self,
        module: ModuleType,
        service: str,
        *implementations: object,
        routes: Sequence[str] = ("",),
        capacity: int = 256,
    ) -> None:
        """Bind each method to the first of `implementations` that defines it.

        On the bus, the endpoint subscribes to each of `routes`, such as a shard's name, and answers
        BusyError when `capacity` calls are under way.
        """
        descriptor = module.DESCRIPTOR.services_by_name[service]
        self.name: str = descriptor.full_name
        self.routes = routes
        self.capacity = capacity
        self.methods = [
            Method(
                f"/{self.name}/{method.name}",
                GetMessageClass(method.input_type),
                method.client_streaming,
                method.server_streaming,
                _find_handler(implementations, method.name),
                method,
            )
            for method in descriptor.methods
        ]

    def through(self, wrap: Callable[[Method], Method]) -> Self:
        """A copy, with each method wrapped."""
        wrapped = copy(self)
        wrapped.methods = [*map(wrap, self.methods)]
        return wrapped


def _find_handler(implementations: Sequence[object], name: str) -> Any:
    defining = [each for each in implementations if hasattr(each, name)]
    return getattr((defining or implementations)[0], name)


@dataclass(frozen=True)
class Service:
    """All that one of the six services offers."""

    on_bus: Sequence[Endpoint]
    on_grpc: Sequence[Endpoint] = ()
    """The gateway's public API. Other services leave this empty, and offer `on_bus` on gRPC."""
    background_tasks: Sequence[Callable[[], Any]] = ()
    """Coroutines that run for as long as a server does. A one-off command does without them."""
    is_ready: Callable[[], bool] = lambda: True
    prepare: Callable[[], Any] | None = None
    """A coroutine that a server runs before it takes calls, so that the first is not slow."""
