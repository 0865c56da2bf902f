"""Times that name a stretch of the calendar: a week, month, quarter or year. Each is read as its first day."""

import re
from collections.abc import Callable
from datetime import date, datetime
from typing import NamedTuple

import polars as pl

from ...schemas.errors import InputError
from .written_days import MONTHS

_LENGTHS = ("day", "week", "month", "quarter", "year")
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_GAP = r"[-/_ ]?"
_MONTH_NAMES = [name[:3] for name in MONTHS]

Parts = dict[str, str]


class _Form(NamedTuple):
    length: str
    pattern: str
    first_day: Callable[[Parts], date]


def _day(parts: Parts) -> date:
    return date(int(parts["year"]), int(parts.get("month", 1)), int(parts.get("day", 1)))


def _named_month(parts: Parts) -> date:
    return date(int(parts["year"]), _MONTH_NAMES.index(parts["name"]) + 1, 1)


def _quarter(parts: Parts) -> date:
    return date(int(parts["year"]), 3 * int(parts["quarter"]) - 2, 1)


def _iso_week(parts: Parts) -> date:
    return date.fromisocalendar(int(parts["year"]), int(parts["week"]), int(parts.get("weekday", 1)))


def _seven_days(parts: Parts) -> date:
    first, last = date.fromisoformat(parts["first"]), date.fromisoformat(parts["last"])
    if (last - first).days != 6:
        raise ValueError("not a week")
    return first


# In lower case. Each has one reading: in 20240131, no day or month can come first.
_FORMS = (
    _Form("day", rf"{_YEAR}(?P<month>[01]\d)(?P<day>[0-3]\d)", _day),
    _Form("day", rf"{_YEAR}-?w(?P<week>\d\d)-?(?P<weekday>[1-7])", _iso_week),
    _Form("week", rf"{_YEAR}{_GAP}w(?P<week>\d\d?)", _iso_week),
    _Form("week", r"(?P<first>\d{4}-\d\d-\d\d)/(?P<last>\d{4}-\d\d-\d\d)", _seven_days),
    _Form("month", r"(?P<year>\d{4})(?:[-/]|-?m)(?P<month>\d\d?)", _day),
    _Form("month", rf"(?P<month>\d\d?)[-/]{_YEAR}", _day),
    _Form("month", rf"(?P<name>{'|'.join(_MONTH_NAMES)})[a-z]*{_GAP}{_YEAR}", _named_month),
    _Form("quarter", rf"{_YEAR}{_GAP}q(?P<quarter>[1-4])", _quarter),
    _Form("quarter", rf"q(?P<quarter>[1-4]){_GAP}{_YEAR}", _quarter),
    _Form("year", _YEAR, _day),
)


def require_within(column: str, length: str, longest: str) -> None:
    """Refuse times that each name a stretch of this `length`, where none may be longer than `longest`."""
    if _LENGTHS.index(length) <= _LENGTHS.index(longest):
        return
    remedy = f'cannot be put in a {longest}. Give their days, or change `periods.length` to "{length}"'
    if longest == "day":
        remedy = "cannot tell whether an event fell after a score and within the horizon. Give their days"
    raise InputError(f"Column `{column}` has times that name only a {length}, which {remedy}.")


def first_days(texts: pl.Series, column: str, longest: str) -> pl.Series:
    """Null for text in none of the forms."""
    distinct = texts.drop_nulls().unique()
    plain = distinct.str.to_lowercase().str.replace_all(r"\s+", " ").str.replace(r"^(\d+)\.0+$", "$1")
    found: dict[str, datetime] = {}
    for length, pattern, first_day in _FORMS:
        fits = plain.str.contains(f"^{pattern}$")
        for written, text in zip(distinct.filter(fits), plain.filter(fits), strict=True):
            parts = re.fullmatch(pattern, text)
            try:
                day = first_day(parts.groupdict() if parts else {})
            except ValueError:
                continue
            require_within(column, length, longest)
            found[written] = datetime(day.year, day.month, day.day)
    return texts.replace_strict(found, default=None, return_dtype=pl.Datetime("us"))
