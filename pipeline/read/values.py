"""Reading times, numbers, yes/no values and labels from columns of any type that can hold them."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial

import polars as pl

from ...schemas.settings import Label, Source

# Without this, polars cannot open a column whose zone is only an offset, as pandas writes them.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")

_NOTHING = ["", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n"]
_OFFSET = r"\s*(Z|UTC|[+-]\d\d(:?\d\d)?)$"
_USUAL_ISO = r"(?-u)^\d{4}-\d\d-\d\d([T ]\d\d:\d\d:[0-5]\d(\.\d+)?(Z|[+-]\d\d:\d\d)?)?$"
_ANY_ISO = r"^(\d{4})[-/](\d\d?)(?:[-/](\d\d?)(?:[T ]+(\d\d?:\d\d)(:\d\d(?:\.\d+)?)?(" + _OFFSET[:-1] + ")?)?)?$"
_SET_ZONE = "To compare scores and events across zones, set `periods.timezone`"
_WHOLE = r"^(-?\d+)[.,]0+$"


class WrongTypeError(Exception):
    """The column's type cannot hold what it is meant to."""


@dataclass(frozen=True)
class Field:
    """A column of the source."""

    name: str
    values: pl.Expr
    dtype: pl.DataType

    @property
    def is_text(self) -> bool:
        return self.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null)

    @property
    def text(self) -> pl.Expr:
        """Trimmed, and null where it spells out that there is no value."""
        text = self.raw.str.strip_chars()
        return pl.when(~text.str.to_lowercase().is_in(_NOTHING)).then(text)

    @property
    def raw(self) -> pl.Expr:
        return self.values.cast(pl.String)

    def only(self, rows: pl.Expr) -> "Field":
        """Null in the other rows, which then cost next to nothing. For the few that a quick reading leaves."""
        return Field(self.name, pl.when(rows).then(self.raw), pl.String())


@dataclass(frozen=True)
class Reading:
    values: pl.Expr
    # Given the values as read, the rows that would take a guess, which stop the run. Then what to tell the user.
    unreadable: Callable[[pl.Expr], pl.Expr] | None = None
    remedy: str = ""


def tidy(label: object) -> str:
    """A label as it is shown: trimmed, and 1 for 1.0."""
    text = str(label).lower() if isinstance(label, bool) else str(label)
    return re.sub(_WHOLE, r"\1", " ".join(text.split()))


def fold(label: object) -> str:
    """What all the spellings of one label share."""
    return tidy(label).lower()


def read_time(field: Field, source: Source, zone: str | None, joined: bool = False) -> Reading:
    """Wall-clock time in `zone`, or else in the column's own. Times that are `joined` must share a clock."""
    if field.dtype == pl.Date or isinstance(field.dtype, pl.Datetime):
        values = field.values
        if own := getattr(field.dtype, "time_zone", None):
            if joined and not zone:
                raise WrongTypeError(f"times on the same clock as the scores. {_SET_ZONE}")
            values = _wall_clock(values, zone or own)
        return Reading(values)
    if not (field.is_text or (field.dtype.is_integer() and source.date_format)):
        raise WrongTypeError("dates or times; for numbers like 20240131, set `date_format`")
    if source.date_format:
        parsed = field.text.str.to_datetime(source.date_format, time_unit="us", strict=False)
        if "z" in source.date_format:
            parsed = _wall_clock(parsed, zone or "UTC")
        remedy = f"dates that are not in `date_format` ({source.date_format})"
    else:
        parsed = field.raw.map_batches(partial(_iso, zone), pl.Datetime("us"), is_elementwise=True)
        remedy = (
            "dates that are not ISO (2024-01-31). Day and month are never guessed: "
            'set `date_format`, such as "%d/%m/%Y"'
        )
    with_offset = pl.lit(False)
    if joined and not zone:
        with_offset = field.text.str.contains(rf":\d\d(\.\d+)?{_OFFSET}")
        remedy += f". Or it has times with an offset. {_SET_ZONE}"
    return Reading(parsed, lambda read: field.only(read.is_null()).text.is_not_null() | with_offset, remedy)


def _wall_clock(instants: pl.Expr, zone: str) -> pl.Expr:
    if zone.startswith(("+", "-")):
        return _wall_clock(instants, "UTC") + datetime.strptime(zone, "%z").utcoffset()
    return instants.dt.convert_time_zone(zone).dt.replace_time_zone(None)


def _iso(zone: str | None, texts: pl.Series) -> pl.Series:
    """Each value is brought to one form and an offset. Taking one apart is slow, so only unusual ones are."""
    field = Field("", pl.col("text"), pl.String())
    usual, stem, written, parts = pl.col("usual"), pl.col("stem"), pl.col("written"), pl.col("parts").struct
    day, clock, seconds = parts[2].fill_null("1"), parts[3].fill_null("00:00"), parts[4].fill_null(":00")
    rebuilt = pl.format("{}-{}-{} {}{}", parts[0], parts[1], day, clock, seconds)

    def parsed(text: pl.Expr, form: str) -> pl.Expr:
        return text.str.to_datetime(form, time_unit="us", strict=False, cache=False)

    # polars is several times as quick on a form of fixed width.
    width = usual * written.str.len_bytes()
    readings = [
        parsed(pl.when(width == 10).then(written), "%Y-%m-%d"),
        parsed(pl.when(width == 19).then(written), "%Y-%m-%d %H:%M:%S"),
        parsed(pl.when(width != 10, width != 19).then(written), "%Y-%m-%d %H:%M:%S%.f"),
    ]
    if zone:
        offset = pl.coalesce(field.raw.str.strip_prefix(stem), parts[6]).str.replace("Z|UTC", "+00")
        instant = parsed(written + pl.when(offset != "").then(offset), "%Y-%m-%d %H:%M:%S%.f%#z")
        readings.insert(0, _wall_clock(instant, zone))
    rows = (
        pl.LazyFrame({"text": texts})
        .with_columns(usual=field.raw.str.contains(_USUAL_ISO))
        .with_columns(
            stem=field.only(usual).raw.str.replace(r"(Z|[+-]\d\d:\d\d)$", ""),
            parts=field.only(~usual).text.str.extract_groups(_ANY_ISO),
        )
        .with_columns(written=pl.coalesce(stem.str.replace("T", " ", literal=True), rebuilt))
    )
    return rows.select(pl.coalesce(readings)).collect(engine="in-memory").to_series()


def read_number(field: Field, source: Source, exact: Sequence[float] = (), largest: float = 1e9) -> Reading:
    """Float64, and NaN for text that is no number. Values in `exact` stay as a person would read them."""
    if field.dtype.is_decimal():
        return Reading(field.values.cast(pl.String).cast(pl.Float64))
    if field.dtype.is_numeric():
        values = field.values.cast(pl.Float64)
        if field.dtype.is_float() and field.dtype != pl.Float64:
            # Widened, a Float32 0.3 would be greater than 0.3.
            for value in exact:
                values = pl.when(field.values == pl.lit(value).cast(field.dtype)).then(value).otherwise(values)
        return Reading(values)
    if not field.is_text:
        raise WrongTypeError("numbers")
    # With a decimal comma, 1.234 is not what it seems.
    plain = field.only(pl.lit(source.decimal != ",")).raw.cast(pl.Float64, strict=False).fill_nan(None)
    text = digits = field.only(plain.is_null()).text
    if source.decimal:
        mark = "," if source.decimal == "." else r"\."
        grouped = text.str.contains(rf"^-?[1-9]\d{{0,2}}({mark}\d{{3}})+($|[^\d])")
        digits = pl.when(grouped).then(text.str.replace_all(mark, "")).otherwise(text)
    if source.decimal != ".":
        digits = digits.str.replace(",", ".", literal=True)
    values = pl.when(text.is_not_null()).then(digits.cast(pl.Float64, strict=False).fill_null(float("nan")))
    values = pl.coalesce(plain, values)
    if source.decimal or largest < 1000:
        return Reading(values)
    either_way = field.text.str.contains(r"^-?[1-9]\d{0,2}[.,]\d{3}([.,]\d+)*$")
    remedy = 'numbers like 1,234 that can be read two ways. Set `decimal` to "." or ","'
    return Reading(values, lambda _: either_way, remedy)


def read_yes_no(
    field: Field, yes: Sequence[Label], no: Sequence[Label], unknown: Sequence[Label], keys: str
) -> Reading:
    """1, 0 or null. Without labels, 0/1, true/false and yes/no are understood."""
    remedy = (
        f"values other than {'the labels set' if yes else '0/1, true/false or yes/no'}. "
        f"Say what they mean with {keys}, or remove any row that is no case, such as a total"
    )
    if field.dtype == pl.Boolean and not yes:
        return Reading(field.values.cast(pl.Int8))
    if field.dtype.is_numeric() and not (yes or unknown):
        values = field.values.fill_nan(None) if field.dtype.is_float() else field.values
        return Reading((values == 1).cast(pl.Int8), lambda _: (values != 0) & (values != 1), remedy)
    if not (field.is_text or field.dtype.is_numeric() or field.dtype == pl.Boolean):
        raise WrongTypeError("0/1, true/false, yes/no or labels")
    ones = [fold(label) for label in yes] or ["1", "true", "yes", "t", "y"]
    zeros = [fold(label) for label in no] or ["0", "false", "no", "f", "n"]
    meanings = dict.fromkeys(zeros, 0) | dict.fromkeys(ones, 1)
    usual = {
        form: value
        for word, value in meanings.items()
        for form in (word, word.title(), word.upper())
        if form.lower() == word
    }
    quick = field.raw.replace_strict(usual, default=None, return_dtype=pl.Int8)

    def folded(rows: pl.Expr) -> pl.Expr:
        return field.only(rows).raw.str.strip_chars().str.to_lowercase().str.replace(_WHOLE, "$1")

    values = pl.coalesce(quick, folded(quick.is_null()).replace_strict(meanings, default=None, return_dtype=pl.Int8))
    not_known = [*_NOTHING, *map(fold, unknown)]
    return Reading(values, lambda read: ~folded(read.is_null()).is_in(not_known), remedy)


def read_label(field: Field) -> Reading:
    if field.dtype.is_nested() or field.dtype in (pl.Binary, pl.Object):
        raise WrongTypeError("text, whole numbers or booleans")
    return Reading(field.values if field.dtype in (pl.Categorical, pl.Enum) else field.raw)


def read_name(field: Field) -> Reading:
    return Reading(read_label(field).values.cast(pl.String))


def read_band(field: Field, source: Source, edges: Sequence[float]) -> Reading:
    number = read_number(field, source, edges, max(edges)).values
    shown = [f"{edge:.10g}" for edge in edges]
    names = [f"under {shown[0]}", *map("{} to under {}".format, shown, shown[1:]), f"{shown[-1]} and over"]
    band = pl.sum_horizontal((number >= edge).cast(pl.UInt32) for edge in edges)
    values = pl.when(number.is_not_nan()).then(band.replace_strict(range(len(names)), names))
    unreadable = (lambda _: number.is_nan()) if field.is_text else None
    return Reading(values, unreadable, "text that is not a number, so cannot be banded")


def read_id(field: Field) -> Reading:
    if field.dtype.is_integer():
        return Reading(field.values.cast(pl.Int128 if field.dtype in (pl.UInt64, pl.Int128) else pl.Int64))
    read_label(field)
    return Reading(field.text.str.replace(_WHOLE, "$1"))
