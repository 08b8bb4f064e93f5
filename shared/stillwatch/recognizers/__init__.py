"""The recognizers. Each sub-package is one, and names its class `RECOGNIZER`."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

from stillwatch.errors import InvalidInputError

if TYPE_CHECKING:
    from stillwatch.recognizers.base import Recognizer


def recognizer_names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(__path__) if module.ispkg)


def recognizer_class(name: str) -> type[Recognizer[Any]]:
    """Import only the recognizer that is asked for, since some of them load slow libraries."""
    if name not in recognizer_names():
        known = ", ".join(recognizer_names())
        raise InvalidInputError(f"there is no recognizer named {name!r}; choose from {known}")
    kind: type[Recognizer[Any]] = importlib.import_module(f"{__name__}.{name}").RECOGNIZER
    return kind
