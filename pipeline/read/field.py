"""A column of a source, and what comes of reading it."""

from collections.abc import Callable
from dataclasses import dataclass
from string import ascii_letters, digits

import polars as pl

from .offsets import offset_of
from .pandas_periods import is_period, period_text
from .value_labels import labels_of

# What programs write where there is no value, in lower case.
NO_LABEL = ["", "nan", "null", "(null)", "[null]", "#null!", "\\n", "#n/a", "<na>"]
# The same where a number, time, outcome or id is meant. As a label, NA may be Namibia, and None a kind of insurance.
NOTHING = [*NO_LABEL, "na", "n/a", "nat", "none"]
# Letters, digits and the marks of numbers in full width, as East Asian keyboards type them.
NARROWED = {chr(ord(plain) + 0xFEE0): plain for plain in f"{ascii_letters}{digits}.,+-%"}


class WrongTypeError(Exception):
    """The column's type cannot hold what it is meant to."""


@dataclass(frozen=True)
class Field:
    name: str
    values: pl.Expr
    dtype: pl.DataType
    # Of a column of instants: a zone's name, or an offset such as +05:30.
    zone: str | None = None
    # Of a column of codes that have labels: the labels.
    labels: pl.Expr | None = None

    @classmethod
    def of(cls, schema: pl.Schema, name: str) -> "Field":
        # By position, since polars reads some names as patterns.
        return cls.typed(name, pl.nth(schema.names().index(name)), schema[name])

    @classmethod
    def typed(cls, name: str, values: pl.Expr, dtype: pl.DataType) -> "Field":
        if offset := offset_of(dtype):
            return cls(name, values.ext.storage(), pl.Datetime(time_zone="UTC"), offset)
        if isinstance(dtype, pl.Extension):
            if not is_period(dtype):
                stored = pl.Series(dtype=dtype.ext_storage()).dtype
                return cls(name, values.ext.storage(), stored, labels=labels_of(dtype, values))
            if (text := period_text(values.ext.storage(), dtype)) is not None:
                return cls(name, text, pl.String())
        return cls(name, values, dtype, dtype.time_zone if isinstance(dtype, pl.Datetime) else None)

    @property
    def is_text(self) -> bool:
        return self.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null)

    @property
    def can_be_labels(self) -> bool:
        return not (self.dtype.is_nested() or self.dtype in (pl.Binary, pl.Object))

    @property
    def without_nan(self) -> pl.Expr:
        return self.values.fill_nan(None) if self.dtype.is_float() else self.values

    @property
    def text(self) -> pl.Expr:
        """Trimmed, and null where it spells out that there is no value."""
        text = self.raw.str.strip_chars()
        return pl.when(~text.str.to_lowercase().is_in(NOTHING)).then(text)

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
