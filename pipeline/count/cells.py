"""Counting one version's valid rows into cells, strata and overlaps."""

import math
from collections.abc import Callable
from datetime import date
from itertools import combinations

import polars as pl

from ...schemas.names import ALL
from ...schemas.scoring import Scoring
from ...schemas.settings import Settings
from ..arrays import UNKNOWN
from ..periods import Calendar
from ..read.columns import label_column
from . import grid
from .counts import PARTS, SUMS, as_counts
from .tally import Ranges, ranges_of, tally

# With up to this many combinations of labels, one count of them all is cheaper than one for each
# attribute. With more, cost must follow the sum of the slices and not their product.
_JOINT_LIMIT = 400
_SAMPLE = 5000
_CELL = ["outcome", "flagged", "band"]


class CellCounter:
    """Takes batches whose labels are codes, and gives counts once the codes' names are known."""

    def __init__(self, settings: Settings, version: str, scoring: Scoring) -> None:
        self.settings, self.version, self.scoring = settings, version, scoring
        self.calendar = Calendar(settings.periods.length)
        self.labels = [label_column(settings, name) for name in settings.columns.labelled]
        attributes = {ALL: (), **settings.columns.attributes}
        self.attributes = {
            name: [label_column(settings, part) for part in parts] for name, parts in attributes.items()
        }
        self.level: int | None = None
        self.waiting: list[pl.DataFrame] = []
        self.unscored: list[pl.DataFrame] = []

    def add(self, rows: pl.DataFrame, first: date, last: date, label_ranges: Ranges) -> None:
        scoring, score = self.scoring, pl.col("score")
        if self.level is None:
            # Any sample's level is at most that of the whole, so it is a safe start.
            sample = rows.select("score").gather_every(max(1, rows.height // _SAMPLE))
            self.level = grid.levels_to_climb(sample.select(grid.bin_of(score, scoring, 0)).to_series())
        score_unit, square_unit = grid.sum_units(scoring)
        band = sum((self._passes(value).cast(pl.Int8) for value in scoring.thresholds), pl.lit(0, pl.Int8))
        coded = rows.lazy().select(
            *self._codes(first, last),
            pl.col("outcome").fill_null(UNKNOWN),
            flagged=self._flagged(),
            band=band,
            bin=grid.bin_of(score, scoring, self.level),
            score_sum=(score * (1 / score_unit)).round().cast(pl.Int64),
            square_sum=(score * score * (1 / square_unit)).round().cast(pl.Int64),
        )
        if math.prod(high + 1 for _, high in label_ranges.values()) <= _JOINT_LIMIT:
            reach = math.ceil(36 / grid.step(self.level))
            ranges = {
                **label_ranges,
                "period": (self.calendar.index(first), self.calendar.index(last)),
                "outcome": (0, UNKNOWN),
                "flagged": (0, 1),
                "band": (0, len(scoring.thresholds)),
                "bin": (-reach, reach),
            }
            coded = tally(coded, list(ranges), ranges, pl.len().alias("n"), pl.col(SUMS[1:]).sum())
        else:
            coded = coded.with_columns(n=1)
        keys = pl.col("period", *self.labels, *_CELL, "bin").cast(pl.Int32)
        self.waiting.append(coded.select(keys, pl.col(SUMS).cast(pl.Int64)).collect())

    def add_unscored(self, rows: pl.DataFrame, first: date, last: date) -> None:
        self.unscored.append(rows.select(*self._codes(first, last), n=pl.repeat(1, pl.len(), dtype=pl.Int64)))

    def _codes(self, first: date, last: date) -> list[pl.Expr]:
        period = pl.lit(self.calendar.index(first), pl.Int32)
        if self.calendar.index(first) != self.calendar.index(last):
            starts = [
                self.calendar.start(i)
                for i in range(self.calendar.index(first) + 1, self.calendar.index(last) + 1)
            ]
            by_day = pl.Series(starts).search_sorted(pl.date_range(first, last, eager=True), side="right")
            day = pl.col("day").cast(pl.Int32) - (first - date(1970, 1, 1)).days
            period += day.map_batches(by_day.cast(pl.Int32).gather, pl.Int32, is_elementwise=True)
        codes = [(pl.col(label).to_physical() + 1).fill_null(0).cast(pl.Int32) for label in self.labels]
        return [period.alias("period"), *codes]

    def _passes(self, threshold: float) -> pl.Expr:
        """The flag rule, written once."""
        score = pl.col("score")
        return {">": score.gt, ">=": score.ge, "<": score.lt, "<=": score.le}[self.scoring.flag_when](
            threshold
        )

    def _flagged(self) -> pl.Expr:
        if not self.scoring.schedule:
            return pl.col("decision")
        flagged = self._passes(self.scoring.schedule[0][1])
        for since, threshold in self.scoring.schedule[1:]:
            flagged = pl.when(pl.col("day") >= since).then(self._passes(threshold)).otherwise(flagged)
        return flagged.cast(pl.Int8)

    def flush(self, names: dict[str, pl.Series]) -> list[pl.DataFrame]:
        """The counts of what has been added since the last flush. `names` holds each label's codes' names."""
        queries = []
        if self.waiting:
            count = self._counter(pl.concat(self.waiting), names)
            for attribute, parts in self.attributes.items():
                queries.append(
                    count("cells", parts, [], [*_CELL, "bin"], attribute=attribute, level=self.level)
                )
                for column in self.settings.columns.case_mix:
                    stratum = [label_column(self.settings, column)]
                    queries.append(count("strata", parts, stratum, _CELL, attribute=attribute, other=column))
            for one, other in combinations(sorted(self.attributes.keys() - {ALL}), 2):
                pair = self.attributes[one], self.attributes[other]
                queries.append(count("overlaps", *pair, [], attribute=one, other=other))
        if self.unscored:
            count = self._counter(pl.concat(self.unscored), names)
            queries += [
                count("unscored", parts, [], [], attribute=name) for name, parts in self.attributes.items()
            ]
        self.waiting, self.unscored = [], []
        return [query.collect(engine="in-memory") for query in queries]

    def _counter(self, rows: pl.DataFrame, names: dict[str, pl.Series]) -> Callable[..., pl.LazyFrame]:
        ranges = ranges_of(rows, [name for name in rows.columns if name not in SUMS])
        first, last = ranges["period"]
        starts = pl.Series([self.calendar.start(index) for index in range(first, last + 1)])
        passed = pl.Series([-math.inf, *(self.scoring.sign * value for value in self.scoring.thresholds)])

        def named(parts: list[str]) -> pl.Expr:
            if len(parts) == 1:
                return pl.lit(names[parts[0]].cast(pl.Categorical)).gather(pl.col(parts[0]))
            return pl.concat_str(
                (pl.lit(names[part]).gather(pl.col(part)) for part in parts), separator=PARTS
            )

        def count(
            table: str, parts: list[str], others: list[str], keys: list[str], **constants: object
        ) -> pl.LazyFrame:
            sums = pl.col(SUMS if table == "cells" else "n").sum()
            counted = tally(
                rows.lazy(), list(dict.fromkeys(["period", *parts, *others, *keys])), ranges, sums
            )
            decoded = {"period": pl.lit(starts).gather(pl.col("period") - first)}
            decoded |= {"subgroup": named(parts)} if parts else {}
            decoded |= {"other_value": named(others)} if others else {}
            decoded |= {"passed": pl.lit(passed).gather(pl.col("band"))} if keys else {}
            return as_counts(
                table, counted.with_columns(**decoded), version=self.version, subgroup=ALL, **constants
            )

        return count
