"""The models of many people, held as one matrix and searched exactly."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stillwatch.arrays import Arrays, Floats, row_count
from stillwatch.recognizers.base import RANKING_LENGTH, Recognizer
from stillwatch.recognizers.decision import Candidate, Ranking
from stillwatch.validation.identifiers import person_key

MAX_SCORES_AT_ONCE = 2**22
MAX_PEOPLE_AT_ONCE = 2**15
MAX_COPIED_AT_ONCE = 2**18
"""These two keep a block's scores, and its copied models, within the processor's cache."""

MAX_COPIED_SHARE = 0.3
"""Below this share of the people, copying their models out is quicker than scoring everyone."""

Rows = NDArray[np.intp]


def merge_rankings(rankings: Iterable[Iterable[Candidate]]) -> Ranking:
    """One ranking from those of several galleries. Ties go by id, however people are sharded."""
    ordered = sorted(chain(*rankings), key=lambda each: (-each.score, each.person_id))
    return ordered[:RANKING_LENGTH]


class Gallery:
    """People's models and watchlists. It must not change while a search runs."""

    def __init__(self, recognizer: Recognizer[Any]) -> None:
        self._recognizer = recognizer
        self._ids: list[str] = []
        self._rows: dict[int, int] = {}
        self._models: Floats = np.zeros((0, 0), np.float32)
        # People share a few combinations of watchlists, so each row holds its combination's number.
        self._combinations: dict[frozenset[str], int] = {}
        self._memberships = np.zeros(0, np.int32)

    @classmethod
    def of(cls, recognizer: Recognizer[Any], models: Mapping[str, Floats]) -> Self:
        gallery = cls(recognizer)
        for person_id, model in models.items():
            gallery.put(person_id, model)
        return gallery

    def __len__(self) -> int:
        return len(self._ids)

    def put(self, person_id: str, model: Floats, watchlists: Iterable[str] = ()) -> None:
        self.put_all([person_id], [model], [watchlists])

    def put_all(
        self, ids: Sequence[str], models: Sequence[Floats], watchlists: Iterable[Iterable[str]]
    ) -> None:
        """Add or replace many people. This is many times quicker than calling `put` for each."""
        prepared = self._recognizer.prepare(np.array(models)) if ids else ()
        for person_id, model, lists in zip(ids, prepared, watchlists, strict=True):
            row = self._rows.setdefault(person_key(person_id), len(self._ids))
            if row == len(self._ids):
                self._ids.append(person_id)
            if row == len(self._models):
                self._grow(row + row // 2 + 1, len(model))
            self._models[row] = model
            number = self._combinations.setdefault(frozenset(lists), len(self._combinations))
            self._memberships[row] = number

    def remove(self, key: int) -> None:
        row = self._rows.pop(key, None)
        if row is None:
            return
        moved, last = self._ids.pop(), len(self._ids)
        if row != last:
            self._ids[row], self._rows[person_key(moved)] = moved, row
            self._models[row], self._memberships[row] = self._models[last], self._memberships[last]
        self._models[last] = 0

    def search(
        self,
        probes: Arrays,
        camera: str = "",
        watchlists: Collection[str] = (),
        person_id: str = "",
    ) -> tuple[list[Ranking], int]:
        """A ranking for each probe, and how many people were searched.

        Naming watchlists or a person narrows the search.
        """
        count = row_count(probes)
        rows = self._select(watchlists, person_id)
        listed = len(self) if rows is None else len(rows)
        rankings: list[Ranking] = [[] for _ in range(count)]
        for block, models, kept in self._blocks(rows, count):
            for index, line in enumerate(self._recognizer.score(models, probes, camera)[:, kept]):
                found = (
                    Candidate(self._ids[block[at]], float(line[at]))
                    for at in _contenders(line, rankings[index])
                )
                rankings[index] = merge_rankings([rankings[index], found])
        return rankings, listed

    def _blocks(
        self, rows: Rows | None, probes: int
    ) -> Iterator[tuple[range | Rows, Floats, slice | Rows]]:
        """For each block: the rows to rank, the models to score, and those rows' places in them."""
        step = min(max(MAX_SCORES_AT_ONCE // max(probes, 1), 1), MAX_PEOPLE_AT_ONCE)
        if rows is not None and len(rows) < MAX_COPIED_SHARE * len(self):
            step = max(min(step, MAX_COPIED_AT_ONCE // self._models.shape[1]), 1)
            for start in range(0, len(rows), step):
                block = rows[start : start + step]
                yield block, self._models[block], slice(None)
            return
        for start in range(0, len(self), step):
            stop = min(start + step, len(self))
            if rows is None:
                yield range(start, stop), self._models[start:stop], slice(None)
            else:
                block = rows[np.searchsorted(rows, start) : np.searchsorted(rows, stop)]
                yield block, self._models[start:stop], block - start

    def _select(self, watchlists: Collection[str], person_id: str) -> Rows | None:
        """The rows to search, or None for all."""
        if person_id:
            row = self._rows.get(person_key(person_id))
            return np.array([] if row is None else [row], np.intp)
        wanted = np.array([not each.isdisjoint(watchlists) for each in self._combinations], bool)
        if not watchlists or wanted.all():
            return None
        return np.flatnonzero(wanted[self._memberships[: len(self)]])

    def _grow(self, capacity: int, length: int) -> None:
        models = np.zeros((capacity, length), np.float32)
        if len(self._models):
            models[: len(self._models)] = self._models
        self._models = models
        self._memberships = np.resize(self._memberships, capacity)


def _contenders(scores: Floats, so_far: Ranking) -> list[int]:
    """The places of the scores that could enter the ranking. Ties are kept, as ids break them."""
    floor = so_far[-1].score if len(so_far) == RANKING_LENGTH else -np.inf
    found = np.flatnonzero(scores >= floor)
    if len(found) > RANKING_LENGTH:
        scores = scores[found]
        found = found[scores >= np.partition(scores, -RANKING_LENGTH)[-RANKING_LENGTH]]
    return list(found.tolist())
