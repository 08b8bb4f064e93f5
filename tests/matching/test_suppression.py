import pytest

from stillwatch.matching.local import encode, fit_person
from stillwatch.matching.suppression import RULE, NegativeScores, score_negatives
from stillwatch.recognizers.decision import Candidate, Conditions, Match
from stillwatch.recognizers.deep.recognizer import Deep
from stillwatch.recognizers.eigenfaces.vote import Ballot, winner
from tools.accuracy import negatives as measured
from tools.accuracy.crowd import Crowd


@pytest.mark.parametrize(
    ("to_person", "to_negative", "excess", "held"),
    [(4, 9, 1, True), (0.5, 2.9, -2, False), (5, 6.5, 1, False), (7, 18, 3, False)],
)
def test_a_match_is_held_back_only_if_all_three_tests_agree(to_person, to_negative, excess, held):
    assert RULE.holds_back(NegativeScores(to_person, "alert", to_negative, excess)) == held


def test_the_nearest_negative_counts_and_so_does_what_the_track_showed_before(models, orl_faces):
    deep, face = Deep({}, models), orl_faces["s11"][1]
    negatives = {person: fit_person(deep, orl_faces[person][:1]) for person in ("s05", "s11")}

    def scored(rate, **earlier):
        conditions = Conditions(false_alarm_rate=rate)
        observed = deep.observe({}, [face], encode(deep, [face]), conditions)
        return score_negatives(
            deep, Match("s16", 0.3, 3e-5), negatives, observed, conditions, earlier
        )

    assert (scored(0.5).negative_id, RULE.holds_back(scored(0.5))) == ("s11", True)
    assert scored(0.5, s05=99)[1:3] == ("s05", 99)
    # A loose rate does not make a match overwhelming.
    assert [scored(rate).excess for rate in (0.5, 0.003, 3e-5)] == pytest.approx([2, 2, 0])


def test_with_the_leader_forgotten_the_next_person_can_win_the_vote():
    ballot = Ballot([Candidate("held", 0.9)] * 4, faces=4, listed=100, winner_ranked=True)
    later = ballot.without("held").after([[Candidate("next", 0.8)]], [True], listed=99)
    assert (later.winner_ranked, winner(later.votes).person_id) == (True, "next")


STUDIES = {
    "lfw": (measured.lfw, 0.95),
    "crowd": (lambda *given: measured.crowd(Crowd(*given), measured.CROWD_RATE), 0.45),
    "esvm": (lambda *given: measured.orl(*given, "esvm"), 0.5),
    "gabor": (lambda *given: measured.orl(*given, "gabor"), 0.3),
    "eigenfaces": (lambda *given: measured.orl(*given, "eigenfaces"), 0.5),
}


@pytest.mark.parametrize("name", STUDIES)
def test_repeats_go_and_true_alerts_stay_among_people_kept_out_of_the_fit(data, models, name):
    study, min_removed = STUDIES[name]
    trials = study(data, models).held()
    assert min(count for _, count in trials) >= 50
    removed, lost, lost_when_wronged = (held / count for held, count in trials)
    assert removed >= min_removed
    assert lost <= 0.01
    assert lost_when_wronged <= 0.3
