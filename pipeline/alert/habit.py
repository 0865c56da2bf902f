"""The periods that a feed skips by habit, as a survey does in every other year or a school in August."""

from collections.abc import Sequence
from datetime import date, timedelta
from itertools import pairwise

from ...schemas.periods import Calendar

# Twice can be two outages. A skip is a habit the third time, among so many deliveries.
_TIMES, _DELIVERIES = 3, 12
_YEAR = timedelta(days=365.25)


def usual_skip(calendar: Calendar, delivered: Sequence[date]) -> int:
    """The most periods in a row that the feed often leaves out, from the periods with rows, in order."""
    indices = map(calendar.index, delivered[-_DELIVERIES - 1 :])
    skips = sorted((following - one - 1 for one, following in pairwise(indices)), reverse=True)
    return skips[_TIMES - 1] if len(skips) >= _TIMES else 0


def is_habit(calendar: Calendar, delivered: Sequence[date], period: date, baseline_last: date) -> bool:
    """Whether an empty period is one of them, by the periods before it and those of the baseline."""
    before = [one for one in delivered if one < period]
    if not before:
        return False
    known = [one for one in delivered if one <= max(period, baseline_last)]
    if calendar.index(period) - calendar.index(before[-1]) <= usual_skip(calendar, known):
        return True
    middle = period + (calendar.end(period) - period) / 2
    in_earlier_years = [calendar.floor(middle - years * _YEAR) for years in range(1, _TIMES)]
    return all(before[0] < one < before[-1] and one not in before for one in in_earlier_years)
