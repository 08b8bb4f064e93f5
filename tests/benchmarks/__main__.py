"""Run the named benchmarks, or all of them. Exits with 1 if a target is missed."""

import os

# Everything is timed on one thread, the peers included. NumPy reads this as it loads.
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import importlib
import pkgutil
import sys
from pathlib import Path

import cv2
from rich.console import Console
from rich.table import Table

cv2.setNumThreads(1)
found = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
missed = False
for name in sys.argv[1:] or found:
    module = None if name == "__main__" else importlib.import_module(f"tests.benchmarks.{name}")
    if not hasattr(module, "run"):
        continue
    table = Table("figure", "value", "unit", "target", "", title=name, title_justify="left")
    for figure in module.run():
        missed |= not figure.met
        verdict = "" if not figure.target else "met" if figure.met else "[red]MISSED"
        table.add_row(figure.name, f"{figure.value:,.4g}", figure.unit, figure.target, verdict)
    Console(width=120).print(table)
sys.exit(missed)
