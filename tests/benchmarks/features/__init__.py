"""Every feature, at three sizes with each recognizer, and through each interface.

FEATURES names some of the parts and recognizers, as in FEATURES="people photos deep".
"""

import os
import tempfile
from pathlib import Path

from tests.benchmarks.features import parts
from tests.benchmarks.features.inputs import Inputs


def run():
    wanted = set(os.environ.get("FEATURES", "").split())
    if unknown := wanted - {*parts.PARTS, *parts.PEOPLE}:
        raise ValueError(f"FEATURES: {unknown} is not among {[*parts.PARTS, *parts.PEOPLE]}")

    def chosen(names):
        return [name for name in names if name in wanted] or names

    with tempfile.TemporaryDirectory() as folder:
        inputs = Inputs(Path(folder))
        for recognizer in chosen(parts.PEOPLE):
            bench = parts.Bench(inputs, Path(folder, recognizer), recognizer)
            for part in chosen(parts.PARTS):
                yield from getattr(bench, part)()
