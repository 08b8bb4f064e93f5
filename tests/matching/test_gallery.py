import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stillwatch.matching import gallery as galleries
from stillwatch.matching.gallery import Gallery, merge_rankings
from stillwatch.recognizers.base import RANKING_LENGTH
from stillwatch.recognizers.deep.recognizer import Deep
from stillwatch.validation.identifiers import person_key

LISTS = ["a", "b", "rare"]

# Small whole numbers make scores exact, and ties common.
vectors = st.lists(st.integers(-2, 2), min_size=3, max_size=3)
entries = st.tuples(vectors, st.sampled_from([["a"], ["b"], ["a", "b"]] * 2 + [["rare"]]))
changes = st.lists(
    st.tuples(st.integers(0, 40), st.one_of(entries, entries, st.none())), min_size=30
)


class Products(Deep):
    """Its scores are plain dot products, of vectors of any length."""

    def prepare(self, models):
        return models

    def score(self, models, probes, camera):
        return probes["probes"] @ models.T


@pytest.fixture(scope="module")
def deep(models):
    return Products({}, models)


def plain_search(people, probe, watchlists):
    scored = [
        (person_id, float(np.dot(model, probe)))
        for person_id, (model, lists) in people.items()
        if not watchlists or set(lists) & set(watchlists)
    ]
    return sorted(scored, key=lambda each: (-each[1], each[0]))[:RANKING_LENGTH], len(scored)


@given(
    changes,
    st.lists(vectors, min_size=1, max_size=3),
    st.lists(st.sampled_from(LISTS), max_size=2),
    st.integers(1, 3),
    st.sampled_from([1, 20, 1000]),
)
def test_any_shards_and_blocks_rank_as_a_plain_sort_does(
    deep, changes, probes, watchlists, shards, block
):
    people, parts = {}, [Gallery(deep) for _ in range(shards)]
    for number, entry in changes:
        key = person_key(str(number))
        if entry:
            people[str(number)] = entry
            parts[key % shards].put(str(number), np.array(entry[0], np.float32), entry[1])
        else:
            people.pop(str(number), None)
            parts[key % shards].remove(key)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(galleries, "MAX_SCORES_AT_ONCE", block)
        asked = {"probes": np.array(probes, np.float32)}
        answers = [part.search(asked, watchlists=watchlists) for part in parts]
    for row, probe in enumerate(probes):
        merged = merge_rankings(rankings[row] for rankings, _ in answers)
        listed = sum(count for _, count in answers)
        assert (merged, listed) == plain_search(people, probe, watchlists)
    assert sum(map(len, parts)) == len(people)


def test_one_person_can_be_searched_alone(deep):
    gallery, probes = Gallery(deep), {"probes": np.array([[1, 0]], np.float32)}
    assert gallery.search(probes) == gallery.search(probes, person_id="far") == ([[]], 0)
    gallery.put("near", np.array([1, 0], np.float32))
    gallery.put("far", np.array([-1, 0], np.float32))
    assert gallery.search(probes, person_id="far") == ([[("far", -1)]], 1)
    assert gallery.search(probes, person_id="nobody") == ([[]], 0)
