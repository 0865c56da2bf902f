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

from collections.abc import Iterable
from typing import Any

import polars as pl

from .grid import levels_to_climb

SUMS = ("n", "score_sum", "square_sum")
# Between the parts of an intersection's subgroup.
PARTS = "\x1f"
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


def as_counts(table: str, rows: pl.LazyFrame, **constants: Any) -> pl.LazyFrame:
    """Give some rows all the columns of the counts."""
    present = rows.collect_schema().names()
    given = {"table": table, **constants}
    return rows.with_columns(
        pl.col(name).cast(dtype) if name in present else pl.lit(given.get(name), dtype).alias(name)
        for name, dtype in SCHEMA.items()
    ).select(*SCHEMA)


def table(counts: pl.DataFrame, name: str) -> pl.DataFrame:
    return counts.filter(pl.col("table") == name)


def together(parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat([pl.DataFrame(schema=SCHEMA), *parts], rechunk=False)


def on_one_grid(counts: pl.DataFrame) -> pl.DataFrame:
    """Bring one version's bins to one level, within the budget of bins."""
    level, bins = pl.col("level"), pl.col("bin")
    used = counts.select(level, bins).drop_nulls().unique()
    if used.is_empty():
        return counts

    def at(target: int) -> pl.Expr:
        return bins // pl.lit(2, pl.Int32).pow((target - level).cast(pl.Int32))

    target = used.select(level.max()).item()
    target += levels_to_climb(used.select(at(target)).to_series())
    if used.select(level.min()).item() == target:
        return counts
    return counts.with_columns(at(target), level=pl.when(level.is_not_null()).then(pl.lit(target, pl.Int8)))


def summed(parts: list[pl.DataFrame]) -> pl.DataFrame:
    """One row for each cell."""
    versions = together(parts).partition_by("version")
    keys = [name for name in SCHEMA if name not in SUMS]
    return together(map(on_one_grid, versions)).group_by(keys).agg(pl.col(SUMS).sum())
