"""A protobuf service bound to the object that implements it, whatever carries its calls."""

import logging
import re
import time
import uuid
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field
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
    """Note what came with a call from outside, for all its work. Returns its request id."""
    given = str(headers.get(REQUEST_ID_HEADER, ""))
    request_id.set(given if re.fullmatch(r"[\w.-]{1,64}", given, re.ASCII) else uuid.uuid4().hex)
    credentials.set(Credentials(str(headers.get("authorization", "")), address))
    return request_id.get()


@dataclass(frozen=True)
class Method:
    path: str
    """As gRPC spells it: /package.Service/Method."""
    request_class: type[Message]
    streams_requests: bool
    streams_responses: bool
    handler: Callable[[Any], Any]
    """Takes the request or an async iterator of them; is a coroutine or an async generator."""
    descriptor: MethodDescriptor
    admit: Callable[[], Awaitable[object]] | None = None
    """Refuses a stranger from outside, before their request is read."""

    @cached_property
    def access(self) -> access_pb2.Access:
        options: Any = self.descriptor.GetOptions()
        return cast(access_pb2.Access, options.Extensions[access_pb2.access])

    @contextmanager
    def observed(self) -> Iterator[None]:
        """Count, time and log a call. Any failure leaves as a StillwatchError."""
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
            facts = {"method": self.path, "code": code, "seconds": round(seconds, 4)}
            log.log(level, "call", extra=facts)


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
        """Each method is that of the first of `implementations` to have it.

        On the bus it answers on each of `routes`, and is busy beyond `capacity` calls.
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
                _first(implementations, method.name),
                method,
            )
            for method in descriptor.methods
        ]

    def through(self, wrap: Callable[[Method], Method]) -> Self:
        """A copy, with each method wrapped."""
        wrapped = copy(self)
        wrapped.methods = [*map(wrap, self.methods)]
        return wrapped


def _first(implementations: Sequence[object], name: str) -> Any:
    having = [each for each in implementations if hasattr(each, name)]
    return getattr((having or implementations)[0], name)


@dataclass(frozen=True)
class Service:
    """All that one of the six services offers."""

    on_bus: Sequence[Endpoint]
    on_grpc: Sequence[Endpoint] = ()
    """The gateway's public API. Another service's port offers what it has on the bus."""
    background_tasks: Sequence[Callable[[], Any]] = field(default_factory=tuple)
    """Coroutines that run for as long as a server does. A one-off command does without them."""
    is_ready: Callable[[], bool] = lambda: True
    prepare: Callable[[], Any] | None = None
    """A coroutine that a server runs before it takes calls, so that the first is not slow."""
