"""A user's SQL condition on the rows of a file.

A text column is read as what the condition sets it against, in the parts between `and` and `or` that name it:

- against quoted text, it stays text, unless that text is a date or 'true' or 'false' and the column holds such;
- in a function of text, such as `length`, it stays text;
- against true or false, or by itself, it is yes or no;
- otherwise it is the first of numbers, dates and yes or no that it holds, and failing those, text.

NaN is missing, though SQL would put it above every number. `is null` also finds text that spells out that there is no
value, unless the condition quotes such a spelling. NaN that is cast to a number, as in the conditions that `search`
writes, is no quoted text.

A column of codes that have labels is its labels against quoted text, and otherwise its codes.
"""

import re
from collections.abc import Sequence
from functools import partial

import polars as pl

from ...schemas.errors import InputError
from ...schemas.sources import Source
from .field import NO_LABEL, Field
from .numbers import read_number
from .times import read_time
from .values import read_yes_no

# A column holds a type if more than this share of its first values can be read so: a few strays do not count.
_NEARLY_ALL = 0.9
_FIRST_VALUES = 1000
# Quoted text, a quoted name, or a word.
_TOKEN = re.compile(r"""'(?:[^']|'')*'|"[^"]*"|`[^`]*`|\w+""")
_NAN_AS_A_NUMBER = "'NaN'::FLOAT8"
_QUOTED_DATE = re.compile(r"'\d{4}-\d\d?-\d\d?([T ][^']*)?'")
_OF_TEXT = {"length", "char_length", "octet_length", "left", "right", "substr", "substring", "lower", "upper", "trim"}
_BETWEEN_PARTS = ("and", "or", "when", "then", "else")


def condition_on(
    rows: pl.LazyFrame, sql: str, fields: dict[str, Field], source: Source, complaint: str
) -> pl.Expr | None:
    """None if it does not give true or false. `fields` are by their names in the SQL.

    A row on which it fails raises the `complaint`.
    """
    columns = [
        _compared_as(field, _tokens_beside(name, sql), rows, source).alias(name) for name, field in fields.items()
    ]
    named = pl.struct(columns)
    evaluate = partial(_evaluate, sql, complaint)
    null_row = pl.DataFrame(schema=rows.collect_schema()).clear(1)
    try:
        result_type = evaluate(null_row.select(named).to_series()).dtype
    except InputError:
        result_type = None
    if result_type == pl.Boolean:
        return named.map_batches(evaluate, pl.Boolean, is_elementwise=True)
    # A file without rows cannot show what its columns hold, and has nothing to keep.
    return pl.lit(False) if rows.head(1).collect().is_empty() else None


def _evaluate(sql: str, complaint: str, rows: pl.Series) -> pl.Series:
    """On a struct of the columns that the condition names. polars' own complaint would quote the rows."""
    try:
        result = pl.SQLContext(rows=rows.struct.unnest()).execute(f"select ({sql}) from rows", eager=True)
    except pl.exceptions.PolarsError:
        raise InputError(complaint) from None
    return result.to_series().fill_null(False)


def _tokens_beside(name: str, sql: str) -> list[str]:
    """The other words and quoted texts in the parts of the condition that name the column."""
    parts: list[list[str]] = [[]]
    for token in _TOKEN.findall(sql.replace(_NAN_AS_A_NUMBER, "0")):
        if token.lower() in _BETWEEN_PARTS:
            parts.append([])
        else:
            parts[-1].append(token.strip('"`'))
    return [token for part in parts if name in part for token in part if token != name]


def _compared_as(field: Field, beside: Sequence[str], rows: pl.LazyFrame, source: Source) -> pl.Expr:
    quoted = [token for token in beside if token.startswith("'")]
    if not field.is_text:
        return field.labels if quoted and field.labels is not None else field.without_nan
    number = read_number(field, source).values.fill_nan(None)
    time = read_time(field, source, None).values
    yes_no = read_yes_no(field).values.cast(pl.Boolean)
    words = {token.lower() for token in beside} - {"not", "case"}
    quotes_no_value = any(text.strip("' ").lower() in NO_LABEL for text in quoted)
    has_value = ~field.raw.str.strip_chars().str.to_lowercase().is_in(NO_LABEL)
    as_text = pl.when(has_value).then(field.raw) if "null" in words and not quotes_no_value else field.raw

    if quoted and all(_QUOTED_DATE.fullmatch(text) for text in quoted):
        candidates = [time]
    elif quoted and set(quoted) <= {"'true'", "'false'"}:
        candidates = [yes_no]
    elif quoted or words & _OF_TEXT:
        return as_text
    elif not words or words & {"true", "false"}:
        candidates = [yes_no]
    else:
        candidates = [number, time, yes_no]

    first = rows.filter(field.text.is_not_null()).head(_FIRST_VALUES)
    readable = [candidate.is_not_null().alias(str(place)) for place, candidate in enumerate(candidates)]
    sample = first.select(readable).collect()
    if sample.is_empty() and len(candidates) > 1:
        # Null throughout, and of no type, which can be compared with any.
        return pl.repeat(None, pl.len())
    for candidate, share in zip(candidates, sample.mean().row(0), strict=True):
        if share is None or share > _NEARLY_ALL:
            # A code such as V12 among numbers is still a value.
            return field.text if words == {"is", "null"} else candidate
    return as_text
