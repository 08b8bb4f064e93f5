"""The false-alarm rate in force."""

from stillwatch.errors import InvalidInputError
from stillwatch.limits import HIGHEST_FALSE_ALARM_RATE


def checked_rate(rate: float) -> float:
    """A rate that a user gave, where 0 stands for none."""
    if not 0 <= rate <= HIGHEST_FALSE_ALARM_RATE:
        raise InvalidInputError(
            f"a false-alarm rate is a share of at most {HIGHEST_FALSE_ALARM_RATE}, "
            f"such as 0.003 for 0.3%; {rate:g} is not"
        )
    return rate


def within_budget(rate: float, daily_false_alerts: float, passers_by_last_day: int) -> float:
    """The rate, lowered until a day like the last would raise no more than the budget."""
    return min(rate, daily_false_alerts / max(passers_by_last_day, 1))
