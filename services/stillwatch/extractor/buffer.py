"""Holds a camera's track updates until fusion has answered for them, in bounded memory."""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from stillwatch.vision.tracks.scanning import Update

MAX_BUFFERED_BYTES = 256 * 2**20
"""The limit for all of an extractor's cameras together."""

RESERVED_FACES = 30
"""A camera may hold this many even past that limit. It is about what a busy second brings."""


@dataclass
class MemoryBudget:
    free_bytes: int = MAX_BUFFERED_BYTES


class UpdateBuffer:
    """A queue of rounds of updates, each with the time at which it was added."""

    def __init__(self, budget: MemoryBudget) -> None:
        self._budget = budget
        self._rounds: deque[tuple[float, list[Update]]] = deque()
        self.faces = 0

    def __bool__(self) -> bool:
        return bool(self._rounds)

    def __iter__(self) -> Iterator[Update]:
        return (update for _, updates in self._rounds for update in updates)

    @property
    def full(self) -> bool:
        return self._budget.free_bytes <= 0 and self.faces >= RESERVED_FACES

    @property
    def delay(self) -> float:
        """How many seconds the oldest round has waited."""
        return time.monotonic() - self._rounds[0][0] if self._rounds else 0

    def append(self, updates: list[Update]) -> None:
        self._rounds.append((time.monotonic(), updates))
        self._account(updates, 1)

    def oldest(self) -> list[Update]:
        return self._rounds[0][1]

    def drop_oldest(self) -> None:
        self._account(self._rounds.popleft()[1], -1)

    def _account(self, updates: list[Update], sign: int) -> None:
        sizes = [update.sample.face.crop.nbytes for update in updates if update.sample]
        self.faces += sign * len(sizes)
        self._budget.free_bytes -= sign * sum(sizes)
