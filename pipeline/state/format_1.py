"""The files of counts of format 1, which stay in a state folder until their periods are counted again."""

from pathlib import Path

import polars as pl

from ..count.counts import Counts
from ..count.tallies import DAYS, OVERLAPS, QUALITY, SCORES, STRATA, UNSCORED

# Format 1 kept all the counts in one frame. For each of its tables, the tally and the columns' present names.
_TABLES_OF_FORMAT_1 = {
    "cells": (SCORES, {}),
    "strata": (STRATA, {"other": "column", "other_value": "stratum"}),
    "overlaps": (OVERLAPS, {"other": "other_attribute", "other_value": "other_subgroup"}),
    "unscored": (UNSCORED, {}),
    "days": (DAYS, {}),
    "quality": (QUALITY, {"other": "rule"}),
}


def counts_of_format_1(path: Path) -> Counts:
    """Every case weighed 1."""
    rows = pl.read_parquet(path, glob=False).rename({"passed": "strictest_passed"})
    rows = rows.with_columns(cases="n", weight="n", squared_weight="n", rows="n")
    frames = {}
    for table, (tally, names) in _TABLES_OF_FORMAT_1.items():
        frames[tally.name] = rows.filter(table=table).rename(names).select(*tally.columns).cast(dict(tally.columns))
    return Counts(frames)
