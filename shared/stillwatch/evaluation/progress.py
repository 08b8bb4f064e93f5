"""Working through many items on every core, and saying how far that has come."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

Progress = Callable[[str, float], None]
"""Takes what is being done, and the share of it that is finished."""

MAX_THREADS = 8
"""Beyond this, the threads mostly wait for the interpreter."""


def unreported(task: str, share: float) -> None:
    """For callers with nobody to tell."""


def in_parallel[Item, Outcome](
    work: Callable[[Item], Outcome], items: Sequence[Item], task: str, progress: Progress
) -> list[Outcome]:
    """`work` on each item, in order. OMP_NUM_THREADS limits the threads, as it does NumPy's."""
    if len(items) < 2:
        return [work(item) for item in items]
    limit = os.environ.get("OMP_NUM_THREADS", "")
    threads = int(limit) if limit.isdecimal() else min(os.cpu_count() or 1, MAX_THREADS)
    pool = ThreadPoolExecutor(max(threads, 1))
    outcomes = []
    try:
        for outcome in pool.map(work, items):
            outcomes.append(outcome)
            progress(task, len(outcomes) / len(items))
    finally:
        pool.shutdown(cancel_futures=True)
    return outcomes
