"""Times that are not in the usual ISO form, yet have one reading: the year is first, or the month is named."""

import polars as pl

MONTHS = ["january", "february", "march", "april", "may", "june"]
MONTHS += ["july", "august", "september", "october", "november", "december"]
_MONTH_NUMBERS = {spelling: str(number) for number, name in enumerate(MONTHS, 1) for spelling in (name, name[:3])}
_MONTH_NUMBERS["sept"] = "9"

# In lower case. Years have four digits, since 24-Jan-31 has two readings.
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAYS = (
    r"(?<year>\d{4})[-/.](?<month>\d\d?|[a-z]+)[-/.](?<day>\d\d?)\b",
    r"(?<year>\d{4})-(?<month>\d\d)-(?<day>\d\d)",
    r"(?<year>(?:19|20)\d\d)(?<month>[01]\d)(?<day>[0-3]\d)",
    rf"{_WEEKDAY}(?<day>\d\d?)[-/ ]?(?<month>[a-z]+)[-/ ]?(?<year>\d{{4}})",
    rf"{_WEEKDAY}(?<month>[a-z]+)\.? (?<day>\d\d?),? (?<year>\d{{4}})",
)
# The clock is 23:30:00, 23.30.00 or 233000. Bare digits need their seconds, so that other numbers do not pass.
_CLOCK = (
    r"(?:(?:[-t:_ ]|, )?(?:(?<hour>\d\d?)[:.](?<minute>\d\d)(?:[:.](?<second>\d\d))?|(?<digits>\d{6}))"
    r"(?:[.,](?<fraction>\d+))? ?(?<half>[ap]m)? ?(?<offset>z|utc|gmt|[+-]\d\d(?::?\d\d)?)?)?"
)


def as_iso(texts: pl.Series) -> pl.Series:
    """As year-month-day, with the clock time and any offset. Null for text in none of the forms."""
    plain = texts.str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars()
    found = pl.DataFrame(plain.str.extract_groups(f"^{day}{_CLOCK}$").alias(day) for day in _DAYS)
    return found.select(pl.coalesce(_joined(pl.nth(place)) for place in range(found.width))).to_series()


def _joined(groups: pl.Expr) -> pl.Expr:
    parts = groups.struct
    digits, half = parts["digits"].str, parts["half"]
    hour = pl.coalesce(parts["hour"], digits.slice(0, 2), pl.lit("0")).cast(pl.Int32, strict=False)
    return pl.format(
        "{}-{}-{} {}:{}:{}.{}{}",
        parts["year"],
        parts["month"].replace(_MONTH_NUMBERS),
        parts["day"],
        pl.when(half.is_null() | (hour > 12)).then(hour).otherwise(hour % 12 + 12 * (half == "pm")),
        pl.coalesce(parts["minute"], digits.slice(2, 2), pl.lit("00")),
        pl.coalesce(parts["second"], digits.slice(4, 2), pl.lit("00")),
        parts["fraction"].fill_null("0"),
        parts["offset"].str.replace("z|utc|gmt", "Z").fill_null(""),
    )
