"""The calendar: periods as consecutive integers."""

from dataclasses import dataclass
from datetime import date, timedelta

from .errors import InputError

_MONTHS = {"month": 1, "quarter": 3, "year": 12}

# The period under which the rows of a separate baseline source are counted.
BASELINE_PERIOD = date(1950, 1, 1)
_DAY_ZERO = date(1970, 1, 1).toordinal()


def day_number(day: date) -> int:
    """As a column of dates stores it."""
    return day.toordinal() - _DAY_ZERO


def numbered_day(number: int) -> date:
    return date.fromordinal(int(number) + _DAY_ZERO)


@dataclass(frozen=True)
class Calendar:
    length: str

    def index(self, day: date) -> int:
        if self.length == "week":
            return (day.toordinal() - 1) // 7
        return (day.year * 12 + day.month - 1) // _MONTHS[self.length]

    def start(self, index: int) -> date:
        if self.length == "week":
            return date.fromordinal(int(index) * 7 + 1)
        year, month = divmod(int(index) * _MONTHS[self.length], 12)
        return date(year, month + 1, 1)

    def floor(self, day: date) -> date:
        return self.start(self.index(day))

    def end(self, day: date) -> date:
        """The first day after the period that holds `day`."""
        return self.start(self.index(day) + 1)

    def last_day(self, day: date) -> date:
        return self.end(day) - timedelta(days=1)

    def latest_complete(self, today: date) -> date:
        return self.start(self.index(today) - 1)

    def name(self, period: date) -> str:
        return {
            "week": f"the week of {period.isoformat()}",
            "month": f"{period:%B %Y}",
            "quarter": f"Q{(period.month + 2) // 3} {period.year}",
            "year": str(period.year),
        }[self.length]

    def stretch(self, first: date, last: date) -> str:
        return self.name(first) if first == last else f"{self.name(first)} to {self.name(last)}"


def day_of(text: str, option: str) -> date:
    """A day, or the first day of a month or a year."""
    try:
        return date.fromisoformat(text + {4: "-01-01", 7: "-01"}.get(len(text), ""))
    except ValueError:
        raise InputError(f"`{option}` must be a date like 2025-03-01, or a month like 2025-03.") from None
