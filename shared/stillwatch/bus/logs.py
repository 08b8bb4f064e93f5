"""Logs, as one JSON object a line, tied together across services by a request id."""

import logging
from contextvars import ContextVar
from typing import Any

request_id: ContextVar[str] = ContextVar("request_id", default="")


def log_as_json(service: str, level: str) -> None:
    import structlog

    def add_origin(_logger: Any, _level: str, event: Any) -> Any:
        return {**event, "service": service, "request_id": request_id.get()}

    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processor=structlog.processors.JSONRenderer(),
            foreign_pre_chain=[
                structlog.processors.TimeStamper("iso"),
                structlog.stdlib.add_log_level,
                structlog.stdlib.ExtraAdder(),
                structlog.processors.format_exc_info,
                add_origin,
            ],
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("stillwatch").setLevel(level.upper())
