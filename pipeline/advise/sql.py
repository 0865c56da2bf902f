"""SQL about the source's own columns, which DuckDB and PostgreSQL read alike. Users' text is always quoted."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from ...schemas.names import MET
from ...schemas.settings import Settings
from ...schemas.sources import Source
from ..read.field import NARROWED, Field
from ..read.numbers import AS_WRITTEN, read_number
from ..read.selection import find_field
from ..read.units import open_files
from ..system.database import literal, quote
from .reopened import Reopened

# Enough of a text column to tell whether it spells true and false.
_FIRST_VALUES = 1000
_IN_PLAIN_NUMBERS = r"[0-9eE+-]"
# A database may give a file's column of these a type other than text.
_TYPED = re.compile(r"[\d\s.,:/+eTZ-]*|true|false|t|f|yes|no|nan|inf|null", re.IGNORECASE)


def number(value: float) -> str:
    return f"{value:.10g}"


def _replaced(text: str, old: str, new: str) -> str:
    return f"REPLACE({text}, {literal(old)}, {literal(new)})"


def _spells_booleans(rows: pl.LazyFrame, column: str) -> bool:
    field = find_field(rows.collect_schema(), column)
    if not (field and field.is_text):
        return False
    first = rows.select(field.text.str.to_lowercase()).drop_nulls().head(_FIRST_VALUES).collect().to_series()
    return not first.is_empty() and first.is_in(["true", "false"]).all()


def _text_fields(schema: pl.Schema, columns: Sequence[str]) -> dict[str, Field]:
    return {column: field for column in columns if (field := find_field(schema, column)) and field.is_text}


def _marks_in(field: Field, source: Source) -> pl.Expr:
    """As one text, the further characters of those numbers that a cast would not read as the monitor does."""
    read = read_number(field, source, percent=AS_WRITTEN).values
    is_misread = read.is_finite() & read.ne_missing(field.raw.cast(pl.Float64, strict=False))
    return field.raw.filter(is_misread).str.replace_all(_IN_PLAIN_NUMBERS, "").unique().str.join()


@dataclass(frozen=True)
class SourceColumns:
    settings: Settings
    # Of the first file and the last, where a column that was added later is found.
    schemas: Sequence[pl.Schema]
    # The inputs that are text, as all of a CSV file's are, and hold only true and false.
    spelled_booleans: frozenset[str]
    # By column of numbers that are text: the characters that stand in a cast's way, such as a decimal comma.
    marks: Mapping[str, set[str]]
    # Whether the source may have spaces around its cells that the monitor never sees.
    is_trimmed: bool

    @classmethod
    def of(cls, monitor: Reopened, numbers: Sequence[str]) -> Self:
        """`numbers` are the columns that will be wanted as numbers."""
        settings, source = monitor.settings, monitor.settings.source
        assert source
        files = [file for unit in monitor.units if unit.source is settings.source for file in unit.files]
        with open_files((files[-1], *files[:-1][:1]), settings.source, settings) as opened:
            frames = [rows for rows, _ in opened]
            booleans = {name for name in settings.columns.inputs for rows in frames if _spells_booleans(rows, name)}
            schemas = [rows.collect_schema() for rows in frames]
        marks: dict[str, set[str]] = {column: set() for schema in schemas for column in _text_fields(schema, numbers)}
        for file in files if marks else ():
            with open_files((file,), source, settings) as [(rows, _)]:
                fields = _text_fields(rows.collect_schema(), list(marks))
                found = rows.select(_marks_in(field, source).alias(column) for column, field in fields.items())
                for column in found.collect(engine="streaming"):
                    marks[column.name].update(column.item())
        return cls(settings, schemas, frozenset(booleans), marks, any(file.kind.trims for file in files))

    def _found(self, column: str) -> tuple[str, pl.DataType]:
        """Its quoted name or path, and its type."""
        for schema in self.schemas:
            if field := find_field(schema, column):
                path = [field.name] if field.name in schema else field.name.split(".")
                return ".".join(map(quote, path)), field.dtype
        return quote(column), pl.Float64()

    def name(self, column: str) -> str:
        return self._found(column)[0]

    def is_boolean(self, column: str) -> bool:
        return self._found(column)[1] == pl.Boolean or column in self.spelled_booleans

    def is_numeric(self, column: str) -> bool:
        return self._found(column)[1].is_numeric()

    def as_number(self, column: str, duckdb_only: bool = False, percent: str = AS_WRITTEN) -> str:
        """Null where it is missing. That includes NaN, which both databases put above every number."""
        name, dtype = self._found(column)
        if dtype.is_float():
            # DuckDB decides a test of the number, even `isnan`, from a Parquet file's statistics, which omit NaN.
            return f"(CASE WHEN CAST({name} AS TEXT) NOT ILIKE '%nan' THEN {name} END)"
        if dtype.is_numeric():
            return name
        text = self._tidied(f"CAST({name} AS TEXT)", marks, percent) if (marks := self.marks.get(column)) else name
        if duckdb_only:
            return f"NULLIF(TRY_CAST({text} AS DOUBLE PRECISION), 'NaN'::FLOAT8)"
        # Text with no digit, such as NA, is missing. A number that cannot be cast fails, and is not taken for that.
        return f"(CASE WHEN CAST({text} AS TEXT) ~ '.*[0-9].*' THEN CAST({text} AS DOUBLE PRECISION) END)"

    def _tidied(self, text: str, marks: set[str], percent: str) -> str:
        """By those of the monitor's steps in reading a number that these `marks` call for."""
        decimal = self.settings.source and self.settings.source.decimal
        plain = {**NARROWED, "\N{MINUS SIGN}": "-"}
        for mark in sorted(marks):
            if mark in plain or mark.isspace():
                text = _replaced(text, mark, plain.get(mark, ""))
        marks = {plain.get(mark, mark) for mark in marks}
        if "%" in marks:
            text = _replaced(text, "%", percent)
        thousands = {".": ",", ",": "."}.get(decimal or "")
        if thousands in marks:
            is_grouped = f"{text} ~ '^ *-?[1-9][0-9]{{0,2}}([{thousands}][0-9]{{3}})+($|[^0-9].*)'"
            text = f"CASE WHEN {is_grouped} THEN {_replaced(text, thousands, '')} ELSE {text} END"
        return _replaced(text, ",", ".") if "," in marks and decimal != "." else text

    def one_of(self, column: str, subgroups: Mapping[str, Sequence[str | None]], label: str) -> str:
        """True of the rows that have one of the label's spellings, where None is null. It can stand beside `AND`."""
        spellings = subgroups[label]
        if condition := self.settings.conditions.get(column):
            return f"(({condition}) IS {'' if MET in spellings else 'NOT '}TRUE)"
        name, dtype = self._found(column)
        if dtype.is_float():
            spellings = [None if text == "NaN" else text for text in spellings]
        is_bare = dtype.is_numeric() or dtype == pl.Boolean
        literals = [
            text if is_bare and text.lower() not in ("inf", "-inf") else literal(text)
            for text in spellings
            if text is not None
        ]
        nullable = self.as_number(column) if dtype.is_float() else name
        has_words = not all(_TYPED.fullmatch(text or "") for own in subgroups.values() for text in own)
        if self.is_trimmed and has_words:
            name, nullable = f"TRIM({name})", f"NULLIF(TRIM({name}), '')"
        tests = [f"{nullable} IS NULL"] * (None in spellings)
        if literals:
            tests.append(f"{name} = {literals[0]}" if len(literals) == 1 else f"{name} IN ({', '.join(literals)})")
        return tests[0] if len(tests) == 1 else f"({' OR '.join(tests)})"

    def in_band(self, column: str, low: float | None, high: float | None) -> str:
        """From `low` to under `high`. With neither, the value is missing."""
        value = self.as_number(column)
        ends = [f"{value} {sign} {number(end)}" for sign, end in ((">=", low), ("<", high)) if end is not None]
        return " AND ".join(ends) or f"{value} IS NULL"
