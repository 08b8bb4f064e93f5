import math

from hypothesis import given
from hypothesis import strategies as st

from stillwatch.registry.retention.clock import DAY, HOUR, MAX_STEP, ClockHistory

START = 20_000 * DAY


def history_of(*days):
    """A number is one reading on that day, and a pair is a server that runs between two."""
    history = ClockHistory()
    for each in days:
        first, last = each if isinstance(each, tuple) else (each, each)
        for reading in range(round(first * DAY), round(last * DAY) + 1, 240):
            history.add(START + reading)
    return history


def is_older(history, day, days):
    return any(
        each.first <= START + day * DAY <= each.last for each in history.older_than(days * DAY)
    )


def test_a_server_ages_things_by_its_clock():
    assert history_of((0, 10)).older_than(7 * DAY) == [(-math.inf, START + 3 * DAY)]
    assert is_older(history_of((0, 0.5)), 0.25, 0)


def test_a_site_that_was_switched_off_goes_on_where_it_stopped():
    assert not is_older(history_of((0, 5), (200, 201.9)), 0, 7)
    assert is_older(history_of((0, 5), (200, 202.1)), 0, 7)


def test_a_site_that_is_used_monthly_is_one_visit_behind():
    assert not is_older(history_of(0, 31), 0, 30)
    assert is_older(history_of(0, 31, 62), 0, 30)
    assert not is_older(history_of(0, 31, 62), 31, 30)


def test_a_site_that_is_used_yearly_is_two_visits_behind():
    assert not is_older(history_of(0, 400, 800), 0, 30)
    assert is_older(history_of(0, 400, 800, 1200), 0, 30)


def test_a_date_that_a_jump_passed_over_is_as_old_as_the_jump():
    for days in (0, 7):
        assert not is_older(history_of(0, (400, 400.9)), 100, days)
    assert not is_older(history_of(0, (400, 406.9)), 100, 7)
    assert is_older(history_of(0, (400, 407.1)), 100, 7)


def test_the_same_wrong_clock_twice_is_no_better_than_once():
    assert not is_older(history_of(0, 400, 1, 20, 420), 100, 7)


def test_timestamps_of_a_wrong_clock_last_one_period():
    for wrong in (-400, -20, 400):
        assert not is_older(history_of((-30, 0), wrong, (0, 6.9)), wrong, 7)
        assert is_older(history_of((-30, 0), wrong, (0, 7.1)), wrong, 7)


def test_a_site_that_was_created_under_a_wrong_clock_keeps_its_first_timestamps():
    for wrong in (-400, 400):
        assert not is_older(history_of(wrong, (0, 6.9)), wrong, 7)
        assert is_older(history_of(wrong, (0, 7.1)), wrong, 7)


def test_a_machine_that_starts_each_day_with_its_date_unset_still_ages_things():
    days = [each for day in range(1, 21) for each in (-19_000, (day, day + 0.5))]
    history = history_of(0, *days)
    assert is_older(history, 1, 7)
    assert not is_older(history, 15, 7)


@given(
    offset=st.floats(-5000, 5000),
    visits=st.lists(st.tuples(st.floats(0, 20), st.booleans()), min_size=1, max_size=20),
    days=st.sampled_from([0, 0.1, 1, 7, 30]),
    wrong_from=st.integers(0, 20),
    wrong_for=st.integers(0, 20),
)
def test_no_stamp_is_old_before_its_time_whenever_the_clock_is_wrong(
    offset, visits, days, wrong_from, wrong_for
):
    history, now, stamps = ClockHistory(), START, []
    for index, (pause, stays) in enumerate(visits):
        now += pause * DAY
        error = offset * DAY * (wrong_from <= index < wrong_from + wrong_for)
        for _ in range(int(2 * HOUR / 240) if stays else 1):
            now += 240
            history.add(now + error)
        stamps.append((now + error, now))
        for span in history.older_than(days * DAY):
            for stamp, made in stamps:
                if span.first <= stamp <= span.last:
                    assert now - made >= days * DAY - 2 * MAX_STEP
