"""Run the named benchmarks, or all of them. Exits with 1 if one fails or misses a target."""

import os

# Everything is timed on one thread, the peers included. NumPy reads this as it loads.
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import importlib
import subprocess
import sys
import time

import cv2
from rich.console import Console
from rich.table import Table

NAMES = (
    *("features", "screening", "dlib", "photos", "web", "esvm", "gabor", "channels", "cascade"),
    *("cameras", "leases", "scale", "rebuild", "console", "resources", "accuracy"),
)


def run_one(name):
    """Whether it met every target."""
    cv2.setNumThreads(1)
    start, met = time.monotonic(), True
    table = Table("figure", "value", "unit", "target", "", title=name, title_justify="left")
    try:
        for figure in importlib.import_module(f"tests.benchmarks.{name}").run():
            met &= figure.met
            verdict = "" if not figure.target else "met" if figure.met else "[red]MISSED"
            table.add_row(figure.name, f"{figure.value:,.4g}", figure.unit, figure.target, verdict)
    finally:
        table.caption = f"{(time.monotonic() - start) / 60:.1f} minutes"
        Console(width=160).print(table)
    return met


def run_apart(names):
    """Each in a process of its own, so that none inherits another's memory or ends the rest."""
    command = [sys.executable, "-m", "tests.benchmarks"]
    if short := [name for name in names if subprocess.call([*command, name])]:
        print(f"Failed, or missed a target: {', '.join(short)}")
    return not short


names = sys.argv[1:] or NAMES
if unknown := set(names) - set(NAMES):
    sys.exit(f"There is no benchmark {min(unknown)!r}. There are: {', '.join(NAMES)}")
sys.exit(not (run_one(*names) if len(names) == 1 else run_apart(names)))
