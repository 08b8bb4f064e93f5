"""Working through many items on every core, and saying how far that has come."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

Progress = Callable[[str, float], None]
"""Takes what is being done, and the share of it that is finished."""

MAX_THREADS = 8
"""Beyond this, the threads mostly wait for the interpreter."""


def unreported(task: str, share: float) -> None:
    """A `Progress` that does nothing."""


def in_parallel[Item, Output](
    work: Callable[[Item], Output], items: Sequence[Item], task: str, progress: Progress
) -> list[Output]:
    """Map `work` over the items, in order. OMP_NUM_THREADS limits the threads, as for NumPy."""
    if len(items) < 2:
        return [work(item) for item in items]
    limit = os.environ.get("OMP_NUM_THREADS", "")
    threads = int(limit) if limit.isdecimal() else min(os.cpu_count() or 1, MAX_THREADS)
    pool = ThreadPoolExecutor(max(threads, 1))
    outputs = []
    try:
        for output in pool.map(work, items):
            outputs.append(output)
            progress(task, len(outputs) / len(items))
    finally:
        pool.shutdown(cancel_futures=True)
    return outputs
