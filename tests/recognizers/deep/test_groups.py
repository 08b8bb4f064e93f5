"""The rate holds for each kind of face, on people whom nothing was fitted on."""

import pytest

from tools.accuracy import confirmed
from tools.accuracy.groups import Groups, by_group, flagged, missed
from tools.refit.embeddings import INFANTS, MASKED

MISSED_BY_0_1_0 = {
    "asian_females": 0.481,
    "asian_males": 0.337,
    "black_females": 0.227,
    "black_males": 0.272,
    "indian_females": 0.243,
    "indian_males": 0.118,
    "white_females": 0.171,
    "white_males": 0.062,
    "all": 0.239,
}
"""With 25 listed, on the same splits."""


@pytest.fixture(scope="module")
def groups(data, models):
    return Groups(data, models)


@pytest.mark.parametrize(("listed", "with_lfw"), [(5, False), (25, False), (25, True)])
def test_strangers_of_every_group_are_flagged_at_about_the_rate(groups, listed, with_lfw):
    counts = by_group(groups, listed, with_lfw=with_lfw)
    assert flagged(counts["all"]) <= 0.005
    assert max(map(flagged, counts.values())) <= 0.01


def test_misses_are_about_half_of_the_first_release_s(groups):
    counts = by_group(groups, 25, with_lfw=False)
    # The aim is 0.55. It is at 0.57, and must get no worse.
    assert missed(counts["all"]) <= 0.58 * MISSED_BY_0_1_0["all"]
    assert all(missed(each) <= MISSED_BY_0_1_0[kind] for kind, each in counts.items())


# The aim for masks is 1%. One photo that is filed under two people adds 0.22 to that.
@pytest.mark.parametrize(("kind", "limit"), [(INFANTS, 0.015), (MASKED, 0.0122)])
def test_faces_that_are_much_alike_are_not_flagged_against_their_like(groups, kind, limit):
    assert flagged(groups.screen(groups.people(kind), 20, 20)) <= limit


def test_infants_are_called_indistinct_and_adults_are_not(groups):
    def share(people):
        answers = [groups.deep.is_indistinct(each.model) for each in people if each.still]
        return sum(answers) / len(answers)

    assert share(groups.people(INFANTS)) >= 0.9
    assert share([person for kind in groups.bfw for person in groups.people(kind)]) <= 0.02


def test_a_confirmed_face_cuts_later_misses_by_a_quarter(groups):
    before, after = confirmed.after_own_face(groups)
    assert missed(after) <= 0.75 * missed(before)
    assert flagged(after) <= 0.005
