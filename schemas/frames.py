"""The published tables as polars frames."""

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from .tables import TABLES

# Within a run text is categorical, which takes a quarter of the memory. `plain` gives it to users as text.
DTYPES: dict[str, Any] = {
    "text": pl.Categorical,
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


def plain(tables: Mapping[str, pl.DataFrame]) -> Tables:
    return Tables({name: frame.cast({pl.Categorical: pl.String}) for name, frame in tables.items()})
