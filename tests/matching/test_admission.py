from tools.accuracy.second_photo import bfw_groups, total


def test_a_second_photo_is_taken_from_its_owner_and_not_from_a_stranger(data, models):
    groups = bfw_groups(data, models, fitting=False)
    counts = {name: group.count() for name, group in groups.items()}
    assert len(counts) == 8
    for name, each in counts.items():
        assert each.impostors_taken <= 0.03 * each.impostors, (name, each)
    whole = total(list(counts.values()))
    assert whole.own_taken >= 0.9 * whole.own
