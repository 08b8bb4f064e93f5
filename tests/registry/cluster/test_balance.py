import random
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from stillwatch.registry.cluster.balance import MIN_COST, MIN_GAIN, TOLERANCE, balance


def test_idle_cameras_spread_evenly_and_stay_put_as_their_costs_wander():
    draw, holders = random.Random(0), dict.fromkeys(map(str, range(200)), "")
    for count in (1, 2, 3, 4):
        before, holders = holders, balance(holders, dict.fromkeys(holders, 0), set("abcd"[:count]))
    assert set(Counter(holders.values()).values()) == {50}
    assert sum(before[camera] != holders[camera] for camera in holders) == 50
    for _ in range(20):
        costs = {camera: draw.uniform(0, 0.025) for camera in holders}
        assert balance(holders, costs, set("abcd")) == holders


def test_one_costly_camera_weighs_as_much_as_several_cheap_ones():
    costs = {"hall": 0.4, "a": 0.1, "b": 0.1, "c": 0.1, "d": 0.1}
    placed = balance(dict.fromkeys(costs, "x"), costs, {"x", "y"})
    assert [camera for camera in costs if placed[camera] == placed["hall"]] == ["hall"]


def test_only_a_dead_extractors_cameras_move():
    holders = {f"{holder}{n}": holder for holder in "xyz" for n in range(4)}
    placed = balance(holders, dict.fromkeys(holders, 0.1), {"x", "y"})
    assert {camera[0] for camera in holders if placed[camera] != holders[camera]} == {"z"}
    assert Counter(placed.values()) == {"x": 6, "y": 6}
    assert set(balance(holders, dict.fromkeys(holders, 0.1), ()).values()) == {""}


@given(
    st.lists(st.tuples(st.sampled_from(["", *"abcde"]), st.floats(MIN_COST, 1)), min_size=1),
    st.sets(st.sampled_from("abcde"), min_size=1),
)
def test_any_placement_ends_even_and_settled(cameras, extractors):
    holders, costs = ({str(n): each[side] for n, each in enumerate(cameras)} for side in (0, 1))
    placed = balance(holders, costs, extractors)
    assert placed.keys() == holders.keys()
    assert set(placed.values()) <= extractors
    loads = [sum(costs[c] for c in costs if placed[c] == each) for each in extractors]
    allowed = max(TOLERANCE * sum(loads) / len(loads), MIN_GAIN * max(costs.values()))
    assert max(loads) - min(loads) <= allowed + 1e-9
    assert balance(placed, costs, extractors) == placed
