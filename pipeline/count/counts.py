"""The counts: one long frame that adds up, whose `table` column says what each row counts.

| table    | keys beside `period`                                                             |
|----------|----------------------------------------------------------------------------------|
| cells    | version, attribute, subgroup, outcome, flagged, passed, level, bin               |
| strata   | version, attribute, subgroup, other (the column), other_value, outcome, flagged, passed |
| overlaps | version, attribute, subgroup, other (an attribute), other_value                  |
| unscored | version, attribute, subgroup                                                     |
| days     | day                                                                              |
| quality  | other (the rule)                                                                 |

`outcome` is 0, 1 or 2 for unknown. `passed` is the strictest threshold that the scores pass, turned
so that higher is riskier, or minus infinity. Labels keep their spellings until they are measured.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import polars as pl

SUMS = ("n", "score_sum", "square_sum")
# Between the parts of an intersection's subgroup.
PARTS = "\x1f"
SUMMED_AT_ONCE = 32
SCHEMA: dict[str, Any] = {
    "table": pl.Categorical,
    "period": pl.Date,
    **dict.fromkeys(("version", "attribute", "subgroup", "other", "other_value"), pl.Categorical),
    "day": pl.Date,
    "outcome": pl.Int8,
    "flagged": pl.Int8,
    "passed": pl.Float64,
    "level": pl.Int8,
    "bin": pl.Int32,
    **dict.fromkeys(SUMS, pl.Int64),
}


def as_counts(table: str, **given: Any) -> pl.DataFrame:
    """Rows with all the columns of the counts, from arrays or single values. Days may be given as day numbers."""
    height, columns = len(given["n"]), []
    for name, dtype in SCHEMA.items():
        values = {"table": table, **given}.get(name)
        if values is None or isinstance(values, str | int):
            columns.append(pl.Series(name, [values], dtype).new_from_index(0, height))
        else:
            column = pl.Series(name, values)
            columns.append(column if column.dtype == dtype else column.cast(dtype))
    return pl.DataFrame(columns)


def table(counts: pl.DataFrame, name: str) -> pl.LazyFrame:
    """Lazy, so that only the columns that are used get copied."""
    return counts.lazy().filter(pl.col("table") == name)


def totals(rows: pl.LazyFrame, *keys: str, of: str = "n") -> list[tuple[Any, ...]]:
    """Each combination of the keys, followed by its cases, or by another of the sums."""
    return rows.group_by(keys).agg(pl.col(of).sum()).collect().rows()


def versions_in(counts: pl.DataFrame) -> set[str]:
    return set(table(counts, "cells").select(pl.col("version").unique()).collect().to_series())


def together(parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(list(parts) or [pl.DataFrame(schema=SCHEMA)], rechunk=False)


def summed(counts: pl.DataFrame) -> pl.DataFrame:
    """One row for each cell."""
    return counts.group_by(name for name in SCHEMA if name not in SUMS).agg(pl.col(SUMS).sum())


class Counts:
    """All of a model's counts."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self.rows = rows
        keys = [name for name in SCHEMA if name not in (*SUMS, "passed", "level", "bin")]
        # Without overlaps, bins or thresholds: few rows, which do not depend on the grid.
        self.brief = rows.lazy().filter(pl.col("table") != "overlaps").group_by(keys).agg(pl.col(SUMS).sum()).collect()


def merged(parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """`together`, but summing the parts of the same periods as they come. It is quickest with those in a row."""
    stretches: dict[tuple[Any, Any], list[pl.DataFrame]] = defaultdict(list)

    def sum_up(alike: list[pl.DataFrame]) -> None:
        if len(alike) > 1:
            alike[:] = [summed(together(alike))]

    latest: list[pl.DataFrame] = []
    for part in parts:
        alike = stretches[part["period"].min(), part["period"].max()]
        if alike is not latest or len(alike) >= SUMMED_AT_ONCE:
            sum_up(latest)
        alike.append(part)
        latest = alike
    sum_up(latest)
    return together(alike[0] for alike in stretches.values())
