import numpy as np

from stillwatch.recognizers.decision import DEFAULT_FALSE_ALARM_RATE
from stillwatch.recognizers.deep.recognizer import Deep
from tools.accuracy.measurement import flagged, infants, without_infants


def test_2000_tracks_bring_a_cohort_with_no_infants_under_twice_the_rate(data, models):
    deep = Deep({}, models)
    everyone = list(infants(data, deep))
    shares = flagged(without_infants(deep, everyone), everyone)
    assert np.mean(shares[0]) > 5 * DEFAULT_FALSE_ALARM_RATE
    assert np.mean(shares[2000]) < 2 * DEFAULT_FALSE_ALARM_RATE
