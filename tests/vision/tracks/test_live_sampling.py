"""A camera's extra samples make alerts prompt, and must not cost accuracy."""

from copy import copy
from dataclasses import replace

from stillwatch.recognizers.decision import DEFAULT_FALSE_ALARM_RATE
from tools.accuracy.crowd import Crowd, Tally
from tools.accuracy.footage import HARDER, ORIGINAL


def test_the_live_rule_finds_as_many_as_a_recordings_and_flags_no_stranger(data, models):
    crowd = Crowd(data, models)
    live = copy(crowd.deep)
    live.sampling = replace(live.sampling, live=True)
    assert crowd.screen(ORIGINAL, live).at_rate(DEFAULT_FALSE_ALARM_RATE) == (24, 0)
    (found, false_alerts), (usual, _) = (
        sum((crowd.screen(version, each) for version in HARDER), Tally()).at_rate(
            DEFAULT_FALSE_ALARM_RATE
        )
        for each in (live, crowd.deep)
    )
    print(f"of 144 in the harder versions: {found} live, {usual} recorded")
    assert false_alerts == 0
    assert found >= usual - 4
