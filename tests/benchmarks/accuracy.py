"""The tables of docs/internals/accuracy.md and of the negatives. The tests hold their targets."""

from tests.support.resources import datasets_folder, real_models
from tools.accuracy import negatives
from tools.accuracy.__main__ import PARTS, report


def run():
    data, models = datasets_folder(), real_models()
    report(data, models, PARTS)
    negatives.report(data, models, fitting=False)
    return []
