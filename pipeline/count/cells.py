"""Counting one version's valid rows into cells, strata and overlaps."""

import math
import operator
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from ...schemas.periods import Calendar, day_number, numbered_day
from ...schemas.scoring import Scoring
from ...schemas.settings import Settings
from ..read.columns import label_column
from ..stats.arrays import UNKNOWN, Array
from . import grid
from .counts import as_counts
from .groups import Columns, codes_of, concatenated, crossed, grouped, grouped_by
from .margins import CELL, Margins

# With this many rows for each combination of period and labels, they are first counted by all labels at once.
# With fewer that saves nothing, and cost must follow the sum of the slices and not their product.
_ROWS_PER_COMBINATION = 1000
_SAMPLE = 5000
_MOST_WAITING = 200_000
_RULES = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}


class CellCounter:
    """Takes batches whose labels are categorical, each with the same categories throughout."""

    def __init__(self, settings: Settings, version: str, scoring: Scoring) -> None:
        self.version, self.scoring = version, scoring
        self.calendar = Calendar(settings.periods.length)
        self.columns = [label_column(settings, name) for name in settings.columns.labelled]
        # An empty series of each label, which also keeps its categories from being freed and renumbered.
        self.labels: dict[str, pl.Series] = {}
        self.margins = Margins(settings)
        self.waiting: list[Columns] = []
        self.level, self.occupied = 0, np.zeros(0, np.int32)

    def add(self, batch: pl.DataFrame) -> None:
        scoring, score, rows = self.scoring, batch["score"].to_numpy(), self._keys(batch)
        if not self.occupied.size:
            # Any sample's level is at most that of the whole, so it is a safe start.
            self.level = grid.levels_to_climb(grid.bin_of(score[:: score.size // _SAMPLE + 1], scoring, 0))
        passes = {threshold: self._passes(score, threshold) for threshold in scoring.thresholds}
        by_label = list(map(grouped, rows, rows.values()))
        rows |= {
            "outcome": codes_of(batch["outcome"], UNKNOWN),
            "flagged": self._flagged(batch, passes),
            "band": sum(passes.values(), np.zeros(score.size, np.int16)),
            "bin": grid.bin_of(score, scoring, self.level),
        }
        score_unit, square_unit = grid.sum_units(scoring)
        sums = {
            "score_sum": (score * (1 / score_unit)).astype(np.int64),
            "square_sum": (score * score * (1 / square_unit)).astype(np.int64),
        }
        # Shared categories can leave a column's codes far apart.
        by_label = [groups.compact() if groups.size > 8 else groups for groups in by_label]
        if _ROWS_PER_COMBINATION * math.prod(groups.size for groups in by_label) <= score.size:
            self._wait(crossed([*by_label, grouped_by(rows, [*CELL, "bin"]).compact()]).total(sums))
        else:
            self._wait(rows | sums)

    def add_unscored(self, batch: pl.DataFrame) -> None:
        self.margins.add(self._keys(batch), self.labels)

    def _keys(self, batch: pl.DataFrame) -> Columns:
        day = codes_of(batch["day"])
        first, last = (self.calendar.index(numbered_day(end)) for end in (day.min(), day.max()))
        keys = {"period": np.full(day.size, first, np.int32)}
        if last > first:
            days = grouped("day", day)
            later = np.searchsorted(self._first_days(range(first + 1, last + 1)), days.values, side="right")
            keys["period"] += later.astype(np.int32).take(days.number)
        for name in self.columns:
            self.labels.setdefault(name, batch[name].clear())
            keys[name] = codes_of(batch[name])
        return keys

    def _first_days(self, periods: Iterable[int]) -> Array:
        return np.array([day_number(self.calendar.start(period)) for period in periods], np.int32)

    def _passes(self, score: Array, threshold: float) -> Array:
        """The flag rule, written once."""
        return _RULES[self.scoring.flag_when](score, threshold).view(np.int8)

    def _flagged(self, batch: pl.DataFrame, passes: dict[float, Array]) -> Array:
        if not self.scoring.schedule:
            return batch["decision"].to_numpy()
        flagged = passes[self.scoring.schedule[0][1]]
        for since, threshold in self.scoring.schedule[1:]:
            flagged = np.where(codes_of(batch["day"]) >= day_number(since), passes[threshold], flagged)
        return flagged

    def _wait(self, rows: Columns) -> None:
        """Keep the grid within its budget, and gather rows until there are enough to take the margins of."""
        if self.waiting and self.waiting[0].keys() != rows.keys():
            self._flush()
        self.waiting.append(rows)
        self.occupied = np.concatenate([self.occupied, grouped("bin", rows["bin"]).total({})["bin"]])
        levels = grid.levels_to_climb(self.occupied)
        self.level, self.occupied = self.level + levels, np.unique(self.occupied >> levels)
        if levels:
            self.margins.coarsen(levels)
            for block in self.waiting:
                block["bin"] = block["bin"] >> levels
        if sum(block["bin"].size for block in self.waiting) >= _MOST_WAITING:
            self._flush()

    def _flush(self) -> None:
        if self.waiting:
            rows, self.waiting = concatenated(self.waiting), []
            self.margins.add(rows, self.labels)

    def counts(self) -> Iterator[pl.DataFrame]:
        self._flush()
        attributes, subgroups = (pl.Series([s[k] for s in self.margins.slices], dtype=pl.Categorical) for k in (0, 1))
        passed = np.array([-math.inf, *(self.scoring.sign * value for value in self.scoring.thresholds)])
        for table, rows in self.margins.tables():
            columns: dict[str, object] = {"version": self.version, **rows}
            for key, names in (("slice", ("attribute", "subgroup")), ("other", ("other", "other_value"))):
                if key in rows:
                    place = pl.Series(rows[key].view(np.uint32))
                    columns |= dict(zip(names, (attributes.gather(place), subgroups.gather(place)), strict=True))
            periods = grouped("period", rows["period"])
            columns["period"] = self._first_days(periods.values).take(periods.number)
            if "band" in rows:
                columns["passed"] = passed.take(rows["band"])
            if "bin" in rows:
                columns["level"] = self.level
            yield as_counts(table, **columns)
