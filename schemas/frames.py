"""The published tables as polars frames."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from .tables import TABLES

DTYPES: dict[str, Any] = {
    "text": pl.String,
    "date": pl.Date,
    "time": pl.Datetime("us"),
    "integer": pl.Int64,
    "number": pl.Float64,
    "boolean": pl.Boolean,
}


class Tables(dict[str, pl.DataFrame]):
    """Frames by table name: `tables["metrics"]` or `tables.metrics`."""

    def __getattr__(self, name: str) -> pl.DataFrame:
        if name not in self:
            raise AttributeError(name)
        return self[name]


def frame_schema(name: str) -> dict[str, Any]:
    return {column.name: DTYPES[column.type] for column in TABLES[name].columns}


def from_records(name: str, records: Iterable[dict[str, Any]]) -> pl.DataFrame:
    return pl.DataFrame(list(records), schema=frame_schema(name))


def stack(name: str, parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """One table from its parts, in the dictionary's column order and types."""
    schema = frame_schema(name)
    typed = [part.select(pl.col(key).cast(dtype) for key, dtype in schema.items()) for part in parts]
    return pl.concat([pl.DataFrame(schema=schema), *typed], rechunk=False)
