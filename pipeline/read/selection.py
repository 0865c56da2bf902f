"""Taking columns from one file by the names that the settings give them."""

from collections.abc import Callable, Iterator

import polars as pl

from ...schemas.errors import refuse
from ...schemas.names import suggestion
from ...schemas.sources import Source
from .condition import condition_on
from .faults import Fault, Unchecked
from .field import Field, Reading, WrongTypeError
from .wanted import folded

# How many of a file's columns a message lists.
_MOST_LISTED = 40


def find_field(schema: pl.Schema, name: str) -> Field | None:
    """The column of this name or, where there is none, the nested field with this path, such as `result.score`."""
    if column := _spelling(name, schema.names()):
        return Field.of(schema, column)
    paths = _paths(schema)
    path = _spelling(name, list(paths))
    return paths[path] if path else None


def _spelling(name: str, names: list[str]) -> str | None:
    """The name itself, or else the only one that differs from it in case or padding alone."""
    alike = [name] if name in names else [other for other in names if folded(other) == folded(name)]
    return alike[0] if len(alike) == 1 else None


def _nested(name: str, values: pl.Expr, dtype: pl.DataType) -> Iterator[Field]:
    """Every field inside a struct, at any depth, named by its path."""
    for position, inner in enumerate(dtype.fields if isinstance(dtype, pl.Struct) else ()):
        field = Field.typed(f"{name}.{inner.name}", values.struct[position], pl.Series(dtype=inner.dtype).dtype)
        yield field
        yield from _nested(field.name, field.values, field.dtype)


def _paths(schema: pl.Schema) -> dict[str, Field]:
    columns = enumerate(schema.items())
    return {field.name: field for place, (name, dtype) in columns for field in _nested(name, pl.nth(place), dtype)}


class Selection:
    """The columns taken from one file. All the problems with them are told together."""

    def __init__(self, rows: pl.LazyFrame, source: Source, origin: str) -> None:
        self.source = source
        self._rows = rows
        self._origin = origin
        self._schema = rows.collect_schema()
        self._columns: dict[str, pl.Expr] = {}
        # Columns that are read in a step of their own, or they would be parsed again to find their faults.
        self._staged: dict[str, pl.Expr] = {}
        self._faults: list[Fault] = []
        self._problems: list[str] = []

    def has(self, name: str) -> bool:
        return find_field(self._schema, name) is not None

    def find(self, name: str, setting: str) -> Field | None:
        field = find_field(self._schema, name)
        if field is None:
            names = self._schema.names()
            hint = suggestion(name, names) or f" It has: {', '.join(names[:_MOST_LISTED])}."
            self._problems.append(f"there is no column `{name}` (`{setting}`).{hint}")
        return field

    def add(self, alias: str, values: pl.Expr) -> None:
        self._columns[alias] = values

    def take(self, alias: str, name: str, setting: str, read: Callable[[Field], Reading]) -> None:
        field = self.find(name, setting)
        if field is None:
            return
        try:
            reading = read(field)
        except WrongTypeError as wanted:
            self._problems.append(f"column `{name}` (`{setting}`) is {field.dtype}, but must hold {wanted}.")
            return
        if reading.unreadable is None:
            self.add(alias, reading.values)
            return
        # It stands beside the file's own columns, whose names hold no control character.
        staged = f"\x1f{alias}"
        self._staged[staged] = reading.values
        self.add(alias, pl.col(staged))
        fault = Fault(f"unreadable {alias}", f"{self._origin}: column `{name}` has {reading.remedy}.")
        self._faults.append(fault)
        self.add(fault.marker, reading.unreadable(pl.col(staged)))

    def condition(self, sql: str, setting: str) -> pl.Expr:
        """A user's SQL condition. One that is wrong is noted as a problem, and then never used."""
        fields = self._fields_in(sql, setting)
        if not fields:
            return pl.lit(True)
        complaint = f"{self._origin}: `{setting}` fails on some row, or on its columns' types."
        condition = condition_on(self._rows, sql, fields, self.source, complaint)
        if condition is None:
            self._problems.append(f"`{setting}` does not give true or false on the types of its columns.")
            return pl.lit(True)
        return condition

    def _fields_in(self, sql: str, setting: str) -> dict[str, Field]:
        """The columns that a condition names, or none if there is a problem."""
        try:
            names = list(dict.fromkeys(pl.sql_expr(sql).meta.root_names()))
        except pl.exceptions.PolarsError as error:
            self._problems.append(f"`{setting}` is not a SQL condition: {str(error).splitlines()[0]}")
            return {}
        if not names:
            self._problems.append(f"`{setting}` names no column.")
        fields = {name: field for name in names if (field := self.find(name, setting))}
        if len(fields) == len(names):
            return fields
        if '"' in sql:
            self._problems[-1] += " In SQL, text goes in 'single quotes'."
        return {}

    def unchecked(self) -> Unchecked:
        """The columns taken, of the rows that `where` keeps."""
        rows = self._rows
        if self.source.where:
            rows = rows.filter(self.condition(self.source.where, "where"))
        refuse(self._problems, self._origin)
        return Unchecked(rows.with_columns(**self._staged).select(**self._columns), tuple(self._faults))

    def frame(self) -> pl.LazyFrame:
        """The same, for a look at the data that unreadable values need not stop."""
        unchecked = self.unchecked()
        return unchecked.rows.drop(unchecked.markers)
