"""The evaluation protocols. Each module is one, with `def run(study: Study) -> Result`."""

import importlib
import pkgutil
from collections.abc import Callable

from stillwatch.errors import InvalidInputError
from stillwatch.evaluation.result import Result
from stillwatch.evaluation.study import Study


def load_protocol(name: str) -> Callable[[Study], Result]:
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    if name not in names:
        known = ", ".join(names)
        raise InvalidInputError(f"there is no protocol named {name!r}; choose from {known}")
    run: Callable[[Study], Result] = importlib.import_module(f"{__name__}.{name}").run
    return run
