"""The tables of docs/accuracy.md, which are printed as they come. The tests hold their targets."""

from tests.support.resources import datasets_folder, real_models
from tools.accuracy.__main__ import PARTS, report


def run():
    report(datasets_folder(), real_models(), PARTS)
    return []
