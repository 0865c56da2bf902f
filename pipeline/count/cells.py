"""Counting one version's valid rows into cells, strata and overlaps."""

import math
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
from .counts import SUMS
from .margins import Margins
from .tally import Ranges, engine_for, tally

# With this many rows for each combination of labels, they are first counted by all labels at once.
# With fewer that saves nothing, and cost must follow the sum of the slices and not their product.
_ROWS_PER_COMBINATION = 1000
_SAMPLE = 5000
_CELL = ["outcome", "flagged", "band"]


class CellCounter:
    """Takes batches whose labels are codes, and gives counts once the codes' names are known."""

    def __init__(self, settings: Settings, version: str, scoring: Scoring) -> None:
        self.settings, self.version, self.scoring = settings, version, scoring
        self.calendar = Calendar(settings.periods.length)
        self.labels = [label_column(settings, name) for name in settings.columns.labelled]
        attributes = {ALL: (), **settings.columns.attributes}
        self.attributes = {name: [label_column(settings, part) for part in parts] for name, parts in attributes.items()}
        self.level: int | None = None
        self.waiting: list[pl.DataFrame] = []
        self.unscored: list[pl.DataFrame] = []

    def add(self, rows: pl.DataFrame, first: date, last: date, label_ranges: Ranges) -> None:
        scoring, score = self.scoring, pl.col("score")
        if self.level is None:
            # Any sample's level is at most that of the whole, so it is a safe start.
            sample = score.gather_every(max(1, rows.height // _SAMPLE))
            self.level = grid.levels_to_climb(rows.select(grid.bin_of(sample, scoring, 0)).to_series())
        score_unit, square_unit = grid.sum_units(scoring)
        band = sum((self._passes(value).cast(pl.Int8) for value in scoring.thresholds), pl.lit(0, pl.Int8))
        coded = rows.lazy().select(
            *self._codes(first, last),
            pl.col("outcome").fill_null(UNKNOWN),
            flagged=self._flagged(),
            band=band,
            bin=grid.bin_of(score, scoring, self.level),
            score_sum=(score * (1 / score_unit)).cast(pl.Int64, wrap_numerical=True),
            square_sum=(score * score * (1 / square_unit)).cast(pl.Int64, wrap_numerical=True),
        )
        if _ROWS_PER_COMBINATION * math.prod(high + 1 for _, high in label_ranges.values()) <= rows.height:
            reach = math.ceil(grid.FURTHEST / grid.step(self.level))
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
        self.waiting.append(coded.select(keys, pl.col(SUMS).cast(pl.Int64)).collect(engine=engine_for(rows)))

    def add_unscored(self, rows: pl.DataFrame, first: date, last: date) -> None:
        self.unscored.append(rows.select(*self._codes(first, last), n=pl.repeat(1, pl.len(), dtype=pl.Int64)))

    def _codes(self, first: date, last: date) -> list[pl.Expr]:
        period = pl.lit(self.calendar.index(first), pl.Int32)
        if self.calendar.index(first) != self.calendar.index(last):
            starts = [
                self.calendar.start(i) for i in range(self.calendar.index(first) + 1, self.calendar.index(last) + 1)
            ]
            by_day = pl.Series(starts).search_sorted(pl.date_range(first, last, eager=True), side="right")
            day = pl.col("day").cast(pl.Int32) - (first - date(1970, 1, 1)).days
            period += day.map_batches(by_day.cast(pl.Int32).gather, pl.Int32, is_elementwise=True)
        codes = [(pl.col(label).to_physical() + 1).fill_null(0).cast(pl.Int32) for label in self.labels]
        return [period.alias("period"), *codes]

    def _passes(self, threshold: float) -> pl.Expr:
        """The flag rule, written once."""
        score = pl.col("score")
        return {">": score.gt, ">=": score.ge, "<": score.lt, "<=": score.le}[self.scoring.flag_when](threshold)

    def _flagged(self) -> pl.Expr:
        if not self.scoring.schedule:
            return pl.col("decision")
        flagged = self._passes(self.scoring.schedule[0][1])
        for since, threshold in self.scoring.schedule[1:]:
            flagged = pl.when(pl.col("day") >= since).then(self._passes(threshold)).otherwise(flagged)
        return flagged.cast(pl.Int8)

    def flush(self, names: dict[str, list[str]]) -> list[pl.DataFrame]:
        """The counts of what has been added since the last flush. `names` holds each label's codes' names."""
        found = []
        if self.waiting:
            found.append(margins := Margins(pl.concat(self.waiting), names))
            for attribute, parts in self.attributes.items():
                margins.add("cells", attribute, parts, [*_CELL, "bin"])
                for column in self.settings.columns.case_mix:
                    margins.add("strata", attribute, parts, _CELL, (column, [label_column(self.settings, column)]))
            for one, other in combinations(sorted(self.attributes.keys() - {ALL}), 2):
                margins.add("overlaps", one, self.attributes[one], (), (other, self.attributes[other]))
        if self.unscored:
            found.append(margins := Margins(pl.concat(self.unscored), names))
            for attribute, parts in self.attributes.items():
                margins.add("unscored", attribute, parts)
        self.waiting, self.unscored = [], []
        passed = [-math.inf, *(self.scoring.sign * value for value in self.scoring.thresholds)]
        return [margins.frame(self.version, self.level or 0, self.calendar, passed) for margins in found]
