"""The false-alarm rate (FPIR) to apply, and the lowest rate that may be shown to users."""

from stillwatch.errors import InvalidInputError
from stillwatch.limits import MAX_FALSE_ALARM_RATE


def checked_rate(rate: float) -> float:
    """Validate a rate that a user gave. 0 means that none was given."""
    if not 0 <= rate <= MAX_FALSE_ALARM_RATE:
        raise InvalidInputError(
            f"a false-alarm rate is a share of at most {MAX_FALSE_ALARM_RATE}, "
            f"such as 0.003 for 0.3%; {rate:g} is not"
        )
    return rate


def within_budget(rate: float, daily_false_alerts: float, passers_by_last_day: int) -> float:
    """The rate, lowered until a day like the last would raise no more than the budget."""
    return min(rate, daily_false_alerts / max(passers_by_last_day, 1))


def lowest_quoted_rate(built_in: float, own: float, rate: float, nominal: float) -> float:
    """The lowest rate that the recognizer's `built_in` measurement or a camera's `own` supports.

    If a camera must ask for a `nominal` rate under half the `rate` that it wants, the recognizer's
    measurement does not hold there, and only the camera's counts.
    """
    return own if nominal < rate / 2 else min(built_in, own)
