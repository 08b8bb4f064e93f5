import pytest
from hypothesis import given
from hypothesis import strategies as st

from stillwatch.recognizers.decision import Candidate
from stillwatch.recognizers.eigenfaces.vote import MAX_VOTES, Ballot, winner

votes = st.lists(
    st.builds(Candidate, st.sampled_from("abé"), st.floats(0, 1, width=16)), min_size=1
)


def test_the_most_frequent_wins_over_the_nearest():
    cast = [Candidate("a", 0.2), Candidate("b", 0.9), Candidate("a", 0.4)]
    assert winner(cast) == ("a", pytest.approx(0.3))
    assert winner(cast[:2]) == ("b", 0.9)


@given(votes, st.randoms())
def test_the_order_of_votes_does_not_matter(cast, random):
    assert winner(random.sample(cast, len(cast))) == winner(cast)


@given(votes)
def test_evidence_is_bounded_and_survives_the_journey(cast):
    ballot = Ballot()
    for vote in cast * 10:
        ballot = Ballot.from_arrays(ballot.after([[vote]], [True], 50).to_arrays())
    assert ballot.votes == (cast * 10)[-MAX_VOTES:]
    assert (ballot.faces, ballot.listed) == (10 * len(cast), 50)


def test_a_winner_missing_from_a_long_lists_ranking_waits_but_keeps_their_votes():
    own, other = [Candidate("a", 0.8)], [Candidate("b", 0.1)]
    ballot = Ballot().after([own] * 3, [True] * 3, 50).after([other], [True], 50)
    assert not ballot.winner_ranked
    again = ballot.after([[*other, *own]], [True], 50)
    assert again.winner_ranked
    assert winner(again.votes).person_id == "a"
