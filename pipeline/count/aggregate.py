"""The polars aggregations that fill the tallies.

Rows are first grouped by every label at once, which is the only work that follows their number. The margins
of each tally are then taken of those combinations.
"""

import math
from collections.abc import Iterable
from typing import Any

import polars as pl

from ...schemas.errors import too_many_segments, too_many_slices, too_many_subgroups
from ...schemas.names import MAX_SEGMENTS, MAX_SLICES, MAX_SUBGROUPS
from ...schemas.rows import by_rule, is_flagged, passes
from ...schemas.settings import Settings
from ..read.columns import label_column
from ..read.values import shown_label
from ..stats.arrays import UNKNOWN
from .grid import Grid, whole
from .sizes import sized_sums
from .tallies import PARTS, Margin, Tally

# Spellings of one subgroup count apart until they are measured, so counting stops only at this many times a limit.
_SPELLINGS_ALLOWED = 4
_MOST_SEGMENT_SPELLINGS = _SPELLINGS_ALLOWED * MAX_SEGMENTS
_score = pl.col("score")


def case_combinations(
    rows: pl.DataFrame,
    period: pl.Expr,
    settings: Settings,
    grid: Grid,
    level: int,
    more: dict[str, pl.Expr] | None = None,
) -> pl.DataFrame:
    """Valid scored rows, grouped by period, every label, outcome, flag, edges passed, score bin and any `more`."""
    scoring = grid.scoring
    counter = pl.UInt8 if len(scoring.edges) < 2**8 else pl.UInt32
    passed = [passes(scoring, edge).cast(counter) for edge in scoring.edges]
    keys = {
        "outcome": pl.col("outcome").fill_null(UNKNOWN),
        "flagged": is_flagged(scoring, pl.col("day")),
        "thresholds_passed": sum(passed, pl.lit(0, counter)),
        "bin": grid.bin_of(_score, level),
        **(more or {}),
    }
    if scoring.cut_offs:
        keys["by_cut_off"] = by_rule(scoring, pl.col("day")).cast(pl.Int8)
    if "treated" in rows.columns:
        keys["treated"] = pl.col("treated").fill_null(UNKNOWN)
    combinations = combinations_of(rows, period, settings, keys, grid.sums(_score))
    strictest = pl.Series([-math.inf, *(scoring.sign * edge for edge in scoring.edges)])
    return combinations.with_columns(
        strictest_passed=strictest.gather(combinations["thresholds_passed"]),
        by_cut_off="by_cut_off" if scoring.cut_offs else pl.lit(UNKNOWN, pl.Int8),
        treated="treated" if "treated" in keys else pl.lit(UNKNOWN, pl.Int8),
        grid=pl.lit(grid.number, pl.Int8),
        level=pl.lit(level, pl.Int8),
        bin=pl.col("bin").cast(pl.Int64),
    )


def unscored_combinations(rows: pl.DataFrame, period: pl.Expr, settings: Settings) -> pl.DataFrame:
    return combinations_of(rows, period, settings, {}, {})


def combinations_of(
    rows: pl.DataFrame, period: pl.Expr, settings: Settings, keys: dict[str, pl.Expr], sums: dict[str, pl.Expr]
) -> pl.DataFrame:
    """polars groups much faster by narrow keys, so labels go in as small codes, and a lone period not at all."""
    labels = {name: rows[label_column(settings, name)] for name in settings.columns.labelled}
    codes = {label.name: narrow_codes(label) for label in labels.values()}
    one_period = period.meta.is_literal()
    keys = codes | keys | ({} if one_period else {"period": period})
    totals = [one.alias(name) for name, one in sized_sums(rows.columns, {name: pl.col(name) for name in sums}).items()]
    found = _summed(rows.lazy().with_columns(**keys, **sums), list(keys), *totals).collect()
    if (segment := settings.columns.segment) and found[labels[segment].name].n_unique() > _MOST_SEGMENT_SPELLINGS:
        raise too_many_segments(segment)
    shown = [shown_labels(name, found[label.name], label.dtype) for name, label in labels.items()]
    return found.with_columns(*shown, period=period if one_period else "period")


def narrow_codes(label: pl.Series) -> pl.Expr:
    highest = pl.Series([label.to_physical().max() or 0], dtype=pl.UInt32)
    return whole(pl.col(label.name).to_physical(), highest.shrink_dtype().dtype)


def shown_labels(name: str, codes: pl.Series, dtype: Any) -> pl.Series:
    """A label column's codes as tidy text, in the categories that all counts share."""
    found = codes.unique().sort()
    if found.len() > _SPELLINGS_ALLOWED * MAX_SUBGROUPS:
        raise too_many_subgroups(name)
    texts = ["" if code is None else dtype.categories[code] for code in found]
    shown = [shown_label(text) for text in texts]
    return pl.Series(codes.name, shown, pl.Categorical).gather(found.search_sorted(codes))


def count_tally(tally: Tally, rows: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """From rows that hold the tally's sums, the label columns, and whichever of its keys its margins do not set."""
    margins = list(tally.margins(settings))
    if not margins or rows.is_empty():
        return pl.DataFrame(schema=tally.columns)
    sums = pl.col(*tally.sums).sum()
    keys = [key for key in tally.keys if key not in margins[0]]
    if missing := {*keys, *tally.sums} - set(rows.columns):
        raise TypeError(f"The tally `{tally.name}` asks for {sorted(missing)}, but its rows have {rows.columns}.")
    # Most files have one period, version and level, which then need not be grouped by.
    same = {key: pl.lit(rows[key].head(1)).first() for key in keys if rows[key].n_unique() == 1}
    keys = [key for key in keys if key not in same]
    if "bin" not in tally.keys:
        # The bins make most of the rows, so they are summed over once and not for each margin.
        labels = {label for margin in margins for label in _labels_of(margin)}
        rows = _summed(rows.lazy(), [*keys, *labels], sums).collect()
    parts = [
        _summed(rows.lazy(), [*keys, *_labels_of(margin)], sums)
        .with_columns(**same, **{key: _text(value) for key, value in margin.items()})
        .select(*tally.columns)
        for margin in margins
    ]
    return pl.concat(parts).collect(engine="in-memory")


def _summed(rows: pl.LazyFrame, keys: list[str], *sums: pl.Expr) -> pl.LazyFrame:
    return rows.group_by(keys).agg(sums) if keys else rows.select(sums)


def _labels_of(margin: Margin) -> set[str]:
    return {label for value in margin.values() if isinstance(value, tuple) for label in value}


def _text(value: str | tuple[str, ...]) -> pl.Expr:
    if isinstance(value, str):
        return pl.lit(value, pl.Categorical)
    if len(value) == 1:
        return pl.col(value[0])
    return pl.concat_str([pl.col(label).cast(pl.String) for label in value], separator=PARTS).cast(pl.Categorical)


def refuse_too_many(frames: Iterable[pl.DataFrame], settings: Settings) -> None:
    """An early stop for ids or free text, before they fill the memory. The exact limits are checked later."""
    for frame in frames:
        for of, label in (("attribute", "subgroup"), ("column", "stratum")):
            if of not in frame.columns:
                continue
            for name, count in frame.group_by(of).agg(pl.col(label).n_unique()).rows():
                if name in settings.columns.labelled and count > _SPELLINGS_ALLOWED * MAX_SUBGROUPS:
                    raise too_many_subgroups(name)
                if count > _SPELLINGS_ALLOWED * MAX_SLICES:
                    raise too_many_slices()
